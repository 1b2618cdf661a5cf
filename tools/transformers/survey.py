"""Measure every decoder family that Transformers ships, without any published file.

    python survey.py > families.jsonl

Each family is measured twice: as its class defaults make it, and shrunk to odd sizes with the
layer pattern left for the class to derive. A case keeps the config that it was measured on.
"""

import dataclasses
import json
import signal
import sys
import tempfile
from pathlib import Path

import torch
import transformers as tf
from class_defaults import keys_in_use
from measure import measure
from transformers.models.auto import modeling_auto

SECONDS_EACH = 20
SHRUNK = {
    "num_hidden_layers": 14,
    "hidden_size": 768,
    "num_attention_heads": 12,
    "num_key_value_heads": 3,
    "intermediate_size": 1280,
    "moe_intermediate_size": 192,
    "head_dim": 96,
    "sliding_window": 100,
    "attention_chunk_size": 120,
}
# What some classes need before they can be built at all.
COMPLETED = {
    "bamba": {"attn_layer_indices": [3, 9]},
    "dbrx": {"attn_config": {"kv_n_heads": 4, "rope_theta": 10000, "clip_qkv": 8}},
    "deepseek_v2": {"num_experts_per_tok": 6},
    "dots1": {"n_routed_experts": 8, "n_shared_experts": 1, "num_experts_per_tok": 2},
    "hunyuan_v1_dense": {"head_dim": 128},
    "hunyuan_v1_moe": {"head_dim": 128, "num_experts": 8, "moe_topk": 2},
    "lfm2": {"full_attn_idxs": [2, 5, 8]},
    "ministral": {"head_dim": 128},
    "nemotron": {"num_key_value_heads": 8},
}
KEPT = keys_in_use() | {"model_type", "architectures", "hidden_act"}


def trimmed(config):
    """Only what kvgui reads, to keep the record small."""
    return {
        key: trimmed(value) if isinstance(value, dict) and key != "per_layer_config" else value
        for key, value in config.items()
        if key in KEPT
    }


def variants(model_type):
    config_class = tf.CONFIG_MAPPING[model_type]
    complete = COMPLETED.get(model_type, {})
    yield "default", json.loads(config_class(**complete).to_json_string(use_diff=False))
    fields = {field.name for field in dataclasses.fields(config_class)}
    spelled = {config_class.attribute_map.get(key, key): value for key, value in SHRUNK.items()}
    if "text_config" not in fields:
        shrunk = {key: value for key, value in spelled.items() if key in fields}
        if "kv_lora_rank" in fields:  # latent attention has as many KV heads as query heads
            shrunk = {key: value for key, value in shrunk.items() if "head" not in key}
        yield "shrunk", {"model_type": model_type} | complete | shrunk


def first_measurement(config, small):
    """Long contexts exceed some models' tables, and some models cannot run without real values."""
    attempts = [("300x2", "meta"), ("300x2", "cpu")] if small else [("9000x1", "meta"), ("300x2", "meta")]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(config))
        for setting, device in attempts:
            signal.alarm(SECONDS_EACH)
            try:
                return next(measure(Path(folder), [setting], device))
            except Exception as error:
                print(config["model_type"], setting, device, repr(error)[:120], file=sys.stderr)
                if not any(word in str(error) for word in ("meta", "size", "broadcast")):
                    break
            finally:
                signal.alarm(0)
    return None


def give_up(*_):
    raise TimeoutError


def main():
    torch.set_num_threads(1)
    signal.signal(signal.SIGALRM, give_up)
    every = (
        modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
        | modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    )
    for model_type in sys.argv[1:] or every:
        try:
            configs = list(variants(model_type))
        except Exception:  # a few classes have no complete default
            continue
        for name, config in configs:
            if case := first_measurement(config, name == "shrunk"):
                record = {
                    "id": f"{model_type}/{name}",
                    "settings": case["settings"],
                    "expect": case["expect"],
                }
                print(json.dumps(record | {"config": trimmed(config)}, separators=(",", ":")), flush=True)


if __name__ == "__main__":
    main()
