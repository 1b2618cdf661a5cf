"""A further kind of card in the same machine."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from kvgui.domain.hardware import Cards
from kvgui.domain.inputs import inputs
from kvgui.domain.scenario import Scenario
from kvgui.storage.gpus import find_gpu
from kvgui.viewmodels.document import Document
from kvgui.views.form.card_entries import HELP, card_entries
from kvgui.views.form.search_box import SearchBox
from kvgui.views.form.section import GAP, Section, tool_button
from kvgui.views.form.typed_field import TypedField
from kvgui.views.style import icon

VRAM = replace(inputs(Cards)["vram_bytes"], unset="the card’s own")
_LIKELY_ADDITIONS = ("rtx 3060 12gb", "rtx 3090")


class OtherCards(Section):
    def __init__(self, document: Document, index: int) -> None:
        super().__init__(document)
        self._index = index
        self._grid.setContentsMargins(0, GAP, 0, 0)
        box = SearchBox(
            f"gpu_{index}", "Another GPU", HELP, lambda: card_entries(document.units, unified=False)
        )
        self.bind(
            box,
            lambda s: s.hardware.cards[index].gpu.short_name,
            lambda s, gpu: with_group(s, index, gpu=gpu, vram_bytes=None),
        )
        remove = tool_button(f"remove_gpu_{index}", "×", "Take this card out.")
        remove.setIcon(icon("remove"))
        remove.setAccessibleName("Remove this card")
        remove.clicked.connect(self._remove)
        self.add_line(box, remove)
        count = TypedField(replace(inputs(Cards)["count"], name=f"gpu_count_{index}"))
        self.bind(count, lambda s: s.hardware.cards[index].count, lambda s, n: with_group(s, index, count=n))
        self._memory = self.bind(
            TypedField(replace(VRAM, name=f"vram_bytes_{index}")),
            lambda s: s.hardware.cards[index].card_bytes,
            lambda s, size_bytes: with_group(s, index, vram_bytes=size_bytes),
        )
        self.add_cells(count, self._memory)

    def refresh(self) -> None:
        super().refresh()
        self._memory.setEnabled(self.document.scenario.hardware.cache_budget_bytes is None)

    def _remove(self) -> None:
        cards = list(self.document.scenario.hardware.cards)
        del cards[self._index]
        self.document.apply(with_cards(self.document.scenario, cards))


def with_cards(scenario: Scenario, cards: Sequence[Cards]) -> Scenario:
    hardware = scenario.hardware.with_cards(cards)
    return replace(scenario.with_count(hardware.count), hardware=hardware)  # the settings follow the count


def with_group(scenario: Scenario, index: int, **changes: Any) -> Scenario:
    cards = list(scenario.hardware.cards)
    cards[index] = replace(cards[index], **changes)
    return with_cards(scenario, cards)


def with_another(scenario: Scenario) -> Scenario:
    cards = scenario.hardware.cards
    gpu = next(gpu for gpu in map(find_gpu, _LIKELY_ADDITIONS) if gpu != cards[-1].gpu)
    return with_cards(scenario, [*cards, Cards(gpu)])
