"""`llama-server`, and the variables through which Ollama runs it."""

import re
import shlex
from typing import Any

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.gguf_mixes import MIXES
from kvgui.domain.inputs import Input, inputs
from kvgui.domain.model import MAX_LAYERS
from kvgui.domain.precision import AUTO, FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import GIB, counted
from kvgui.domain.workload import Sequences, Workload
from kvgui.engines.dialect import Dialect, FlagReader, Given, Instructions, Reading, model_word
from kvgui.engines.llama_cpp.apps import OllamaSettings, settings_in_force
from kvgui.engines.llama_cpp.cells import Cells, padded
from kvgui.engines.llama_cpp.settings import CACHE_TYPES, LlamaCppSettings
from kvgui.readers.spelling import spelled
from kvgui.recipes.words import Flag

_TYPE_NAMES = {"fp32": "f32", "fp16": "f16", "fp8": "f8_e4m3"}
_TYPES = {_TYPE_NAMES.get(name, name): name for name in CACHE_TYPES}
_SWITCHES = {
    ("-nkvo",): ("kv_offload", False),
    ("-no-kvu",): ("kv_unified", False),
    ("--no-mmproj",): ("mmproj", False),
    ("-cmoe", "--cpu-moe"): ("n_cpu_moe", MAX_LAYERS),
}
_OLLAMA_VARIABLES = {
    "OLLAMA_CONTEXT_LENGTH": "--num-ctx",
    "OLLAMA_NUM_PARALLEL": "--parallel",
    "OLLAMA_KV_CACHE_TYPE": "--cache-type",
    "OLLAMA_FLASH_ATTENTION": "--flash-attn",
    "OLLAMA_GPU_OVERHEAD": "OLLAMA_GPU_OVERHEAD",
}


