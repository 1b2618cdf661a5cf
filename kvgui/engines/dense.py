"""The size of a store when nothing is padded: what the formula counts and Transformers holds."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from kvgui.domain.precision import FORMATS, Format
from kvgui.domain.stores import Cross, KeyValue, Latent, Mixer, Part, Pooled, Recurrent, Store
from kvgui.domain.units import ceil_div, counted
from kvgui.domain.usage import Term
from kvgui.domain.workload import Workload

# States that are summed over thousands of tokens are kept in float32; these are not.
_STATE_FORMATS = {Mixer.XLSTM: None, Mixer.LIGHTNING: None, Mixer.NGRAM: Format("token id", 1, 8)}


class Rows(Struct, frozen=True):
    """Equal rows of a cache tensor in some layers; a sequence's length decides how many it has."""

    part: Part
    label: str
    layers: int
    row_bytes: int
    row_working: str
    rows_for: Callable[[int], int]
    noun: str = "token"
    key: str = ""

    def term(self, workload: Workload) -> Term:
        rows = sum([self.rows_for(group.tokens) * group.count for group in workload.lengths])
        return Term(
            self.part,
            self.label,
            self.layers * self.row_bytes * rows,
            lambda: self._working(workload),
            key=self.key,
        )

    def _working(self, workload: Workload) -> str:
        sums = [
            f"{counted(self.rows_for(group.tokens), self.noun)} × {counted(group.count, 'sequence')}"
            for group in workload.lengths
        ]
        held = sums[0] if len(sums) == 1 else f"({' + '.join(sums)})"
        if not self.noun:
            held = counted(workload.batch, "sequence")
        return f"{counted(self.layers, 'layer')} × {self.row_working} × {held}"


def rows_of(store: Store, layers: int, cache: Format, native: Format) -> Iterator[Rows]:
    """The tensors of `store`. `native` is the model's own precision, in which fixed state is kept."""

    def per_token(size_bytes: int, shape: str, rows_for: Callable[[int], int], noun: str = "token") -> Rows:
        return Rows(store.part, store.label, layers, size_bytes, f"{shape} × {cache.working}", rows_for, noun)

    def fixed(label: str, elements: int, shape: str, kind: Format) -> Rows:
        working = f"{shape} × {kind.working}"
        return Rows(Part.STATE, label, layers, kind.size_bytes(elements), working, lambda _: 1, noun="")

    match store:
        case KeyValue(heads, key_dim, value_dim, window):
            size_bytes = cache.size_bytes(heads * key_dim) + cache.size_bytes(heads * value_dim)
            yield per_token(size_bytes, key_value_shape(heads, key_dim, value_dim), _at_most(window))
        case Cross(heads, dim, source):
            size_bytes, shape = 2 * cache.size_bytes(heads * dim), key_value_shape(heads, dim, dim)
            yield per_token(size_bytes, shape, lambda tokens: tokens if source is None else source)
        case Latent(rank, rope_dim, window):
            shape = f"({rank} latent + {rope_dim} rotary)" if rope_dim else f"{rank} latent"
            yield per_token(cache.size_bytes(rank + rope_dim), shape, _at_most(window))
        case Pooled(dim, stride):
            noun = "token" if stride == 1 else "pool"
            yield per_token(cache.size_bytes(dim), f"{dim} wide", lambda n: ceil_div(n, stride), noun)
            if tail := store.tail_tokens:
                shape = f"{tail} waiting tokens × {store.tail_dim} wide"
                yield fixed(f"{store.label}: tail", tail * store.tail_dim, shape, native)
        case Recurrent(mixer, elements, channels, kernel):
            if elements:
                kind = _STATE_FORMATS.get(mixer, FORMATS["fp32"]) or native
                yield fixed(f"{mixer} state", elements, f"{elements:,} elements", kind)
            if channels:
                shape = f"{channels:,} channels × {kernel} steps"
                yield fixed(f"{mixer} inputs", channels * kernel, shape, native)


def key_value_shape(heads: int, key_dim: int, value_dim: int) -> str:
    if key_dim == value_dim:
        return f"2 (K and V) × {counted(heads, 'KV head')} × {key_dim} wide"
    return f"{counted(heads, 'KV head')} × ({key_dim} K + {value_dim} V)"


def _at_most(window: int | None) -> Callable[[int], int]:
    return lambda tokens: tokens if window is None else min(tokens, window)
