"""The card, how many of it, and the memory to budget."""

from msgspec.structs import replace

from kvgui.domain.hardware import (
    ASSUMED_HOST_BYTES,
    CPU,
    MAX_CARD_GROUPS,
    RAM_KINDS_GB_S,
    Cards,
    Gpu,
    Hardware,
    Host,
)
from kvgui.domain.inputs import inputs
from kvgui.domain.macs import APPLE
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import Units
from kvgui.engines.registry import engine_of, on_able_engine
from kvgui.readers.this_computer import cpu_only, probe, with_ram, without_gpu
from kvgui.storage import library
from kvgui.storage.gpu_specs import specs_of
from kvgui.storage.gpus import catalogue
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.jobs import Runner
from kvgui.views.form.card_entries import (
    DERIVED,
    HELP,
    card_entries,
    chip_entries,
    listed_name,
    memory_choices,
)
from kvgui.views.form.editors import ChoiceBox, Switch
from kvgui.views.form.engine_section import ByEngine
from kvgui.views.form.library_button import LibraryButton, refuse_bundled
from kvgui.views.form.offload import Offload
from kvgui.views.form.other_cards import VRAM, OtherCards, with_another, with_cards, with_group
from kvgui.views.form.search_box import Entry, SearchBox
from kvgui.views.form.section import Section, quiet_button
from kvgui.views.form.spelling import SIZE_DIGITS
from kvgui.views.form.typed_field import TypedField
from kvgui.views.labels import ElidedLabel, plain_tooltip

THIS_COMPUTER = Entry("This computer", lambda: None, "detect its RAM and GPU")
NO_GPU = Entry("CPU only", lambda: cpu_only(ASSUMED_HOST_BYTES), "no GPU")

_SPECS = inputs(Hardware) | inputs(Cards) | inputs(Host)
_MAC_MEMORY = replace(
    _SPECS["ram_bytes"], name="mac_memory", label="Memory", help="The Mac’s unified memory."
)
_RAM_KIND = replace(
    _SPECS["bandwidth_gb_s"],
    name="ram_kind",
    help="The kind of RAM, which sets the speed of whatever runs from it.",
)
_BANDWIDTH = replace(inputs(Gpu)["bandwidth_gb_s"], name="gpu_bandwidth", unset="GB/s, for speed")
_BUDGET = replace(_SPECS["cache_budget_bytes"], optional=False)


