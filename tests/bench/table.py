"""One measured figure beside its target, as a row of a Markdown table."""

from dataclasses import dataclass

HEADER = "| Measure | kvgui | Baseline | Ratio | Target | Met |\n| --- | ---: | ---: | ---: | --- | --- |"


@dataclass(frozen=True)
class Row:
    """Give `max_ratio` for a target relative to the baseline, or `max_value` for one in `unit`."""

    measure: str
    value: float
    unit: str
    baseline: float | None = None
    max_ratio: float | None = None
    max_value: float | None = None

    @property
    def met(self):
        return self.value <= (self.max_value or self.max_ratio * self.baseline)

    def __str__(self):
        cells = (
            self.measure,
            f"{self.value:.1f} {self.unit}",
            f"{self.baseline:.1f} {self.unit}" if self.baseline else "",
            f"{self.value / self.baseline:#.3g} ×" if self.baseline else "",
            f"≤ {self.max_value:g} {self.unit}" if self.max_value else f"≤ {self.max_ratio:g} ×",
            "yes" if self.met else "**no**",
        )
        return f"| {' | '.join(cells)} |"
