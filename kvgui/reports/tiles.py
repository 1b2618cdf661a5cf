"""The four figures on the Fit page. Where a limit would be zero, a size says what stands in the way."""

from msgspec.structs import replace

from kvgui.domain.stores import KV_PARTS, Part
from kvgui.domain.units import Units, significant
from kvgui.domain.usage import HOST
from kvgui.planning.estimate import Estimate
from kvgui.reports.summary import Figure, key_figures


def tile_figures(estimate: Estimate, units: Units) -> list[Figure]:
    cache, sequences, context, speed = key_figures(estimate, units)
    sizes = iter(_sizes(estimate, units))
    return [
        _shared_cache(cache, estimate, units) if estimate.scenario.hardware.count > 1 else cache,
        sequences if estimate.max_sequences else next(sizes),
        context if estimate.max_context else next(sizes),
        next(sizes) if estimate.usage.will_not_start else speed,
    ]


def _shared_cache(cache: Figure, estimate: Estimate, units: Units) -> Figure:
    shares = {card.bytes_of(KV_PARTS) for card in estimate.usage.cards}
    if not estimate.kv_bytes or estimate.state_bytes:  # their details have more to say
        return replace(cache, label="KV cache in all")
    each = f"{'' if len(shares) == 1 else 'up to '}{units.size(max(shares))} per GPU"
    return Figure("KV cache in all", cache.value, f"{each}; {cache.brief}", each)


def _sizes(estimate: Estimate, units: Units) -> list[Figure]:
    """Of the device that decides the verdict, the most telling first."""
    usage, device = estimate.usage, estimate.usage.tightest
    where = "on the GPU" if len(usage.devices) > 1 else ""
    if device.kind == HOST:
        where = "in host RAM"
    elif estimate.scenario.hardware.count > 1:
        where = "per GPU" if len(usage.cards) == 1 else f"on {device.name}"

    def size(label: str, size_bytes: int, note: str) -> Figure:
        return Figure(label, units.size(size_bytes), f"{where}, {note}" if where else note, where or note)

    weights_bytes = device.bytes_of({Part.WEIGHTS})
    times = f"{significant(weights_bytes / max(1, device.budget_bytes))}× the budget"
    weights = size("Weights alone", weights_bytes, times)
    needed = size("Memory needed", device.used_bytes, "with the cache")
    if device.free_bytes >= 0:
        return [needed, weights, size("Budget", device.budget_bytes, "not exceeded")]
    excess = size("Too large by", -device.free_bytes, f"budget {units.size(device.budget_bytes)}")
    return [excess, weights, needed] if weights_bytes > device.budget_bytes else [excess, needed, weights]
