"""Deployment files as the programs that they start. Each format has a module."""

import re
import textwrap

from kvgui.domain.base import InputError
from kvgui.readers.files import well_formed
from kvgui.recipes.deployments import (
    compose,
    dockerfile,
    flag_file,
    helm,
    kubernetes,
    llama_swap,
    vllm_config,
)
from kvgui.recipes.deployments.entrypoint import started_by
from kvgui.recipes.deployments.nodes import Fields, found, mapping
from kvgui.recipes.deployments.variables import Budget
from kvgui.recipes.launch import Launch

MAX_FILE_CHARACTERS = 1_000_000
MAX_SERVICES = 1000
MAX_COMMANDS_CHARACTERS = 250_000

_FIRST_LINE = re.compile(r"(?m)^[ \t]*+(?!#|```|---|%YAML)(\S.*)")
_STARTS_YAML = re.compile(r"""(- +)?["']?[\w./-]+["']?:(\s|$)|\{\{""")
_YAML_KEY = re.compile(
    r"(?m)^[ \t]*+(- +)?(services|apiVersion|containers|image|command|entrypoint|args|environment|"
    + "modelSpec|cmd|"
    + "|".join(key.replace("-", "[-_]") for key in (*flag_file.KEYS, *vllm_config.KEYS))
    + r"):(\s|$)"
)
_UNINDENTED_LINE = re.compile(r"(?m)^(?!#|---|%YAML|- )\S.*")
_PLAIN_KEY = re.compile(r"[a-z][\w.-]*:(\s|$)")  # a heading in prose starts with a capital
_NESTED_KEY = re.compile(r"(?m)^(?: ++|(?=- ))(- +)?[\w.-]++:(\s|$)")
_JSON_KEY = re.compile(r'"(apiVersion|containers|services|servingEngineSpec)"\s*:')
_STARTS_DOCKERFILE = re.compile(r"(?i:FROM|ARG) |(ENV|CMD|ENTRYPOINT) ")
_DOCKERFILE_ONLY = re.compile(r"(?m)^[ \t]*+(ENV|CMD|ENTRYPOINT) ")
_MODELFILE_ONLY = re.compile(r"(?m)^(PARAMETER|TEMPLATE|SYSTEM) ")
_TEMPLATE = re.compile(r"(?m)^[^#\n]*?(\{\{-?\s*(\.Values|\.Release|\.Chart|include |toYaml ))")
_APPLIED = re.compile(r"""[^\n<]*+<<-? ?["']?(\w++).*+\n""")


def is_deployment(text: str) -> bool:
    """By its look alone, so that a damaged file is refused as what it is."""
    text = _tidied(text[: MAX_FILE_CHARACTERS + 1])
    return _is_dockerfile(text) or _is_yaml(text)


def launches_in(text: str) -> list[Launch]:
    """Every program that the file starts, whether or not it serves a model."""
    if len(text) > MAX_FILE_CHARACTERS:
        raise InputError(f"The file is longer than the limit of {MAX_FILE_CHARACTERS:,} characters.")
    budget = Budget()
    described = _described(_tidied(well_formed(text)), budget)
    if len(described) > MAX_SERVICES:
        raise InputError(f"The file has more services than the limit of {MAX_SERVICES:,}.")
    if sum(len(word) for launch in described for word in launch.words) > MAX_COMMANDS_CHARACTERS:
        raise InputError(f"The file's commands are past the limit of {MAX_COMMANDS_CHARACTERS:,} characters.")
    return [started for launch in described for started in started_by(launch, budget)]


def _described(text: str, budget: Budget) -> list[Launch]:
    if _is_dockerfile(text):
        return [dockerfile.launch_of(text, budget)]
    if _TEMPLATE.search(text) and re.search(r"(?m)^(apiVersion|kind):", text):
        raise InputError("This is a Helm template without its values: open what `helm template` prints.")
    from kvgui.recipes.deployments.documents import documents_in  # PyYAML would slow every start

    objects = kubernetes.objects_in(documents_in(textwrap.dedent(text)))
    maps = kubernetes.config_maps(objects)
    return [launch for fields in objects for launch in _launches_of(fields, maps, budget)]


def _launches_of(fields: Fields, maps: kubernetes.ConfigMaps, budget: Budget) -> list[Launch]:
    if "kind" in fields:
        starts_pods = "spec" in fields and fields["kind"] != "CustomResourceDefinition"
        return kubernetes.launches_in(fields, maps, budget) if starts_pods else []
    if isinstance(fields.get("services"), dict):
        return compose.launches_in(mapping(fields["services"]), budget)
    if "servingEngineSpec" in fields or "modelSpec" in fields:
        return helm.production_stack(fields, budget)
    if llama_swap.is_config(fields):
        return llama_swap.launches_in(fields, budget)
    if isinstance(fields.get("image"), dict):
        return kubernetes.launches_in(helm.as_container(fields), maps, budget)
    if isinstance(script := fields.get("run"), str):
        return [Launch(("sh", "-c", script))]
    # What is left is a part cut out of a file, or has no mark of its own.
    if any(found(fields, lambda part: not part.keys().isdisjoint(("containers", "args", "env")))):
        return kubernetes.launches_in(fields, maps, budget)
    services = found(
        fields, lambda part: not part.keys().isdisjoint(("image", "command", "entrypoint", "environment"))
    )
    if launches := compose.launches_in(dict(services), budget):
        return launches
    if flag_file.is_flag_file(fields):
        return [Launch(flag_file.flag_words(fields))]
    return [vllm_config.launch_of(fields)] if vllm_config.is_config(fields) else []


def _tidied(text: str) -> str:
    """Without Markdown's fence or `kubectl apply -f - <<EOF` around it. Lines keep their numbers."""
    text = re.sub(r"\r\r?\n|\r", "\n", text.removeprefix("\ufeff"))
    text = re.sub(r"(?m)^```.*", "", text)
    if "kubectl" in text.partition("\n")[0] and (applied := _APPLIED.match(text)):
        return "\n" + text[applied.end() :].partition(f"\n{applied[1]}")[0]
    return text


def _first_line(text: str) -> str:
    line = _FIRST_LINE.search(text)
    return line[1] if line else ""


def _is_dockerfile(text: str) -> bool:
    starts_right = _STARTS_DOCKERFILE.match(_first_line(text))
    return bool(starts_right and _DOCKERFILE_ONLY.search(text) and not _MODELFILE_ONLY.search(text))


def _is_all_keys(text: str) -> bool:
    """YAML of any other kind, whose values only mention programs and must not be read as a script."""
    lines = _UNINDENTED_LINE.findall(text)
    return all(map(_PLAIN_KEY.match, lines)) and (len(lines) > 1 or bool(_NESTED_KEY.search(text)))


def _is_yaml(text: str) -> bool:
    first = _first_line(text)
    if _STARTS_YAML.match(first):
        return bool(_YAML_KEY.search(text)) or _is_all_keys(text)
    return first.startswith(("{", "[")) and bool(_JSON_KEY.search(text))
