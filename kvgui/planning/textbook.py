"""What the one formula that everybody knows would say, and why the answer here is another."""

from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.model import Model
from kvgui.domain.precision import AUTO, FORMATS
from kvgui.domain.scenario import BARE_ENGINE
from kvgui.domain.shape import shape_of
from kvgui.domain.stores import KV_PARTS, Compressed, Cross, Index, KeyValue, Latent, Recurrent, Store
from kvgui.domain.units import counted
from kvgui.domain.workload import Workload
from kvgui.engines.registry import plan_for
from kvgui.planning.estimate import Estimate

TOLERANCE_PERCENT = 1
_CROWD = 2**16  # so many sequences that what they share is lost in what each holds


class Textbook(Struct, frozen=True):
    size_bytes: int
    working: str
    reason: str  # one sentence; empty where the figures agree


def textbook(estimate: Estimate) -> Textbook | None:
    """None for a model that has no keys and values to put into the formula."""
    model, tokens = estimate.model, estimate.workload.tokens
    heads, dim = model.textbook_kv_heads, model.textbook_head_dim
    if not heads or not dim:
        shape = shape_of(model)
        heads, dim = shape.kv_heads or 0, shape.head_dim or 0
    if not heads or not estimate.kv_bytes:
        return None
    element, layers = estimate.plan.cache, len(model.layers)
    size_bytes = element.size_bytes(2 * layers * heads * dim * tokens)
    working = (
        f"2 × {counted(layers, 'layer')} × {counted(heads, 'KV head')} × {dim} wide"
        f" × {counted(tokens, 'token')} × {element.working}"
    )
    if not _differ(size_bytes, estimate.kv_bytes):
        return Textbook(size_bytes, working, "")
    causes = [*_clauses(model, heads, dim, estimate.workload.context), *_with_a_prefix(estimate)]
    *first, last = causes or ["each row is rounded up to whole blocks of the cache’s format"]
    reason = f"{', '.join(first)}, and {last}." if first else f"{last}."
    return Textbook(size_bytes, working, reason)


def _differ(size_bytes: int, actual_bytes: int) -> bool:
    return 100 * abs(size_bytes - actual_bytes) > TOLERANCE_PERCENT * actual_bytes


def _clauses(model: Model, heads: int, dim: int, context: int) -> Iterator[str]:
    """What is true of every layer is said in one clause, and first."""
    traits = [(count, verb, rest) for count, verb, rest in _in_the_model(model, heads, dim, context) if count]
    if universal := [f"{verb}s {rest}" for count, verb, rest in traits if count >= len(model.layers)]:
        yield f"every layer {_listed(universal)}"
    for count, verb, rest in traits:
        if count < len(model.layers):
            yield f"1 layer {verb}s {rest}" if count == 1 else f"{count:,} layers {verb} {rest}"


def _in_the_model(model: Model, heads: int, dim: int, context: int) -> Iterator[tuple[int, str, str]]:
    """How many layers do a thing that the formula leaves out, its verb, and the rest of the clause."""
    counts = model.store_counts

    def having(test: Callable[[Store], object]) -> int:
        return sum(count for store, count in counts.items() if test(store))

    attention = [store for store in counts if isinstance(store, KeyValue | Latent)]
    stateful = [layer for layer in model.layers if layer.stores]
    recurrent = sum(all(isinstance(store, Recurrent) for store in layer.stores) for layer in stateful)
    shared = sum(layer.shares_cache for layer in model.layers if not layer.stores)
    yield recurrent, "keep", "only a fixed state"
    yield shared, "reuse", "an earlier layer’s cache"
    yield len(model.layers) - len(stateful) - shared, "keep", "no cache"
    for window in sorted({store.window for store in attention if store.window and store.window < context}):
        count = sum(counts[store] for store in attention if store.window == window)
        yield count, "keep", f"only the latest {counted(window, 'token')}"
    latent = having(lambda store: isinstance(store, Latent))
    yield latent, "store", "one latent vector for all heads"
    yield having(lambda store: isinstance(store, Compressed)), "pool", "older tokens into summaries"
    yield having(lambda store: isinstance(store, Index)), "add", "a sparse-attention index"
    yield having(lambda store: isinstance(store, Cross)), "cache", "an encoder’s output"
    for store in attention:
        if isinstance(store, KeyValue) and store.heads * (store.key_dim + store.value_dim) != 2 * heads * dim:
            yield counts[store], "use", _geometry(store, heads)


