"""Terms from the user's start-up log, in place of estimated ones."""

from kvgui.domain.measured import MeasuredCard
from kvgui.domain.model import Grade
from kvgui.domain.stores import Part
from kvgui.domain.usage import Term


def measured_weights(card: MeasuredCard, estimate: Term) -> Term:
    if card.weights_bytes is None:
        return estimate
    return Term(
        Part.WEIGHTS,
        estimate.label,
        card.weights_bytes,
        lambda: "from your log",
        Grade.MEASURED,
        key=estimate.key,
    )


def measured_overhead(card: MeasuredCard, label: str, estimates: list[Term]) -> list[Term]:
    """Settings that differ from the log's move the measurement by as much as they move the estimate."""
    if (logged_bytes := card.overhead_bytes) is None:
        return estimates
    shift_bytes = sum([term.size_bytes for term in estimates]) - card.estimated_overhead_bytes
    if not shift_bytes:
        return [Term(Part.RUNTIME, label, logged_bytes, lambda: "from your log", Grade.MEASURED)]

    def working() -> str:
        sign = "+" if shift_bytes > 0 else "−"
        return f"{logged_bytes:,} B from your log {sign} {abs(shift_bytes):,} B estimated for your changes"

    size_bytes, margin_bytes = max(0, logged_bytes + shift_bytes), abs(shift_bytes)
    below_bytes = min(size_bytes, margin_bytes)
    return [Term(Part.RUNTIME, label, size_bytes, working, Grade.ESTIMATED, below_bytes, margin_bytes)]
