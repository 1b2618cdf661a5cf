"""The servers among all that a text starts, and the choice of one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.engines.dialect import Dialect
from kvgui.engines.registry import ENGINES
from kvgui.recipes.launch import Launch

NOT_A_COMMAND = "That text is not a launch command that kvgui knows."
MAX_SERVERS = 200
_NAMES_SHOWN = 12
_DEVICE_LISTS = ("CUDA", "HIP", "ROCR", "NVIDIA", "GGML_VK")
_DEVICE = re.compile(r"[0-9]+|(GPU|MIG)-[\w/-]+")
_ONLY_PRINTS = ("echo", "printf", "Write-Host")


class SeveralServers(InputError):
    def __init__(self, names: list[str] | tuple[str, ...]) -> None:
        self.names = tuple(names)
        super().__init__(f"It starts {len(names)} servers; choose one of {_listed(self.names)}.")


class Server(Struct, frozen=True):
    dialect: Dialect
    launch: Launch
    start: int  # which of the launch's words names the program

    @property
    def visible_gpus(self) -> int | None:
        """The fewest that the file's request and the lists of devices leave it."""
        counts = [self.launch.gpus]
        for vendor in _DEVICE_LISTS:
            devices = self.launch.variables.get(f"{vendor}_VISIBLE_DEVICES", "").replace(" ", "").split(",")
            if all(map(_DEVICE.fullmatch, devices)):
                counts.append(len(devices))
        return min(filter(None, counts), default=None)

    @property
    def doubts(self) -> list[str]:
        """With a list of devices that is unset, or that hides them all."""
        devices = self.launch.variables.get("CUDA_VISIBLE_DEVICES", "all")
        is_followed = devices == "all" or all(map(_DEVICE.fullmatch, devices.replace(" ", "").split(",")))
        return [*self.launch.doubts] if is_followed else [*self.launch.doubts, "CUDA_VISIBLE_DEVICES"]


def chosen_server(launches: list[Launch], name: str | None) -> Server:
    servers = servers_in(launches)
    if not servers:
        raise InputError(NOT_A_COMMAND)
    if len(servers) > MAX_SERVERS:
        raise InputError(f"It starts more servers than the limit of {MAX_SERVERS}.")
    if len(servers) == 1 and name is None:
        return servers[0]
    named = _by_name(servers)
    if name is None:
        raise SeveralServers(list(named))
    if name not in named:
        raise InputError(f"It has no server {name[:60]!r}, only {_listed(tuple(named))}.")
    return named[name]


def servers_in(launches: list[Launch]) -> list[Server]:
    dialects = [engine.dialect() for engine in ENGINES.values()]
    spoken = [server for launch in launches if (server := _by_program(launch, dialects))]
    if len(spoken) > 1:  # `tmux new -s vllm -d` only mentions one
        spoken = [each for each in spoken if not each.start or _model_of(each)] or spoken
    containers = {(server.launch.name, server.launch.image) for server in spoken}
    silent = [launch for launch in launches if (launch.name, launch.image) not in containers]
    found = [*spoken, *(server for launch in silent if (server := _by_image(launch, dialects)))]
    found = found or list(_by_flags(launches, dialects)) or list(_by_variables(launches, dialects))
    found = [each for each in found if not each.dialect.joins_another(each.launch.words)] or found
    if len(found) > MAX_SERVERS:
        return found
    servers: list[Server] = []
    for server in found:
        if server.dialect.spans_statements:
            server = _joined(server, found, launches)
        if not any(server.launch == other.launch for other in servers):
            servers.append(server)
    return servers


def program_in(words: list[str]) -> Server:
    """For the words of a log, which are known to be one command."""
    if server := _by_program(Launch(tuple(words)), [engine.dialect() for engine in ENGINES.values()]):
        return server
    raise InputError(NOT_A_COMMAND)


def _by_program(launch: Launch, dialects: list[Dialect]) -> Server | None:
    """Before it may stand `python -m`, or a wrapper. A served model may be named after the engine too."""
    words = launch.words
    if words[:1] and words[0] in _ONLY_PRINTS:
        return None
    for index, pair in enumerate(pairwise([*words, ""])):
        if index and words[index - 1].endswith(("-name", "--alias")):
            continue
        for dialect in dialects:
            if dialect.starts_with(*pair) and dialect.serves(words[index + 1 :]):
                return Server(dialect, launch, index)
    return None


def _by_image(launch: Launch, dialects: list[Dialect]) -> Server | None:
    for dialect in dialects:
        if dialect.starts_at(launch.image) and dialect.serves(launch.words):
            return Server(dialect, replace(launch, words=(launch.image, *launch.words)), 0)
    return _by_own_image(launch, dialects)


def _by_own_image(launch: Launch, dialects: list[Dialect]) -> Server | None:
    """An image that someone built, if it is named after an engine and given that engine's settings."""
    if launch.words and not launch.words[0].startswith("-"):
        return None
    assignments = [f"{name}={value}" for name, value in launch.variables.items()]
    words = (launch.image, *launch.words)
    for dialect in dialects:
        label = dialect.engine.label
        if _letters(label) not in _letters(launch.image.rpartition("/")[2]):
            continue
        with suppress(InputError):
            if not dialect.read(dialect.flags([*assignments, *words], len(assignments))).taken:
                continue
        doubts = (*launch.doubts, f"image (taken for {label} by its name)")
        return Server(dialect, replace(launch, words=words, doubts=doubts), 0)
    return None


def _letters(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


def _by_flags(launches: list[Launch], dialects: list[Dialect]) -> Iterator[Server]:
    for launch in launches:
        for dialect in dialects:
            if not launch.image and dialect.owns(launch.words):
                yield Server(dialect, replace(launch, words=(dialect.engine.name, *launch.words)), 0)


def _by_variables(launches: list[Launch], dialects: list[Dialect]) -> Iterator[Server]:
    """A systemd override names no program, but its variables tell whose it is."""
    for launch in launches[-1:]:
        for dialect in dialects:
            if dialect.spans_statements and any(
                dialect.variable_flag(*each) for each in launch.variables.items()
            ):
                yield Server(dialect, replace(launch, words=launch.words or ("",)), 0)


def _joined(server: Server, found: list[Server], launches: list[Launch]) -> Server:
    """Its own statements and those of no container, with ";" between them."""
    own = [other.launch for other in found if other.dialect is server.dialect]
    first = next((each for each in own if each.name and server.launch.name in ("", each.name)), own[0])
    parts = [each for each in launches if each.name in ("", first.name)]
    words = (*first.words, *(word for each in parts for word in (";", *each.words)))
    others = {name: value for each in parts for name, value in each.variables.items()}
    return Server(server.dialect, replace(first, words=words, variables=others | first.variables), 0)


def _by_name(servers: list[Server]) -> dict[str, Server]:
    named: dict[str, Server] = {}
    for number, server in enumerate(servers, 1):
        name = (server.launch.name or _model_of(server) or server.dialect.engine.name)[-100:]
        named[f"{name}-{number}" if name in named else name] = server
    return named


def _model_of(server: Server) -> str:
    try:
        model = server.dialect.read(server.dialect.flags(list(server.launch.words), server.start)).model
    except InputError:  # it is told if this server is chosen
        return ""
    return re.split(r"[/\\]", model.rstrip("/"))[-1]


def _listed(names: tuple[str, ...]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if names[_NAMES_SHOWN:] else ""
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + more
