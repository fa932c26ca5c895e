"""Finds the CTranslate2 folder that a setting names. A missing model is downloaded and converted once."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from functools import partial
from pathlib import Path
from typing import Any

from gateway.base.errors import StartError
from gateway.base.folders import cached, download

# Each size's commit in openai/whisper-SIZE. None follows the main branch.
SIZES = {
    "tiny.en": "87c7102498dcde7456f24cfd30239ca606ed9063",
    "base.en": "911407f4214e0e1d82085af863093ec0b66f9cd6",
    "small.en": "e8727524f962ee844a7319d92be39ac1bd25655a",
    "tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "small": "973afd24965f72e36ca33b3055d56a652f456b4d",
} | dict.fromkeys(["medium.en", "medium", "large", "large-v2", "large-v3", "large-v3-turbo"])
_SECOND_SIZES = {"tiny.en": "small.en", "base.en": "small.en", "tiny": "small", "base": "small"}
_KEPT_FILES = ["tokenizer.json", "preprocessor_config.json"]


def whisper_folder(model: str, setting: str = "WHISPER_MODEL") -> Path:
    size = "large-v3-turbo" if model == "turbo" else model
    if size in SIZES:
        return cached(f"whisper-{size}", partial(_fetch_in_subprocess, size))
    folder = Path(model).expanduser()
    if not folder.is_dir() and model.count("/") == 1 and model[0].isalnum():
        folder = cached(f"whisper-{model.replace('/', '--')}", partial(_fetch_in_subprocess, model))
    if not (folder / "model.bin").is_file():
        raise StartError(
            f"{setting}: {model} is not a size ({', '.join(SIZES)}), "
            "a CTranslate2 folder, or the hub id of one."
        )
    return folder


def second_folder(model: str, second: str) -> Path | None:
    """The model for second passes, if any, given WHISPER_MODEL and WHISPER_SECOND_MODEL."""
    name = {"auto": _SECOND_SIZES.get(model), "off": None}.get(second, second)
    return whisper_folder(name, "WHISPER_SECOND_MODEL") if name else None


def _fetch_in_subprocess(model: str, folder: Path) -> None:
    """Not in this process, since converting holds the GIL, and an exit would wait for the hub's threads."""
    environment = dict(os.environ)
    if threading.current_thread() is not threading.main_thread():
        environment["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    if sys.stderr.isatty():
        print(f"Downloading Whisper {model}.", file=sys.stderr)
    command = [sys.executable, "-P", "-m", __name__, model, str(folder)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, start_new_session=True) as child:
        assert child.stdout
        complaint = child.stdout.read().decode(errors="replace").strip()
        if status := child.wait():
            raise StartError(complaint or f"Preparing Whisper {model} ended with status {status}.")


def _fetch(model: str, folder: Path) -> None:
    """The subprocess. Its input ends when its parent exits."""

    def exit_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    try:
        if model in SIZES:
            _download_and_convert(model, folder)
        else:
            download(model, None, ["model.bin", "config.json", "vocabulary.*", *_KEPT_FILES], folder)
    except (StartError, OSError) as error:
        print(error if isinstance(error, StartError) else f"Could not prepare Whisper {model}: {error}")
        sys.exit(1)


def _download_and_convert(size: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        source = Path(scratch)
        files = ["model.safetensors", "config.json", "generation_config.json", *_KEPT_FILES]
        download(f"openai/whisper-{size}", SIZES[size], files, source)
        spec = _ctranslate2_spec(source)
        spec.validate()
        # Half precision serves every WHISPER_COMPUTE, which is applied as the model loads.
        spec.optimize(quantization="float16")
        spec.save(str(folder))
        for name in _KEPT_FILES:
            shutil.copy(source / name, folder)


def _ctranslate2_spec(source: Path) -> Any:
    """CTranslate2's own converter needs torch. This one reads the safetensors as arrays."""
    # These are slow to import, and only the subprocess needs them.
    import numpy as np
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    config = json.loads((source / "config.json").read_bytes())
    generation = json.loads((source / "generation_config.json").read_bytes())
    tensors = load_file(source / "model.safetensors")

    def fill(target: Any, *names: str, fields: tuple[str, str] = ("weight", "bias")) -> None:
        """Several names are fused into one layer. A key projection has no bias."""
        weights = [tensors[f"model.{name}.weight"] for name in names]
        biases = [
            tensors.get(f"model.{name}.bias", np.zeros(len(weight), weight.dtype))
            for name, weight in zip(names, weights, strict=True)
        ]
        setattr(target, fields[0], np.concatenate(weights))
        setattr(target, fields[1], np.concatenate(biases))

    norm = partial(fill, fields=("gamma", "beta"))
    sizes = ("encoder_layers", "encoder_attention_heads", "decoder_layers", "decoder_attention_heads")
    spec = WhisperSpec(*(config[size] for size in sizes))
    for side, half in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        half.position_encodings.encodings = tensors[f"model.{side}.embed_positions.weight"]
        norm(half.layer_norm, f"{side}.layer_norm")
        for index, layer in enumerate(half.layer):
            at = f"{side}.layers.{index}"
            fill(layer.self_attention.linear[0], *(f"{at}.self_attn.{part}_proj" for part in "qkv"))
            fill(layer.self_attention.linear[1], f"{at}.self_attn.out_proj")
            norm(layer.self_attention.layer_norm, f"{at}.self_attn_layer_norm")
            fill(layer.ffn.linear_0, f"{at}.fc1")
            fill(layer.ffn.linear_1, f"{at}.fc2")
            norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
            if side == "decoder":
                fill(layer.attention.linear[0], f"{at}.encoder_attn.q_proj")
                fill(layer.attention.linear[1], *(f"{at}.encoder_attn.{part}_proj" for part in "kv"))
                fill(layer.attention.linear[2], f"{at}.encoder_attn.out_proj")
                norm(layer.attention.layer_norm, f"{at}.encoder_attn_layer_norm")
    fill(spec.encoder.conv1, "encoder.conv1")
    fill(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = tensors["model.decoder.embed_tokens.weight"]
    spec.decoder.projection.weight = spec.decoder.embeddings.weight

    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    timestamps = [f"<|{step * 0.02:.2f}|>" for step in range(config["vocab_size"] - len(ids))]
    spec.register_vocabulary(sorted(ids, key=ids.__getitem__) + timestamps)
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    return spec


if __name__ == "__main__":
    _fetch(sys.argv[1], Path(sys.argv[2]))
