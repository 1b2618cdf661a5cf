"""A config's values under one name each, checked as they are read."""

from collections.abc import Container, Mapping
from typing import Any, NamedTuple, NoReturn

from kvgui.domain.base import InputError
from kvgui.readers.config.family import Family, Trait
from kvgui.readers.files import well_formed
from kvgui.storage.json_text import MAX_JSON_VALUES

MAX_VALUE = 2**31
MAX_FACTOR = 2**20
MAX_DEPTH = 32
MAX_ENTRIES = 4096  # in a list or object that every layer looks through

# The first spelling that has a value wins.
SPELLINGS = {
    name: tuple(spellings.split())
    for name, spellings in {
        "num_hidden_layers": "num_hidden_layers n_layer n_layers num_layers decoder_layers num_blocks",
        "hidden_size": "hidden_size n_embd n_embed d_model dim",
        "num_attention_heads": "num_attention_heads n_head n_heads num_heads decoder_attention_heads "
        "attention_heads",
        "num_key_value_heads": "num_key_value_heads num_kv_heads n_head_kv n_kv_heads num_attention_groups",
        "intermediate_size": "intermediate_size n_inner ffn_hidden_size ffn_dim d_ff dff "
        "decoder_ffn_dim hidden_dim",
        "max_position_embeddings": "max_position_embeddings n_positions max_seq_len seq_length "
        "model_max_length max_sequence_length",
        "layer_types": "layer_types layers_block_type",
        "period": "sliding_window_pattern full_attention_interval attn_layer_period nope_layer_interval "
        "no_rope_layer_interval global_attn_every_n_layers global_every_n_layers layer_group_size",
        "offset": "attn_layer_offset",
        "full_layers": "attn_layer_indices full_attn_idxs linear_attn_config.full_attn_layers",
        "index_head_dim": "index_head_dim indexer_head_dim",
        "index_heads": "index_n_heads indexer_n_heads sparse_attention_config.sparse_num_index_heads",
        "index_stride": "indexer_compress_ratio index_kpool",
        "experts": "n_routed_experts num_local_experts num_experts moe_num_experts",
        "active_experts": "num_experts_per_tok num_experts_per_token top_k_experts moe_topk moe_k",
        "expert_width": "moe_intermediate_size expert_intermediate_size expert_ffn_hidden_size",
        "expert_input": "moe_latent_size moe_hidden_size routed_expert_hidden_size",
        "shared_experts": "n_shared_experts num_shared_experts moe_num_shared_experts num_shared_expert",
        "shared_width": "shared_expert_intermediate_size shared_intermediate_size "
        "moe_shared_expert_intermediate_size share_expert_dim",
        "dense_width": "intermediate_size_mlp dense_intermediate_size first_dense_intermediate_size",
        "dense_layers": "first_k_dense_replace num_dense_layers moe_layer_start_index",
        "expert_period": "decoder_sparse_step interleave_moe_layer_step expert_layer_period "
        "moe_layer_interval",
        "draft_layers": "num_nextn_predict_layers mtp_num_hidden_layers",
        "mamba_heads": "mamba_n_heads mamba_num_heads n_mamba_heads",
        "mamba_head_dim": "mamba_d_head mamba_head_dim mamba_headdim",
        "mamba_groups": "mamba_n_groups mamba_ngroups n_groups",
        "mamba_state": "mamba_d_state ssm_state_size mamba_state_dim state_size",
        "mamba_expand": "mamba_expand expand",
        "conv_kernel": "linear_attn_config.short_conv_kernel_size linear_conv_kernel_dim mamba_d_conv "
        "conv_kernel conv_kernel_size conv_L_cache short_conv_kernel_size",
        "kda_heads": "linear_attn_config.num_heads linear_num_heads",
        "kda_head_dim": "linear_attn_config.head_dim linear_head_dim",
        "dtype": "dtype torch_dtype",
        "state_dtype": "mamba_ssm_dtype mamba_ssm_cache_dtype",
    }.items()
}

_ABSENT: Any = object()


class _Found(NamedTuple):
    spelling: str
    value: Any


