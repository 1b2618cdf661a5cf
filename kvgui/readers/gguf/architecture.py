"""What llama.cpp assumes about an architecture. The facts are in resources/gguf_architectures.toml."""

import tomllib
from functools import cache

import msgspec

from kvgui.storage.bundled import RESOURCES


class Architecture(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    family: str = ""  # as config.json files call it, where that differs
    period: int | None = None  # one layer in so many is full; 0: none is; None: only a listed pattern slides
    full_first: bool = False  # the full layer opens its period
    window: int = 0  # where the file gives none
    chunked: bool = False
    caching_layers: int | None = None  # later layers reuse their caches
    long_context_shares_index: bool = False  # unless listed, layers 0, 1, 2, 6, 10, … own one
    parallel: bool = False  # every layer has both attention and a recurrent mixer
    one_block_per_layer: bool = False  # a layer with a feed-forward block has no mixer
    delta_net: bool = False
    ollama_layout: bool = False  # Ollama’s older files, with keys of their own
    encoder: bool = False
    unsupported: bool = False

    def slides(self, index: int, period: int) -> bool:
        if not period:
            return True
        full_place = 0 if self.full_first else period - 1
        return index % period != full_place


@cache
def architectures() -> dict[str, Architecture]:
    table = tomllib.loads((RESOURCES / "gguf_architectures.toml").read_text(encoding="utf-8"))
    return msgspec.convert(table, dict[str, Architecture])


@cache
def of_family(family: str) -> Architecture:
    by_family = {known.family or name: known for name, known in architectures().items()}
    return by_family.get(family, Architecture())
