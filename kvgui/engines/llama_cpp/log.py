"""llama.cpp's start-up log."""

import re
from collections.abc import Iterator

from msgspec import Struct

from kvgui.domain.hardware import MAX_GPUS
from kvgui.domain.units import MIB
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from kvgui.engines.logs import DECIMAL, Log, base_name, first, last_start

MARKS = ("llama_model_loader: ", " buffer size = ", "load_model: loading model")
WANTED = "llama.cpp prints them as “model buffer size”, in newer releases only with --log-verbosity 4"

_LOADING = "llama_model_loader: loaded meta data"
_BUFFER = re.compile(
    rf"(\w{{1,40}}): +(\S{{1,60}}) +(?:(model|KV|RS|compute) +)?buffer size = +({DECIMAL}) MiB"
)
_FIELDS = {None: "weights", "model": "weights", "KV": "kv", "RS": "state", "compute": "compute"}
_REAL_WEIGHTS = r"model buffer size = {1,20}[1-9]"  # a dry run to fit the model prints zeros
_NUMBERS = {"n_ctx": "--ctx-size", "n_seq_max": "--parallel", "n_batch": "--batch-size"}
_NUMBERS |= {"n_ubatch": "--ubatch-size"}
_FLASH = {"0": "off", "disabled": "off", "1": "on", "enabled": "on"}
_HOST = ""


class Figures(Struct, frozen=True):
    """The buffers of one device; None where the log is silent."""

    weights_bytes: int | None = None
    kv_bytes: int | None = None
    state_bytes: int | None = None
    compute_bytes: int | None = None


class LlamaCppLog(Log, frozen=True, kw_only=True):
    cards: tuple[Figures, ...] = ()
    host: Figures = Figures()


def parse(text: str) -> LlamaCppLog | None:
    start = last_start(text, r"build(?:_info)?:? b?[0-9]{1,6}[ -]", _REAL_WEIGHTS)
    loads = start.split(_LOADING)  # a draft model follows the real one
    load = next((part for part in loads if re.search(_REAL_WEIGHTS, part)), loads[-1])
    devices = _buffers(load)
    out_of_memory = re.search("failed to allocate|cudaMalloc failed|unable to allocate", start)
    failed = out_of_memory and "model loaded" not in start
    if not (devices or failed):
        return None
    host = Figures(**devices.pop(_HOST, {}))
    cards = tuple(Figures(**devices[name]) for name in sorted(devices, key=lambda name: (len(name), name)))
    build = first(r"build(?:_info)?:? b?([0-9]{2,6})[ -]", start)
    total = first(r"VRAM: ([0-9]{1,7}) MiB", text)
    working_set = first(rf"recommendedMaxWorkingSetSize {{1,9}}= {{1,9}}({DECIMAL}) MB", text)
    weights = [device.weights_bytes for device in (*cards, host) if device.weights_bytes is not None]
    return LlamaCppLog(
        engine=LlamaCppSettings.engine,
        source=f"llama.cpp b{build}" if build else "llama.cpp",
        used_gpus=bool(cards),
        most_weights_bytes=max(weights, default=None),
        version=build and f"b{build}",
        model_names=tuple(dict.fromkeys(_model_names(load))),
        flags=tuple(_flags(load, start, cards[:MAX_GPUS], host)),
        gpu_name=first(r"using device \w{1,20} \(([A-Za-z][\w ()-]{1,80}?)\) (?:\(|- )", text)
        or first(r"Device 0: ([\w ()-]{1,80}),", text),
        gpu_bytes=int(total) * MIB if total else round(float(working_set or 0) * 1e6) or None,
        cards=cards[:MAX_GPUS],
        host=host,
        failure="it ran out of memory" if failed else "",
    )


def _buffers(text: str) -> dict[str, dict[str, int]]:
    devices: dict[str, dict[str, int]] = {}
    for line in text.split("\n"):
        if (end := line.find(" buffer size = ")) < 0:
            continue
        found = _BUFFER.search(line, max(0, end - 120), end + 60)
        if not found or found[1] == "alloc_compute_meta" or not (found[3] or found[1].endswith("tensors")):
            continue  # the projector's, or the output buffer
        on_host = found[2].startswith(("CPU", "AMX", "BLAS")) or found[2].endswith("_Host")
        sizes = devices.setdefault(_HOST if on_host else found[2].partition("_")[0], {})
        field = f"{_FIELDS[found[3]]}_bytes"
        before = 0 if found[3] == "compute" else sizes.get(field, 0)  # it may be reserved more than once
        sizes[field] = before + round(float(found[4]) * MIB)
    return devices


def _model_names(text: str) -> Iterator[str]:
    """As names of files, each with the type of its weights."""
    file = base_name(first(r" tensors from (.{1,1000}?) \(version", text)).removesuffix(".gguf")
    title = base_name(first(r'general\.name {1,40}= ([^\n\\"]{1,100})', text).strip().replace(" ", "-"))
    kind = re.search(r"(?:file type|model ftype) {1,40}= (I?Q[0-9]\w{0,8}|B?F16|MXFP4)(?: - ([SML]))?", text)
    mix = "_".join(filter(None, kind.groups())) if kind else ""
    for name in filter(None, (file, title)):
        typed = not mix or re.search(r"(?i)[-._](I?Q[0-9]_|B?F16|MXFP4)", name)
        if not name.startswith("sha256-"):
            yield f"{name}.gguf" if typed else f"{name}-{mix}.gguf"


def _flags(load: str, start: str, cards: tuple[Figures, ...], host: Figures) -> Iterator[str]:
    def value(name: str) -> str:
        return first(rf": {name} {{1,40}}= (\w{{1,10}})", load)

    yield from (f"{flag}={number}" for name, flag in _NUMBERS.items() if (number := value(name)))
    if not value("n_seq_max"):
        yield "--parallel=1"
    flash = first("Flash Attention (?:was auto, set to )?(enabled|disabled)", load) or value("flash_attn")
    if flash in _FLASH:
        yield f"--flash-attn={_FLASH[flash]}"
    yield "--no-kv-unified" if value("kv_unified") == "false" else "--kv-unified"
    for side in "KV":
        if kind := first(rf", {side} \((\w{{1,10}})\):", load):
            yield f"--cache-type-{side.lower()}={kind}"
    layers = re.search(r"offloaded ([0-9]{1,4})/([0-9]{1,4}) layers", load)
    if not cards and host.weights_bytes:
        yield "--n-gpu-layers=0"
    elif layers and layers[1] != layers[2]:
        yield f"--n-gpu-layers={layers[1]}"
    if cards and host.kv_bytes and not any(card.kv_bytes for card in cards):
        yield "--no-kv-offload"
    if len(cards) > 1:
        yield "--tensor-split=" + ",".join("1" for _ in cards)
    if "using full-size SWA cache" in load:
        yield "--swa-full"
    yield "--mmproj-auto" if "clip_ctx: " in start else "--no-mmproj"
    yield "--fit=off"  # the log says where the layers went
