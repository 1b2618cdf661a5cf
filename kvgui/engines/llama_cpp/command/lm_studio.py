"""`lms load`, and what is left to set in LM Studio's own window."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.precision import AUTO, FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import counted
from kvgui.engines.dialect import Dialect, FlagReader, Given, Instructions, Reading, model_word
from kvgui.engines.llama_cpp.app_plans import LM_STUDIO_SLOTS
from kvgui.engines.llama_cpp.apps import LmStudioSettings, settings_in_force
from kvgui.engines.llama_cpp.command import downloads
from kvgui.engines.llama_cpp.command.common import FOLDERS, cells_of, led_by_workload, with_load
from kvgui.engines.llama_cpp.placement import slot_count
from kvgui.engines.registry import with_settings, with_starting_weights
from kvgui.recipes.launch import Launch
from kvgui.recipes.words import Flag, flags_in

_DEFAULT_TOKENS = 4096
_SWITCHES = ("-y", "--yes", "--exact", "--estimate-only", "--local", "--verbose", "--quiet")


class LmStudioDialect(Dialect):
    subcommand = re.compile(rf"{FOLDERS}lms(\.exe)? load")
    harmless = re.compile(r"ttl|identifier|host|port|log-level")

    def launch(self, scenario: Scenario) -> Launch:
        key = downloads.stem(scenario.model)
        if mix := downloads.gguf_type(scenario) or ("" if scenario.model.quantization else "bf16"):
            key += f"@{mix}"
        words = ["lms", "load", model_word(key.lower()), "--context-length", str(cells_of(scenario).ctx_size)]
        return Launch((*words, "--gpu", _offload(scenario)))

    def instructions(self, scenario: Scenario) -> Instructions | None:
        steps = ", ".join(_set_by_hand(scenario))
        return Instructions(self.engine.label, f"Set in the model’s defaults: {steps}.") if steps else None

    def flags(self, words: list[str], start: int) -> list[Flag]:
        """The model's name may stand anywhere, and a flag takes one value at most."""
        flags = []
        for flag in flags_in([word for word in words[start + 2 :] if word not in _SWITCHES]):
            name = "--context-length" if flag.name == "-c" else flag.name
            flags += [Flag(name, flag.values[:1]), Flag("", flag.values[1:2] if name else ())]
        return flags

    def special_flags(self) -> dict[str, FlagReader]:
        return {"--gpu": _gpu_share}

    def completed(self, reading: Reading, scenario: Scenario) -> Reading:
        if "gpu_share" not in reading.extras:
            reading.notices.append("Without --gpu LM Studio chooses the layers; all are assumed.")
        if "ctx_size" not in reading.settings:
            reading.notices.append(f"It names no context length, so {_DEFAULT_TOKENS:,} is assumed.")
        settings = {"ctx_size": _DEFAULT_TOKENS, "parallel": LM_STUDIO_SLOTS} | reading.settings
        return replace(reading, settings=settings, extras=reading.extras | {"batch": 1})

    def applied(self, scenario: Scenario, reading: Reading, given: Given) -> Scenario:
        scenario = super().applied(scenario, reading, given)
        if reading.model and (usual := with_starting_weights(scenario)) != scenario:
            reading.notices.append(
                f"It names no type for the weights, so {usual.weight_precision} is assumed."
            )
            scenario = usual
        if (share := reading.extras.get("gpu_share")) is not None:
            layers = None if share == 1 else round(share * slot_count(scenario.model))
            scenario = with_settings(scenario, n_gpu_layers=layers)
        scenario = with_load(scenario, given, None, reading.extras.get("batch"))
        if not reading.settings.get("ctx_size"):
            return scenario
        cells = cells_of(scenario)
        tokens = cells.ctx_size // (scenario.workload.batch if cells.unified else cells.slots)
        return led_by_workload(with_load(scenario, given, tokens, None), "parallel", "ctx_size")


def _gpu_share(flag: Flag, reading: Reading) -> None:
    said = {"max": "1", "off": "0"}.get(flag.value.lower(), flag.value)
    if not re.fullmatch(r"1(\.0*)?|0?\.[0-9]+|0", said):
        raise InputError(f"{flag.value[:40]!r} is not max, off or a share between 0 and 1.")
    reading.extras["gpu_share"] = float(said)


def _offload(scenario: Scenario) -> str:
    layers, slots = settings_in_force(scenario).n_gpu_layers, slot_count(scenario.model)
    if layers is None or layers >= slots:
        return "max"
    return f"{layers / slots:.3f}" if layers else "off"


def _set_by_hand(scenario: Scenario) -> Iterator[str]:
    settings, cells = scenario.settings_of(LmStudioSettings), cells_of(scenario)
    if _offload(scenario) not in ("max", "off"):  # how it rounds a share is not published
        yield f"GPU Offload {settings.n_gpu_layers}"
    if settings.n_cpu_moe:
        yield f"experts of {counted(settings.n_cpu_moe, 'layer')} on the CPU"
    if cells.slots != LM_STUDIO_SLOTS:
        yield f"Max Concurrent Predictions {cells.slots}"
    if not settings.kv_unified:
        yield "Unified KV Cache off"
    if not settings.kv_offload:
        yield "Offload KV Cache to GPU Memory off"
    if settings.flash_attn != "auto":
        yield f"Flash Attention {settings.flash_attn}"
    if settings.ubatch_size:
        yield f"Evaluation Batch Size {settings.ubatch_size}"
    key = "fp16" if scenario.cache_precision == AUTO else scenario.cache_precision
    for side, precision in (
        ("K", key),
        ("V", key if settings.cache_type_v == "as K" else settings.cache_type_v),
    ):
        if precision != "fp16":
            yield f"{side} cache {FORMATS[precision].label}"
    if scenario.draft:
        yield f"draft model {scenario.draft.name}"
