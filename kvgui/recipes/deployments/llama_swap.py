"""llama-swap's config: a command for each model, put together from macros."""

import re

from kvgui.recipes.deployments.nodes import Fields, at, listed, mapping, split, text_of
from kvgui.recipes.deployments.variables import Budget
from kvgui.recipes.launch import Launch

_MACRO = re.compile(r"\$\{([\w-]+)\}")
_COMMENT = re.compile(r"(?m)^[ \t]*#.*")
_FIRST_PORT = "5800"
_MAX_MACRO_DEPTH = 8


def is_config(fields: Fields) -> bool:
    return any(at(model, "cmd") for model in mapping(fields.get("models")).values())


def launches_in(config: Fields, budget: Budget) -> list[Launch]:
    launches = []
    is_shared = _runs_several(config)
    for name, model in mapping(config.get("models")).items():
        scopes = [mapping(at(model, "macros")), mapping(config.get("macros"))]
        scopes.append({"PORT": _FIRST_PORT, "MODEL_ID": name})
        settings = (_expanded(text_of(entry), scopes, budget) for entry in listed(at(model, "env")))
        variables = {key: value for key, _, value in (setting.partition("=") for setting in settings)}
        # llama-swap joins the lines into one command.
        lines = _expanded(text_of(at(model, "cmd")), scopes, budget).splitlines()
        command = " ".join(line.strip().removesuffix("\\") for line in lines)
        words = split(command, f"the cmd of {name}")
        doubts = ("other models (llama-swap may keep them loaded)",) if is_shared else ()
        launches.append(Launch(words=words, name=name, variables=variables, doubts=doubts))
    return launches


def _runs_several(config: Fields) -> bool:
    return "matrix" in config or any(
        at(group, "persistent") is True or at(group, "exclusive") is False or at(group, "swap") is False
        for group in mapping(config.get("groups")).values()
    )


def _expanded(text: str, scopes: list[Fields], budget: Budget) -> str:
    def value(macro: re.Match[str]) -> str:
        return budget.spent(
            next((text_of(scope[macro[1]]) for scope in scopes if macro[1] in scope), macro[0])
        )

    for _ in range(_MAX_MACRO_DEPTH):
        text = _MACRO.sub(value, _COMMENT.sub("", text))
    return text
