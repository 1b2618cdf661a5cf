"""Recurrent layers: the size of their state, and their weights."""

from collections.abc import Callable

from kvgui.domain.stores import Mixer, Recurrent
from kvgui.domain.units import ceil_div
from kvgui.domain.weights import Role
from kvgui.readers.config.attention import key_value
from kvgui.readers.config.block import Block, Tensor
from kvgui.readers.config.family import Kind
from kvgui.readers.config.values import Config

# For a family without an entry, the key that gives its mixer away.
_TELLTALE_KEYS = {
    "linear_num_value_heads": "delta_net",
    "kda_heads": "kda",
    "mamba_heads": "mamba2",
    "conv_L_cache": "short_conv",
}
_WIDTH_PER_STEP_RANK = 16  # what time_step_rank = "auto" means in Transformers' MambaConfig


def recurrent(config: Config, kind: Kind) -> Block:
    name = config.family.mixer or next(
        (mixer for key, mixer in _TELLTALE_KEYS.items() if config.get(key)), ""
    )
    if not name:
        config.refuse("layer_types", "has linear_attention layers of a kind that kvgui does not understand")
    return _MIXERS[name](config, kind)


def has_mixer_keys(config: Config) -> bool:
    return any(config.get(key) for key in (*_TELLTALE_KEYS, "mamba_state"))


def _block(config: Config, module: str, store: Recurrent, inputs: dict[str, int], outputs: int) -> Block:
    """Projections from the hidden state, a convolution, and one projection back."""
    hidden = config.number("hidden_size")
    tensors = [Tensor(f"{module}.{name}", Role.RECURRENT, rows, hidden) for name, rows in inputs.items()]
    tensors.append(Tensor(f"{module}.out_proj", Role.RECURRENT, hidden, outputs))
    return Block(
        [store], [*tensors, Tensor(f"{module}.conv1d", Role.NORM, store.conv_channels * store.conv_kernel)]
    )


def _expanded(config: Config) -> int:
    return int(config.factor("mamba_expand", 2) * config.number("hidden_size"))


def mamba1(config: Config, kind: Kind) -> Block:
    inner, state = _expanded(config), config.number("mamba_state")
    if config.has("one_block_per_layer"):  # no feed-forward block to claim the key
        inner = config.number("intermediate_size", inner)
    store = Recurrent(Mixer.MAMBA1, inner * state, inner, config.number("conv_kernel"))
    step_rank = ceil_div(config.number("hidden_size"), _WIDTH_PER_STEP_RANK)
    selective = [
        Tensor("mamba.x_proj", Role.RECURRENT, 2 * (step_rank + state), inner),
        Tensor("mamba.A_log", Role.NORM, inner * (state + 3)),  # with D and two biases
    ]
    return _block(config, "mamba", store, {"in_proj": 2 * inner}, inner) + Block([], selective)


def mamba2(config: Config, kind: Kind) -> Block:
    heads, groups, state = (config.number(key) for key in ("mamba_heads", "mamba_groups", "mamba_state"))
    inner = config.number("mamba_d_ssm", 0) or _expanded(config)
    # Nemotron-H sizes its mixer by head; elsewhere heads divide the expanded width.
    if config.has("one_block_per_layer"):
        inner = heads * config.number("mamba_head_dim")
    channels = inner + 2 * groups * state
    store = Recurrent(Mixer.MAMBA2, inner * state, channels, config.number("conv_kernel"), groups, 2 * state)
    return _block(config, "mamba", store, {"in_proj": inner + channels + heads}, inner)


def delta_net(config: Config, kind: Kind) -> Block:
    key_dim, value_heads = config.number("linear_key_head_dim"), config.number("linear_num_value_heads")
    values = value_heads * config.number("linear_value_head_dim")
    channels = 2 * config.number("linear_num_key_heads") * key_dim + values
    store = Recurrent(Mixer.DELTA_NET, values * key_dim, channels, config.number("conv_kernel"))
    inputs = {
        "in_proj_qkv": channels,
        "in_proj_z": values,
        "in_proj_a": value_heads,
        "in_proj_b": value_heads,
    }
    return _block(config, "linear_attn", store, inputs, values)


