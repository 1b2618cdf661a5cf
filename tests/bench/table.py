"""One measured figure beside its target, as a row of a Markdown table."""

from dataclasses import dataclass

HEADER = "| Measure | kvgui | Baseline | Ratio | Target | Met |\n| --- | ---: | ---: | ---: | --- | --- |"


@dataclass(frozen=True)
class Row:
    """Give `max_ratio` for a target relative to the baseline, `max_value` for one in `unit`, or neither."""

    measure: str
    value: float
    unit: str
    baseline: float | None = None
    max_ratio: float | None = None
    max_value: float | None = None

    @property
    def limit(self):
        return self.max_ratio * self.baseline if self.max_ratio else self.max_value

    @property
    def met(self):
        return not self.limit or self.value <= self.limit

    def __str__(self):
        cells = (
            self.measure,
            f"{self.value:.1f} {self.unit}",
            f"{self.baseline:.1f} {self.unit}" if self.baseline else "",
            f"{self.value / self.baseline:.3g} ×" if self.baseline else "",
            f"≤ {self.max_ratio:g} ×"
            if self.max_ratio
            else f"≤ {self.limit:g} {self.unit}"
            if self.limit
            else "",
            "" if not self.limit else "yes" if self.met else "**no**",
        )
        return f"| {' | '.join(cells)} |"
