"""The plan as something to run, in each form that suits its engine."""

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Scenario
from kvgui.engines.registry import engine_of
from kvgui.recipes.writing.containers import as_compose, as_docker_run, as_kubernetes
from kvgui.recipes.writing.forms import Form
from kvgui.recipes.writing.shells import as_powershell


def written_forms(scenario: Scenario) -> dict[Form, str]:
    dialect, forms = engine_of(scenario).dialect(), {}
    if command := dialect.command(scenario):
        forms[Form.SHELL] = command
    if launch := dialect.launch(scenario):
        forms[Form.POWERSHELL] = as_powershell(launch)
    if _is_all_nvidia(scenario) and (container := dialect.container(scenario)):
        forms[Form.DOCKER] = as_docker_run(container)
        forms[Form.COMPOSE] = as_compose(container)
        forms[Form.KUBERNETES] = as_kubernetes(container)
    return forms


def written_as(scenario: Scenario, form: Form) -> str:
    forms = written_forms(scenario)
    if form not in forms:
        offered = f"can be written only as {', '.join(forms)}" if forms else "has no launch command"
        raise InputError(f"--copy-as: this plan for {engine_of(scenario).label} {offered}.")
    return forms[form]


def _is_all_nvidia(scenario: Scenario) -> bool:
    """Other makers' cards need other images, and are requested in other ways."""
    return all(cards.gpu.architecture.startswith("sm") for cards in scenario.hardware.cards)
