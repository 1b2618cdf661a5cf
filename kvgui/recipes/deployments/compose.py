"""A service of a compose file."""

from kvgui.recipes.deployments.nodes import (
    Fields,
    Node,
    at,
    count_of,
    listed,
    mapping,
    split,
    text_of,
    words_of,
)
from kvgui.recipes.deployments.variables import Budget, filled, unknown
from kvgui.recipes.launch import Launch


def launches_in(services: Fields, budget: Budget) -> list[Launch]:
    services = mapping(_interpolated(services, budget))
    return [_launch(name, _extended(mapping(fields), services), budget) for name, fields in services.items()]


def _interpolated(node: Node, budget: Budget) -> Node:
    """Compose fills in from the host's environment, never from a service's own, so defaults apply."""
    if isinstance(node, dict):
        return {key: _interpolated(value, budget) for key, value in node.items()}
    if isinstance(node, list):
        return [_interpolated(item, budget) for item in node]
    return filled(node, {}, budget) if isinstance(node, str) else node


def _extended(service: Fields, services: Fields) -> Fields:
    """Follows `extends` within the file. It stays in the result if it leads elsewhere, or in a circle."""
    longest_chain = 8
    for _ in range(longest_chain):
        parent = service.get("extends")
        name = text_of(at(parent, "service") or parent)
        if not parent or at(parent, "file") or name not in services:
            break
        base = mapping(services[name])
        environment: Fields = {**_environment(base), **_environment(service)}
        service = base | service | {"environment": environment, "extends": base.get("extends")}
    return service


def _launch(name: str, service: Fields, budget: Budget) -> Launch:
    budget.spent(text_of(service))  # many services can extend one
    doubts = []
    if service.get("env_file"):
        doubts.append("env_file (variables in another file)")
    if service.get("extends"):
        doubts.append("extends (a service that is not in this file)")
    if service.get("build") and not service.get("entrypoint"):
        doubts.append("build (its Dockerfile may add settings)")
    return Launch(
        words=(*_words(service, "entrypoint", name), *_words(service, "command", name)),
        name=name,
        image=text_of(service.get("image")),
        variables=_environment(service),
        gpus=_gpus(service),
        doubts=tuple(doubts),
    )


def _words(service: Fields, field: str, name: str) -> tuple[str, ...]:
    """Compose splits a string as a shell would, but runs no shell."""
    value, place = service.get(field), f"the {field} of {name or 'the service'}"
    return split(value, place) if isinstance(value, str) else words_of(value, place)


def _environment(service: Fields) -> dict[str, str]:
    """A name without a value takes the host's."""
    entries = service.get("environment")
    if isinstance(entries, dict):
        return {name: unknown(name) if value is None else text_of(value) for name, value in entries.items()}
    variables: dict[str, str] = {}
    for entry in listed(entries):
        if isinstance(entry, dict):  # "- NAME: value", a common slip
            variables |= {name: text_of(value) for name, value in entry.items()}
        else:
            name, equals, value = text_of(entry).partition("=")
            variables[name] = value if equals else unknown(name)
    return variables


def _gpus(service: Fields) -> int | None:
    """None where the service takes all that the host has."""
    devices = listed(at(service, "deploy", "resources", "reservations", "devices"))
    counts = [
        len(_device_ids(request)) or count_of(at(request, "count"))
        for request in devices + listed(service.get("gpus"))
    ]
    return None if None in counts else sum(filter(None, counts)) or None


def _device_ids(request: Node) -> list[str]:
    ids = [part for item in listed(at(request, "device_ids")) for part in text_of(item).split(",")]
    return [] if any(part.endswith("all") or "$" in part for part in ids) else ids
