"""Small models on disk, in each format and in each program's store."""

import hashlib
import json
from math import prod

from tests.readers.gguf_files import gguf_bytes

TINY = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 100,
    "tie_word_embeddings": False,
}
_LAYER = {
    "self_attn.q_proj": (64, 64),
    "self_attn.k_proj": (32, 64),
    "self_attn.v_proj": (32, 64),
    "self_attn.o_proj": (64, 64),
    "mlp.gate_proj": (128, 64),
    "mlp.up_proj": (128, 64),
    "mlp.down_proj": (64, 128),
    "input_layernorm": (64,),
    "post_attention_layernorm": (64,),
}
TINY_TENSORS = {
    "model.embed_tokens.weight": (100, 64),
    **{f"model.layers.{i}.{name}.weight": shape for i in range(2) for name, shape in _LAYER.items()},
    "model.norm.weight": (64,),
    "lm_head.weight": (100, 64),
}
TINY_PARAMETERS = 2 * 6400 + 64 + 2 * (2 * 4096 + 2 * 2048 + 3 * 8192 + 128)

GGUF_METADATA = {
    "general.architecture": "llama",
    "llama.block_count": 1,
    "llama.context_length": 8192,
    "llama.embedding_length": 64,
    "llama.feed_forward_length": 128,
    "llama.attention.head_count": 4,
    "llama.attention.head_count_kv": 2,
}
GGUF = gguf_bytes(
    GGUF_METADATA, [("token_embd.weight", (64, 100), "f16"), ("blk.0.attn_q.weight", (64, 64), "q8_0")]
)
GGUF_WEIGHTS_BYTES = 6400 * 2 + 128 * 34
PROJECTOR = gguf_bytes(
    {"general.architecture": "clip", "clip.vision.projection_dim": 64}, [("mm.0.weight", (10, 64), "f16")]
)
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def write_safetensors(path, shapes, dtype="BF16"):
    """The data is a hole, so it takes no room."""
    header, end = {"__metadata__": {"format": "pt"}}, 0
    for name, shape in shapes.items():
        start, end = end, end + prod(shape) * {"F32": 4, "BF16": 2, "U8": 1}[dtype]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    with write(path, len(text).to_bytes(8, "little") + text).open("r+b") as file:
        file.truncate(8 + len(text) + end)
    return path


def write_sharded(folder, config, shapes, count):
    write(folder / "config.json", config)
    names, weight_map = list(shapes), {}
    for index in range(count):
        shard = f"model-{index + 1:05}-of-{count:05}.safetensors"
        write_safetensors(folder / shard, {name: shapes[name] for name in names[index::count]})
        weight_map |= dict.fromkeys(names[index::count], shard)
    metadata = {"total_size": 2 * sum(map(prod, shapes.values()))}
    write(folder / "model.safetensors.index.json", {"metadata": metadata, "weight_map": weight_map})
    return sorted(folder.glob("model-*"))


def write_ollama(store, name, tag, **blobs):
    layers = []
    for kind, content in blobs.items():
        digest = hashlib.sha256(content).hexdigest()
        write(store / "blobs" / f"sha256-{digest}", content)
        layers.append({"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}"})
    manifest = store / "manifests" / "registry.ollama.ai" / "library" / name / tag
    return write(manifest, {"schemaVersion": 2, "layers": layers})


def isolate_stores(monkeypatch, home):
    """Only folders below `home` are searched."""
    for name in ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "LLAMA_CACHE", "LMSTUDIO_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_HOME", str(home / "hf"))
    monkeypatch.setenv("OLLAMA_MODELS", str(home / "ollama"))
