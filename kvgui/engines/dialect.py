"""What all launch commands share. A setting's flags are declared with it; a dialect adds the rest."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar

from msgspec import Struct

from kvgui.domain.base import InputError
from kvgui.domain.inputs import Input, Quantity, inputs
from kvgui.domain.quantization import PUBLISHED
from kvgui.domain.scenario import Scenario
from kvgui.engines.kept_flags import Keepable
from kvgui.engines.protocol import Engine
from kvgui.engines.registry import with_settings
from kvgui.engines.screening import screened
from kvgui.recipes.launch import Launch
from kvgui.recipes.words import Flag, flags_in, is_unresolved
from kvgui.recipes.writing.containers import Container
from kvgui.recipes.writing.shells import as_shell

_FALSE_WORDS = ("false", "0", "off", "disabled")
_ASSIGNMENT = re.compile(r"(?s)(\w+)=(.*)")


class Reading(Struct):
    """What a command's flags said."""

    program: str = ""
    model: str = ""  # as the command names it
    keeps_model: bool = False  # the user chose one, so the command need not
    nodes: int = 1  # the computers that share its GPUs
    settings: dict[str, Any] = {}
    extras: dict[str, Any] = {}  # what belongs elsewhere in the scenario
    unmodelled: list[str] = []  # names only, since a value may be a key
    taken: list[str] = []
    passed_over: list[str] = []
    notices: list[str] = []  # what had to be assumed


FlagReader = Callable[[Flag, Reading], None]


class Given(Struct, frozen=True):
    """Which parts of the workload the user gave. Flags set the others."""

    context: bool = False
    batch: bool = False
    length_is_open: bool = False  # nothing at all, such as a profile or a log, says how long requests are


class Instructions(Struct, frozen=True):
    app: str
    text: str


