"""Start-up logs, as terminals, containers and shells leave them."""

import re
from pathlib import Path

from kvgui.domain.base import InputError
from kvgui.readers.files import read_text, well_formed
from kvgui.readers.logs import llama_cpp, vllm
from kvgui.readers.logs.log import Log

MAX_LOG_BYTES = 32 * 2**20
_COLOURS = re.compile(r"(?:\x1b|\^\[|#033|\\u001b)\[[0-9;?]{0,30}[A-Za-z]")
_SGLANG = ("server_args=ServerArgs(", "KV Cache is allocated.", "max_total_num_tokens=")


def is_log(text: str) -> bool:
    return any(mark in text for mark in (*vllm.MARKS, *llama_cpp.MARKS, *_SGLANG))


def read_log(path: Path) -> Log:
    return parse_log(read_text(path, MAX_LOG_BYTES), path.name)


def parse_log(text: str, name: str = "The text") -> Log:
    if len(text) > MAX_LOG_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_LOG_BYTES // 2**20} MiB.")
    text = _COLOURS.sub("", well_formed(text)).replace("\r", "\n")
    text = text.replace("\xa0", " ")  # as copied from a web page
    if any(mark in text for mark in _SGLANG):
        raise InputError(f"{name} is a log of SGLang; kvgui reads those of vLLM and llama.cpp.")
    for engine in (vllm, llama_cpp):
        if any(mark in text for mark in engine.MARKS):
            log: Log | None = engine.parse(text)
            if log is None:
                raise InputError(f"{name} has no memory figures: {engine.WANTED}.")
            return log
    raise InputError(f"{name} is not a start-up log of vLLM or llama.cpp.")
