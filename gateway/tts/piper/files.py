"""Downloads a Piper voice and cuts its network in three, so that speech can be made in pieces."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from platformdirs import user_cache_path

from gateway.base.errors import StartError
from gateway.base.folders import cached, download

_REPO, _REVISION = "rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413"

# Each part's inputs and outputs, as Piper's exporter names the tensors of its VITS network.
PARTS = {
    "planner": (
        ["input", "input_lengths", "scales", "/dp/RandomNormalLike_output_0"],
        ["/Ceil_output_0", "/enc_p/Split_output_0", "/enc_p/Split_output_1"],
    ),
    "flow": (["/Add_output_0", "/Cast_2_output_0"], ["/Mul_7_output_0"]),
    "vocoder": (["/Mul_7_output_0"], ["output"]),
}


def voice_folder(name: str) -> Path:
    """`name` is such as en_US-john-medium. The folder holds config.json and a model for each part."""
    return cached(f"voice-{name}", partial(_download_and_cut, name))


def downloaded_voices() -> list[str]:
    configs = user_cache_path("orderwire").glob("voice-*/config.json")
    return sorted(file.parent.name.removeprefix("voice-") for file in configs if not file.parent.suffix)


def download_voice(name: str, folder: Path) -> Path:
    """The voice as Piper publishes it. Its config is beside it, with .json added."""
    locale, speaker, quality = name.split("-")
    path = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
    download(_REPO, _REVISION, [f"{path}*"], folder)
    if not (folder / path).is_file():
        raise StartError(f"There is no voice {name} in huggingface.co/{_REPO}. Check its name.")
    return folder / path


def _download_and_cut(name: str, folder: Path) -> None:
    # Only set-up needs onnx, and it is slow to import.
    import onnx.utils

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        source = download_voice(name, Path(scratch))
        shutil.copy(f"{source}.json", folder / "config.json")
        model = onnx.load(source)
    cuts = {tensor for ends in PARTS.values() for end in ends for tensor in end if tensor.startswith("/")}
    made = {tensor for node in model.graph.node for tensor in node.output}
    if not cuts <= made or "sid" in (given.name for given in model.graph.input):
        raise StartError(f"The voice {name} cannot be streamed. Choose a Piper voice with one speaker.")
    model.graph.value_info.extend(
        onnx.helper.make_tensor_value_info(tensor, onnx.TensorProto.FLOAT, [None] * 3) for tensor in cuts
    )
    extractor = onnx.utils.Extractor(model)
    for part, (inputs, outputs) in PARTS.items():
        onnx.save(extractor.extract_model(inputs, outputs), folder / f"{part}.onnx")


if __name__ == "__main__":
    try:
        voice_folder(sys.argv[1])
    except StartError as error:
        sys.exit(str(error))
