"""Turns Whisper's published weights into a model for CTranslate2."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors.numpy import load_file
from tokenizers import Tokenizer


def convert(source: Path, folder: Path) -> None:
    spec = _spec(source)
    spec.validate()
    # Half precision serves every WHISPER_COMPUTE, which is applied as the model loads.
    spec.optimize(quantization="float16")
    spec.save(str(folder))


def _spec(source: Path) -> Any:
    """CTranslate2's own converter needs torch. This one reads the safetensors as arrays."""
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
    spec = WhisperSpec(
        *(
            config[f"{side}_{count}"]
            for side in ("encoder", "decoder")
            for count in ("layers", "attention_heads")
        )
    )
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
