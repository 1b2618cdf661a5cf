"""The formula's one setting."""

from typing import ClassVar

from kvgui.domain.scenario import BARE_ENGINE
from kvgui.domain.settings import Reserve, Settings


class FormulaSettings(Settings, frozen=True, kw_only=True):
    engine: ClassVar = BARE_ENGINE
    reserve_bytes: Reserve | None = None