class HardwareSection(Section):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._shown: tuple[Hardware, Units] | None = None
        self._box = SearchBox("gpu", "GPU", HELP, self._entries)
        self.bind(self._box, lambda scenario: listed_name(_first(scenario).gpu), self._chosen)
        self.runner = Runner(self)
        self.runner.busy_changed.connect(self._show_caption)
        self.runner.finished.connect(self._take_this_computer)
        self.runner.failed.connect(self._box.set_problem)
        menu = LibraryButton(
            "GPU",
            self._box,
            suggestion=lambda: _first(document.scenario).gpu.short_name,
            saved_names=lambda: [gpu.name for gpu in library.user_gpus()],
            save=self._save,
            delete=library.delete_gpu,
        )
        self._caption = ElidedLabel(muted=True)
        self._memory = self.bind(TypedField(VRAM), _memory, _with_memory)
        cache_only = Switch("cache_only", "Cache only", _BUDGET.help)
        cache_only.setText("Cache only")
        self.bind(cache_only, lambda s: s.hardware.cache_budget_bytes is not None, _with_cache_only)
        self.add_heading("Hardware", self._box)
        self.add_line(self._box, menu)
        count = TypedField(replace(_SPECS["count"], name="gpu_count"))
        self._mac_memory = self.bind(ChoiceBox(_MAC_MEMORY, {}), lambda s: _first(s).gpu, _with_gpu)
        self.bind(count, lambda s: _first(s).count, lambda s, n: with_group(s, 0, count=n))
        self._mac_cell, self._count_cell, memory = self.add_cells(self._mac_memory, count, self._memory)
        self._memory_label = memory.label
        self.add_line(self._caption)
        self._others = Section(document)
        self._other_rows: list[OtherCards] = []
        self.add_line(self._others)
        self._another = quiet_button("add_gpu", "Another GPU", "Add a different card to this machine.", "add")
        self._another.clicked.connect(self._add_another)
        self.add_line(cache_only, ElidedLabel(), self._another)
        ram = TypedField(replace(_SPECS["ram_bytes"], name="host_ram_bytes"))
        self.bind(ram, lambda s: s.hardware.host.ram_bytes, _with_ram)
        self._ram_kind = ChoiceBox(_RAM_KIND, {})
        self.bind(self._ram_kind, lambda s: s.hardware.host_bandwidth_gb_s, _with_ram_bandwidth)
        self._ram_cells = self.add_cells(ram, self._ram_kind)
        bandwidth = self.bind(TypedField(_BANDWIDTH), lambda s: _first(s).gpu.bandwidth_gb_s, _with_bandwidth)
        self._bandwidth_line = (self.add_field(bandwidth), bandwidth)
        self._offload = ByEngine(document, Offload)
        self.add_line(self._offload)

    def refresh(self) -> None:
        super().refresh()
        scenario = self.document.scenario
        engine = engine_of(scenario)
        self._offload.present(engine if engine.tactics().fitters else None)
        no_gpu = scenario.hardware.gpu.architecture == CPU
        own_ram = engine.uses_host_ram(scenario) and not scenario.hardware.gpu.unified_ram_bytes
        for cell in self._ram_cells:
            cell.setVisible(own_ram or no_gpu)
        self._memory.setEnabled(not no_gpu or scenario.hardware.cache_budget_bytes is not None)
        hardware, units = shown = self.document.scenario.hardware, self.document.units
        others = len(hardware.cards) - 1
        self._others.show_rows(self._other_rows, others, lambda row: OtherCards(self.document, row + 1))
        self._others.setVisible(others > 0)
        if shown == self._shown:
            return
        if self._shown and self._shown[1] != units:
            self._box.reload()
        self._shown = shown
        self._memory.set_spec(VRAM if hardware.cache_budget_bytes is None else _BUDGET)
        self._memory_label.setText(self._memory.spec.label)
        self._memory_label.setToolTip(self._memory.toolTip())
        self._show_caption()
        gpu = _first(scenario).gpu
        self._box.describe("GPU", f"{HELP}\n{DERIVED}" if gpu.derived else HELP)
        self.setToolTip(plain_tooltip(DERIVED if gpu.derived else ""))
        self._ram_kind.set_choices(_ram_kinds(hardware.host_bandwidth_gb_s))
        for widget in self._bandwidth_line:
            widget.setVisible(not no_gpu and specs_of(replace(gpu, bandwidth_gb_s=None)) is None)
        self._mac_memory.set_choices(macs := memory_choices(gpu))
        self._mac_cell.setVisible(bool(macs))
        self._count_cell.setVisible(not macs or hardware.count > 1)
        self._another.setVisible(not gpu.unified_ram_bytes)
        self._another.setEnabled(len(hardware.cards) < MAX_CARD_GROUPS)

    def _show_caption(self) -> None:
        caption = _caption(self.document.scenario.hardware, self.document.units)
        self._caption.setText("Asking this computer…" if self.runner.busy else caption)
        self._caption.setVisible(bool(self._caption.text()))

    def _chosen(self, scenario: Scenario, gpu: Gpu | None) -> Scenario:
        self.runner.cancel()
        if gpu and gpu.architecture == CPU:
            return on_able_engine(replace(scenario, hardware=without_gpu(scenario.hardware)))
        if gpu:
            return _with_gpu(scenario, gpu)
        self.runner.start(lambda progress: probe())
        return scenario

    def _take_this_computer(self, hardware: Hardware) -> None:
        hardware = hardware.with_host_bandwidth(self.document.scenario.hardware.host.bandwidth_gb_s)
        self.document.apply(on_able_engine(replace(self.document.scenario, hardware=hardware)))

    def _entries(self) -> list[Entry]:
        return [THIS_COMPUTER, *card_entries(self.document.units), *chip_entries(), NO_GPU]

    def _add_another(self) -> None:
        self._box.attempt(lambda: self.document.apply(with_another(self.document.scenario)))

    def _save(self, name: str) -> None:
        refuse_bundled(
            name, [known for gpu in catalogue() for known in (gpu.name, gpu.short_name, listed_name(gpu))]
        )
        cards = _first(self.document.scenario)
        derived = cards.gpu.derived and cards.vram_bytes is None
        gpu = replace(cards.gpu, name=name, memory_bytes=cards.card_bytes, derived=derived)
        if specs := specs_of(cards.gpu):  # the new name would not find them
            gpu = replace(gpu, bandwidth_gb_s=specs.bandwidth_gb_s)
        library.save_gpu(gpu)
        self.document.apply(_with_gpu(self.document.scenario, gpu))


