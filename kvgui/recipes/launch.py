"""One program that a command or a deployment file starts, whatever the file's format."""

from msgspec import Struct


class Launch(Struct, frozen=True):
    words: tuple[str, ...] = ()  # the program and its arguments; arguments alone, if the image is the program
    name: str = ""  # of the service, container or section
    image: str = ""
    variables: dict[str, str] = {}  # its environment
    gpus: int | None = None  # as many as the file gives it, if it says
    doubts: tuple[str, ...] = ()  # what may bear on memory and could not be followed, never with a value