class Dialect:
    program: ClassVar[re.Pattern[str] | None] = None  # the word after which the engine's arguments begin
    subcommand: ClassVar[re.Pattern[str] | None] = None  # two words, where the first alone says too little
    harmless: ClassVar[re.Pattern[str] | None] = None  # flags that do not touch memory
    spans_statements: ClassVar[bool] = False  # one server is set up by several commands
    keepable: ClassVar[Keepable] = Keepable()  # those of them that the setting `kept_flags` may hold

    def __init__(self, engine: Engine) -> None:
        self.engine, self.settings_type = engine, engine.settings_type

    def command(self, scenario: Scenario) -> str | None:
        """Quoted for a POSIX shell."""
        launch = self.launch(scenario)
        return as_shell(launch) if launch else None

    def launch(self, scenario: Scenario) -> Launch | None:
        """The one program to start, if it runs on Windows too; any other engine writes its own `command`."""
        return None

    def container(self, scenario: Scenario) -> Container | None:
        """The launch in the engine's own image for NVIDIA's GPUs, if that can run it."""
        return None

    def instructions(self, scenario: Scenario) -> Instructions | None:
        """What the command cannot carry, and the user has to do beside it."""
        return None

    def applied(self, scenario: Scenario, reading: Reading, given: Given) -> Scenario:
        """The scenario with the flags in force."""
        changes = dict(reading.settings)
        if reading.unmodelled and "unmodelled_flags" not in inputs(self.settings_type):
            raise InputError(f"The {self.engine.name} engine has no flag {reading.unmodelled[0]}.")
        if reading.unmodelled:
            changes["unmodelled_flags"] = " ".join(dict.fromkeys(reading.unmodelled))
        return with_settings(scenario, **changes)

    def starts_at(self, word: str) -> bool:
        return bool(self.program and self.program.fullmatch(word))

    def starts_with(self, word: str, following: str) -> bool:
        return self.starts_at(word) or bool(
            self.subcommand and self.subcommand.fullmatch(f"{word} {following}")
        )

    def serves(self, arguments: Sequence[str]) -> bool:
        """The same program may also be a client or a benchmark."""
        return True

    def joins_another(self, arguments: Sequence[str]) -> bool:
        """Whether it is a further node of a server that another command starts."""
        return False

    def owns(self, arguments: Sequence[str]) -> bool:
        """Whether flags that come without a program, as in a config file, are surely this engine's."""
        return False

    def hides_release(self, image: str) -> bool:
        """Whether it matters that `release_in` cannot tell this image's release."""
        return False

    def flags(self, words: list[str], start: int) -> list[Flag]:
        """All that a text says, given where it names the program."""
        arguments = words[start + 1 :]
        if arguments[:1] == ["serve"]:
            del arguments[0]
        return [*self.variable_flags(words[:start]), *flags_in(arguments)]

    def variable_flags(self, words: list[str]) -> Iterator[Flag]:
        assignments = filter(None, map(_ASSIGNMENT.fullmatch, words))
        return filter(None, (self.variable_flag(found[1], found[2]) for found in assignments))

    def completed(self, reading: Reading, scenario: Scenario) -> Reading:
        """With what the engine assumes where a whole command is silent."""
        return reading

    def variable_flag(self, name: str, value: str) -> Flag | None:
        """The flag that an environment variable amounts to, if it may change memory."""
        return None

    def special_flags(self) -> dict[str, FlagReader]:
        return {}

    def number(self, declared: Input, text: str) -> Any:
        return declared.parse(text + "B" if declared.quantity is Quantity.BYTES and text.isdigit() else text)

    def release_in(self, word: str) -> str | None:
        """The release that a word before the flags stands for, such as an image's name."""
        return None

    def logged_release(self, version: str) -> str | None:
        return None

    def is_harmless(self, name: str) -> bool:
        return bool(self.harmless and self.harmless.fullmatch(name.lstrip("-")))

    def knows(self, name: str) -> bool:
        """Whether it is surely a flag's name, and so no key."""
        declared = (flag for spec in inputs(self.settings_type).values() for flag in spec.flags)
        is_read = name in self.special_flags() or {name, name.replace("--no-", "--", 1)} & set(declared)
        return bool(is_read) or self.is_harmless(name.replace("--no-", "--", 1))

    def read(self, flags: Iterable[Flag], release: str = "") -> Reading:
        """With a `release`, a dialect may hold the flags against those that it has."""
        reading, special = Reading(), self.special_flags()
        declared = {flag: spec for spec in inputs(self.settings_type).values() for flag in spec.flags}
        flags = list(screened(flags, self.knows))
        if kept := self.keepable.text(flags):
            reading.settings["kept_flags"] = kept
        for flag in flags:
            positive = flag.name.replace("--no-", "--", 1)
            try:
                if flag.name in special:
                    special[flag.name](flag, reading)
                elif (spec := declared.get(flag.name) or declared.get(positive)) and spec.type is bool:
                    reading.settings[spec.name] = is_on(flag) == (flag.name in declared)
                elif flag.name in declared:
                    reading.settings[declared[flag.name].name] = self.number(declared[flag.name], flag.value)
                elif not flag.name:
                    reading.model = next(iter(flag.values), reading.model)
                elif not self.is_harmless(positive.partition(".")[0]):
                    reading.unmodelled.append(flag.name[:60])
                    continue
                else:
                    reading.passed_over.append(flag.name[:60])
                    continue
            except InputError as error:
                if not any(map(is_unresolved, flag.values)):
                    raise InputError(f"{flag.name}: {error}") from error
                reading.unmodelled.append(f"{flag.name[:60]} (variable not set)")
                continue
            if flag.name:
                reading.taken.append(flag.name)
        return reading

    def settings_words(self, settings: Struct) -> Iterator[str]:
        """The declared flags of whatever differs from the engine's defaults."""
        for spec in inputs(self.settings_type).values():
            value = getattr(settings, spec.name)
            if not spec.flags or value == spec.default:
                continue
            if spec.type is bool:
                yield spec.flags[0] if value else spec.flags[0].replace("--", "--no-", 1)
            else:
                yield from (spec.flags[0], str(value))


def is_on(switch: Flag) -> bool:
    return not switch.values or switch.value.lower() not in _FALSE_WORDS


def model_word(name: str) -> str:
    """A model's name where a command expects one: it can be taken neither for a flag nor for a new line."""
    return "".join(c for c in name if c.isprintable()).lstrip("- ") or "MODEL"


def checkpoint_word(scenario: Scenario) -> str:
    """A repository is named only if the server, given it, would load the weights that were priced."""
    model, precision = scenario.model, scenario.weight_precision
    converted_on_loading = precision in ("fp32", "bf16", "fp16", "fp8") and not model.quantization
    if scenario.weights_bytes is not None:
        return placeholder("own")
    if precision != PUBLISHED and not converted_on_loading:
        return placeholder(precision)
    return model_word(model.source if "/" in model.source else model.name)


def placeholder(weights: str) -> str:
    """What a command says where no known repository has the weights that were priced."""
    return f"YOUR_{weights.upper()}_CHECKPOINT"


def is_placeholder(name: str) -> bool:
    return name.startswith("YOUR_") and name.endswith("_CHECKPOINT")
