"""What the figures mean: the textbook’s error, and what grouped queries save."""

from kvgui.domain.hardware import Hardware
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import KV_PARTS, KeyValue
from kvgui.domain.units import Units, counted, significant
from kvgui.planning.estimate import Estimate
from kvgui.planning.textbook import textbook
from kvgui.reports.summary import Figure


def insights(estimate: Estimate, units: Units) -> list[Figure]:
    """A `value` may be empty."""
    found = [*_textbook_difference(estimate, units), *_grouped_query_saving(estimate, units)]
    if context := estimate.context_outgrowing_weights:
        limit = estimate.model.max_context
        beyond = ", beyond the model’s limit" if limit and context > limit else ""
        detail = f"That is the context per sequence at batch {estimate.workload.batch:,}{beyond}."
        found.append(Figure("Cache outgrows the weights", f"at {counted(context, 'token')}", detail))
    return [*found, Figure("Left out", "", estimate.plan.engine.leaves_out)]


def _textbook_difference(estimate: Estimate, units: Units) -> list[Figure]:
    if (book := textbook(estimate)) is None or not book.reason:
        return []
    ratio = significant(book.size_bytes / estimate.kv_bytes)
    detail = f"{book.working} is {ratio} times the KV cache here, where {book.reason}"
    return [Figure("Textbook formula", units.size(book.size_bytes), detail)]


def _grouped_query_saving(estimate: Estimate, units: Units) -> list[Figure]:
    model = estimate.model
    heads = {
        store.heads if isinstance(store, KeyValue) else 0
        for store in model.store_counts
        if store.part in KV_PARTS
    }
    if len(heads) != 1 or not 0 < (kv_heads := heads.pop()) <= model.query_heads:
        return []
    if kv_heads == model.query_heads:
        return [
            Figure("Grouped-query attention", "not used", "Every query head has its own keys and values.")
        ]
    ratio = model.query_heads / kv_heads
    data = Scenario(
        model=model, workload=estimate.workload, hardware=Hardware.of(estimate.scenario.hardware.gpu)
    )
    bare_bytes = Estimate(data).kv_bytes * estimate.plan.cache.bits / 16  # without replicas or padding
    saved_bytes = int(bare_bytes * (ratio - 1))
    detail = (
        f"{model.query_heads} query heads share {counted(kv_heads, 'KV head')}, "
        f"which makes the cache {significant(ratio)} times smaller."
    )
    return [Figure("Grouped-query attention", f"saves {units.size(saved_bytes)}", detail)]