def kda(config: Config, kind: Kind) -> Block:
    heads = config.number("kda_heads", 0) or config.number("num_attention_heads")
    dim, hidden = config.number("kda_head_dim", 0) or config.number("head_dim"), config.number("hidden_size")
    width = heads * dim
    store = Recurrent(Mixer.KDA, width * dim, 3 * width, config.number("conv_kernel"))
    inputs = {"q_proj": width, "k_proj": width, "v_proj": width, "b_proj": heads}
    gates = 2  # one forgets and one lets out; each goes through a narrow pair of matrices
    if config.has("full_rank_gates"):
        inputs["f_proj"], inputs["g_proj"], gates = width, width, 0
    elif config.get("linear_attn_config.use_full_rank_gate"):
        inputs["g_proj"], gates = width, 1
    low_rank_gates = [
        Tensor("self_attn.f_a_proj", Role.PROJECTION, dim, hidden, gates),
        Tensor("self_attn.f_b_proj", Role.RECURRENT, width, dim, gates),
    ]
    return _block(config, "self_attn", store, inputs, width) + Block([], low_rank_gates)


def lightning(config: Config, kind: Kind) -> Block:
    dim = key_value(config, kind).key_dim
    width = config.number("num_attention_heads") * dim
    store = Recurrent(Mixer.LIGHTNING, width * dim)
    return _block(config, "self_attn", store, {"qkv_proj": 3 * width, "output_gate": width}, width)


def xlstm(config: Config, kind: Kind) -> Block:
    hidden, heads = config.number("hidden_size"), config.number("num_attention_heads")
    keys, values = (int(hidden * config.factor(key, 1)) for key in ("qk_dim_factor", "v_dim_factor"))
    # A matrix, a normalizer and a running maximum for each head.
    store = Recurrent(Mixer.XLSTM, keys * values // heads + keys + heads)
    return _block(config, "mlstm_layer", store, {"qkv": 2 * keys + values, "ogate_preact": values}, values)


def short_conv(config: Config, kind: Kind) -> Block:
    hidden = config.number("hidden_size")
    kernel = config.whole("conv_kernel", config.number("conv_kernel"), least=2)  # one would keep nothing
    store = Recurrent(Mixer.SHORT_CONV, 0, hidden, kernel)
    return _block(config, "conv", store, {"in_proj": 3 * hidden}, hidden)


def attention_conv(config: Config, kind: Kind) -> Block:
    """Float32 convolutions over the keys, the values and both residual branches."""
    store = key_value(config, kind)
    channels = store.heads * (store.key_dim + store.value_dim) + 2 * config.number("hidden_size")
    return Block([Recurrent(Mixer.SHORT_CONV, channels * config.number("conv_kernel"))])


def ngram_memory(config: Config, index: int) -> Block:
    """Qwen3.8-Flash-Next looks up hashed n-grams in one layer, counted from 1."""
    if index + 1 not in config.items("ple_layer_ids"):
        return Block()
    size, width = config.number("ngram_size"), config.number("ple_embed_dim")
    channels = config.number("hidden_size") * config.number("hc_count", 1)
    store = Recurrent(Mixer.NGRAM, size - 1, channels, (config.number("ple_conv_kernel_size") - 1) * size)
    table = Tensor("ple.ngram_embedding", Role.LOOKUP, config.number("ngram_vocab_size_base"), width)
    return Block([store], [table, Tensor("ple.key_proj", Role.PROJECTION, channels + width, width)])


_MIXERS: dict[str, Callable[[Config, Kind], Block]] = {
    mixer.__name__: mixer
    for mixer in (mamba1, mamba2, delta_net, kda, lightning, xlstm, short_conv, attention_conv)
}
