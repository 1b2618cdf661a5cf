"""What is kept of a log: figures and settings, and none of its text, paths or keys."""

import re

from msgspec import Struct

from kvgui.domain.scenario import EngineName

DECIMAL = r"[0-9]{1,6}(?:\.[0-9]{1,20})?"


class Figures(Struct, frozen=True):
    """Of one device; None where the log is silent."""

    weights_bytes: int | None = None
    available_bytes: int | None = None  # vLLM's; negative when the weights overflow
    activation_bytes: int | None = None
    non_torch_bytes: int | None = None
    graphs_bytes: int | None = None  # taken from vLLM's budget
    captured_bytes: int | None = None  # what the graphs took in the end
    kv_bytes: int | None = None  # llama.cpp's buffers
    state_bytes: int | None = None
    compute_bytes: int | None = None


class Log(Struct, frozen=True, kw_only=True):
    engine: EngineName
    version: str = ""
    model_names: tuple[str, ...] = ()  # the likeliest first
    flags: tuple[str, ...] = ()  # as the engine's command would have them
    gpu_name: str = ""
    gpu_bytes: int | None = None
    on_rocm: bool = False
    cards: tuple[Figures, ...] = ()  # for vLLM, one for each pipeline stage
    host: Figures = Figures()
    capacity_tokens: int | None = None
    concurrency: float | None = None
    failure: str = ""  # why the engine did not start

    @property
    def source(self) -> str:
        return f"{'vLLM' if self.engine == 'vllm' else self.engine} {self.version}".strip()

    def older_than(self, *release: int) -> bool:
        return is_older(self.version, *release)


def is_older(version: str, *release: int) -> bool:
    """False where the log does not say, and for builds from source, which call themselves 0.1.dev or b1."""
    numbers = tuple(map(int, re.findall("[0-9]+", version)))[: len(release)]
    return numbers not in ((), (0, 1), (0,), (1,)) and numbers < release


def first(pattern: str, text: str) -> str:
    """The one group of the pattern's first match, or nothing."""
    return found[1] if (found := re.search(pattern, text)) else ""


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
