"""The formula: the data itself, which any engine must hold at the least."""

from typing import TYPE_CHECKING, ClassVar

from kvgui.domain.precision import FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.engines.formula.settings import FormulaSettings
from kvgui.engines.protocol import Engine

if TYPE_CHECKING:
    from kvgui.engines.plan import Plan
    from kvgui.engines.tactics import Tactics


class Formula(Engine):
    settings_type = FormulaSettings
    label = "Formula"
    cache_precisions: ClassVar = {name: kind.title for name, kind in FORMATS.items()}
    leaves_out = (
        "An engine’s own padding, paging and preallocation, prefix sharing, "
        "and whatever else runs on the card, such as a desktop."
    )

    def plan(self, scenario: Scenario) -> "Plan":
        from kvgui.engines.formula.plan import FormulaPlan

        return FormulaPlan(self, scenario)

    def tactics(self) -> "Tactics":
        from kvgui.engines.formula.tactics import FormulaTactics

        return FormulaTactics()
