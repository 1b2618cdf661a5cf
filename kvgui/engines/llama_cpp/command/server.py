"""`llama-server`."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from kvgui.domain.bisection import largest
from kvgui.domain.gguf_mixes import MIXES, as_gguf
from kvgui.domain.inputs import Input, inputs
from kvgui.domain.model import MAX_LAYERS, Model
from kvgui.domain.precision import AUTO
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import MIB
from kvgui.domain.weights import Role
from kvgui.engines.dialect import Dialect, FlagReader, Given, Reading, is_on
from kvgui.engines.kept_flags import port_in
from kvgui.engines.llama_cpp.cells import Cells, padded
from kvgui.engines.llama_cpp.command import downloads
from kvgui.engines.llama_cpp.command.common import (
    FOLDERS,
    cache_type,
    flash_attention,
    led_by_workload,
    plan_of,
    type_name,
    with_load,
)
from kvgui.engines.llama_cpp.command.harmless import HARMLESS
from kvgui.engines.llama_cpp.command.kept import KEEPABLE
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from kvgui.engines.registry import with_settings
from kvgui.recipes.launch import Launch
from kvgui.recipes.words import Flag
from kvgui.recipes.writing.containers import Container

PROJECTOR_PLACEHOLDER = "YOUR_MMPROJ.gguf"
_IMAGE, _PORT = "ghcr.io/ggml-org/llama.cpp:server-cuda", 8080
_LEAST_FITTED_TOKENS = 4096  # --fit-ctx
_FITTING_STEP_TOKENS = 256
_PLACEMENT = ("n_cpu_moe", "override_tensor", "tensor_split")
_SWITCHES = {
    ("-nkvo",): ("kv_offload", False),
    ("-no-kvu",): ("kv_unified", False),
    ("--no-mmproj",): ("mmproj", False),
    ("-cmoe", "--cpu-moe"): ("n_cpu_moe", MAX_LAYERS),
}
_FLAGS_OF_VARIABLES = {"n-parallel": "parallel", "batch": "batch-size", "ubatch": "ubatch-size"}
_DRAFT_FILE = ("--model-draft", "-md", "--spec-draft-model")
_DRAFT_REPOSITORY = ("--hf-repo-draft", "-hfd", "-hfrd", "--spec-draft-hf", "--spec-draft-hf-repo")
_DRAFT_LAYERS = ("--n-gpu-layers-draft", "--gpu-layers-draft", "-ngld", "--spec-draft-ngl")


class ServerDialect(Dialect):
    program = re.compile(rf"{FOLDERS}llama-(server|cli)(\.exe)?|[^=]*/llama\.cpp:server[^/]*")
    subcommand = re.compile(rf"{FOLDERS}llama(\.exe)? serve")
    keepable = KEEPABLE

    def container(self, scenario: Scenario) -> Container | None:
        """Only where the server fetches all that it needs, since kvgui knows no folder to mount."""
        if scenario.draft or not downloads.gguf_repository(scenario):
            return None
        plain = self.launch(scenario, without="--host")
        words = (*plain.words[1:], "--host", "0.0.0.0")
        inside = replace(plain, words=words, name="llm", image=_IMAGE, gpus=scenario.hardware.count)
        kept = KEEPABLE.flags(scenario.settings_of(LlamaCppSettings).kept_flags)
        return Container(inside, port_in(kept, _PORT), "/root/.cache")

    def launch(self, scenario: Scenario, without: str = "") -> Launch:
        """With the placement pinned, so that the server chooses nothing by itself."""
        settings = plan_of(scenario).settings_for(scenario.workload)
        words = ["llama-server", *_model_words(scenario, settings), *self.settings_words(settings)]
        if settings.n_gpu_layers is None:
            words += ["--n-gpu-layers", "all"]
        if (gpus := scenario.hardware.count) > 1 and not settings.tensor_split:
            words += ["--tensor-split", ",".join(["1"] * gpus)]
        key = scenario.cache_precision
        value = key if settings.cache_type_v == "as K" else settings.cache_type_v
        for flag, name in (("--cache-type-k", key), ("--cache-type-v", value)):
            words += [flag, type_name(name)] if name != AUTO else []
        words += _draft_words(scenario, settings)
        for kept in KEEPABLE.flags(settings.kept_flags):
            words += [kept.name, *kept.values] if kept.name != without else []
        return Launch(tuple(words), doubts=tuple(KEEPABLE.left_out(settings.kept_flags)))

    def applied(self, scenario: Scenario, reading: Reading, given: Given) -> Scenario:
        extras = reading.extras
        if "projector" in extras:
            reading.settings["adds_projector"] = True
        scenario = super().applied(_with_draft(scenario, reading), reading, given)
        settings = scenario.settings_of(LlamaCppSettings)
        if "key" in extras or "value" in extras:
            key, value = extras.get("key", scenario.cache_precision), extras.get("value", "fp16")
            settings = replace(settings, cache_type_v="as K" if value == key.replace(AUTO, "fp16") else value)
            scenario = replace(scenario, cache_precision=key)
        if (gpus := len(settings.shares)) > 1 and "tensor_split" in reading.settings:
            scenario = scenario.with_count(gpus)
            if set(settings.shares) == {1} and not scenario.hardware.is_mixed:
                settings = replace(settings, tensor_split="")
        return _with_workload(scenario.with_settings(settings), reading, given)

    def completed(self, reading: Reading, scenario: Scenario) -> Reading:
        settings, extras = dict(reading.settings), dict(reading.extras)
        if not settings.get("parallel"):  # a server's four slots then share one cache
            is_cli = re.split(r"[/\\]", reading.program)[-1].startswith("llama-cli")
            settings |= {"parallel": 1} if is_cli else {"parallel": 4, "kv_unified": True}
            extras["batch"] = 1
        fits = settings.get("fit", True)
        if "ctx_size" not in settings:
            extras["context"] = scenario.model.max_context
            extras["fits_context"] = fits and not extras.get("whole_context")
        settings["fit"] = fits and not (extras.get("pins_layers") or any(map(settings.get, _PLACEMENT)))
        if _has_projector(scenario.model):
            if "repository" in extras or "projector" in extras:
                settings["adds_projector"] = True
            elif scenario.weight_precision not in MIXES:  # a type's size has no projector in it
                settings.setdefault("mmproj", False)
        elif "projector" in extras:
            reading.unmodelled.append("--mmproj")
        return replace(reading, settings=settings, extras=extras)

    def is_harmless(self, name: str) -> bool:
        return name.lstrip("-") in HARMLESS

    def number(self, declared: Input, text: str) -> Any:
        unset = {"n_gpu_layers": ("all", "auto", "-1", "-2"), "ctx_size": ("0",), "parallel": ("-1",)}
        return None if text in unset.get(declared.name, ()) else super().number(declared, text)

    def variable_flag(self, name: str, value: str) -> Flag | None:
        if not name.startswith("LLAMA_ARG_"):
            return None
        name = name.removeprefix("LLAMA_ARG_").lower().replace("_", "-")
        if name.startswith("no-"):  # its being set is enough, whatever the value
            return Flag(f"--{name}")
        return Flag(f"--{_FLAGS_OF_VARIABLES.get(name, name)}", (value,))

    def special_flags(self) -> dict[str, FlagReader]:
        declared = inputs(LlamaCppSettings)
        return {
            **{flag: _switch(*effect) for flags, effect in _SWITCHES.items() for flag in flags},
            **dict.fromkeys(("--model", "-m", "--model-url", "-mu"), _model),
            **dict.fromkeys(("--hf-file", "-hff"), _file_in_repository),
            **dict.fromkeys(("--hf-repo", "-hf", "-hfr"), _repository),
            **dict.fromkeys(("--mmproj", "-mm", "--mmproj-url", "-mmu"), _projector),
            **dict.fromkeys(("--cache-type-k", "-ctk"), cache_type("key")),
            **dict.fromkeys(("--cache-type-v", "-ctv"), cache_type("value")),
            **dict.fromkeys(("--flash-attn", "-fa"), flash_attention),
            **dict.fromkeys(("--split-mode", "-sm"), _split_mode),
            **dict.fromkeys(("--fit", "-fit"), _fit),
            **dict.fromkeys(("--fit-ctx", "-fitc"), self._fit_ctx),
            **dict.fromkeys(declared["fit_target"].flags, self._fit_target),
            **dict.fromkeys(declared["ctx_size"].flags, self._ctx_size),
            **dict.fromkeys(declared["n_gpu_layers"].flags, self._gpu_layers),
            **dict.fromkeys(declared["override_tensor"].flags, _override_tensor),
            **dict.fromkeys((*_DRAFT_FILE, *_DRAFT_REPOSITORY), _draft),
            **dict.fromkeys(_DRAFT_LAYERS, self._draft_layers),
            "--spec-type": _speculation,
        }

    def _value(self, setting: str, text: str) -> Any:
        return self.number(inputs(LlamaCppSettings)[setting], text)

    def _ctx_size(self, flag: Flag, reading: Reading) -> None:
        if tokens := self._value("ctx_size", flag.value):
            reading.settings["ctx_size"] = tokens
        else:
            reading.extras["whole_context"] = True

    def _gpu_layers(self, flag: Flag, reading: Reading) -> None:
        reading.settings["n_gpu_layers"] = self._value("n_gpu_layers", flag.value)
        reading.extras["pins_layers"] = flag.value not in ("auto", "-1")

    def _fit_ctx(self, flag: Flag, reading: Reading) -> None:
        reading.extras["least_context"] = self._value("ctx_size", flag.value)

    def _fit_target(self, flag: Flag, reading: Reading) -> None:
        """It may list a margin for each GPU, where kvgui has one for all."""
        margins = {self._value("fit_target", text) for text in re.split("[,/]", flag.value)}
        reading.settings["fit_target"] = max(margins)
        if len(margins) > 1:
            reading.unmodelled.append(flag.name)

    def _draft_layers(self, flag: Flag, reading: Reading) -> None:
        reading.extras["draft_gpu_layers"] = flag.name, self._value("n_gpu_layers", flag.value)


def _has_projector(model: Model) -> bool:
    return bool(model.bytes_by_role.get(Role.VISION))


def _model_words(scenario: Scenario, settings: LlamaCppSettings) -> Iterator[str]:
    """`-hf` fetches the projector too; a file needs it named."""
    projector_bytes = plan_of(scenario).projector_bytes
    if repository := downloads.gguf_repository(scenario):
        yield from ("-hf", repository)
        if settings.mmproj and _has_projector(scenario.model) and not projector_bytes:
            yield "--no-mmproj"
        return
    yield from ("--model", downloads.file_name(scenario.model, scenario.weight_precision))
    if settings.mmproj and projector_bytes:
        yield from ("--mmproj", PROJECTOR_PLACEHOLDER)


def _draft_words(scenario: Scenario, settings: LlamaCppSettings) -> Iterator[str]:
    if scenario.draft:
        mix = scenario.draft.quantization.removeprefix("GGUF ")
        yield from ("--model-draft", downloads.file_name(scenario.draft, mix))
    if not (scenario.draft or settings.mtp):
        return
    yield from ("--spec-type", "draft-mtp" if settings.mtp else "draft-simple")
    declared = inputs(LlamaCppSettings)["draft_tokens"]
    if settings.draft_tokens == declared.default:  # which differs between builds
        yield from (declared.flags[0], str(settings.draft_tokens))


def _with_draft(scenario: Scenario, reading: Reading) -> Scenario:
    """The reader of names loads late, since few commands have a draft."""
    if "draft" not in reading.extras:
        return scenario
    from kvgui.readers.names import UnknownModel, model_named

    flag, name = reading.extras["draft"]
    try:
        named = model_named(name)
    except UnknownModel:
        named = None
    # A head is named after the model that it drafts for, whose shape it does not have.
    if named is None or (named.borrowed and not named.model.draft_method):
        reading.notices.append(f"kvgui does not know the draft {name[-100:]!r}; open its file.")
        reading.unmodelled.append(flag)
        return replace(scenario, draft=None)
    layers_flag, layers = reading.extras.get("draft_gpu_layers", ("", None))
    if layers is not None and layers <= len(named.model.layers):
        reading.unmodelled.append(layers_flag)
    mix = named.weight_precision
    return replace(scenario, draft=as_gguf(named.model, mix) if mix in MIXES else named.model)


def _with_workload(scenario: Scenario, reading: Reading, given: Given) -> Scenario:
    extras = reading.extras
    scenario = with_load(scenario, given, None, extras.get("batch") or reading.settings.get("parallel"))
    ctx_size, limit = reading.settings.get("ctx_size"), scenario.model.max_context
    if limit and extras.get("whole_context"):
        ctx_size = limit
    elif limit and extras.get("fits_context"):
        ctx_size = _fitted_context(scenario, extras.get("least_context") or _LEAST_FITTED_TOKENS, limit)
        if ctx_size < limit:
            reading.notices.append(
                f"Without --ctx-size, --fit cuts the context to about {ctx_size:,} tokens."
            )
    elif "context" in extras and not ctx_size:
        ctx_size = limit
    tokens = None
    if ctx_size:
        scenario = with_settings(scenario, ctx_size=ctx_size)
        cells = Cells.of(scenario.workload, scenario.settings_of(LlamaCppSettings))
        parts = scenario.workload.batch if cells.unified else cells.slots
        tokens = ctx_size // parts if ctx_size % parts == 0 else padded(ctx_size) // parts
    return led_by_workload(with_load(scenario, given, tokens, None), "parallel", "ctx_size")


def _fitted_context(scenario: Scenario, least: int, limit: int) -> int:
    """`common/fit.cpp` shortens the context before it moves any weights, and counts all GPUs together."""
    margin_bytes = scenario.settings_of(LlamaCppSettings).fit_target * MIB

    def leaves_margin(tokens: int) -> bool:
        cards = plan_of(with_settings(scenario, fit=False, ctx_size=tokens)).usage(scenario.workload).cards
        return sum(card.free_bytes - margin_bytes for card in cards) >= 0

    if limit <= least or not scenario.hardware.card_bytes or leaves_margin(limit):
        return limit
    step = _FITTING_STEP_TOKENS
    return max(least, step * largest(lambda steps: leaves_margin(max(steps, 1) * step), limit // step))


def _switch(name: str, value: object) -> FlagReader:
    return lambda flag, reading: reading.settings.update({name: value} if is_on(flag) else {})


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


def _projector(flag: Flag, reading: Reading) -> None:
    reading.extras["projector"] = flag.value


def _split_mode(flag: Flag, reading: Reading) -> None:
    if flag.value != "layer":
        reading.unmodelled.append(flag.name)


def _fit(flag: Flag, reading: Reading) -> None:
    reading.settings["fit"] = is_on(flag)


def _override_tensor(flag: Flag, reading: Reading) -> None:
    """Each use adds to the list."""
    patterns = ",".join(filter(None, (reading.settings.get("override_tensor"), flag.value)))
    reading.settings["override_tensor"] = inputs(LlamaCppSettings)["override_tensor"].parse(patterns)


def _draft(flag: Flag, reading: Reading) -> None:
    reading.extras["draft"] = flag.name, flag.value


def _speculation(flag: Flag, reading: Reading) -> None:
    kinds = set(flag.value.split(","))
    reading.settings["mtp"] = not kinds.isdisjoint({"draft-mtp", "mtp"})
    if kinds - {"draft-mtp", "mtp", "draft-simple", "none"}:
        reading.unmodelled.append(flag.name)
