"""Ollama: the variables of its server, a Modelfile, and `ollama run`."""

import re
import shlex
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from kvgui.domain.inputs import Input
from kvgui.domain.precision import AUTO, FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import GIB
from kvgui.engines.dialect import Dialect, FlagReader, Given, Instructions, Reading
from kvgui.engines.llama_cpp.apps import OllamaSettings
from kvgui.engines.llama_cpp.command import downloads
from kvgui.engines.llama_cpp.command.common import (
    FOLDERS,
    cache_type,
    cells_of,
    flash_attention,
    led_by_workload,
    type_name,
    with_load,
)
from kvgui.recipes.words import Flag, flags_in
from kvgui.storage.catalogue import ollama_tags

MODELFILE = "kvgui.Modelfile"  # not plain "Modelfile", which may be the user's own
_MAX_NAME_CHARACTERS = 80
_CONTEXT_BY_VRAM = ((47 * GIB, 262_144), (23 * GIB, 32_768), (0, 4096))  # server/routes.go
_IMAGE = re.compile(r"([^=]*/)?ollama/ollama(:[\w.-]+)?")
_MODELFILE_LINE = re.compile(r"(?i:(FROM|ADAPTER|DRAFT) +(\S.*)|(?:/set +)?PARAMETER +(\w+) +(.*))")
_VARIABLES = {
    "CONTEXT_LENGTH": "--num-ctx",
    "NUM_PARALLEL": "--parallel",
    "KV_CACHE_TYPE": "--cache-type",
    "FLASH_ATTENTION": "--flash-attn",
    "SCHED_SPREAD": "--sched-spread",
}
_HARMLESS_VARIABLES = re.compile(
    r"HOST|ORIGINS|MODELS|KEEP_ALIVE|LOAD_TIMEOUT|MAX_(LOADED_MODELS|QUEUE|TRANSFER_STREAMS)|DEBUG.*|EDITOR"
    r"|NO_CLOUD|NOHISTORY|NOPRUNE|REMOTES|AUTH|API_KEY|TMPDIR|MULTIUSER_CACHE"
)
_RUN_FLAGS_WITH_VALUE = ("--format", "--keepalive", "--dimensions")


class OllamaDialect(Dialect):
    program = re.compile(rf"{FOLDERS}ollama(\.exe)?|{_IMAGE.pattern}|PARAMETER")
    spans_statements = True
    harmless = re.compile(
        r"temperature|(top|min|typical)-[kp]|repeat-(last-n|penalty)|(presence|frequency)-penalty|mirostat.*"
        r"|seed|stop|num-(predict|keep|thread)|use-(mmap|mlock)|tfs-z|penalize-newline"
    )

    def command(self, scenario: Scenario) -> str:
        """A Modelfile's values win over the model's own, which win over the variables."""
        lines = []
        if variables := " ".join(_variables(scenario)):
            lines.append(f"{variables} ollama serve & until ollama ps; do sleep 1; done")
        name = re.sub(r"[^a-z0-9.]+", "-", f"kvgui-{downloads.stem(scenario.model)}".lower())
        name = name[:_MAX_NAME_CHARACTERS].rstrip("-.")
        lines.append(f"printf '%s\\n' {shlex.join(_modelfile(scenario))} > {MODELFILE}")
        lines.append(f"ollama create {name} -f {MODELFILE} && ollama run {name}")
        return "\n".join(lines)

    def instructions(self, scenario: Scenario) -> Instructions | None:
        source, steps = _source(scenario), []
        if source.startswith("./"):
            steps.append(f"Put the path of the GGUF file in place of {source}.")
        elif source == downloads.ollama_tag(scenario) and source not in (
            *ollama_tags(),
            scenario.model.download,
        ):
            steps.append(f"Check that the library has the tag {source}.")
        if any(_variables(scenario)):
            steps.append(
                "Stop a running server first, or give it the variables (systemctl edit, launchctl setenv)."
            )
        if not scenario.settings_of(OllamaSettings).adds_projector:
            steps.append("Choose a build without a vision projector.")
        if scenario.draft:
            steps.append("The command does not carry the draft model; use llama-server for that.")
        return Instructions(self.engine.label, " ".join(steps)) if steps else None

    def flags(self, words: list[str], start: int) -> list[Flag]:
        """What the server is given, then what is run, and last the Modelfile, which overrides both."""
        statements = [list(group) for is_end, group in groupby(words[start:], ";".__eq__) if not is_end]
        flags = [*self.variable_flags(words[:start])]
        runs = [flag for statement in statements for flag in self._run_flags(statement)]
        flags += runs
        if len(set(runs)) > 1:
            flags.append(Flag("run (only the last model is counted)"))
        for statement in statements:
            quoted = statement[0] in ("printf", "echo")
            lines = re.split(r"\n|\\n", "\n".join(statement)) if quoted else [" ".join(statement)]
            flags += filter(None, map(_modelfile_flag, lines))
        return flags

    def variable_flag(self, name: str, value: str) -> Flag | None:
        short = name.removeprefix("OLLAMA_")
        if short == name or not value or _HARMLESS_VARIABLES.fullmatch(short):
            return None
        if (short, value) == ("GPU_OVERHEAD", "0"):
            return None
        return Flag(_VARIABLES.get(short, name), (value,))

    def special_flags(self) -> dict[str, FlagReader]:
        return {"--cache-type": cache_type("key"), "--flash-attn": flash_attention}

    def number(self, declared: Input, text: str) -> Any:
        unset = {"n_gpu_layers": "-1", "num_ctx": "0", "parallel": "0"}
        return None if text == unset.get(declared.name) else super().number(declared, text)

    def completed(self, reading: Reading, scenario: Scenario) -> Reading:
        vram_bytes = sum(cards.card_bytes * cards.count for cards in scenario.hardware.cards)
        defaults = {"parallel": 1, "num_ctx": next(n for least, n in _CONTEXT_BY_VRAM if vram_bytes >= least)}
        said = {name: value for name, value in reading.settings.items() if value is not None}
        return replace(reading, settings=defaults | said)

    def applied(self, scenario: Scenario, reading: Reading, given: Given) -> Scenario:
        scenario = super().applied(scenario, reading, given)
        scenario = replace(scenario, cache_precision=reading.extras.get("key", scenario.cache_precision))
        cells, said = cells_of(scenario), reading.settings
        tokens = cells.ctx_size // cells.slots if said.get("num_ctx") else None
        scenario = with_load(scenario, given, tokens, cells.slots if said.get("parallel") else None)
        return led_by_workload(
            scenario, *(name for name in ("parallel", "num_ctx", "ubatch_size") if name in said)
        )

    def _run_flags(self, statement: list[str]) -> Iterator[Flag]:
        """`ollama run` has no flag that moves memory. A name without a tag means the tag `latest`."""
        for index, word in enumerate(statement):
            if word == "run" and index and self.starts_at(statement[index - 1]):
                names = [
                    name
                    for flag in flags_in(statement[index + 1 :])
                    for name in flag.values[1 if flag.name in _RUN_FLAGS_WITH_VALUE else 0 :]
                ]
                yield from (_model_flag(name) for name in names[:1])


