"""The forms in which a launch can be written."""

from enum import StrEnum, auto


class Form(StrEnum):
    SHELL = auto()
    POWERSHELL = auto()
    DOCKER = auto()
    COMPOSE = auto()
    KUBERNETES = auto()
