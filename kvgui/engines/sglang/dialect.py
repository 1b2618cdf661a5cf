"""`sglang serve`, read into a scenario. The package `command` has its parts."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.inputs import Input
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import Dialect, FlagReader, Given, Reading
from kvgui.engines.registry import with_settings
from kvgui.engines.sglang.command import features, kinds, printing
from kvgui.engines.sglang.command.spelling import KNOWN, own_name
from kvgui.recipes.launch import Launch
from kvgui.recipes.words import Flag, flags_in, is_unresolved
from kvgui.recipes.writing.containers import Container

_IMAGE = r"([^=]*/)?lmsysorg/sglang[\w-]{0,40}"
_IMAGE_TAG = re.compile(r"[^=]*sglang[\w-]{0,40}:(?:v|(?=[01]\.))([0-9]{1,4}\.[0-9]{1,4})[^/]*")
_NEWEST_IMAGE = re.compile(rf"{_IMAGE}(:(latest|dev|nightly)[^/]*)?")
_TELLING_FLAGS = (
    "--model-path",
    "--tp-size",
    "--mem-fraction-static",
    "--max-running-requests",
    "--chunked-prefill-size",
)
_DTYPES = {"half": "float16", "float": "float32"}
_SUFFIXES = {"k": 10**3, "M": 10**6, "G": 10**9, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}
_SUFFIXED = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?)(k|M|G|[KMG]i)")
_NAME = re.compile(r"[A-Za-z][\w-]{0,29}", re.ASCII)


class SglangDialect(Dialect):
    program = re.compile(rf"sglang(_router)?\.launch_server|{_IMAGE}([:@][^/]*)?")
    subcommand = re.compile(r"(\w:)?([^:=]*[/\\])?sglang(\.exe)? serve")
    keepable = kinds.KEEPABLE

    def launch(self, scenario: Scenario) -> Launch:
        return printing.launch(self, scenario)

    def container(self, scenario: Scenario) -> Container | None:
        return printing.container(self, scenario)

    def serves(self, arguments: Sequence[str]) -> bool:
        if not arguments or "--help" in arguments:
            return False
        return arguments[0] == "serve" or arguments[0].startswith("--") or is_unresolved(arguments[0])

    def joins_another(self, arguments: Sequence[str]) -> bool:
        ranks = (
            flag.value for flag in flags_in(list(arguments)) if flag.name == "--node-rank" and flag.values
        )
        return any(re.fullmatch("[1-9][0-9]*", rank) for rank in ranks)

    def owns(self, arguments: Sequence[str]) -> bool:
        if not arguments or not arguments[0].startswith("--"):
            return False
        return any(flag.name in _TELLING_FLAGS for flag in flags_in(list(arguments)))

    def release_in(self, word: str) -> str | None:
        if found := _IMAGE_TAG.fullmatch(word):
            return self.engine.release_named(found[1])
        return self.engine.releases[-1] if _NEWEST_IMAGE.fullmatch(word) else None

    def hides_release(self, image: str) -> bool:
        return True

    def logged_release(self, version: str) -> str:
        return self.engine.release_named(version)

    def knows(self, name: str) -> bool:
        return KNOWN.in_any_release(name) or super().knows(name)

    def is_harmless(self, name: str) -> bool:
        return name in kinds.HARMLESS_FLAGS

    def variable_flag(self, name: str, value: str) -> Flag | None:
        is_own = name.startswith(("SGLANG_", "SGL_"))
        return Flag(name, (value,)) if is_own and name not in kinds.HARMLESS_VARIABLES else None

    def special_flags(self) -> dict[str, FlagReader]:
        return features.READERS

    def number(self, declared: Input, text: str) -> Any:
        """To SGLang, 32k is 32,000 and 32Ki is 32,768."""
        if text == "-1" and declared.minimum < 0:
            return -1
        if declared.type is str and not declared.choices and not _NAME.fullmatch(text):
            raise InputError("its value is not a name.")
        if declared.type is int and (found := _SUFFIXED.fullmatch(text)):
            text = str(round(float(found[1]) * _SUFFIXES[found[2]]))
        return super().number(declared, _DTYPES.get(text, text))

    def read(self, flags: Iterable[Flag], release: str = "") -> Reading:
        spelled_for = release or self.engine.releases[-1]
        flags = [Flag(own_name(flag.name, spelled_for), flag.values) for flag in flags]
        reading = super().read(flags)
        lacking = (flag.name for flag in flags if release and KNOWN.lacks(release, flag.name))
        reading.extras["lacking"] = list(dict.fromkeys(lacking))
        return reading

    def completed(self, reading: Reading, scenario: Scenario) -> Reading:
        if not (reading.model or reading.keeps_model):
            advice = "; open the file of --config instead" if "--config" in reading.unmodelled else ""
            raise InputError(f"The command names no model with --model-path{advice}.")
        return replace(reading, extras={"tensor_gpus": 1, "chosen_draft": scenario.draft} | reading.extras)

    def applied(self, scenario: Scenario, reading: Reading, given: Given) -> Scenario:
        scenario = with_settings(scenario, **reading.settings)
        for change in (features.with_gpus, features.with_precisions, features.with_draft, self._in_release):
            scenario = change(scenario, reading)
        if (tokens := reading.settings.get("context_length")) and not given.context:
            scenario = replace(scenario, workload=scenario.workload.with_context(tokens))
        return super().applied(scenario, replace(reading, settings={}), given)

    def _in_release(self, scenario: Scenario, reading: Reading) -> Scenario:
        """A whole command may be older than the release, and is brought up to it. Flags alone are its own."""
        release, removed = self.engine.followed_release(scenario), []
        for name in reading.extras.get("lacking", []):
            if not KNOWN.has(self.engine.releases[0], name):
                reading.unmodelled = [other for other in reading.unmodelled if other != name]
                reading.unmodelled.append(f"{name} (not in {release})")
            elif reading.program:
                reading.notices.append(f"SGLang {release} refuses {name}; run the command that kvgui prints.")
            else:
                removed.append(name)
        return with_settings(scenario, removed_flags=" ".join(removed)) if removed else scenario