def _model_flag(name: str) -> Flag:
    is_whole = ":" in name or name.lower().endswith(".gguf")
    return Flag("", (name if is_whole else f"{name}:latest",))


def _modelfile_flag(line: str) -> Flag | None:
    if not (found := _MODELFILE_LINE.fullmatch(line.strip())):
        return None
    instruction, target, parameter, value = found.groups()
    if parameter:
        return Flag(f"--{parameter.lower().replace('_', '-')}", (value,))
    if instruction.upper() != "FROM":
        return Flag(instruction.upper())
    return None if _IMAGE.match(target) else _model_flag(target)  # a Dockerfile has a FROM too


def _source(scenario: Scenario) -> str:
    if tag := downloads.ollama_tag(scenario):
        return tag
    if repository := downloads.gguf_repository(scenario):
        return f"hf.co/{repository}"
    file = downloads.file_name(scenario.model, scenario.weight_precision)
    return file if re.match(r"/|\w:", file) else f"./{file}"


def _modelfile(scenario: Scenario) -> Iterator[str]:
    settings, cells = scenario.settings_of(OllamaSettings), cells_of(scenario)
    yield f"FROM {_source(scenario)}"
    yield f"PARAMETER num_ctx {cells.ctx_size // cells.slots}"
    yield f"PARAMETER num_batch {cells.ubatch}"
    if settings.n_gpu_layers is not None:
        yield f"PARAMETER num_gpu {settings.n_gpu_layers}"
    if settings.draft_tokens:
        yield f"PARAMETER draft_num_predict {settings.draft_tokens}"


def _variables(scenario: Scenario) -> Iterator[str]:
    """Those that differ from a fresh install's; only the server takes them."""
    settings, cache = scenario.settings_of(OllamaSettings), scenario.cache_precision
    if (slots := cells_of(scenario).slots) > 1:
        yield f"OLLAMA_NUM_PARALLEL={slots}"
    if cache not in (AUTO, "fp16"):
        yield f"OLLAMA_KV_CACHE_TYPE={type_name(cache)}"
    is_quantized = cache != AUTO and FORMATS[cache].bits < 16  # which 0.24 ignores without flash attention
    if settings.flash_attn != "auto" or is_quantized:
        yield f"OLLAMA_FLASH_ATTENTION={int(settings.flash_attn != 'off')}"
    if settings.sched_spread:
        yield "OLLAMA_SCHED_SPREAD=1"
