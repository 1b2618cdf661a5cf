"""What each quantizer's config says: the bits per weight of most tensors, and of those that it names."""

import re
from collections import defaultdict
from typing import Any

from msgspec import Struct

from kvgui.domain.weights import EXPERT_ROLES, LINEAR_ROLES, Role
from kvgui.readers.config.modules import Modules
from kvgui.readers.config.values import MAX_VALUE, Config
from kvgui.storage.json_text import MAX_JSON_VALUES

# Bits per weight, scales included.
NAMED_BITS = {"mxfp4": 4.25, "fp4": 4.5, "mxfp8": 8.25, "fp8": 8.0, "int4": 4.16, "w4a8": 4.16, "int8": 8.0}
# bitsandbytes keeps a float32 scale per 64 weights, or an 8-bit one with a float32 per 256 of those.
_NF4_BITS, _NF4_DOUBLE_QUANTIZED_BITS = 4.5, 4.127
_UNQUANTIZED_BITS = 16
_MAX_RULES = 256
_MLX_ROLES = LINEAR_ROLES | {Role.EMBEDDING, Role.OUTPUT, Role.LOOKUP, Role.ROUTER}
_REGEX_SIGNS = re.compile(r"[*+?^$\\|(\[]")

Bits = float | None  # None: left as it was


class Rule(Struct, frozen=True):
    modules: Modules
    bits: Bits


class Format(Struct, frozen=True):
    bits: Bits = None  # of the `roles`, where no rule names a tensor
    roles: frozenset[Role] = LINEAR_ROLES
    rules: list[Rule] = []  # the closest wins, and of equals the first
    nameable: frozenset[Role] = LINEAR_ROLES | {Role.OUTPUT}  # what a rule can reach
    understood: bool = True


def read_format(config: Config, method: str) -> Format:
    if not config.given:
        return Format()
    if config.get("quantized_layers"):
        return _modelopt_layers(config)
    if config.get("config_groups"):
        return _groups(config)
    if method == "mlx":
        return Format(_grouped_bits(config, method), _MLX_ROLES, _mlx_rules(config), _MLX_ROLES)
    if config.get("bits"):
        roles = LINEAR_ROLES | {Role.OUTPUT} if config.get("lm_head") else LINEAR_ROLES
        if config.get("dynamic"):  # it changes or spares a module, and never adds one
            return Format(_grouped_bits(config, method), roles, _gptq_rules(config), roles)
        return Format(_grouped_bits(config, method), roles, _autoround_rules(config))
    if method == "bitsandbytes":
        four_bits = _NF4_DOUBLE_QUANTIZED_BITS if config.get("bnb_4bit_use_double_quant") else _NF4_BITS
        return Format(four_bits if config.get("load_in_4bit") else 8)
    bits = _named_bits(config.text("quant_algo") or method)
    return Format(bits, EXPERT_ROLES if method == "mxfp4" else LINEAR_ROLES, understood=bits is not None)


def is_size(value: Any) -> bool:
    return type(value) is int and 0 < value <= MAX_VALUE


def _modelopt_layers(config: Config) -> Format:
    layers = config.section("quantized_layers")
    bits = {name: _named_bits(layers.section(name).text("quant_algo")) for name in layers.given}
    return Format(rules=_rules(config, "quantized_layers", bits), understood=None not in bits.values())


def _groups(config: Config) -> Format:
    """compressed-tensors: a name goes before a pattern, and a pattern before the class Linear."""
    rules, of_every_linear = [], []
    for name in (groups := config.section("config_groups", _MAX_RULES)).given:
        group = groups.section(name)
        size, scale_bits = group.get("weights.group_size"), 8 if group.get("weights.type") == "float" else 16
        bits = group.number("weights.num_bits", 16) + (scale_bits / size if is_size(size) else 0)
        targets = group.items("targets", MAX_JSON_VALUES)
        if not targets or "Linear" in targets:
            of_every_linear.append(bits)
        named = (target for target in targets if target != "Linear")
        rules.append(Rule(Modules(group, "targets", named), bits))
    return Format(next(iter(of_every_linear), None), rules=rules)


def _mlx_rules(config: Config) -> list[Rule]:
    """A module's name is a key, with its own settings or false."""
    bits: dict[str, Bits] = {}
    for name, entry in config.given.items():
        if isinstance(entry, dict):
            bits[name] = _grouped_bits(config.overridden({"mode": None, **entry}), "mlx")
        elif entry is False:
            bits[name] = None
    return _rules(config, "quantization", bits)


def _gptq_rules(config: Config) -> list[Rule]:
    """Patterns in order: one that begins with -: leaves its modules alone."""
    rules = []
    for key in (dynamic := config.section("dynamic", _MAX_RULES)).given:
        if key.startswith("-:"):
            bits = None
        else:
            bits = _grouped_bits(config.overridden(dynamic.section(key).given), "gptq")
        pattern = key.removeprefix("-:").removeprefix("+:")
        rules.append(Rule(Modules(config, "dynamic", [f"re:{pattern}"]), bits))
    return rules


def _autoround_rules(config: Config) -> list[Rule]:
    """A key is a module's name, or a pattern to be found anywhere in one."""
    bits = {}
    for key in (extra := config.section("extra_config")).given:
        entry = f"re:.*{key.removeprefix('.*')}" if _REGEX_SIGNS.search(key) else key
        bits[entry] = _grouped_bits(config.overridden(extra.section(key).given), "auto-round")
    return _rules(config, "extra_config", bits)


def _rules(config: Config, key: str, bits_by_entry: dict[str, Bits]) -> list[Rule]:
    entries: defaultdict[Bits, list[str]] = defaultdict(list)
    for entry, bits in bits_by_entry.items():
        entries[bits].append(entry)
    if len(entries) > _MAX_RULES:
        config.refuse(key, f"has more formats than the limit of {_MAX_RULES}")
    return [Rule(Modules(config, key, names), bits) for bits, names in entries.items()]


def _grouped_bits(config: Config, method: str) -> Bits:
    bits, size = config.factor("bits", 4), config.get("group_size")  # -1: one scale for a whole row
    if bits >= _UNQUANTIZED_BITS:
        return None
    per_group = 32 if method == "mlx" else 16 + bits  # a scale, and a bias or zero point
    if "fp" in config.text("data_type"):  # AutoRound's MXFP4 and NVFP4 have a one-byte scale
        per_group = 8
    return _named_bits(config.text("mode")) or bits + (per_group / size if is_size(size) else 0)


def _named_bits(name: str) -> Bits:
    return next((bits for key, bits in NAMED_BITS.items() if key in name.lower()), None)
