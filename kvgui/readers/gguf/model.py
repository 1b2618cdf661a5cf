"""A GGUF header as a model."""

import re
from collections import Counter, defaultdict
from functools import lru_cache
from math import prod

from kvgui.domain.base import InputError
from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.model import MAX_LAYERS, Grade, Layer, Model, within_limits
from kvgui.domain.stores import KV_PARTS
from kvgui.domain.weights import Role, Weight, merged
from kvgui.readers.config.family import Family
from kvgui.readers.config.values import Config
from kvgui.readers.files import as_name
from kvgui.readers.gguf.architecture import Architecture, architectures
from kvgui.readers.gguf.header import Header, TensorInfo
from kvgui.readers.gguf.stores import block_stores, head_dim, per_block, widest

# The first pattern that matches a tensor's name, less its "blk.N.", gives its role.
_ROLES = {
    r"(v|a|mm)\.": Role.VISION,
    r"token_embd\.": Role.EMBEDDING,
    r"per_layer_token_embd|position_embd|token_types": Role.LOOKUP,
    r"output\.weight": Role.OUTPUT,
    r"ffn_down_exps": Role.EXPERTS_DOWN,
    r"ffn_\w+_exps": Role.EXPERTS,
    r".*(norm|bias|conv1d)|ssm_[ad]$|rope_|shortconv\.conv": Role.NORM,
    r"ffn_gate_(inp|tid2eid)": Role.ROUTER,
    r"ffn_down": Role.MLP_DOWN,
    r"ffn_(up|gate)": Role.MLP,
    r"attn_k\.": Role.KEY,
    r"attn_v\.": Role.VALUE,
    r"attn_(q|qkv|gate|(q|k|v|kv)_b)\.": Role.QUERY,
    r"attn_out": Role.ATTENTION_OUT,
    r"ssm_|shortconv": Role.RECURRENT,
}
_BLOCK = re.compile(r"blk\.([0-9]{1,6})\.(.*)")
_FOLLOWS_FIRST_BLOCK = ("per_layer_model_proj", "per_layer_proj_norm")
_OLDER_LAYOUT = "Ollama’s older layout of this model was not measured."
# By their number in llama.h (llama_ftype); a dash stands for one that was withdrawn.
_FILE_TYPES = dict(
    enumerate(
        "F32 F16 Q4_0 Q4_1 - - - Q8_0 Q5_0 Q5_1 Q2_K Q3_K_S Q3_K_M Q3_K_L Q4_K_S Q4_K_M Q5_K_S Q5_K_M Q6_K "  # noqa: SIM905
        "IQ2_XXS IQ2_XS Q2_K_S IQ3_XS IQ3_XXS IQ1_S IQ4_NL IQ3_S IQ3_M IQ2_S IQ2_M IQ4_XS IQ1_M BF16".split()
    )
)


def model_from_gguf(header: Header, file: str, name: str) -> Model:
    kind = Config(file, header.metadata, {}, Family()).text("general.architecture")[:60]
    if not kind:
        raise InputError(f"{file} is not a model: it has no general.architecture.")
    if header.metadata.get("general.type") == "adapter":
        raise InputError(f"{file} is a LoRA adapter; open its base model instead.")
    architecture = architectures().get(kind, Architecture())
    if architecture.unsupported:
        raise InputError(
            f"{file}: {kind} has a cache of its own in llama.cpp, which kvgui does not understand."
        )
    keys = Config(file, {k.removeprefix(f"{kind}."): v for k, v in header.metadata.items()}, {}, Family())
    drafts = keys.number("nextn_predict_layers", 0)
    count = keys.number("block_count") - drafts
    if not 0 < count <= MAX_LAYERS:
        keys.refuse("block_count", f"should leave from 1 to {MAX_LAYERS:,} layers")
    caching = architecture.caching_layers or count - keys.number("attention.shared_kv_layers", 0)
    weights = _weights_by_block(header.tensors, count)
    layers = [
        Layer(block_stores(keys, architecture, i) if i < caching else (), merged(weights[i]), i >= caching)
        for i in range(count)
    ]
    attends = any(store.part in KV_PARTS for layer in layers for store in layer.stores)
    query_heads = widest(keys, "attention.head_count")
    embedding = next((tensor for tensor in header.tensors if tensor.name == "token_embd.weight"), None)
    model = Model(
        name=as_name(name),
        source=as_name(file),
        family=architecture.family or kind,
        doubts=(_OLDER_LAYOUT,) if architecture.ollama_layout else (),
        max_context=min(keys.number("context_length", 0), MAX_TOKENS) or None,
        hidden_size=keys.number("embedding_length"),
        vocabulary=prod(embedding.shape[1:]) if embedding else keys.number("vocab_size", 0),
        query_heads=query_heads,
        textbook_kv_heads=(widest(keys, "attention.head_count_kv") or query_heads) if attends else 0,
        textbook_head_dim=head_dim(keys, "key", sliding=True)
        if attends
        else 0,  # what a config calls head_dim
        mlp_width=_active_width(keys),
        experts=keys.number("expert_count", 0),
        active_experts=keys.number("expert_used_count", 0),
        draft_layers=drafts,
        precision="fp16",
        quantization=f"GGUF {_file_type(header)}",
        weights_grade=Grade.EXACT,
        weights=merged(weights[None]),
    )
    return within_limits(model.with_layers(layers), file)


def _weights_by_block(tensors: list[TensorInfo], blocks: int) -> dict[int | None, list[Weight]]:
    """Draft blocks, and tensors of no block, are under None."""
    weights: dict[int | None, list[Weight]] = defaultdict(list)
    for tensor in tensors:
        block, name = _block_and_name(tensor.name)
        role, row_length = _role(name), prod(tensor.shape[:1])
        if block is not None and block >= blocks:
            block, role = None, Role.DRAFT
        if role in (Role.DRAFT, Role.NORM, Role.VISION):
            row_length = 0
        weights[block].append(Weight(role, prod(tensor.shape), tensor.size_bytes, row_length))
    return weights


def _block_and_name(tensor_name: str) -> tuple[int | None, str]:
    if found := _BLOCK.fullmatch(tensor_name):
        number, name = found.groups()
        return int(number), name
    return (0 if tensor_name.startswith(_FOLLOWS_FIRST_BLOCK) else None), tensor_name


@lru_cache(maxsize=1024)
def _role(name: str) -> Role:
    return next((role for pattern, role in _ROLES.items() if re.match(pattern, name)), Role.PROJECTION)


def _active_width(keys: Config) -> int:
    if not (active := keys.number("expert_used_count", 0)):
        return widest(keys, "feed_forward_length")
    width = per_block(keys, "expert_feed_forward_length", 0) or widest(keys, "feed_forward_length")
    shared = (
        keys.number("expert_shared_feed_forward_length", 0) or keys.number("expert_shared_count", 0) * width
    )
    return active * width + shared


def _file_type(header: Header) -> str:
    """The name of the quantization mix, or else the type that most bytes are in."""
    declared = header.metadata.get("general.file_type")
    if isinstance(declared, int) and _FILE_TYPES.get(declared, "-") != "-":
        return _FILE_TYPES[declared]
    sizes: Counter[str] = Counter()
    for tensor in header.tensors:
        sizes[tensor.type_name.upper()] += tensor.size_bytes
    return max(sizes, key=sizes.__getitem__, default="without tensors")
