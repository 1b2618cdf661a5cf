"""The start-up log of llama.cpp, or of Ollama."""

import re
from collections.abc import Iterator

from msgspec import Struct

from kvgui.domain.hardware import MAX_GPUS
from kvgui.domain.units import GIB, MIB
from kvgui.engines.llama_cpp.log_buffers import (
    HOST,
    from_buffers,
    from_ollama,
    from_table,
    refuse_broken_buffers,
)
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from kvgui.engines.logs import DECIMAL, Log, base_name, first, last_start

_LOADING = "llama_model_loader: loaded meta data"
MARKS = (
    "llama_model_loader: ",
    " buffer size = ",
    "load_model: loading model",
    "memory_breakdown_print: ",
    'msg="model weights"',
)
PHRASES = (
    _LOADING,
    " tensors from ",
    " (version GGUF",
    " buffer size = ",
    " layers to GPU",
    " KvSize:",
    " KvCacheType:",
    " FlashAttention:",
    " BatchSize:",
)
WANTED = "llama.cpp prints them as “model buffer size”, in newer releases only with --log-verbosity 4"

_OPENING = r'build(?:_info)?:? b?[0-9]{1,6}[ -]|msg="starting (?:runner|llama.server)"'
_REAL_WEIGHTS = r"model buffer size = {1,20}[1-9]"  # a dry run to fit the model prints zeros
_NUMBERS = {"n_ctx": "--ctx-size", "n_seq_max": "--parallel", "n_batch": "--batch-size"}
_NUMBERS |= {"n_ubatch": "--ubatch-size"}
_FLASH = {"0": "off", "disabled": "off", "1": "on", "enabled": "on"}
_FLASH |= {"false": "off", "true": "on"}
_OLLAMA_NUMBERS = {"KvSize": "--ctx-size", "Parallel": "--parallel", "BatchSize": "--ubatch-size"}


class Figures(Struct, frozen=True):
    """The buffers of one device; None where the log is silent."""

    weights_bytes: int | None = None
    kv_bytes: int | None = None
    state_bytes: int | None = None
    compute_bytes: int | None = None


class LlamaCppLog(Log, frozen=True, kw_only=True):
    cards: tuple[Figures, ...] = ()
    host: Figures = Figures()
    host_is_mapped: bool = False  # so its weights may span tensors that are held elsewhere
    file_bytes: int | None = None
    state_in_kv: bool = False  # summaries give one figure for both


def parse(text: str) -> LlamaCppLog | None:
    start = last_start(text, _OPENING, f'{_REAL_WEIGHTS}|msg="model weights"')
    refuse_broken_buffers(start)
    loads = start.split(_LOADING)  # a draft model follows the real one
    load = next((part for part in loads if re.search(_REAL_WEIGHTS, part)), loads[-1])
    devices = from_buffers(load)
    ollama = table = None
    if not any(sizes.get("weights_bytes") for sizes in devices.values()):
        ollama, table = from_ollama(start), from_table(start)
        devices = ollama or table or devices
    out_of_memory = re.search("failed to allocate|cudaMalloc failed|unable to allocate", start)
    failed = out_of_memory and "model loaded" not in start
    if not (devices or failed):
        return None
    host = Figures(**devices.pop(HOST, {}))
    cards = tuple(Figures(**devices[name]) for name in sorted(devices, key=lambda name: (len(name), name)))
    build = first(r"build(?:_info)?:? b?([0-9]{2,6})[ -]", start)
    gpu_name, gpu_bytes = _card(text)
    file_size = re.search(rf"(?:file|model) size {{1,40}}= ({DECIMAL}) ([MG])iB", load)
    source = f"llama.cpp b{build}" if build else "llama.cpp"
    weights = [device.weights_bytes for device in (*cards, host) if device.weights_bytes is not None]
    return LlamaCppLog(
        engine=LlamaCppSettings.engine,
        source="Ollama" if ollama else source,
        used_gpus=bool(cards),
        most_weights_bytes=max(weights, default=None),
        version=build and f"b{build}",
        model_names=tuple(dict.fromkeys(_model_names(load))),
        flags=(
            *(_ollama_flags(start) if ollama else _context_flags(load)),
            *_placement_flags(load, start, cards[:MAX_GPUS], host),
        ),
        gpu_name=gpu_name,
        gpu_bytes=gpu_bytes,
        cards=cards[:MAX_GPUS],
        host=host,
        host_is_mapped=not ollama and (bool(table) or "CPU_Mapped" in load or "llm_load_tensors" in load),
        file_bytes=round(float(file_size[1]) * (GIB if file_size[2] == "G" else MIB)) if file_size else None,
        state_in_kv=bool(ollama or table),
        failure="it ran out of memory" if failed else "",
    )


