"""What a file or a piece of text does to the scenario. Readers load late, to keep start-up short."""

from collections.abc import Callable
from pathlib import Path

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Scenario
from kvgui.readers.files import Progress, unwatched

# Reading may be slow, so it yields a change to apply to whatever the scenario has become meanwhile.
Change = Callable[[Scenario], Scenario]


def read_file(path: Path, progress: Progress = unwatched) -> Change:
    from kvgui.readers.models import read_model

    model = read_model(path, progress)
    return lambda scenario: scenario.with_model(model)


def read_text(text: str) -> Change:
    if reader := text_reader(text):
        return reader(text)
    raise InputError("That text is neither the JSON of a model’s config.json nor a launch command.")


def text_reader(text: str) -> Callable[[str], Change] | None:
    """The reader for pasted or dropped text, or None for ordinary text such as a number."""
    return _read_config if text.lstrip("\ufeff \t\r\n").startswith("{") else None


def is_command(text: str) -> bool:
    """A lone word is a name for some field, and a config may mention an engine in passing."""
    if text_reader(text) or len(text.split(maxsplit=1)) < 2:
        return False
    from kvgui.launch import commands

    return commands.is_command(text)


def read_command(scenario: Scenario, text: str) -> tuple[Scenario, str]:
    """The scenario that the command launches, and a notice of what was taken from it."""
    from kvgui.launch.commands import pasted

    result = pasted(scenario, text)
    return result.scenario, result.notice


def _read_config(text: str) -> Change:
    from kvgui.readers.models import read_pasted_config

    model = read_pasted_config(text.lstrip("\ufeff"))
    return lambda scenario: scenario.with_model(model)
