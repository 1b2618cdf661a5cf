"""How a checkpoint stores each tensor, according to its quantization config."""

from collections.abc import Sequence

from kvgui.domain.units import significant
from kvgui.domain.weights import EXPERT_ROLES, LINEAR_ROLES, Role, Weight
from kvgui.readers.config.block import Tensor
from kvgui.readers.config.formats import NAMED_BITS, Bits, is_size, read_format
from kvgui.readers.config.keys import listed
from kvgui.readers.config.modules import Modules, Names, spellings, unmatched
from kvgui.readers.config.values import Config
from kvgui.storage.json_text import MAX_JSON_VALUES

_IGNORE_KEYS = (
    *("modules_to_not_convert", "ignored_layers", "ignore", "exclude_modules", "exclude"),
    "llm_int8_skip_modules",
)
_MLX_MODULES = {"experts.0": "switch_mlp"}


class Checkpoint:
    def __init__(self, quantization: Config, model: Config, native_bits: int) -> None:
        self._config, self._native_bits = quantization, native_bits
        self._method = (quantization.text("quant_method") or quantization.text("quant_algo")).lower()
        if not self._method and quantization.get("bits"):
            self._method = "mlx"
        self._modules = model.family.modules | (_MLX_MODULES if self._method == "mlx" else {})
        self._has_experts = model.number("experts", 0) > 1
        self._fp4_experts = "fp4" in (model.get("expert_dtype"), quantization.get("expert_dtype"))
        ignored = [entry for key in _IGNORE_KEYS for entry in quantization.items(key, MAX_JSON_VALUES)]
        self._ignored = Modules(quantization, "ignore", ignored, self._method == "compressed-tensors")
        self._format = read_format(quantization, self._method)
        self._spellings: dict[str, list[str]] = {}
        self._bits_seen: dict[float, int] = {}

    def weight(self, tensor: Tensor, prefixes: Sequence[str] = ("",)) -> Weight:
        """`prefixes` are the names that the tensor's layer may go by."""
        bits = self._bits(tensor, prefixes) if self._config.given else None
        if bits is None:
            bits = self._native_bits
        else:
            self._bits_seen[bits] = self._bits_seen.get(bits, 0) + tensor.parameters
        return Weight(tensor.role, tensor.parameters, int(tensor.parameters * bits / 8), tensor.columns)

    @property
    def doubts(self) -> list[str]:
        """Call it after `weight` has seen every tensor."""
        if not self._format.understood:
            return ["The quantization method is unknown, so the weights are counted unquantized."]
        strays = unmatched([self._ignored, *(rule.modules for rule in self._format.rules)])
        if not self._has_experts:  # publishers use one list for their dense and sparse models
            strays = [entry for entry in strays if "expert" not in entry]
        if strays:
            cause = f"The quantization config lists {listed(strays)}, which kvgui finds nowhere in this model"
            return [f"{cause}, so the size of the weights may be wrong."]
        return []

    @property
    def label(self) -> str:
        """Named for the format that most weights are in; call it after `weight`."""
        if not self._bits_seen:
            return ""
        bits = max(self._bits_seen, key=self._bits_seen.__getitem__)
        if self._method in ("awq", "gptq", "auto-round", "mlx", "bitsandbytes"):
            return f"{self._method.upper()} {int(bits)}-bit"
        if bits == 8:
            return "FP8" if self._is_float() else "INT8"
        labels = {NAMED_BITS["mxfp4"]: "MXFP4", NAMED_BITS["fp4"]: "4-bit"}
        return labels.get(bits, f"{significant(bits, 1)}-bit")

    @property
    def method(self) -> str:
        """ModelOpt's own file names an algorithm and no method."""
        is_modelopt = self._config.get("quant_algo") and not self._config.get("quant_method")
        return "modelopt" if is_modelopt else self._method

    @property
    def scale_group(self) -> int:
        sizes = (*self._config.items("weight_block_size")[1:], self._config.get("group_size"))
        return next(filter(is_size, sizes), 0)

    @property
    def wants_fp8_cache(self) -> bool:
        config = self._config
        return (
            config.get("kv_cache_scheme.num_bits") == 8 or "FP8" in config.text("kv_cache_quant_algo").upper()
        )

    def _is_float(self) -> bool:
        return "int" not in f"{self._method} {self._config.text('format')}"

    def _bits(self, tensor: Tensor, prefixes: Sequence[str]) -> Bits:
        if tensor.name not in self._spellings:
            self._spellings[tensor.name] = spellings(tensor.name, self._modules)
        names = Names([prefix + name for prefix in prefixes for name in self._spellings[tensor.name]])
        role, roles = tensor.role, self._format.roles
        # Every list sees every tensor, so that each knows which of its entries are in use.
        ranked = [(rule.modules.closeness(names), rule.bits) for rule in self._format.rules]
        closeness, bits = max(ranked, key=lambda match: match[0], default=(0, None))
        if self._ignored.closeness(names):
            return self._source_bits(role)
        if closeness and role in self._format.nameable:
            return bits
        if role in EXPERT_ROLES and self._fp4_experts and self._method == "fp8":
            return NAMED_BITS["mxfp4"]
        return (self._format.bits if role in roles else None) or self._source_bits(role)

    def _source_bits(self, role: Role) -> Bits:
        """ModelOpt leaves what it does not list as it found it, which for DeepSeek is quantized already."""
        if not self._config.get("quantized_layers") or role not in LINEAR_ROLES:
            return None
        if role in EXPERT_ROLES and self._fp4_experts:
            return NAMED_BITS["mxfp4"]
        return NAMED_BITS["fp8"] if self._fp4_experts or self._method == "fp8" else None
