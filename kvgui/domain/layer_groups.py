"""A model's layers grouped by what they store, and the edits that ask "what if?" of them."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any

from msgspec.structs import replace

from kvgui.domain.base import Frozen, InputError
from kvgui.domain.inputs import declare
from kvgui.domain.model import MAX_LAYERS, Layer, Model
from kvgui.domain.shape import customized, with_key_value
from kvgui.domain.stores import (
    Compressed,
    Cross,
    Index,
    KeyValue,
    KvHeads,
    Latent,
    Mixer,
    Recurrent,
    Store,
    Window,
)
from kvgui.domain.units import counted

Group = tuple[Layer, ...]  # they store the same; their weights may differ

NEW_WINDOW = 1024
# As in Qwen3-Next: 32 heads of 128 × 128, after a convolution over 16 query, 16 key and 32 value heads.
_NEW_STATE = Recurrent(Mixer.DELTA_NET, 32 * 128 * 128, (16 + 16 + 32) * 128, conv_kernel=4)
_WORDS = {Cross: "cross", Index: "index", Compressed: "compressed"}


class Numbers(Frozen, frozen=True):
    """What can be typed about a group. A group has those that its main store has."""

    count: Annotated[int, declare("Layers", "How many layers are of this kind.", between=(1, MAX_LAYERS))]
    heads: KvHeads
    key_dim: Annotated[int, declare("Key width", "Elements in one head’s key.", between=(1, 65536))]
    value_dim: Annotated[int, declare("Value width", "Elements in one head’s value.", between=(1, 65536))]
    rank: Annotated[int, declare("Latent rank", "Elements in a token’s latent vector.", between=(1, 2**20))]
    rope_dim: Annotated[
        int, declare("Rotary width", "Elements of the key kept beside the latent.", between=(0, 2**20))
    ]
    window: Window | None
    state_elements: Annotated[
        int,
        declare(
            "State size", "Elements that a layer keeps for a sequence of any length.", between=(0, 2**32)
        ),
    ]


class Grouping(Frozen, frozen=True):
    """Groups keep their places through edits, even while two of them store the same."""

    groups: tuple[Group, ...]
    order: tuple[int, ...]  # the group of each layer

    @property
    def layers(self) -> list[Layer]:
        members = [iter(group) for group in self.groups]
        return [next(members[index]) for index in self.order]

    def numbers(self, index: int) -> dict[str, int | None]:
        store = _main(self.groups[index][0])
        own = {name: getattr(store, name) for name in Numbers.__struct_fields__ if hasattr(store, name)}
        return {"count": len(self.groups[index])} | own

    def applied_to(self, model: Model) -> Model:
        layers = self.layers
        if layers[0].shares_cache and not model.layers[0].shares_cache:
            raise InputError("Layers that share a cache need an earlier layer that keeps one.")
        return model if tuple(layers) == model.layers else customized(model, layers)

    def with_number(self, index: int, name: str, value: int | None) -> "Grouping":
        """Change one number of a group's main store; every layer stays where it is."""
        groups = list(self.groups)
        old = _main(groups[index][0])
        assert old
        changes: dict[str, Any] = {name: value}
        if isinstance(old, KeyValue) and value is None:
            changes["chunked"] = False
        if isinstance(old, Latent) and old.expanded and name == "rope_dim" and value is not None:
            key_dim = max(1, old.expanded.key_dim - old.rope_dim + value)
            changes["expanded"] = replace(old.expanded, key_dim=key_dim)
        stores = tuple(replace(old, **changes) if one is old else one for one in groups[index][0].stores)
        groups[index] = _storing(groups[index], stores)
        return replace(self, groups=tuple(groups))

    def with_count(self, index: int, count: int, keep_depth: bool) -> "Grouping":
        """A count of 0 removes the group. To keep the depth, the largest other group makes up for it."""
        groups = list(self.groups)
        if not (more := count - len(groups[index])):
            return self
        others = [other for other in range(len(groups)) if other != index]
        if keep_depth and others:
            other = max(others, key=lambda other: len(groups[other]))
            if more >= len(groups[other]):
                most = counted(len(groups[index]) + len(groups[other]) - 1, "layer")
                raise InputError(f"While the depth is kept, this group can have at most {most}.")
            giver, taker = (other, index) if more > 0 else (index, other)
            groups[giver], moved = groups[giver][: -abs(more)], groups[giver][-abs(more) :]
            groups[taker] = _joined(groups[taker], moved)
        else:
            groups[index] = _resized(groups[index], count)
        return _interleaved([group for group in groups if group])

    def with_group(self, store: Store, keep_depth: bool) -> "Grouping":
        """A new group modelled on half of the largest, which gives those layers up to keep the depth."""
        groups = list(self.groups)
        largest = max(range(len(groups)), key=lambda index: len(groups[index]))
        half = len(groups[largest]) // 2
        added = _storing(groups[largest][-max(1, half) :], (store,))
        if keep_depth and half:
            groups[largest] = groups[largest][:-half]
        return _interleaved([*groups, added])


