"""Ollama's Modelfile, whose prompts are free text that no shell could read."""

import re

from kvgui.recipes.launch import Launch
from kvgui.recipes.words import refuse_long

_ON_MEMORY = ("FROM", "PARAMETER", "ADAPTER", "DRAFT")
_OTHERS = ("TEMPLATE", "SYSTEM", "LICENSE", "MESSAGE", "REQUIRES", "RENDERER", "PARSER")
_PROSE = re.compile(r'(?s)""".*?"""|(?<= )"[^"]*\n[^"]*"(?=\n|\Z)')


def is_modelfile(text: str) -> bool:
    instructions = {words[0].upper() for words in _lines(text)}
    return "FROM" in instructions and instructions <= {*_ON_MEMORY, *_OTHERS}


def modelfile_launches(text: str) -> list[Launch]:
    kept = [words for words in _lines(text) if words[0].upper() in _ON_MEMORY]
    refuse_long(sum(len(word) for words in kept for word in words))
    return [Launch(("ollama", "create")), *(Launch(tuple(words)) for words in kept)]


def _lines(text: str) -> list[list[str]]:
    lines = (line.replace('"', "").split() for line in _PROSE.sub("", text).splitlines())
    return [words for words in lines if words and not words[0].startswith("#")]
