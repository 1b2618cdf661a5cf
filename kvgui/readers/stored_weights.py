"""A config's weights, resized to what the files really hold.

The config knows the structure that engines shard by, and the files know the bytes. Tensors are sorted by
name into a few groups; within a group, the bytes are shared out in the config's proportions.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable

from msgspec.structs import replace

from kvgui.domain.model import Grade, Model
from kvgui.domain.weights import EXPERT_ROLES, Role, Weight, merged

_REST, _EXPERTS, _EVERYTHING = "rest", "experts", "everything"
_APART = (Role.VISION, Role.DRAFT)

_IN_STACK = re.compile(r"((?:[^.]*\.)*?)(\d{1,6})\.")
_MASKS = (".attn.bias", ".attention.bias", ".masked_bias", ".inv_freq")
_ROUTED = re.compile(r"\.(?:experts|switch_mlp|input_linear|output_linear)\.")
_NAMES = {
    Role.DRAFT: re.compile(r"(?:^|[._])(?:mtp|nextn)[._]"),
    Role.VISION: re.compile(r"vis(?:ion|ual)|audio|image|multi_?modal|mm_proj|connector|^mlp1\.|^talker\."),
    Role.EMBEDDING: re.compile(
        r"(?:^|\.)(?:embed(?:_tokens|_in|dings?)?|wte|(?:word|tok)_embeddings|shared)\.\w+$"
    ),
    Role.OUTPUT: re.compile(r"(?:^|\.)(?:lm_head|head|output|output_layer|embed_out)\.\w+$"),
}

Group = Hashable  # a role, one of the names above, or a layer's index with such a name
Grouping = Callable[[int | None, Role], Group]


def with_tensor_sizes(model: Model, sizes: dict[str, int]) -> Model:
    """`sizes` has each tensor's bytes by its name."""
    found = _grouped(model, sizes)

    def finely(layer: int | None, role: Role) -> Group:
        if layer is not None:
            return layer, _EXPERTS if role in EXPERT_ROLES and found[layer, _EXPERTS] else _REST
        return role if role in _APART or (role in _NAMES and found[Role.EMBEDDING]) else _REST

    wanted = {finely(layer, weight.role) for layer, weight in _placed(model)}
    for group in [group for group in found if group not in wanted and group not in (*_APART, Role.SPARE)]:
        if group is Role.OUTPUT and model.ties_embeddings:
            found[Role.SPARE] += found.pop(group)
        else:
            found[(group[0], _REST) if isinstance(group, tuple) else _REST] += found.pop(group)
    needed = wanted - {*_APART, Role.OUTPUT, _REST}
    if all(found[group] for group in needed) and set(+found) <= {*wanted, *_APART, Role.SPARE}:
        return _resized(model, found, finely)
    doubt = "The weight files do not have the layers that the config describes; only their total is exact."
    apart = Counter[Group]({group: found[group] for group in (*_APART, Role.SPARE)})
    return _with_total(replace(model, doubts=(*model.doubts, doubt)), found.total(), apart)


def with_total_size(model: Model, total_bytes: int, names: Iterable[str]) -> Model:
    """For an index without its shards, which names the tensors but sizes only their sum."""
    present, expected = _grouped(model, dict.fromkeys(names, 1)), model.bytes_by_role
    # Some quantized checkpoints, DeepSeek-V3 among them, state the size of the unquantized weights.
    if not total_bytes or (model.quantization and total_bytes > 1.5 * model.weights_bytes):
        return model
    apart = Counter[Group]({role: expected[role] for role in _APART if present[role]})
    if present[Role.OUTPUT] and model.ties_embeddings:
        apart[Role.SPARE] = expected[Role.EMBEDDING]
    decoder_bytes = model.weights_bytes - sum(expected[role] for role in _APART)
    whole = max(1, decoder_bytes + apart.total())
    shares = Counter[Group]({group: size * total_bytes // whole for group, size in apart.items()})
    return _with_total(model, total_bytes, shares)


def _with_total(model: Model, total_bytes: int, apart: Counter[Group]) -> Model:
    sizes = apart + Counter[Group]({_EVERYTHING: total_bytes - apart.total()})
    return _resized(model, sizes, lambda _layer, role: role if role in _APART else _EVERYTHING)


def _grouped(model: Model, sizes: dict[str, int]) -> Counter[Group]:
    found: Counter[Group] = Counter()
    stacks: defaultdict[str, Counter[tuple[int, str]]] = defaultdict(Counter)
    for name, size in sizes.items():
        if name.endswith(_MASKS):
            found[Role.SPARE] += size
        elif match := _IN_STACK.match(name):
            routed = _ROUTED.search(name) and "shared_mlp" not in name
            stacks[match[1]][int(match[2]), _EXPERTS if routed else _REST] += size
        else:
            found[_named_role(name) or _REST] += size
    unnamed = [prefix for prefix in stacks if _named_role(prefix) is None]
    decoder = max(unnamed, key=lambda prefix: ("decoder" in prefix, stacks[prefix].total()), default=None)
    for prefix, stack in stacks.items():
        if prefix == decoder:
            for group, size in stack.items():
                found[group if group[0] < len(model.layers) else Role.DRAFT] += size
        else:
            is_tower = prefix.endswith(("layers.", "blocks.", "layer.", "block."))
            found[_named_role(prefix) or (Role.VISION if is_tower else _REST)] += stack.total()
    return found


def _named_role(name: str) -> Role | None:
    return next((role for role, pattern in _NAMES.items() if pattern.search(name)), None)


def _placed(model: Model) -> list[tuple[int | None, Weight]]:
    """Each weight with the index of its layer, or with None outside the layers."""
    inner = [(index, weight) for index, layer in enumerate(model.layers) for weight in layer.weights]
    return [*((None, weight) for weight in model.weights), *inner]


def _resized(model: Model, sizes: Counter[Group], group_of: Grouping) -> Model:
    placed, left = _placed(model), sizes.copy()
    shares_left: Counter[Group] = Counter()
    for layer, weight in placed:
        shares_left[group_of(layer, weight.role)] += weight.stored_bytes
    weights: defaultdict[int | None, list[Weight]] = defaultdict(list)
    for layer, weight in placed:
        group = group_of(layer, weight.role)
        if sizes[group] and weight.stored_bytes:
            size = left[group] * weight.stored_bytes // shares_left[group]  # the last takes the remainder
            left[group] -= size
            shares_left[group] -= weight.stored_bytes
            weights[layer].append(replace(weight, stored_bytes=size))
    element_bytes = 4 if model.precision == "fp32" else 2
    for group, size in (+left).items():  # what the config did not foresee
        role = group if isinstance(group, Role) else Role.LOOKUP
        weights[None].append(Weight(role, 0 if group == Role.SPARE else size // element_bytes, size))
    layers = (replace(layer, weights=tuple(weights[index])) for index, layer in enumerate(model.layers))
    return replace(model.with_layers(layers), weights=merged(weights[None]), weights_grade=Grade.EXACT)
