"""The containers of any Kubernetes workload, wherever its kind keeps them."""

import re

from kvgui.recipes.deployments.nodes import (
    Fields,
    Node,
    at,
    count_of,
    found,
    listed,
    mapping,
    text_of,
    words_of,
)
from kvgui.recipes.deployments.variables import Budget, unknown
from kvgui.recipes.launch import Launch

ConfigMaps = dict[str, Fields]

_REFERENCE = re.compile(r"\$\$|\$\(([\w.-]+)\)")
_WHOLE_GPUS = re.compile(r"(nvidia|amd)\.com/gpu|gpu\.intel\.com/(i915|xe)|gpu")
_PART_OF_A_GPU = re.compile(r"mig-|gpu-?mem|gpu\.shared|vgpu")
_SIDE_CONTAINERS = ("initContainers", "ephemeralContainers")


def objects_in(documents: list[Node]) -> list[Fields]:
    """The documents, with each List opened."""
    return [mapping(item) for document in documents for item in listed(at(document, "items") or document)]


def config_maps(objects: list[Fields]) -> ConfigMaps:
    return {_name(item): mapping(item.get("data")) for item in objects if item.get("kind") == "ConfigMap"}


def launches_in(workload: Fields, maps: ConfigMaps, budget: Budget) -> list[Launch]:
    spec: Node = workload.get("spec") or workload
    if group := mapping(at(spec, "leaderWorkerTemplate")):
        # The leader starts the server, and the workers lend it their GPUs.
        spec, pods = group.get("leaderTemplate") or group.get("workerTemplate"), count_of(group.get("size"))
    else:
        pods = 1
    containers = [fields for key, fields in found(spec, _is_container) if key not in _SIDE_CONTAINERS]
    launches = []
    for container in containers:
        names = [_name(workload), text_of(container.get("name"))]
        name = "/".join(filter(None, names)) if len(containers) > 1 else names[0] or names[1]
        launches.append(_launch(container, budget.spent(name), pods or 1, maps, budget))
    return launches


def _name(item: Fields) -> str:
    return text_of(at(item, "metadata", "name"))


def _is_container(fields: Fields) -> bool:
    if "containers" in fields:
        return False
    return isinstance(fields.get("image"), str) or any(
        key in fields for key in ("args", "command", "modelFormat")
    )


def _launch(container: Fields, name: str, pods: int, maps: ConfigMaps, budget: Budget) -> Launch:
    variables, doubts = environment(container, maps, budget)
    if pods > 1:
        variables.setdefault("LWS_GROUP_SIZE", str(pods))
    words = [
        expanded(word, variables, budget)
        for field in ("command", "args")
        for word in words_of(container.get(field), f"the {field} of {name or 'the container'}")
    ]
    if "modelFormat" in container:
        words = _kserve_words(container, words)
    gpus, gpu_doubts = gpus_in(container.get("resources"))
    return Launch(
        words=tuple(words),
        name=name,
        image=text_of(container.get("image")),
        variables=variables,
        gpus=gpus and gpus * pods,
        doubts=(*doubts, *gpu_doubts),
    )


def _kserve_words(model: Fields, arguments: list[str]) -> list[str]:
    """KServe's Hugging Face and vLLM runtimes pass their arguments on to vLLM."""
    runtime = text_of([at(model, "modelFormat", "name"), model.get("runtime")]).lower()
    if not re.search("vllm|huggingface", runtime) or re.search(
        r"--backend[= ]huggingface", " ".join(arguments)
    ):
        return arguments
    source = re.sub(r"^\w+://", "", text_of(model.get("storageUri")))
    renamed = [re.sub(r"^--model[_-]id\b", "--model", word) for word in arguments]
    renamed = [re.sub(r"^--model[_-]name\b", "--served-model-name", word) for word in renamed]
    return ["vllm", "serve", *(["--model", source] if source else []), *renamed]


def environment(container: Fields, maps: ConfigMaps, budget: Budget) -> tuple[dict[str, str], list[str]]:
    """The variables, and doubts about those that are kept elsewhere."""
    variables, doubts = {}, []
    for source in listed(container.get("envFrom")):
        data = maps.get(text_of(at(source, "configMapRef", "name")))
        if data is None:
            doubts = ["envFrom (a Secret, or a ConfigMap that is not in this file)"]
        for key, value in (data or {}).items():
            variables[budget.spent(text_of(at(source, "prefix")) + key)] = budget.spent(text_of(value))
    entries = container.get("env")
    if isinstance(entries, dict):  # as some charts and operators take it
        entries = [{"name": name, "value": value} for name, value in entries.items()]
    for entry in listed(entries):
        name = text_of(at(entry, "name"))
        if at(entry, "valueFrom"):
            reference = at(entry, "valueFrom", "configMapKeyRef")
            value = maps.get(text_of(at(reference, "name")), {}).get(text_of(at(reference, "key")))
            variables[name] = unknown(name) if value is None else budget.spent(text_of(value))
        else:
            variables[name] = expanded(text_of(at(entry, "value")), variables, budget)
    return variables, doubts


def expanded(text: str, variables: dict[str, str], budget: Budget) -> str:
    """Kubernetes leaves a $(NAME) that it does not know as it stands, and $$ is its escape."""
    return _REFERENCE.sub(
        lambda name: budget.spent(variables.get(name[1], name[0])) if name[1] else "$", text
    )


def gpus_in(resources: Node) -> tuple[int | None, list[str]]:
    amounts = mapping(at(resources, "requests")) | mapping(at(resources, "limits"))
    counts = [count_of(amount) for name, amount in amounts.items() if _WHOLE_GPUS.fullmatch(name)]
    doubts = []
    if None in counts:
        doubts.append("resources (the number of GPUs is not a whole number)")
    if any(map(_PART_OF_A_GPU.search, amounts)):
        doubts.append("resources (a part of a GPU, with less memory than the card)")
    return sum(filter(None, counts)) or None, doubts
