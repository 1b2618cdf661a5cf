"""`vllm serve`, read into a scenario. The package `command` has its parts."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import MAX_GPUS, Cards
from kvgui.domain.inputs import Input, inputs
from kvgui.domain.precision import AUTO
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import Dialect, FlagReader, Given, Reading
from kvgui.engines.registry import with_settings
from kvgui.engines.screening import screened
from kvgui.engines.vllm.cache_types import CACHE_TYPES
from kvgui.engines.vllm.command import drafts, features, kinds, printing, tuning
from kvgui.engines.vllm.command.kept import KEEPABLE
from kvgui.engines.vllm.command.known import KNOWN
from kvgui.engines.vllm.command.spelling import in_full, respelled
from kvgui.engines.vllm.length import default_length
from kvgui.engines.vllm.plan import VllmPlan
from kvgui.engines.vllm.releases import Rule, rules_of
from kvgui.engines.vllm.resolved import Resolved
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.recipes.launch import Launch
from kvgui.recipes.words import Flag
from kvgui.recipes.writing.containers import Container

_CACHE_NAMES = {"float16": "fp16", "bfloat16": "bf16", "fp8_e4m3": "fp8"}
_DTYPES = {"half": "float16", "float": "float32"}
_SUFFIXES = {"k": 10**3, "m": 10**6, "g": 10**9, "K": 2**10, "M": 2**20, "G": 2**30}
# Such as vllm/vllm-openai:v0.11.0 or rocm/vllm:rocm7.0.0_vllm_0.11.1_20251103. NVIDIA's 25.09 is a date.
_IMAGE_TAG = re.compile(
    r"[^=]*vllm[\w-]{0,40}:(?:v|(?=0\.)|[\w.-]{0,60}vllm[_-]?)([0-9]{1,4}\.[0-9]{1,4})[^/]*"
)
_NEWEST_IMAGE = re.compile(r"[^=]*vllm-openai[\w-]{0,40}:(latest|nightly)[^/]*")
_FIT_THE_LENGTH = ("-1", "auto")
_NOT_SERVING = ("bench", "chat", "complete", "collect-env", "--version", "bash", "/bin/bash", "sh", "sleep")
_USUAL_LENGTH = "usual"


class VllmDialect(Dialect):
    program = re.compile(
        r"""(\[")?(\w:)?([^:=]*[/\\])?vllm(\.exe|\.entrypoints\..*|",)?|["']?([^=]*/)?vllm-openai[^/]*"""
    )

    keepable = KEEPABLE

    def launch(self, scenario: Scenario) -> Launch:
        return printing.launch(self, scenario)

    def container(self, scenario: Scenario) -> Container:
        return printing.container(self, scenario)

    def knows(self, name: str) -> bool:
        return KNOWN.in_any_release(name) or super().knows(name)

    def release_in(self, word: str) -> str | None:
        if found := _IMAGE_TAG.fullmatch(word):
            return self.engine.release_named(found[1])
        return self.engine.releases[-1] if _NEWEST_IMAGE.fullmatch(word) else None

    def serves(self, arguments: Sequence[str]) -> bool:
        return bool(arguments) and arguments[0] not in _NOT_SERVING

    def hides_release(self, image: str) -> bool:
        return not image.endswith("vllm-openai")  # without a tag, it is the newest

    def logged_release(self, version: str) -> str:
        return self.engine.release_named(version)

    def read(self, flags: Iterable[Flag], release: str = "") -> Reading:
        flags = [in_full(flag, release) if release else flag for flag in flags]
        flags = list(screened(flags, self.knows))
        names = dict.fromkeys(flag.name.partition(".")[0] for flag in flags if flag.name.startswith("-"))
        lacking = [name for name in names if release and KNOWN.lacks(release, name)]
        reading = super().read(respelled(flags))
        reading.unmodelled = [name for name in reading.unmodelled if name not in lacking]
        reading.unmodelled += [f"{name} (not in {release})" for name in lacking]
        reading.notices += [
            f"vLLM {release} has no {name}; choose the release that you run." for name in lacking
        ]
        return reading

    def is_harmless(self, name: str) -> bool:
        return name in kinds.HARMLESS_FLAGS or name in kinds.HARMLESS_SHORT_FLAGS

    def applied(self, scenario: Scenario, reading: Reading, given: Given) -> Scenario:
        scenario = _with_gpus(with_settings(scenario, **reading.settings), reading.extras.get("tensor_gpus"))
        scenario = replace(scenario, cache_precision=reading.extras.get("cache", scenario.cache_precision))
        for change in (features.with_quantization, features.with_adapters, drafts.with_speculation):
            scenario = change(scenario, reading)
        if "tuning_flags" in reading.settings:
            config = Resolved(scenario, scenario.model, self.engine.followed_release(scenario))
            reading.unmodelled += tuning.doubted_tuning(config)
        scenario = super().applied(scenario, reading, given)
        if (tokens := self._tokens(scenario, reading.extras.get("length"))) is None:
            return self._at_usual_length(scenario) if given.length_is_open else scenario
        workload = scenario.workload if given.context else scenario.workload.with_context(tokens)
        pinned = None if tokens == workload.context else tokens
        return with_settings(replace(scenario, workload=workload), max_model_len=pinned)

    def completed(self, reading: Reading, scenario: Scenario) -> Reading:
        if not (reading.model or reading.keeps_model):
            raise InputError("The command names no model straight after “vllm serve” or with --model.")
        assumed: dict[str, Any] = {"tensor_gpus": 1, "length": _USUAL_LENGTH, "chosen_draft": scenario.draft}
        if not reading.model:  # a config file, whose command may add a length as well as the model
            del assumed["length"]
        return replace(reading, extras=assumed | reading.extras)

    def number(self, declared: Input, text: str) -> Any:
        """To vLLM, 32k is 32,000 and 32K is 32,768."""
        if declared.type is int and (
            found := re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,9})?)([kmgKMG])", text)
        ):
            text = str(int(float(found[1]) * _SUFFIXES[found[2]]))
        return super().number(declared, _DTYPES.get(text, text))

    def variable_flag(self, name: str, value: str) -> Flag | None:
        harmless = name in kinds.HARMLESS_VARIABLES or (name, value) == ("VLLM_USE_V1", "1")
        return Flag(name, (value,)) if name.startswith("VLLM_") and not harmless else None

    def special_flags(self) -> dict[str, FlagReader]:
        return {
            **dict.fromkeys(("", "--model"), _model),
            "--max-model-len": self._length,
            "--kv-cache-dtype": _cache_type,
            "--kv-cache-dtype-skip-layers": _skipped_layers,
            **dict.fromkeys(("--tensor-parallel-size", "-tp"), _tensor_gpus),
            **features.READERS,
            drafts.FLAG: drafts.read_speculation,
            **tuning.READERS,
            "--no-enable-chunked-prefill": lambda flag, reading: reading.unmodelled.append(flag.name),
        }

    def _at_usual_length(self, scenario: Scenario) -> Scenario:
        """Flags that set no length log their figures for vLLM's own, provided that it surely starts there."""
        tokens = self._tokens(scenario, _USUAL_LENGTH)
        if not tokens or tokens <= scenario.workload.context:
            return scenario
        usual = with_settings(scenario, max_model_len=tokens)
        usage = VllmPlan(self.engine, usual).usage(scenario.workload)
        return scenario if usage.will_not_start or usage.may_not_start else usual

    def _tokens(self, scenario: Scenario, length: int | str | None) -> int | None:
        if not isinstance(length, str):
            return length
        release = self.engine.followed_release(scenario)
        usual = default_length(scenario.model, scenario.settings_of(VllmSettings), release)
        if length == _USUAL_LENGTH:
            return usual
        if Rule.LENGTH_CAN_BE_FITTED not in rules_of(release):
            raise InputError(f"--max-model-len: vLLM {release} takes a number of tokens, not {length}.")
        fitting = VllmPlan(self.engine, with_settings(scenario, max_model_len=None)).longest_request() or 1
        return min(fitting, usual or fitting)

    def _length(self, flag: Flag, reading: Reading) -> None:
        declared, text = inputs(VllmSettings)["max_model_len"], flag.value
        reading.extras["length"] = text if text in _FIT_THE_LENGTH else self.number(declared, text)


