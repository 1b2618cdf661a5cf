"""The weights of a layer's feed-forward block, dense or a mixture of experts."""

from kvgui.domain.units import round_up
from kvgui.domain.weights import Role
from kvgui.readers.config.attention import shares_cache
from kvgui.readers.config.block import Tensor
from kvgui.readers.config.family import Kind
from kvgui.readers.config.values import Config


def feed_forward(config: Config, kind: Kind, index: int) -> list[Tensor]:
    hidden = config.number("hidden_size")
    if not _has_experts(config, kind, index):
        doubled = config.get("use_double_wide_mlp") and shares_cache(config, index)
        return _mlp(config, "mlp", hidden, dense_width(config) * (2 if doubled else 1))
    experts, width = config.number("experts"), _expert_width(config)
    inner = config.number("expert_input", 0) or hidden
    return [
        *_mlp(config, "mlp.experts.0", inner, width, experts),
        *_mlp(config, "mlp.experts.0", inner, config.number("image_expert_width", 0), experts),  # ERNIE's
        *_mlp(config, "mlp.shared_expert", hidden, _shared_width(config)),
        Tensor("mlp.gate", Role.ROUTER, experts, hidden),
        Tensor("mlp.latent_proj", Role.PROJECTION, inner, hidden, 0 if inner == hidden else 2),
    ]


def dense_width(config: Config) -> int:
    hidden = config.number("hidden_size")
    if config.get("ffn_proj_factor"):
        multiple = config.number("ffn_round_up_to_multiple_of")
        return round_up(int(hidden * config.factor("ffn_proj_factor", 1)), multiple)
    if config.get("block_auto_adjust_ff_dim"):
        width = config.number("block_ff_dim", 0) or config.number("intermediate_size")
        # Three gated matrices take the room of two plain ones.
        return round_up(2 * width // 3, config.number("block_multiple_of"))
    return config.number("dense_width", 0) or config.number("intermediate_size", 4 * hidden)


def active_width(config: Config) -> int:
    """The widest activation that one token passes through."""
    if config.number("experts", 0) > 1:
        routed = config.number("active_experts", 1) * _expert_width(config)
        return routed + _shared_width(config)
    return dense_width(config)


def _expert_width(config: Config) -> int:
    return config.number("expert_width", 0) or config.number("intermediate_size")


def _shared_width(config: Config) -> int:
    if config.get("enable_moe_block") or config.has("two_attentions"):
        return dense_width(config)  # a dense block runs beside the experts
    return config.number("shared_width", 0) or config.number("shared_experts", 0) * _expert_width(config)


def _has_experts(config: Config, kind: Kind, index: int) -> bool:
    if config.has("one_block_per_layer") or config.number("experts", 0) < 2:
        return kind is Kind.MOE
    if config.get("is_moe") is False:
        return False
    if config.has("two_attentions"):
        return index % 2 == 0
    if config.items("mlp_layer_types"):
        return bool(config.of_layer("mlp_layer_types", index) != "dense")
    if isinstance(config.get("moe_layer_freq"), list):
        return bool(config.of_layer("moe_layer_freq", index))
    period = config.number("expert_period", 1) or 1
    in_turn = index % period == config.number("expert_layer_offset", period - 1)
    return (
        in_turn and index >= config.number("dense_layers", 0) and index not in config.items("mlp_only_layers")
    )


def _mlp(config: Config, module: str, inputs: int, width: int, experts: int = 0) -> list[Tensor]:
    up, down = (Role.EXPERTS, Role.EXPERTS_DOWN) if experts else (Role.MLP, Role.MLP_DOWN)
    gated = not config.has("plain_mlp") or "gated" in config.text("feed_forward_proj")
    ups = ("gate_proj", "up_proj") if gated else ("up_proj",)
    return [
        *(Tensor(f"{module}.{name}", up, width, inputs, experts or 1) for name in ups),
        Tensor(f"{module}.down_proj", down, inputs, width, experts or 1),
    ]