class Config:
    def __init__(
        self, file: str, given: Mapping[str, Any], defaults: Mapping[str, Any], family: Family
    ) -> None:
        self.file, self.given, self.defaults, self.family = file, given, defaults, family
        self._found: dict[str, _Found] = {}
        self.asked: set[str] = set()  # every key that was looked for, here or in an overridden copy

    def overridden(self, values: Mapping[str, Any]) -> "Config":
        if not values:
            return self
        copy = Config(self.file, {**self.given, **values}, self.defaults, self.family)
        copy.asked = self.asked
        return copy

    def without(self, keys: Container[str]) -> "Config":
        kept = {key: value for key, value in self.given.items() if key not in keys}
        return Config(self.file, kept, self.defaults, self.family)

    def has(self, trait: Trait) -> bool:
        return trait in self.family.traits

    def get(self, name: str) -> Any:
        """None if the config says null, or if neither it nor its class has a value."""
        return self._lookup(name).value

    def number(self, name: str, default: int | None = None) -> int:
        """A whole number; without a `default` it must be there, and above zero."""
        value = self.get(name)
        if value is None:
            return self.refuse(name, "is missing") if default is None else default
        return self.whole(name, value, least=1 if default is None else 0)

    def factor(self, name: str, default: float) -> float:
        value = self.get(name)
        if value is None:
            return default
        if not isinstance(value, int | float) or not 0 < value < MAX_FACTOR:
            self.refuse(name, f"should be a positive number, not {value!r:.40}")
        return float(value)

    def text(self, name: str) -> str:
        return self._typed(name, str, "text") or ""

    def items(self, name: str, limit: int = MAX_ENTRIES) -> list[Any]:
        values = self._typed(name, list, "a list") or []
        self._within(name, len(values), limit)
        return values

    def section(self, name: str, limit: int = MAX_JSON_VALUES) -> "Config":
        values = self._typed(name, dict, "an object") or {}
        self._within(name, len(values), limit)
        return Config(self.file, values, {}, Family())

    def of_layer(self, name: str, index: int, default: Any = None) -> Any:
        """One layer's entry in a per-layer list."""
        values = self.items(name)
        if values and index >= len(values):
            self.refuse(name, f"has {len(values)} entries, fewer than there are layers")
        return values[index] if values else default

    def whole(self, name: str, value: Any, least: int = 0) -> int:
        if type(value) not in (int, float) or not least <= value <= MAX_VALUE or value % 1:
            self.refuse(name, f"should be a whole number from {least} to {MAX_VALUE:,}, not {value!r:.40}")
        return int(value)

    def refuse(self, name: str, cause: str) -> NoReturn:
        raise InputError(f"{self.file}: {self._lookup(name).spelling} {cause}.")

    def _within(self, name: str, entries: int, limit: int) -> None:
        if entries > limit:
            self.refuse(name, f"has {entries:,} entries, more than the limit of {limit:,}")

    def _typed(self, name: str, kind: type, described: str) -> Any:
        value = self.get(name)
        if value is not None and not isinstance(value, kind):
            self.refuse(name, f"should be {described}, not {value!r:.40}")
        return value

    def _lookup(self, name: str) -> _Found:
        """The spelling in use and its value. An explicit null is not replaced by the class default."""
        if name not in self._found:
            own = [self.family.keys[name]] if name in self.family.keys else []
            spellings = [*own, *SPELLINGS.get(name, (name,))]
            self.asked.update(spelling.partition(".")[0] for spelling in spellings)
            given = {} if name in self.family.ignores else self.given
            found = _first(given, spellings) or _first(self.defaults, spellings)
            self._found[name] = found or _Found(spellings[0], self.family.defaults.get(name))
        return self._found[name]


def cleaned(values: Any, file: str, depth: int = 0) -> Any:
    """Parsed JSON whose text can be saved, and which is shallow enough to quote in a message."""
    if not isinstance(values, dict | list):
        return well_formed(values) if isinstance(values, str) else values
    if depth == MAX_DEPTH:
        raise InputError(f"{file} is nested too deeply; the limit is {MAX_DEPTH} levels.")
    if isinstance(values, list):
        return [cleaned(value, file, depth + 1) for value in values]
    return {well_formed(key): cleaned(value, file, depth + 1) for key, value in values.items()}


def _first(values: Mapping[str, Any], spellings: list[str]) -> _Found | None:
    """The first spelling that has a value, or else the first that is null."""
    present = [_Found(key, value) for key in spellings if (value := _nested(values, key)) is not _ABSENT]
    return min(present, key=lambda found: found.value is None, default=None)


def _nested(values: Any, dotted: str) -> Any:
    if dotted in values:  # GGUF's keys have dots of their own
        return values[dotted]
    for key in dotted.split("."):
        if isinstance(values, list):  # a number picks an entry
            values = {str(index): entry for index, entry in enumerate(values[:MAX_ENTRIES])}
        values = values.get(key, _ABSENT) if isinstance(values, Mapping) else _ABSENT
    return values
