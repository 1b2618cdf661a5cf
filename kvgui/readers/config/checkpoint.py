"""How a checkpoint stores each tensor, according to its quantization config."""

import re
from collections.abc import Callable
from fnmatch import translate
from typing import Any

from kvgui.domain.units import significant
from kvgui.domain.weights import EXPERT_ROLES, LINEAR_ROLES, Role, Weight
from kvgui.readers.config.block import Tensor
from kvgui.readers.config.values import MAX_VALUE, Config
from kvgui.storage.json_text import MAX_JSON_VALUES

_PREFIXES = re.compile(r"^(?:(?:model|language_model|backbone|transformer|thinker)\.)+")
_IGNORE_KEYS = (
    *("modules_to_not_convert", "ignored_layers", "ignore", "exclude_modules", "exclude"),
    "llm_int8_skip_modules",
)
# Bits per weight, scales included.
_NAMED_BITS = {"mxfp4": 4.25, "fp4": 4.5, "mxfp8": 8.25, "fp8": 8.0, "int4": 4.16, "w4a8": 4.16, "int8": 8.0}
# bitsandbytes keeps a float32 scale per 64 weights, or an 8-bit one with a float32 per 256 of those.
_NF4_BITS, _NF4_DOUBLE_QUANTIZED_BITS = 4.5, 4.127
_MAX_PATTERNS, _MAX_GROUPS = 1024, 256
# A repeated group, many open repeats, or a run of them, can take exponential time to match.
_RISKY_PATTERN = re.compile(r"\)[*+{]|(?:[*+{][^*+{]*){9}|(?:(?:\\?[^*+?]|\[[^]]{1,40}\])[*+?]\??){4}")


class Modules:
    """A list of module names, globs and `re:` patterns, as the quantizers write them."""

    def __init__(self, config: Config, key: str, entries: list[Any], whole_names: bool = False) -> None:
        self._whole_names = whole_names
        self._names: set[str] = set()
        patterns = []
        for entry in (str(entry).replace("shared_experts", "shared_expert") for entry in entries):
            if entry.startswith("re:") and _RISKY_PATTERN.search(entry):
                config.refuse(key, f"has a pattern that is too intricate to match, {entry!r:.60}")
            if entry.startswith("re:"):
                patterns.append(entry.removeprefix("re:"))
            elif "*" in entry:
                patterns.append(translate(f"*{_PREFIXES.sub('', entry)}*"))
            else:
                self._names.add(_PREFIXES.sub("", entry))
        if len(patterns) > _MAX_PATTERNS:
            config.refuse(key, f"has more patterns than the limit of {_MAX_PATTERNS:,}")
        try:
            self._patterns = [re.compile(pattern) for pattern in patterns]
        except (re.error, RecursionError, OverflowError):
            config.refuse(key, "has a pattern that is not a regular expression")

    def __contains__(self, name: str) -> bool:
        parts = name.split(".")
        ends = [len(parts)] if self._whole_names else range(1, len(parts) + 1)
        if self._names and any(".".join(parts[a:b]) in self._names for b in ends for a in range(b)):
            return True
        spellings = (f"model.{name}", f"model.language_model.{name}")
        return any(pattern.match(spelling) for pattern in self._patterns for spelling in spellings)


