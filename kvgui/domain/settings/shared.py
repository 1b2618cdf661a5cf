"""Inputs that every engine with a launch command has."""

from typing import Annotated

from kvgui.domain.inputs import declare

UnmodelledFlags = Annotated[
    str,
    declare(
        "Not modelled",
        "Pasted flags that may change memory in ways that kvgui does not follow; clear them to go without.",
        unset="no other flags",
    ),
]
