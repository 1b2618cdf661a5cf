"""The commands `mlx_lm.generate` and `mlx_lm.server`."""

import re
import shlex
from collections.abc import Iterable

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.inputs import inputs
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import Dialect, FlagReader, Given, Reading, model_word, placeholder
from kvgui.engines.mlx.settings import MlxSettings
from kvgui.recipes.words import Flag

_SERVER_CONCURRENCY, _SERVER_KEPT_PROMPTS = 32, 10  # where its command is silent
_PROGRAMS = ("generate", "server")
_OTHER_PROGRAM = "Of mlx-lm’s commands, kvgui reads only generate and server; the model follows --model."
_HARMLESS = (
    *("host", "port", "allowed-origins", "log-level", "verbose", "trust-remote-code", "seed", "pipeline"),
    *("chat-template", "chat-template-args", "chat-template-config", "use-default-chat-template"),
    *("ignore-chat-template", "system-prompt", "prompt", "p", "prefill-response", "extra-eos-token"),
    *("max-tokens", "m", "temp", "top-p", "top-k", "min-p", "min-tokens-to-keep", "xtc-probability"),
    *("xtc-threshold", "num-draft-tokens"),
)


class MlxDialect(Dialect):
    program = re.compile(r"(?:.*/)?mlx_lm\.(?:generate|server)|mlx_lm")
    harmless = re.compile("|".join(_HARMLESS))

    def command(self, scenario: Scenario) -> str:
        settings, batch = scenario.settings_of(MlxSettings), scenario.workload.batch
        model = ("--model", _model_name(scenario))
        shared = replace(settings, decode_concurrency=None, prompt_cache_size=MlxSettings().prompt_cache_size)
        if not settings.serves(batch):
            flags = self.settings_words(replace(shared, prompt_cache_bytes=None))
            return shlex.join(["mlx_lm.generate", *model, *flags])
        flags = self.settings_words(replace(shared, max_kv_size=None))
        concurrency = ("--decode-concurrency", str(settings.decode_concurrency or batch))
        kept = ("--prompt-cache-size", str(settings.prompt_cache_size))
        return shlex.join(["mlx_lm.server", *model, *concurrency, *kept, *flags])

    def special_flags(self) -> dict[str, FlagReader]:
        return {"--model": _model, "--prompt-cache-bytes": _cache_limit}

    def completed(self, reading: Reading, scenario: Scenario) -> Reading:
        program = reading.extras.get("subcommand") or reading.program.rpartition(".")[2]
        if program not in _PROGRAMS:
            raise InputError(_OTHER_PROGRAM)
        reading.settings["program"] = program
        if program == "server":
            reading.settings.setdefault("prompt_cache_size", _SERVER_KEPT_PROMPTS)
            if "decode_concurrency" not in reading.settings and scenario.workload.batch > _SERVER_CONCURRENCY:
                reading.settings["decode_concurrency"] = _SERVER_CONCURRENCY
        return reading

    def read(self, flags: Iterable[Flag], release: str = "") -> Reading:
        """In `mlx_lm server`, the word before the flags is the program and not a model."""
        flags = list(flags)
        reading = super().read((flag for flag in flags if flag.name), release)
        for word in (flag.value for flag in flags if not flag.name and flag.values):
            if word not in _PROGRAMS:
                raise InputError(_OTHER_PROGRAM)
            reading.extras["subcommand"] = word
        return reading

    def applied(self, scenario: Scenario, reading: Reading, given: Given) -> Scenario:
        """The flags set the batch, and stay as settings only where it would not lead to them."""
        scenario = super().applied(scenario, reading, given)
        settings, workload = scenario.settings_of(MlxSettings), scenario.workload
        is_single = reading.settings.get("program") == "generate"
        if not given.batch and (batch := 1 if is_single else reading.settings.get("decode_concurrency")):
            workload = workload.with_batch(batch)
        if settings.decode_concurrency == workload.batch:
            settings = replace(settings, decode_concurrency=None)
        if (led := replace(settings, program="auto")).serves(workload.batch) == settings.serves(
            workload.batch
        ):
            settings = led
        return replace(scenario, workload=workload).with_settings(settings)


def _model_name(scenario: Scenario) -> str:
    if scenario.weight_precision != PUBLISHED:
        return placeholder(scenario.weight_precision.replace("-", "_"))
    return model_word(scenario.model.repository or scenario.model.name)


def _model(flag: Flag, reading: Reading) -> None:
    reading.model = flag.value


def _cache_limit(flag: Flag, reading: Reading) -> None:
    """mlx-lm's M and G are powers of ten."""
    size = flag.value.upper().removesuffix("B") + "B"
    reading.settings["prompt_cache_bytes"] = inputs(MlxSettings)["prompt_cache_bytes"].parse(size)
