"""llama.cpp has quantized files and caches, and can leave layers or experts in the host's RAM."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from msgspec.structs import replace

from kvgui.domain.hardware import CPU, Gpu
from kvgui.domain.precision import FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import counted
from kvgui.engines.llama_cpp import LlamaCpp
from kvgui.engines.llama_cpp.apps import settings_in_force
from kvgui.engines.llama_cpp.fitting import with_fewest_cpu_experts, with_most_layers
from kvgui.engines.llama_cpp.placement import slot_count
from kvgui.engines.llama_cpp.settings import LlamaCppSettings, has_experts
from kvgui.engines.registry import engine_of, with_settings
from kvgui.engines.tactics import Fitter, Tactics, can_offload
from kvgui.engines.trial import Change, Layout, Trial


def _settings(scenario: Scenario) -> LlamaCppSettings:
    return settings_in_force(scenario)


def _can_set(scenario: Scenario, name: str) -> bool:
    return name in engine_of(scenario).settings_type.__struct_fields__


def _reset(scenario: Scenario, *names: str) -> Scenario:
    """Those of the settings that this engine has, back at their defaults."""
    defaults = engine_of(scenario).settings_type()
    return with_settings(
        scenario, **{name: getattr(defaults, name) for name in names if _can_set(scenario, name)}
    )


def _has_gpu(scenario: Scenario) -> bool:
    return scenario.hardware.gpu.architecture != CPU


def _experts_matter(scenario: Scenario) -> bool:
    """A value that is set stays in sight, even on a dense model."""
    return _has_gpu(scenario) and (has_experts(scenario.model) or bool(_settings(scenario).n_cpu_moe))


def _slots(now: Trial) -> Iterator[Change]:
    scenario, batch = now.scenario, now.scenario.workload.batch
    if (_settings(scenario).parallel or batch) != batch:
        yield Change(with_settings(scenario, parallel=batch), counted(batch, "slot"), "", 0.2)


def _pinned_length(now: Trial) -> Iterator[Change]:
    if (led := _reset(now.scenario, "ctx_size", "num_ctx")) != now.scenario:
        cost = f"requests beyond {now.scenario.workload.context:,} tokens"
        yield Change(led, "ctx-size to match the workload", cost, 0.2)


def _flash_attention(now: Trial) -> Iterator[Change]:
    scenario = now.scenario
    if _settings(scenario).flash_attn == "off":
        yield Change(with_settings(scenario, flash_attn="on"), "Flash attention", "", 0.2)


def _offloading(now: Trial) -> Iterator[Change]:
    scenario = replace(now.scenario, measured=None)
    if not can_offload(scenario.hardware):
        return
    if (
        scenario.model.experts
        and _can_set(scenario, "n_cpu_moe")
        and (changed := with_fewest_cpu_experts(scenario))
    ):
        title = f"Experts of {counted(_settings(changed).n_cpu_moe, 'layer')} in RAM"
        yield Change(changed, title, "", 2.5, slows=True)
    if changed := with_most_layers(scenario):
        slots, layers = slot_count(scenario.model), _settings(changed).n_gpu_layers
        kept = slots if layers is None else layers
        yield Change(
            changed, f"{kept} of {slots} layers on the GPU", "", 2.5 + 5 * (1 - kept / slots), slows=True
        )


def _automatic_layers(now: Trial) -> Iterator[Change]:
    if (automatic := _reset(now.scenario, "n_gpu_layers")) != now.scenario:
        yield Change(automatic, "Let Ollama place the layers", "", 2.5, slows=True)


class LlamaCppTactics(Tactics):
    tunings = (_slots, _pinned_length, _flash_attention)
    searches = (_offloading,)
    offloads = True
    fitters: ClassVar[tuple[Fitter, ...]] = (
        Fitter("n_gpu_layers", "Find the most layers that fit on the GPUs.", with_most_layers, _has_gpu),
        Fitter(
            "n_cpu_moe",
            "Offload all layers, and the most experts that fit.",
            with_fewest_cpu_experts,
            _experts_matter,
        ),
    )

    def cache_precisions(self, gpu: Gpu) -> Sequence[str]:
        return ["fp16", "q8_0", "q4_0"]

    def weight_precisions(self, gpu: Gpu) -> Sequence[str]:
        return LlamaCpp.file_types

    def with_cache(self, scenario: Scenario, precision: str) -> Scenario:
        """V follows K down, unless it is narrower already."""
        changed, values = super().with_cache(scenario, precision), _settings(scenario).cache_type_v
        if values in FORMATS and FORMATS[values].bits >= FORMATS[precision].bits:
            return with_settings(changed, cache_type_v="as K")
        return changed

    def laid_out(self, scenario: Scenario, layout: Layout) -> Scenario:
        return _reset(super().laid_out(scenario, layout), "tensor_split")

    def unfitted(self, scenario: Scenario) -> tuple[Scenario, dict[str, object]]:
        bare, found = super().unfitted(
            _reset(scenario, "n_gpu_layers", "n_cpu_moe", "override_tensor", "kv_offload")
        )
        return bare, found | {"offloading": _settings(bare) != _settings(scenario)}


class OllamaTactics(LlamaCppTactics):
    """It places layers by itself, so there is nothing to search for."""

    searches = (_automatic_layers,)
    fitters = ()
