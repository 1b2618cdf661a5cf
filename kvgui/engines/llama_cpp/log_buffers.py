"""Each device's memory, from llama.cpp's buffers, its table, or Ollama's lines."""

import re

from kvgui.domain.base import InputError
from kvgui.domain.units import GIB, MIB
from kvgui.engines.logs import DECIMAL, squeezed

HOST = ""
Devices = dict[str, dict[str, int]]  # sizes by device and by field of `Figures`

_BUFFER = re.compile(
    rf"(\w{{1,40}}): +(\S{{1,60}}) +(?:(model|KV|RS|compute) +)?buffer size = +({DECIMAL}) MiB"
)
_FIELDS = {None: "weights", "model": "weights", "KV": "kv", "RS": "state", "compute": "compute"}
_BUFFER_WORDS = re.compile(r"(?:model|KV|RS|compute)buffersize=[0-9.]{1,30}MiB")

# The table and Ollama's lines are matched without their spaces, so that no wrapping can lose a device.
_SUM = r"=([0-9]{1,7})\+([0-9]{1,7})\+([0-9]{1,7})"  # model, context and compute
_ROW = re.compile(
    rf"\|-(\w{{1,30}})(?:\([^|]{{1,90}}\))?\|[0-9=+(]{{1,60}}?{_SUM}(?:\)\+(-?[0-9]{{1,20}}))?\|"
)
_MOST_UNACCOUNTED_MIB = 2**24  # some builds print a negative size as an enormous one

_OLLAMA_FIELDS = {"modelweights": "weights", "kvcache": "kv", "computegraph": "compute"}
_OLLAMA_UNITS = {"B": 1, "KiB": 1024, "MiB": MIB, "GiB": GIB}
_OLLAMA_LINE = re.compile(
    r'msg="(modelweights|kvcache|computegraph)"(?:backend=\w{1,30}?)?(?:device|buffer|buffer_type)='
    rf'(\w{{1,30}})size="({DECIMAL})([KMG]iB|B)"'
)


def from_buffers(text: str) -> Devices:
    devices: Devices = {}
    for line in text.split("\n"):
        if (end := line.find(" buffer size = ")) < 0:
            continue
        found = _BUFFER.search(line, max(0, end - 120), end + 60)
        if not found or found[1] == "alloc_compute_meta" or not (found[3] or found[1].endswith("tensors")):
            continue  # the projector's, or the output buffer
        sizes = devices.setdefault(_device(found[2]), {})
        field = f"{_FIELDS[found[3]]}_bytes"
        before = 0 if found[3] == "compute" else sizes.get(field, 0)  # it may be reserved more than once
        sizes[field] = before + round(float(found[4]) * MIB)
    return devices


def refuse_broken_buffers(text: str) -> None:
    """A buffer's line that is still in pieces would lose a device or its memory."""
    whole = sum(
        1
        for line in text.split("\n")
        if "MiB" in line and (found := _BUFFER.search(line[-400:])) and found[3]
    )
    if len(_BUFFER_WORDS.findall(squeezed(text))) > whole:
        raise InputError("The log’s “buffer size” lines are broken up; copy it again without wrapping.")


def from_table(text: str) -> Devices:
    """The last table of memory in use. Fitting prints trial ones, of which only a lone one can be trusted."""
    tables = [_ROW.findall(part) for part in squeezed(text).split("memorybreakdown[MiB]")]
    tables = list(filter(None, tables))
    in_use = [
        rows
        for rows in tables
        if all(0 <= int(unaccounted or 0) < _MOST_UNACCOUNTED_MIB for *_, unaccounted in rows)
    ]
    if not in_use and len(tables) != 1:
        return {}
    devices: Devices = {}
    for name, weights, context, compute, _ in (in_use or tables)[-1]:
        sizes = devices.setdefault(_device(name), {})
        for field, mib in (("weights_bytes", weights), ("kv_bytes", context), ("compute_bytes", compute)):
            sizes[field] = sizes.get(field, 0) + int(mib) * MIB
    return devices


def from_ollama(text: str) -> Devices:
    """Ollama prints the sizes again for each layout that it tries, and the last is the one that it loads."""
    devices: Devices = {}
    last_kind = ""
    for kind, name, size, unit in _OLLAMA_LINE.findall(squeezed(text)):
        field = f"{_OLLAMA_FIELDS[kind]}_bytes"
        if field == "weights_bytes" and kind != last_kind:
            devices = {}
        devices.setdefault(_device(name), {})[field] = round(float(size) * _OLLAMA_UNITS[unit])
        last_kind = kind
    return devices


def _device(buffer: str) -> str:
    on_host = buffer.startswith(("CPU", "AMX", "BLAS")) or buffer.endswith("Host")
    return HOST if on_host else buffer.partition("_")[0]