def _caption(hardware: Hardware, units: Units) -> str:
    gpu = hardware.cards[0].gpu
    if gpu.architecture == CPU:
        return "The whole model runs from RAM"
    if not (gpu.unified_ram_bytes or gpu.derived or hardware.cards[0].vram_bytes):
        return ""  # the VRAM field says it all
    text = f"{units.size(gpu.memory_bytes, SIZE_DIGITS)} usable"
    if gpu.unified_ram_bytes:
        text += f" of {units.size(gpu.unified_ram_bytes)} unified memory"
    if gpu.derived:
        text += " (derived)"
    return f"The card has {text}" if hardware.cards[0].vram_bytes else text


def _with_gpu(scenario: Scenario, gpu: Gpu) -> Scenario:
    if gpu.architecture == APPLE or (gpu.unified_ram_bytes and len(scenario.hardware.cards) > 1):
        return with_cards(scenario, [Cards(gpu)])
    return with_group(scenario, 0, gpu=gpu, vram_bytes=None)


def _first(scenario: Scenario) -> Cards:
    return scenario.hardware.cards[0]


def _with_cache_budget(scenario: Scenario, size_bytes: int | None) -> Scenario:
    return replace(scenario, hardware=replace(scenario.hardware, cache_budget_bytes=size_bytes))


def _with_ram(scenario: Scenario, ram_bytes: int | None) -> Scenario:
    return replace(scenario, hardware=with_ram(scenario.hardware, ram_bytes))


def _ram_kinds(present_gb_s: float) -> dict[float, str]:
    """A profile or the command line may have given a figure that is no listed kind."""
    kinds = {gb_s: kind for kind, gb_s in RAM_KINDS_GB_S.items()}
    return kinds if present_gb_s in kinds else kinds | {present_gb_s: f"{present_gb_s:g} GB/s"}


def _with_ram_bandwidth(scenario: Scenario, bandwidth_gb_s: float) -> Scenario:
    return replace(scenario, hardware=scenario.hardware.with_host_bandwidth(bandwidth_gb_s))


def _with_bandwidth(scenario: Scenario, bandwidth_gb_s: float | None) -> Scenario:
    return with_group(scenario, 0, gpu=replace(_first(scenario).gpu, bandwidth_gb_s=bandwidth_gb_s))


def _memory(scenario: Scenario) -> int:
    return scenario.hardware.cache_budget_bytes or _first(scenario).card_bytes


def _with_memory(scenario: Scenario, size_bytes: int | None) -> Scenario:
    if scenario.hardware.cache_budget_bytes is None:
        return with_group(scenario, 0, vram_bytes=size_bytes)
    return _with_cache_budget(scenario, size_bytes)


def _with_cache_only(scenario: Scenario, cache_only: bool) -> Scenario:
    return _with_cache_budget(scenario, scenario.hardware.card_bytes if cache_only else None)
