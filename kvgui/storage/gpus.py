"""The bundled catalogue of GPUs and Macs, and what a name means in it."""

import re
from collections.abc import Iterable
from functools import cache

from kvgui.domain.base import InputError
from kvgui.domain.hardware import Gpu
from kvgui.domain.macs import APPLE, chip_of, mac
from kvgui.domain.units import GIB, MIB
from kvgui.storage.bundled import RESOURCES

# Words that drivers add or leave out, and that never tell two cards apart.
_FILLER = {"nvidia", "geforce", "tesla", "amd", "radeon", "instinct", "intel", "r", "tm"}
_FILLER |= {"edition", "generation", "graphics", "gpu"}
# How a card is mounted, which counts only where the catalogue tells the mountings apart.
_MOUNTING = re.compile(r"sxm\d?|pcie|hbm\de?|oam|vf")
# Each of these makes another product of a name.
_VARIANTS = {"ti", "super", "laptop", "xt", "xtx", "gre", "pro", "max", "ultra", "nvl", "sff", "d", "quadro"}
_FAMILIES = {"pro", "quadro"}  # often left unsaid, as in `w7900`
_WORD = re.compile(r"rtx|gtx|rx|\d+(?=ti|super|xt|gre|d\b)|m\d(?=pro|max|ultra)|ti(?=super)|[^\W_]+")
# Mesa adds the chip's code name, as in `AMD Radeon RX 7900 XTX (RADV NAVI31)`.
_CODE_NAME = re.compile(r"\((?:radv|radeonsi|nvk|dg2|bmg)\b[^()]{0,80}\)")
_SIZE = re.compile(r"(\d{1,4})gb")
_LEAST_USABLE_SHARE = 0.9  # of the marketed size


@cache
def _shortlisted_by_gpu() -> dict[Gpu, bool]:
    gpus = {}
    for row in table_rows("gpus.tsv"):
        ram_bytes = int(row["unified_ram_gib"] or 0) * GIB or None
        usable_bytes, derived = int(row["usable_mib"]) * MIB, row["basis"] == "derived"
        gpus[Gpu(row["name"], usable_bytes, row["architecture"], ram_bytes, derived)] = (
            row["shortlist"] == "yes"
        )
    for row in table_rows("apple_chips.tsv"):
        for ram_gib in row["ram_gib"].split():
            gpus[mac(f"Apple {row['chip']}", int(ram_gib))] = ram_gib in row["shortlist_gib"].split()
    return gpus


def table_rows(file: str) -> list[dict[str, str]]:
    lines = (RESOURCES / file).read_text(encoding="utf-8").splitlines()
    header, *rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return [dict(zip(header, row, strict=True)) for row in rows]


@cache
def catalogue() -> tuple[Gpu, ...]:
    return tuple(_shortlisted_by_gpu())


@cache
def shortlist() -> tuple[Gpu, ...]:
    """The commonest, for work that is done once for every card."""
    return tuple(gpu for gpu, listed in _shortlisted_by_gpu().items() if listed)


@cache
def macs_by_chip() -> dict[str, list[Gpu]]:
    chips: dict[str, list[Gpu]] = {}
    for gpu in catalogue():
        if gpu.architecture == APPLE:
            chips.setdefault(chip_of(gpu), []).append(gpu)
    return chips


def mac_with_working_set(chip: str, size_bytes: int) -> Gpu:
    """With the least RAM that holds it, for a log, which gives no other size."""
    macs = [*macs_by_chip().get(chip, ())] or [gpu for gpu in catalogue() if gpu.architecture == APPLE]
    sizes = (gpu.unified_ram_bytes or 0 for gpu in macs)
    ram_bytes = min((size for size in sizes if size > size_bytes), default=size_bytes)
    return Gpu(chip, size_bytes, APPLE, ram_bytes)


def find_gpu(name: str, others: Iterable[Gpu] = ()) -> Gpu:
    """By its full name or by words of it, such as `h100` or `rtx4090`; the first that it may mean."""
    if found := gpus_named(name, others):
        return found[0]
    raise InputError(
        f"No GPU in the catalogue is called {name!r}; give its usable memory with --vram instead."
    )


def gpus_named(name: str, others: Iterable[Gpu] = ()) -> list[Gpu]:
    """All that a name may equally mean. `rtx 5060` is not the Ti, but `4060 ti` comes in two sizes."""
    gpus, wanted = [*others, *catalogue()], _words(name)
    if exact := [gpu for gpu in gpus if gpu.name.casefold() == name.casefold()]:
        return exact[:1]
    unmounted = {word for word in wanted if not _MOUNTING.fullmatch(word)}
    found = _having(wanted, gpus) or _having(unmounted, gpus)
    if exact := [gpu for gpu in found if _words(gpu.name) == wanted]:
        return exact
    variants = {gpu: len(_words(gpu.name) & _VARIANTS) for gpu in found}
    fewest = min(variants.values(), default=0)
    return [gpu for gpu, count in variants.items() if count == fewest]


def other_sizes(name: str) -> list[Gpu]:
    """What a name may also mean, with more or less memory than the card that it is taken for."""
    found = gpus_named(name)
    return [gpu for gpu in found[1:] if not _about(gpu.memory_bytes, found[0].memory_bytes)]


def is_another_product(name: str, gpu: Gpu) -> bool:
    """Whether `gpu` is a Ti, an XT or the like that the name did not ask for."""
    optional = set() if gpu.architecture == APPLE else _FAMILIES
    return bool((_words(gpu.name) & _VARIANTS) - optional - _words(name))


def _having(wanted: set[str], gpus: list[Gpu]) -> list[Gpu]:
    def has_them(gpu: Gpu) -> bool:
        missing = wanted - _words(gpu.name)
        return missing != wanted and all(_is_size_of(word, gpu) for word in missing)

    return list(filter(has_them, gpus))


def _is_size_of(word: str, gpu: Gpu) -> bool:
    size = _SIZE.fullmatch(word)
    return bool(size and _about(int(size[1]) * GIB, gpu.unified_ram_bytes or gpu.memory_bytes))


def _about(one_bytes: int, other_bytes: int) -> bool:
    return min(one_bytes, other_bytes) > _LEAST_USABLE_SHARE * max(one_bytes, other_bytes)


def _words(name: str) -> set[str]:
    """`A100-SXM4-80GB` is a100, sxm4, 80gb; `rtx4070ti` is rtx, 4070, ti."""
    return set(_WORD.findall(re.sub(r" gb\b", "gb", _CODE_NAME.sub("", name.lower())))) - _FILLER