def _with_gpus(scenario: Scenario, tensor_gpus: int | None) -> Scenario:
    settings, count = scenario.settings_of(VllmSettings), scenario.hardware.count
    groups = settings.pipeline_parallel_size * settings.data_parallel_size
    gpus = groups * (tensor_gpus or count // groups or 1)
    if gpus > MAX_GPUS:
        raise InputError(f"The parallel sizes come to {gpus:,} GPUs, more than the limit of {MAX_GPUS:,}.")
    return scenario.with_count(gpus) if tensor_gpus or gpus > count else scenario


def _model(flag: Flag, reading: Reading) -> None:
    """After an image's name, `vllm serve` may be said again."""
    if name := next((word for word in flag.values if word not in ("vllm", "serve")), None):
        reading.model = name.replace("\\", "/") if re.match(r"(\w:|\.\.?)\\", name) else name


def _tensor_gpus(flag: Flag, reading: Reading) -> None:
    reading.extras["tensor_gpus"] = inputs(Cards)["count"].parse(flag.value)


def _cache_type(flag: Flag, reading: Reading) -> None:
    name = _CACHE_NAMES.get(flag.value, flag.value)
    if name in (AUTO, *CACHE_TYPES):
        reading.extras["cache"] = name
    else:
        reading.unmodelled.append(flag.name)


def _skipped_layers(flag: Flag, reading: Reading) -> None:
    if flag.values == ("sliding_window",):
        reading.settings["sliding_layers_unquantized"] = True
    else:
        reading.unmodelled.append(flag.name)
