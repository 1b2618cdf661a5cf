"""What a model's name does to the scenario. The catalogue and the Hub's client load on first use."""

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
    from kvgui.readers.names import HubName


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

    result = pasted(change(scenario), unknown.command, keep_model=True)
    return result.scenario, result.notice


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
        document.wait_for(UnknownName(name, document.unknown.command if document.unknown else ""))
    else:
        take_model(document, partial(with_name, name), assumption)


def take_looked_up(document: Document, model: Model) -> None:
    take_model(document, partial(with_model if document.unknown else in_place_of_borrowed, model))


def take_command(document: Document, text: str) -> str:
    """Returns a notice of what was taken. A command whose model is unknown waits for it."""
    from kvgui.planning.launch import pasted
    from kvgui.readers.names import UnknownModel

    try:
        result = pasted(document.scenario, text)
    except UnknownModel as error:
        document.wait_for(UnknownName(error.name, text))
        return ""
    document.settle(result.scenario)
    return result.notice


def to_look_up(document: Document) -> "HubName | None":
    """The repository behind an unknown name or a borrowed shape, if the name gives one."""
    model = document.scenario.model
    if not document.unknown and not model.borrowed_from:
        return None
    from kvgui.readers.names import hub_name

    return hub_name(document.unknown.name if document.unknown else model.download or model.source)
