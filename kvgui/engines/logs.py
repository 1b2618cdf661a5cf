"""What is kept of a log: figures and settings, and none of its text, paths or keys."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Generic, TypeVar

from msgspec import Struct

from kvgui.domain.hardware import Gpu
from kvgui.domain.measured import Measured
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import Units
from kvgui.engines.gaps import Gap

DECIMAL = r"[0-9]{1,6}(?:\.[0-9]{1,20})?"
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[^'"()\[\]{},]+|.""")
_NESTING = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)


class Log(Struct, frozen=True, kw_only=True):
    """An engine adds its own figures in a subclass."""

    engine: str
    source: str  # such as "vLLM 0.19.0"
    version: str = ""
    model_names: tuple[str, ...] = ()  # the likeliest first
    flags: tuple[str, ...] = ()  # as the engine's command would have them
    is_excerpt: bool = False  # it has no settings, so the user's are taken for its own
    gpu_name: str = ""
    gpu_bytes: int | None = None
    used_gpus: bool = False  # it has figures for at least one
    most_weights_bytes: int | None = None  # on any one device
    failure: str = ""  # why the engine did not start

    def older_than(self, *release: int) -> bool:
        return is_older(self.version, *release)


L = TypeVar("L", bound=Log)


class LogReader(ABC, Generic[L]):
    """Each `scenario` here already has the log's settings."""

    program: ClassVar[str]  # the command that the log's flags belong to
    marks: ClassVar[tuple[str, ...]]  # text that gives this engine's logs away
    phrases: ClassVar[tuple[str, ...]]  # text beside its figures, which a wrapped line may break
    wanted: ClassVar[str]  # where the figures are, for a log that has none

    @abstractmethod
    def parse(self, text: str) -> L | None:
        """None if it has no figures."""

    @abstractmethod
    def measurements(self, scenario: Scenario, log: L) -> Measured: ...

    @abstractmethod
    def gaps(self, scenario: Scenario, log: L, units: Units) -> list[Gap]:
        """Predicted beside logged, term by term."""

    @abstractmethod
    def weights_problem(self, scenario: Scenario, log: L) -> str:
        """Why the logged weights cannot be those of the scenario's model and layout, if so."""

    def card_problem(self, scenario: Scenario, log: L) -> str:
        """Why the engine cannot have printed these figures on the scenario's card, if so."""
        return ""

    def likelier_gpu(self, scenario: Scenario, log: L) -> Gpu | None:
        """Where there is such a problem, the card that suits the figures best."""
        return None


def is_older(version: str, *release: int) -> bool:
    """False where the log does not say, and for builds from source, which call themselves 0.1.dev or b1."""
    numbers = tuple(map(int, re.findall("[0-9]+", version)))[: len(release)]
    return numbers not in ((), (0, 1), (0,), (1,)) and numbers < release


def first(pattern: str, text: str) -> str:
    """The one group of the pattern's first match, or nothing."""
    return found[1] if (found := re.search(pattern, text)) else ""


def printed_entries(line: str) -> Iterator[tuple[str, str]]:
    """The top level of a dictionary or dataclass as Python prints it, from after its opening bracket."""
    depth, entry = 0, list[str]()
    for token in _TOKEN.findall(line):
        depth += _NESTING.get(token, 0)
        if depth > 0 or (depth == 0 and token != ","):
            entry.append(token)
            continue
        if found := re.fullmatch(r" *'?([a-z]\w{0,58})(?:': |=)(.*)", "".join(entry)):
            yield found[1], found[2]
        if depth < 0:
            return
        entry = []


def squeezed(text: str) -> str:
    """What is the same however the lines were wrapped."""
    return text.replace("\n", "").replace(" ", "")


def last_start(text: str, opening: str, figure: str) -> str:
    """Of a file that several starts wrote to, the last start that got as far as printing `figure`."""
    position = max((found.start() for found in re.finditer(figure, text)), default=len(text))
    starts = [found.start() for found in re.finditer(opening, text)]
    begin = max((start for start in starts if start <= position), default=0)
    return text[begin : min((start for start in starts if start > position), default=len(text))]


def base_name(path: str) -> str:
    """A model's own name, also from a folder of Hugging Face's cache."""
    cached = first(r"models--[\w.-]{1,100}?--([\w.-]{1,100})[/\\]snapshots[/\\]\w{1,64}[/\\]?$", path)
    return cached or re.split(r"[/\\]", path.rstrip("/\\"))[-1][:100].lstrip("- ")
