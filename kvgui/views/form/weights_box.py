"""The list of weight formats: the usual ones, and a menu of every GGUF and MLX type."""

import re
from typing import Any

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from kvgui.domain.gguf_mixes import DYNAMIC_MIXES, MIXES
from kvgui.domain.inputs import Input
from kvgui.domain.mlx_weights import MLX_BITS
from kvgui.domain.quantization import WEIGHT_PRECISIONS
from kvgui.domain.units import Units
from kvgui.views.form.editors import ChoiceBox

_USUAL_MIXES = ("F16", "Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "IQ4_XS", "Q3_K_M", "Q2_K")
_IN_MENU = {*MIXES, *MLX_BITS} - {*_USUAL_MIXES, "mlx-4bit"}
_MORE = "more"


def _choices(chosen: str | None) -> dict[str, str]:
    listed = {
        name: label for name, label in WEIGHT_PRECISIONS.items() if name not in _IN_MENU or name == chosen
    }
    return listed | {_MORE: "More types…"}


def _named_bits(name: str) -> int:
    return int(re.findall(r"\d+", name)[0])


class WeightsBox(ChoiceBox):
    def __init__(self, spec: Input) -> None:
        super().__init__(spec, _choices(None))
        self._menu = QMenu(self)
        self._menu.triggered.connect(self._picked)

    def show_value(self, value: Any, units: Units) -> None:
        if value != self._value:
            self.set_choices(_choices(value))
        super().show_value(value, units)

    def _chosen(self, index: int) -> None:
        if self.itemData(index) != _MORE:
            super()._chosen(index)
            return
        self._select()
        if self._menu.isEmpty():
            self._fill_menu()
        self._menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _fill_menu(self) -> None:
        for bits in sorted(set(map(_named_bits, MIXES)), reverse=True):
            group = self._menu.addMenu(f"{bits}-bit")
            names = [name for name in MIXES if _named_bits(name) == bits]
            for name in sorted(set(names) - set(DYNAMIC_MIXES), reverse=True):
                group.addAction(name).setData(name)
            group.addSeparator()
            for name in (name for name in names if name in DYNAMIC_MIXES):
                group.addAction(name).setData(name)
        group = self._menu.addMenu("MLX")
        for name in MLX_BITS:
            group.addAction(WEIGHT_PRECISIONS[name]).setData(name)

    def _picked(self, action: QAction) -> None:
        self.attempt(lambda: self.commit(action.data(), None))