def _card(text: str) -> tuple[str, int | None]:
    """The first GPU's name and size."""
    in_table = re.search(r"\| +- \w{1,20} \(([\w ()-]{1,80})\) +\| +([0-9]{1,7}) =", text)
    in_ollama = first(r'msg="inference compute" (?!id=cpu)(.{1,1000})', text)
    name = (
        first(r"using device \w{1,20} \(([A-Za-z][\w ()-]{1,80}?)\) (?:\([0-9a-fu]|- )", text)
        or first(r"Device 0: ([\w ()-]{1,80}),", text)
        or first(r' description="([\w ()-]{1,80})"', in_ollama)
        or first(r' name="([\w ()-]{1,80})"', in_ollama)
        or (in_table[1] if in_table else "")
    )
    for size, unit_bytes in (
        (first(r"VRAM: ([0-9]{1,7}) MiB", text), MIB),
        (first(rf"recommendedMaxWorkingSetSize {{1,9}}= {{1,9}}({DECIMAL}) MB", text), 10**6),
        (in_table[2] if in_table else "", MIB),
        (first(rf' total="({DECIMAL}) GiB"', in_ollama), GIB),
    ):
        if size:
            return name, round(float(size) * unit_bytes) or None
    return name, None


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


def _ollama_flags(start: str) -> Iterator[str]:
    request = start.rpartition("msg=load request=")[2].partition("\n")[0]
    for name, flag in _OLLAMA_NUMBERS.items():
        in_request = first(rf" {name}:([1-9][0-9]{{0,9}}) ", request)
        option = "--batch-size" if name == "BatchSize" else flag  # older releases pass them to the runner
        if number := in_request or first(rf" {option} ([0-9]{{1,10}})\b", start):
            yield f"{flag}={number}"
    if flash := _FLASH.get(first(r" FlashAttention:(\w{1,10})", request).lower()):
        yield f"--flash-attn={flash}"
    if kind := first(r" KvCacheType:(\w{1,10})", request) or first(r" --kv-cache-type (\w{1,10})", start):
        yield from (f"--cache-type-k={kind}", f"--cache-type-v={kind}")
    yield "--no-kv-unified"


def _context_flags(load: str) -> Iterator[str]:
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
    if "using full-size SWA cache" in load:
        yield "--swa-full"


def _placement_flags(load: str, start: str, cards: tuple[Figures, ...], host: Figures) -> Iterator[str]:
    layers = re.search(r"offloaded ([0-9]{1,4})/([0-9]{1,4}) layers", load)
    if not cards and host.weights_bytes:
        yield "--n-gpu-layers=0"
    elif layers and layers[1] != layers[2]:
        # Older releases offloaded the output last; now it goes first, and counts as a layer.
        repeating = int(first(r"offloading ([0-9]{1,4}) repeating layers", load) or 0)
        yield f"--n-gpu-layers={repeating + 1 if repeating else layers[1]}"
    if cards and host.kv_bytes and not any(card.kv_bytes for card in cards):
        yield "--no-kv-offload"
    if len(cards) > 1:
        yield "--tensor-split=" + ",".join("1" for _ in cards)
    yield "--mmproj-auto" if "clip_ctx: " in start else "--no-mmproj"
    yield "--fit=off"  # the log says where the layers went