class LlamaCppDialect(Dialect):
    program = re.compile(
        r"(\w:)?([^:=]*[/\\])?(llama-(server|cli)|ollama)(\.exe)?|[^=]*/llama\.cpp:server[^/]*"
        r"|([^=]*/)?ollama/ollama:[\w.-]+"
    )
    harmless = re.compile(
        r"host|port|path|a|alias|tags|api-.*|ssl-.*|cors-.*|(hf-)?token|hft|offline|to|timeout|metrics|props|slots"
        r"|t|tb|threads.*|C[rb]*|cpu-(mask|range|strict).*|prio.*|poll.*|numa|mmap|mlock|lm|load-mode|n?r|repack"
        r"|s|seed|n|(n-)?predict|keep|temp(erature)?|(top|min|typical|xtc|dry|dynatemp|mirostat|repeat)(-.*)?"
        r"|.*-penalty|sampl.*|ignore-eos|grammar.*|j|json-schema.*|jinja|chat-template.*|rea|reasoning.*"
        r"|v|lv|verbos.*|log-.*|perf|(web)?ui.*|warmup|n?o?cb|cont-batching|context-shift|slot-.*|sps|special"
        r"|cache-(prompt|reuse|ram|idle-slots)|cram|ctxcp|(ctx|swa)-checkpoints|(rope|yarn)-.*|fitt?|fit-.*"
        r"|p|prompt|i|cnv|conversation|co|color|defrag-thold|dt|sleep-idle-seconds|mm|mmproj|mmproj-offload"
    )

    def starts_at(self, word: str) -> bool:
        engine = "ollama" if "ollama" in word.rpartition("/")[2] else "llama.cpp"
        return engine == self.engine.name and super().starts_at(word)

    def command(self, scenario: Scenario) -> str | None:
        settings = settings_in_force(scenario)
        cells = Cells.of(scenario.workload, settings)
        key = scenario.cache_precision
        if self.engine.name == "ollama":
            return _ollama_command(scenario, cells)
        if self.engine.name == "lm-studio":
            return None
        words = ["llama-server", "--model", _file_name(scenario)]
        words += self.settings_words(replace(settings, ctx_size=cells.ctx_size, parallel=cells.slots))
        if settings.n_gpu_layers is None:  # left unsaid, llama-server would choose for itself
            words += ["--n-gpu-layers", "all"]
        if (gpus := scenario.hardware.count) > 1 and not settings.tensor_split:
            words += ["--tensor-split", ",".join(["1"] * gpus)]
        value = key if settings.cache_type_v == "as K" else settings.cache_type_v
        for flag, name in (("--cache-type-k", key), ("--cache-type-v", value)):
            words += [flag, _TYPE_NAMES.get(name, name)] if name != AUTO else []
        return shlex.join(words)

    def instructions(self, scenario: Scenario) -> Instructions | None:
        settings = settings_in_force(scenario)
        if self.engine.name != "lm-studio":
            return None
        layers = "all" if settings.n_gpu_layers is None else settings.n_gpu_layers
        parts = [f"Context Length {Cells.of(scenario.workload, settings).ctx_size}", f"GPU Offload {layers}"]
        if settings.n_cpu_moe:
            parts.append(f"experts of {counted(settings.n_cpu_moe, 'layer')} on the CPU")
        key = FORMATS.get(scenario.cache_precision, FORMATS["fp16"])
        if key.bits != 16:
            parts.append(f"K cache {key.label}")
        if settings.cache_type_v != "as K":
            parts.append(f"V cache {settings.cache_type_v}")
        elif key.bits != 16:
            parts.append("V cache the same")
        return Instructions(self.engine.label, ", ".join(parts))

    def applied(self, scenario: Scenario, reading: Reading, given: Given) -> Scenario:
        scenario, extras = super().applied(scenario, reading, given), reading.extras
        if self.engine.name != "llama.cpp":
            workload = scenario.workload
            if not given.batch and (batch := reading.settings.get("parallel")):
                workload = workload.with_batch(batch)
            if not given.context and (tokens := extras.get("context")):
                workload = replace(workload, lengths=(Sequences(tokens, workload.batch),))
            own = scenario.settings_of(OllamaSettings)
            if own.parallel == workload.batch:
                scenario = scenario.with_settings(replace(own, parallel=None))
            return replace(
                scenario, workload=workload, cache_precision=extras.get("key", scenario.cache_precision)
            )
        settings = scenario.settings_of(LlamaCppSettings)
        if "key" in extras or "value" in extras:
            key, value = extras.get("key", scenario.cache_precision), extras.get("value", "fp16")
            settings = replace(settings, cache_type_v="as K" if value == key.replace(AUTO, "fp16") else value)
            scenario = replace(scenario, cache_precision=key)
        if (gpus := len(settings.shares)) > 1 and "tensor_split" in reading.settings:
            scenario = scenario.with_count(gpus)
            settings = replace(settings, tensor_split="") if set(settings.shares) == {1} else settings
        scenario = scenario.with_settings(settings)
        return _with_workload(scenario, reading, given)

    def completed(self, reading: Reading, scenario: Scenario) -> Reading:
        program = re.split(r"[/\\]", reading.program)[-1]
        if program.startswith("ollama"):
            vram_bytes = scenario.hardware.card_bytes * scenario.hardware.count
            tokens = 262_144 if vram_bytes >= 47 * GIB else 32_768 if vram_bytes >= 23 * GIB else 4096
            tokens = min(reading.extras.get("context") or tokens, scenario.model.max_context or tokens)
            settings = {"parallel": 1} | reading.settings
            return replace(reading, settings=settings, extras=reading.extras | {"context": tokens})
        if not reading.settings.get("parallel"):  # a server's four slots then share one cache
            slots = (
                {"parallel": 1} if program.startswith("llama-cli") else {"parallel": 4, "kv_unified": True}
            )
            shared = reading.settings | slots
            reading = replace(reading, settings=shared, extras=reading.extras | {"batch": 1})
        if "ctx_size" not in reading.settings:
            reading.extras["context"] = scenario.model.max_context
        return reading

    def number(self, declared: Input, text: str) -> Any:
        unset = {"n_gpu_layers": ("all", "auto", "-1"), "ctx_size": ("0",), "parallel": ("-1",)}
        return None if text in unset.get(declared.name, ()) else super().number(declared, text)

    def variable_flag(self, name: str, value: str) -> Flag | None:
        if name.startswith("LLAMA_ARG_"):
            name = name.removeprefix("LLAMA_ARG_").lower().replace("_", "-")
            return Flag(f"--{'parallel' if name == 'n-parallel' else name}", (value,))
        return Flag(_OLLAMA_VARIABLES[name], (value,)) if name in _OLLAMA_VARIABLES else None

    def special_flags(self) -> dict[str, FlagReader]:
        def switch(name: str, value: object) -> FlagReader:
            return lambda flag, reading: reading.settings.update({name: value})

        return {
            **{flag: switch(*effect) for flags, effect in _SWITCHES.items() for flag in flags},
            **dict.fromkeys(("--model", "-m", "--model-url", "-mu"), _model),
            **dict.fromkeys(("--hf-file", "-hff"), _file_in_repository),
            **dict.fromkeys(("--hf-repo", "-hf", "-hfr"), _repository),
            **dict.fromkeys(("--cache-type-k", "-ctk"), _cache_type("key")),
            **dict.fromkeys(("--cache-type-v", "-ctv"), _cache_type("value")),
            "--cache-type": _cache_type("key", "value"),
            **dict.fromkeys(("--flash-attn", "-fa"), _flash_attention),
            **dict.fromkeys(("--split-mode", "-sm"), _split_mode),
            **dict.fromkeys(("--ctx-size", "-c"), self._ctx_size),
            "--num-ctx": lambda flag, reading: reading.extras.update(context=self._tokens(flag)),
            "": _ollama_run,
        }

    def _tokens(self, flag: Flag) -> Any:
        return self.number(inputs(LlamaCppSettings)["ctx_size"], flag.value)

    def _ctx_size(self, flag: Flag, reading: Reading) -> None:
        if tokens := self._tokens(flag):
            reading.settings["ctx_size"] = tokens
        else:
            reading.extras["whole_context"] = True