class Checkpoint:
    def __init__(self, quantization: Config, model: Config, native_bits: int) -> None:
        self._config, self._native_bits, self._modules = quantization, native_bits, model.family.modules
        self._method = (quantization.text("quant_method") or quantization.text("quant_algo")).lower()
        if not self._method and quantization.get("bits"):
            self._method = "mlx"
        self._fp4_experts = "fp4" in (model.get("expert_dtype"), quantization.get("expert_dtype"))
        ignored = [entry for key in _IGNORE_KEYS for entry in quantization.items(key, MAX_JSON_VALUES)]
        exclusions = (key for key in quantization.section("dynamic").given if key.startswith("-:"))  # GPTQ
        ignored += ["re:" + key.removeprefix("-:") for key in exclusions]
        self._ignored = Modules(quantization, "ignore", ignored, self._method == "compressed-tensors")
        self.understood = True
        self._bits = self._rule() if quantization.given else lambda name, role: None
        self._bits_seen: dict[float, int] = {}

    def weight(self, tensor: Tensor, prefix: str = "") -> Weight:
        module, dot, rest = tensor.name.partition(".")
        name = prefix + self._modules.get(module, module) + dot + rest
        bits = self._bits(name, tensor.role)
        if bits is None or name in self._ignored:
            bits = self._native_bits
        else:
            self._bits_seen[bits] = self._bits_seen.get(bits, 0) + tensor.parameters
        return Weight(tensor.role, tensor.parameters, int(tensor.parameters * bits / 8), tensor.columns)

    @property
    def label(self) -> str:
        """Named for the format that most weights are in; call it after `weight`."""
        if not self._bits_seen:
            return ""
        bits = max(self._bits_seen, key=self._bits_seen.__getitem__)
        if self._method in ("awq", "gptq", "mlx", "bitsandbytes"):
            return f"{self._method.upper()} {int(bits)}-bit"
        if bits == 8:
            return "FP8" if self._is_float() else "INT8"
        labels = {_NAMED_BITS["mxfp4"]: "MXFP4", _NAMED_BITS["fp4"]: "4-bit"}
        return labels.get(bits, f"{significant(bits, 1)}-bit")

    @property
    def method(self) -> str:
        """ModelOpt's own file names an algorithm and no method."""
        is_modelopt = self._config.get("quant_algo") and not self._config.get("quant_method")
        return "modelopt" if is_modelopt else self._method

    @property
    def scale_group(self) -> int:
        sizes = (*self._config.items("weight_block_size")[1:], self._config.get("group_size"))
        return next(filter(_is_size, sizes), 0)

    @property
    def wants_fp8_cache(self) -> bool:
        config = self._config
        return (
            config.get("kv_cache_scheme.num_bits") == 8 or "FP8" in config.text("kv_cache_quant_algo").upper()
        )

    def _is_float(self) -> bool:
        return "int" not in f"{self._method} {self._config.text('format')}"

    def _rule(self) -> Callable[[str, Role], float | None]:
        """The bits per weight of a named tensor, or None where the method leaves it alone."""
        config = self._config
        if config.get("quantized_layers"):
            return self._listed_layers()
        if config.get("config_groups"):
            return self._groups()
        bits, roles = self._uniform_bits(), LINEAR_ROLES
        if self._method == "mlx":
            roles |= {Role.EMBEDDING, Role.OUTPUT, Role.LOOKUP, Role.ROUTER}
        if self._method == "mxfp4":
            roles = EXPERT_ROLES
        experts = _NAMED_BITS["mxfp4"] if self._fp4_experts else bits
        return lambda name, role: experts if role in EXPERT_ROLES else bits if role in roles else None

    def _uniform_bits(self) -> float | None:
        config, method = self._config, self._method
        if config.get("bits"):
            bits = config.factor("bits", 4)
            size = config.get("group_size")  # -1: one scale for a whole row
            per_group = 32 if method == "mlx" else 16 + bits  # a scale, and a bias or zero point
            return _named_bits(config.text("mode")) or bits + (per_group / size if _is_size(size) else 0)
        if method == "bitsandbytes":
            if not config.get("load_in_4bit"):
                return 8
            return _NF4_DOUBLE_QUANTIZED_BITS if config.get("bnb_4bit_use_double_quant") else _NF4_BITS
        named = _named_bits(config.text("quant_algo") or method)
        self.understood = named is not None
        return named

    def _listed_layers(self) -> Callable[[str, Role], float | None]:
        layers = self._config.section("quantized_layers").given
        algorithms = {
            _PREFIXES.sub("", name).replace("shared_experts", "shared_expert"): str(entry.get("quant_algo"))
            for name, entry in layers.items()
            if isinstance(entry, dict)
        }
        return lambda name, role: _named_bits(
            algorithms.get(name) or algorithms.get(name.split(".0.up")[0], "")
        )

    def _groups(self) -> Callable[[str, Role], float | None]:
        rules = []
        for name in (groups := self._config.section("config_groups", _MAX_GROUPS)).given:
            group = groups.section(name)
            bits, size = group.number("weights.num_bits", 16), group.get("weights.group_size")
            scale_bits = 8 if group.get("weights.type") == "float" else 16
            targets = group.items("targets", MAX_JSON_VALUES)
            every_linear = not targets or "Linear" in targets
            stored_bits = bits + (scale_bits / size if _is_size(size) else 0)
            rules.append((every_linear, Modules(group, "targets", targets), stored_bits))

        def bits_of(name: str, role: Role) -> float | None:
            matching = (
                bits
                for every_linear, targets, bits in rules
                if (role in LINEAR_ROLES and every_linear)
                or (role in {*LINEAR_ROLES, Role.OUTPUT} and name in targets)
            )
            return next(matching, None)

        return bits_of


def _named_bits(name: str) -> float | None:
    return next((bits for key, bits in _NAMED_BITS.items() if key in name.lower()), None)


def _is_size(value: Any) -> bool:
    return type(value) is int and 0 < value <= MAX_VALUE
