"""The bundled catalogue of GPUs."""

import re
from collections.abc import Iterable
from functools import cache

from kvgui.domain.base import InputError
from kvgui.domain.hardware import Gpu
from kvgui.domain.units import GIB, MIB
from kvgui.storage.bundled import RESOURCES


@cache
def catalogue() -> tuple[Gpu, ...]:
    lines = (RESOURCES / "gpus.tsv").read_text(encoding="utf-8").splitlines()
    _header, *rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return tuple(
        Gpu(name, int(mib) * MIB, architecture, int(ram) * GIB if ram else None, basis == "derived")
        for name, mib, architecture, ram, basis in rows
    )


def find_gpu(name: str, others: Iterable[Gpu] = ()) -> Gpu:
    """By its full name or by words of it, such as `h100` or `rtx4090`; the first in the catalogue wins."""
    gpus, wanted = [*others, *catalogue()], _words(name)
    exact = (gpu for gpu in gpus if _words(gpu.name) == wanted)
    partial = (gpu for gpu in gpus if wanted and _has_words(gpu.name, wanted))
    if found := next(exact, None) or next(partial, None):
        return found
    raise InputError(
        f"No GPU in the catalogue is called {name!r}; give its usable memory with --vram instead."
    )


def _words(name: str) -> list[str]:
    """`A100-SXM4-80GB` is a100, sxm4, 80gb; `rtx4090` is rtx, 4090."""
    return re.findall(r"rtx|rx|[^\W_]+", name.lower())


def _has_words(name: str, wanted: list[str]) -> bool:
    return set(wanted) <= set(_words(name))