def _with_workload(scenario: Scenario, reading: Reading, given: Given) -> Scenario:
    """The flags set the workload, and stay as settings only where it would not lead to the same cells."""
    settings, workload, extras = scenario.settings_of(LlamaCppSettings), scenario.workload, reading.extras
    if not given.batch and (batch := extras.get("batch") or reading.settings.get("parallel")):
        workload = workload.with_batch(batch)
    ctx_size, tokens = reading.settings.get("ctx_size"), extras.get("context")
    cells = Cells.of(workload, settings)
    if extras.get("whole_context") and scenario.model.max_context:
        settings = replace(settings, ctx_size=(ctx_size := scenario.model.max_context))
    if ctx_size:
        parts = workload.batch if cells.unified else cells.slots
        tokens = ctx_size // parts if ctx_size % parts == 0 else padded(ctx_size) // parts
    if tokens and not given.context:
        workload = replace(workload, lengths=(Sequences(tokens, workload.batch),))
    for name in ("parallel", "ctx_size"):
        if _same_cells(workload, settings, led := replace(settings, **{name: None})):
            settings = led
    return replace(scenario, workload=workload).with_settings(settings)


def _same_cells(workload: Workload, *settings: LlamaCppSettings) -> bool:
    cells = (Cells.of(workload, each) for each in settings)
    return len({(each.slots, each.per_stream, each.ubatch) for each in cells}) == 1


def _ollama_command(scenario: Scenario, cells: Cells) -> str:
    """`num_ctx` is for one sequence. A request's or a Modelfile's own value overrides the variable."""
    settings, tokens = settings_in_force(scenario), cells.ctx_size // cells.slots
    words = [f"OLLAMA_CONTEXT_LENGTH={tokens}", f"OLLAMA_NUM_PARALLEL={cells.slots}"]
    if (cache := scenario.cache_precision) != AUTO:
        words.append(f"OLLAMA_KV_CACHE_TYPE={_TYPE_NAMES.get(cache, cache)}")
    if settings.flash_attn != "auto":
        words.append(f"OLLAMA_FLASH_ATTENTION={int(settings.flash_attn == 'on')}")
    layers = "" if settings.n_gpu_layers is None else f", num_gpu {settings.n_gpu_layers}"
    return f"{' '.join(words)} ollama serve  # num_ctx {tokens}{layers}"


def _file_name(scenario: Scenario) -> str:
    model, mix = scenario.model, scenario.weight_precision
    if mix not in MIXES and model.source.lower().endswith(".gguf"):
        return model_word(model.source)
    stem = spelled(model.source if "/" in model.source else model.name).stem
    mix = mix if mix in MIXES else model.gguf_type
    return model_word(f"{stem}-{mix}.gguf" if mix else f"{stem}.gguf")


def _model(flag: Flag, reading: Reading) -> None:
    """Whatever it is called, it is a GGUF file."""
    reading.model = flag.value if ".gguf" in flag.value.lower() else f"{flag.value}.gguf"


def _repository(flag: Flag, reading: Reading) -> None:
    file = reading.extras.get("file")
    reading.extras["repository"] = repository = flag.value.partition(":")[0]
    reading.model = f"hf.co/{repository}/blob/main/{file}" if file else flag.value


def _file_in_repository(flag: Flag, reading: Reading) -> None:
    reading.extras["file"] = reading.model = flag.value
    if repository := reading.extras.get("repository"):
        _repository(Flag(flag.name, (repository,)), reading)


def _ollama_run(flag: Flag, reading: Reading) -> None:
    """A name without a tag does not say the size: `deepseek-r1` is a small distilled model."""
    for name in flag.values[1:2]:
        reading.model = name if ":" in name else f"{name}:latest"


def _cache_type(*which: str) -> FlagReader:
    def read(flag: Flag, reading: Reading) -> None:
        if flag.value.lower() not in _TYPES:
            raise InputError(f"{flag.value[:40]!r} is not one of {', '.join(_TYPES)}.")
        reading.extras |= dict.fromkeys(which, _TYPES[flag.value.lower()])

    return read


def _flash_attention(flag: Flag, reading: Reading) -> None:
    said = flag.values[0].lower() if flag.values else "on"  # older releases took no value
    said = {"1": "on", "true": "on", "0": "off", "false": "off"}.get(said, said)
    reading.settings["flash_attn"] = inputs(LlamaCppSettings)["flash_attn"].parse(said)


def _split_mode(flag: Flag, reading: Reading) -> None:
    if flag.value != "layer":
        reading.unmodelled.append(flag.name)