def _geometry(store: KeyValue, textbook_heads: int) -> str:
    if store.heads == 1 < textbook_heads:
        return "a single KV head (multi-query)"
    if store.key_dim != store.value_dim:
        return (
            f"{counted(store.heads, 'KV head')} with keys of {store.key_dim} and values of {store.value_dim}"
        )
    return f"{counted(store.heads, 'KV head')} of width {store.key_dim}"


def _with_a_prefix(estimate: Estimate) -> Iterator[str]:
    """A shared prefix is set aside first, or it would pass for tighter storage."""
    apart = estimate
    if estimate.workload.prefix_tokens:
        apart = Estimate(replace(estimate.scenario, workload=replace(estimate.workload, prefix_tokens=0)))
    yield from _with_a_draft(apart)
    if estimate.kv_bytes < apart.kv_bytes:
        yield f"{estimate.plan.engine.label} holds the shared prefix once"


def _with_a_draft(estimate: Estimate) -> Iterator[str]:
    """A draft's cache is set aside first, or it would pass for padding."""
    scenario, alone = estimate.scenario, estimate
    if scenario.draft and estimate.plan.engine.takes_draft:
        alone = Estimate(estimate.plan.engine.tactics().with_draft(scenario, None))
    yield from _in_the_serving(alone)
    if alone.kv_bytes < estimate.kv_bytes:
        yield "the draft model adds to the cache"


def _in_the_serving(estimate: Estimate) -> Iterator[str]:
    """Found by comparison with the bare data, on one card and split over several."""
    workload, gpus = estimate.workload, estimate.scenario.hardware.count
    if not _differ(alone_bytes := _data_bytes(estimate, 1, workload), estimate.kv_bytes):
        return
    most = estimate.plan.tensor_gpus  # context parallelism leaves fewer copies than that
    divisors = (count for count in range(most, 1, -1) if most % count == 0)
    sharing = next((n for n in divisors if _data_bytes(estimate, n, workload) <= estimate.kv_bytes), 1)
    if _differ(alone_bytes, split_bytes := _data_bytes(estimate, sharing, workload)):
        cards = f"the {gpus} GPUs" if sharing == gpus else f"{sharing} GPUs"
        yield f"what cannot be split by head is replicated over {cards}"
        if not _differ(split_bytes, estimate.kv_bytes):
            return
    if estimate.kv_bytes < split_bytes:
        yield f"{estimate.plan.engine.label} stores it more tightly"
    else:
        additions = _listed([*_additions(estimate, sharing)])
        yield f"{estimate.plan.engine.label} {additions or 'holds more than the bare data'}"


def _listed(phrases: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def _additions(estimate: Estimate, sharing: int) -> Iterator[str]:
    """What an engine with paged blocks adds. Each cause is found by a workload in which it vanishes."""
    block_tokens = next((int(fact.value) for fact in estimate.facts if fact.key == "block_size"), 0)
    if not block_tokens:
        return

    def crowd_bytes(workload: Workload) -> tuple[int, int]:
        """As the engine holds it, and bare."""
        crowd = workload.with_batch(_CROWD)
        return estimate.plan.allocate(crowd).total_bytes(KV_PARTS), _data_bytes(estimate, sharing, crowd)

    held_bytes, bare_bytes = crowd_bytes(estimate.workload)
    full_blocks = Workload().with_context(min(4 * block_tokens, MAX_TOKENS))
    padded_bytes, unpadded_bytes = crowd_bytes(full_blocks)
    if _differ(held_bytes * unpadded_bytes, bare_bytes * padded_bytes):
        yield "hands out whole blocks"
    if _differ(padded_bytes, unpadded_bytes):
        yield "pads its pages and groups of layers"
    if _differ(
        estimate.kv_bytes * bare_bytes, held_bytes * _data_bytes(estimate, sharing, estimate.workload)
    ):
        yield "keeps room for the tokens in flight"


def _data_bytes(estimate: Estimate, gpus: int, workload: Workload) -> int:
    scenario = estimate.scenario
    precision = next((name for name, known in FORMATS.items() if known == estimate.plan.cache), AUTO)
    plan = plan_for(replace(scenario.with_count(gpus), engine=BARE_ENGINE, cache_precision=precision))
    return plan.allocate(workload).total_bytes(KV_PARTS)