def grouped(model: Model) -> Grouping:
    """In order of first appearance."""
    places: dict[object, int] = {}
    order = tuple(places.setdefault((one.stores, one.shares_cache), len(places)) for one in model.layers)
    groups: list[list[Layer]] = [[] for _ in places]
    for index, layer in zip(order, model.layers, strict=True):
        groups[index].append(layer)
    return Grouping(tuple(map(tuple, groups)), order)


def new_stores(model: Model) -> dict[str, Store]:
    """What a new group can hold: the model's own geometry where it has one, or else a common one."""
    stores = [store for store, _ in model.store_counts.most_common()]
    plain = next((store for store in stores if isinstance(store, KeyValue)), KeyValue(8, 128, 128))
    latent = next((store for store in stores if isinstance(store, Latent)), Latent(512, 64))
    recurrent = next((store for store in stores if isinstance(store, Recurrent)), _NEW_STATE)
    return {
        "Sliding": replace(plain, window=NEW_WINDOW, chunked=False),
        "Full": replace(plain, window=None, chunked=False),
        "Latent": replace(latent, window=None),
        "Recurrent": recurrent,
    }


def composition(model: Model) -> str:
    """For example `50 sliding + 10 full`."""
    counts = Counter(map(_kind, model.layers))
    return " + ".join(f"{count:,} {kind}" for kind, count in counts.most_common())


def _kind(layer: Layer) -> str:
    words = [_word(store) for store in layer.stores if not isinstance(store, Index)]
    if any(isinstance(store, Compressed) for store in layer.stores):
        return _WORDS[Compressed]
    return "/".join(dict.fromkeys(words)) or ("shared" if layer.shares_cache else "without cache")


def _word(store: Store) -> str:
    match store:
        case KeyValue(chunked=True):
            return "chunked"
        case KeyValue() | Latent() if store.window:
            return "sliding"
        case KeyValue():
            return "full"
        case Latent():
            return "latent"
    return _WORDS.get(type(store), "recurrent")


def _attention(layer: Layer) -> KeyValue | Latent | None:
    return next((store for store in layer.stores if isinstance(store, KeyValue | Latent)), None)


def _main(layer: Layer) -> KeyValue | Latent | Recurrent | None:
    return _attention(layer) or next((store for store in layer.stores if isinstance(store, Recurrent)), None)


def _storing(group: Group, stores: tuple[Store, ...]) -> Group:
    """The same layers with other stores; key and value projections are resized to match."""
    old, new = _attention(group[0]), _attention(Layer(stores))
    if isinstance(old, KeyValue) and isinstance(new, KeyValue):
        group = tuple(with_key_value(layer, old, new) for layer in group)
    return tuple(Layer(stores, layer.weights) for layer in group)


def _joined(group: Group, moved: Group) -> Group:
    """Attention layers bring their weights along; other kinds become copies of the group's own."""
    if _attention(group[0]) and _attention(moved[0]):
        return group + _storing(moved, group[0].stores)
    return _resized(group, len(group) + len(moved))


def _resized(group: Group, count: int) -> Group:
    """Growth keeps the proportion of dense to expert layers."""
    return (
        group[:count] if count <= len(group) else tuple(group[n * len(group) // count] for n in range(count))
    )


def _interleaved(groups: Sequence[Group]) -> Grouping:
    """Spread evenly, the rarer kind closing each period. Layers that share a cache follow its keepers."""
    if not 1 <= (depth := sum(map(len, groups))) <= MAX_LAYERS:
        raise InputError(f"That makes {depth:,} layers; a model has 1 to {MAX_LAYERS:,}.")
    places = sorted(
        (group[0].shares_cache, Fraction(n + 1, len(group)), -len(group), index)
        for index, group in enumerate(groups)
        for n in range(len(group))
    )
    return Grouping(tuple(groups), tuple(place[-1] for place in places))
