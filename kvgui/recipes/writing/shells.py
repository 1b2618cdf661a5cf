"""A launch as a line for a POSIX shell or for PowerShell."""

import re
import shlex

from kvgui.recipes.launch import Launch

_BARE_IN_POWERSHELL = re.compile(r"--?[a-zA-Z][a-zA-Z0-9-]*|[a-zA-Z][\w./-]*|0|[1-9][0-9]*", re.ASCII)
_POWERSHELL_QUOTE = re.compile("['\u2018\u2019\u201a\u201b]")  # it takes the typeset ones for quotes too


def commented(launch: Launch, text: str) -> str:
    """Shells and YAML all begin a comment alike."""
    left_out = " ".join("; ".join(launch.doubts).split())
    return f"# Left out: {left_out}.\n{text}" if left_out else text


def as_shell(launch: Launch) -> str:
    variables = [f"{name}={shlex.quote(value)}" for name, value in launch.variables.items()]
    return commented(launch, " ".join([*variables, shlex.join(launch.words)]))


def as_powershell(launch: Launch) -> str:
    """For PowerShell 7.3 and later, which pass the quotes inside an argument on as they are."""
    lines = [f"$env:{name} = {_quoted(value)}" for name, value in launch.variables.items()]
    words = (word if _BARE_IN_POWERSHELL.fullmatch(word) else _quoted(word) for word in launch.words)
    return commented(launch, "\n".join([*lines, " ".join(words)]))


def _quoted(text: str) -> str:
    return "'" + _POWERSHELL_QUOTE.sub(r"\g<0>\g<0>", text) + "'"
