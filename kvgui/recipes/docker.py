"""`docker run`, taken apart."""

import re

from kvgui.recipes.launch import Launch

_PROGRAM = re.compile(r"(.*/)?(docker|podman|nerdctl)(\.exe)?")
_SWITCH = re.compile(
    r"-[ditPq]+|--(rm|detach|interactive|tty|privileged|init|read-only|publish-all|no-healthcheck|quiet"
    r"|oom-kill-disable|replace)"
)


def container_of(launch: Launch) -> Launch | None:
    """The container sees only the variables that it is handed."""
    words = [word for word in launch.words if word.strip()]
    if words[1:2] == ["container"]:
        del words[1]
    if words[1:2] != ["run"] or not _PROGRAM.fullmatch(words[0]):
        return None
    options, rest = _options(words[2:])
    variables = {}
    for option, text in options:
        name, equals, value = text.partition("=")
        if option in ("-e", "--env"):
            variables[name] = value if equals else launch.variables.get(name, f"${name}")
    last = dict(options)
    entrypoint = last.get("--entrypoint", "").split()
    return Launch(
        words=(*entrypoint, *rest[1:]),
        name=last.get("--name", launch.name),
        image=rest[0] if rest else "",
        variables=variables,
        gpus=_gpu_count(last.get("--gpus", "")) or launch.gpus,
        doubts=(*launch.doubts, "--env-file") if "--env-file" in last else launch.doubts,
    )


def _options(words: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Docker's own options with their values, and the words from the image on."""
    options: list[tuple[str, str]] = []
    remaining = iter(words)
    for word in remaining:
        if not word.startswith("-"):
            return options, [word, *remaining]
        if _SWITCH.fullmatch(word):
            continue
        if word.startswith("--"):
            name, _, value = word.partition("=")
        else:
            name, value = word[:2], word[2:].removeprefix("=")
        options.append((name, value if value or "=" in word else next(remaining, "")))
    return options, []


def _gpu_count(request: str) -> int | None:
    if found := re.fullmatch(r"(?:count=)?([0-9]{1,4})", request):
        return int(found[1])
    devices = re.search(r"device=((?:(?:[0-9]+|GPU-[\w-]+),?)++)", request)
    return len(devices[1].strip(",").split(",")) if devices else None
