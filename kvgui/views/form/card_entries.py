"""What the lists of GPUs offer: the user's own, the catalogue's cards, and one entry for each Apple chip."""

from functools import partial

from msgspec.structs import replace

from kvgui.domain.hardware import Gpu
from kvgui.domain.macs import APPLE, chip_of
from kvgui.domain.units import GIB, Units
from kvgui.storage.gpus import catalogue, macs_by_chip
from kvgui.storage.library import user_gpus
from kvgui.views.form.search_box import Entry

HELP = "Pick a card, or type words of its name: rtx 4090."
DERIVED = "No reading was found for this card, so its usable memory is derived from its nominal size."


def card_entries(units: Units, unified: bool = True) -> list[Entry]:
    def entry(gpu: Gpu, note: str) -> Entry:
        notes = filter(None, (units.size(gpu.memory_bytes), "unified" if gpu.unified_ram_bytes else "", note))
        return Entry(gpu.short_name, partial(replace, gpu), ", ".join(notes), DERIVED if gpu.derived else "")

    noted = [(gpu, "saved") for gpu in user_gpus()]
    noted += [(gpu, "derived" if gpu.derived else "") for gpu in catalogue() if gpu.architecture != APPLE]
    return [entry(gpu, note) for gpu, note in noted if unified or not gpu.unified_ram_bytes]


def chip_entries() -> list[Entry]:
    return [
        Entry(chip, partial(replace, macs[0]), f"Mac, {' / '.join(memory_choices(macs[0]).values())}")
        for chip, macs in macs_by_chip().items()
    ]


def memory_choices(gpu: Gpu) -> dict[Gpu, str]:
    """The Macs with this one's chip, by the size on the box. Empty for any but a Mac of the catalogue."""
    macs = macs_by_chip().get(chip_of(gpu), [])
    sizes = {mac: (mac.unified_ram_bytes or 0) // GIB for mac in macs if gpu in macs}
    return {mac: f"{sizes[mac]} GB" for mac in sorted(sizes, key=sizes.__getitem__)}


def listed_name(gpu: Gpu) -> str:
    return chip_of(gpu) if memory_choices(gpu) else gpu.short_name
