"""The names that `--quantization` may have. This follows vLLM's config/model.py: _verify_quantization."""

from collections.abc import Iterator

from kvgui.domain.model import Grade, Model
from kvgui.engines.vllm.resolved import Resolved

# For a checkpoint's own method, the other names that load it.
_OTHER_NAMES = {
    "awq": ("awq_marlin", "auto_awq", "marlin", "moe_wna16"),
    "gptq": ("gptq_marlin", "auto_gptq", "marlin", "moe_wna16"),
}
# With these checkpoints vLLM picks the method itself, and passes over the flag.
_SELF_NAMING_METHODS = ("modelopt", "auto-round")
_SELF_NAMING_FAMILIES = ("gpt_oss", "deepseek_v4", "deepseek_v41")
# These only read weights that were quantized beforehand.
_NEED_A_CHECKPOINT = (
    *("awq", "awq_marlin", "auto_awq", "gptq", "gptq_marlin", "auto_gptq", "marlin", "moe_wna16"),
    *("modelopt", "modelopt_fp4", "modelopt_mxfp8", "modelopt_mixed"),
    *("compressed-tensors", "fbgemm_fp8", "quark"),
)


def converts_to_fp8(model: Model) -> bool:
    """Whether vLLM quantizes it while loading."""
    return model.quantization == "FP8" and not model.quantization_method


def refusals(config: Resolved) -> Iterator[str]:
    model, name = config.model, config.settings.quantization
    if not name or _suits(name, model) or _is_stand_in(model):
        return
    if model.quantization_method and name in ("fp8", *_NEED_A_CHECKPOINT):
        yield f"--quantization {name} contradicts the checkpoint, which is in {model.quantization_method}."
    elif name in _NEED_A_CHECKPOINT:
        yield f"--quantization {name} does not quantize: it needs a checkpoint that is in that format."


def doubts(config: Resolved) -> Iterator[str]:
    model, name = config.model, config.settings.quantization
    if (
        name
        and not _suits(name, model)
        and model.weights_grade is not Grade.GIVEN
        and not any(refusals(config))
    ):
        yield f"kvgui does not model what --quantization {name[:60]} does to these weights."


def _suits(name: str, model: Model) -> bool:
    if not (method := model.quantization_method):
        return bool(model.quantization)  # a precision was chosen, which the name is taken to stand for
    names_itself = method in _SELF_NAMING_METHODS or model.family in _SELF_NAMING_FAMILIES
    return names_itself or name in (method, *_OTHER_NAMES.get(method, ()))


def _is_stand_in(model: Model) -> bool:
    """Only its shape is that of the checkpoint which will be served."""
    return bool(model.borrowed_from) or model.weights_grade is Grade.GIVEN
