"""What a model's name does to the scenario. The catalogue and the Hub's client load on first use."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kvgui.domain.model import Model
from kvgui.domain.named import Named
from kvgui.domain.scenario import Scenario
from kvgui.engines.registry import with_starting_weights
from kvgui.viewmodels.document import Document, UnknownName
from kvgui.viewmodels.importing import Change

if TYPE_CHECKING:
    from kvgui.planning.launch import Pasted
    from kvgui.readers.names import HubName

_MOST_IN_NOTICE, _MOST_IN_DETAILS = 3, 30


def with_name(name: str, scenario: Scenario) -> Scenario:
    from kvgui.planning.launch import with_named
    from kvgui.readers.names import model_named

    return with_starting_weights(with_named(scenario, model_named(name)))


def with_model(model: Model, scenario: Scenario) -> Scenario:
    from kvgui.planning.launch import with_named

    return with_starting_weights(with_named(scenario, Named(model)))


def in_place_of_borrowed(model: Model, scenario: Scenario) -> Scenario:
    """It is the model that was meant all along, so its draft model stays."""
    return replace(with_model(model, scenario), draft=scenario.draft)


def outcome(scenario: Scenario, unknown: UnknownName | None, change: Change) -> tuple[Scenario, str]:
    """The scenario with another model and any command that waited for one, and a notice about that."""
    if not unknown or not unknown.command:
        return change(scenario), ""
    from kvgui.planning.launch import pasted

    result = pasted(change(scenario), unknown.command, keep_model=True, server=unknown.server)
    return result.scenario, notice_of(result)


def take_model(document: Document, change: Change, assumption: str = "") -> None:
    """One step to undo."""
    scenario, notice = outcome(document.scenario, document.unknown, change)
    document.settle(scenario)
    if notice or assumption:
        document.noticed.emit(notice or assumption)


def take_name(document: Document, name: str) -> None:
    """A name that stands for no model takes the verdict away."""
    from kvgui.readers.names import UnknownModel, model_named

    try:
        assumption = model_named(name).assumption
    except UnknownModel:
        document.wait_for(document.unknown._replace(name=name) if document.unknown else UnknownName(name))
    else:
        take_model(document, partial(with_name, name), assumption)


def take_looked_up(document: Document, model: Model) -> None:
    take_model(document, partial(with_model if document.unknown else in_place_of_borrowed, model))


def take_command(document: Document, text: str, server: str | None = None) -> "Pasted | None":
    """A command whose model is unknown waits for it. Raises `SeveralServers`, unless `server` names one."""
    from kvgui.planning.launch import pasted
    from kvgui.readers.names import UnknownModel

    try:
        result = pasted(document.scenario, text, server=server)
    except UnknownModel as error:
        document.wait_for(UnknownName(error.name, text, server))
        return None
    document.settle(result.scenario)
    return result


def notice_of(result: "Pasted") -> str:
    if not result.not_modelled:
        return result.notice
    return f"{result.notice} Not modelled: {_listed(result.not_modelled, _MOST_IN_NOTICE)}."


def details_of(result: "Pasted") -> str:
    """What became of each part of a command, in a few short paragraphs."""
    parts = {
        "Taken": result.taken,
        "Not modelled, and may change memory": result.not_modelled,
        "Passed over, with no effect on memory": result.passed_over,
    }
    return "\n\n".join(
        f"{heading}:\n{_listed(names, _MOST_IN_DETAILS)}" for heading, names in parts.items() if names
    )


def _listed(names: Sequence[str], most: int) -> str:
    shown, more = ", ".join(names[:most]), len(names) - most
    return f"{shown} and {more:,} more" if more > 0 else shown


def to_look_up(document: Document) -> "HubName | None":
    """The repository behind an unknown name or a borrowed shape, if the name gives one."""
    model = document.scenario.model
    if not document.unknown and not model.borrowed_from:
        return None
    from kvgui.readers.names import hub_name

    return hub_name(document.unknown.name if document.unknown else model.download or model.source)
