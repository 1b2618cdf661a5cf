"""The card, how many of it, and the memory to budget."""

from functools import partial

from msgspec.structs import replace

from kvgui.domain.hardware import CPU, Cards, Gpu, Hardware, Host
from kvgui.domain.inputs import inputs
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import Units
from kvgui.engines.registry import ENGINES, engine_of, switch_engine
from kvgui.readers.this_computer import probe, with_ram
from kvgui.storage import library
from kvgui.storage.gpus import catalogue
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.jobs import Runner
from kvgui.views.form.editors import Switch
from kvgui.views.form.library_button import LibraryButton, refuse_bundled
from kvgui.views.form.search_box import Entry, SearchBox
from kvgui.views.form.section import Section
from kvgui.views.form.spelling import SIZE_DIGITS
from kvgui.views.form.typed_field import TypedField
from kvgui.views.labels import ElidedLabel, plain_tooltip

HELP = "Pick a card, or type words of its name: rtx 4090."
DERIVED = "No reading was found for this card, so its usable memory is derived from its nominal size."
THIS_COMPUTER = Entry("This computer", lambda: None, "detect its RAM and GPU")

_SPECS = inputs(Hardware) | inputs(Cards) | inputs(Host)
_VRAM = replace(_SPECS["vram_bytes"], unset="the card’s own")
_BUDGET = replace(_SPECS["cache_budget_bytes"], optional=False)


class HardwareSection(Section):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._shown: tuple[Hardware, Units] | None = None
        self._box = SearchBox("gpu", "GPU", HELP, self._entries)
        self.bind(self._box, lambda scenario: scenario.hardware.gpu.short_name, self._chosen)
        self.runner = Runner(self)
        self.runner.busy_changed.connect(self._show_caption)
        self.runner.finished.connect(self._take_this_computer)
        self.runner.failed.connect(self._box.set_problem)
        menu = LibraryButton(
            "GPU",
            self._box,
            suggestion=lambda: document.scenario.hardware.gpu.short_name,
            saved_names=lambda: [gpu.name for gpu in library.user_gpus()],
            save=self._save,
            delete=library.delete_gpu,
        )
        self._caption = ElidedLabel(muted=True)
        self._memory = self.bind(TypedField(_VRAM), _memory, _with_memory)
        cache_only = Switch("cache_only", "Cache only", _BUDGET.help)
        cache_only.setText("Cache only")
        self.bind(cache_only, lambda s: s.hardware.cache_budget_bytes is not None, _with_cache_only)
        self.add_heading("Hardware", self._box)
        self.add_line(self._box, menu)
        self.add_line(self._caption)
        count = TypedField(replace(_SPECS["count"], name="gpu_count"))
        self.add_field(self.bind(count, lambda s: s.hardware.count, Scenario.with_count))
        self._memory_label = self.add_field(self._memory, cache_only)
        ram = TypedField(replace(_SPECS["ram_bytes"], name="host_ram_bytes"))
        self.bind(ram, lambda s: s.hardware.host.ram_bytes, _with_ram)
        self._ram_line = (self.add_field(ram), ram)

    def refresh(self) -> None:
        super().refresh()
        scenario = self.document.scenario
        no_gpu = scenario.hardware.gpu.architecture == CPU
        own_ram = engine_of(scenario).uses_host_ram(scenario) and not scenario.hardware.gpu.unified_ram_bytes
        for widget in self._ram_line:
            widget.setVisible(own_ram or no_gpu)
        self._memory.setEnabled(not no_gpu or scenario.hardware.cache_budget_bytes is not None)
        hardware, units = shown = self.document.scenario.hardware, self.document.units
        if shown == self._shown:
            return
        if self._shown and self._shown[1] != units:
            self._box.reload()
        self._shown = shown
        self._memory.set_spec(_VRAM if hardware.cache_budget_bytes is None else _BUDGET)
        self._memory_label.setText(self._memory.spec.label)
        self._memory_label.setToolTip(self._memory.toolTip())
        self._show_caption()
        self._box.describe("GPU", f"{HELP}\n{DERIVED}" if hardware.gpu.derived else HELP)
        self.setToolTip(plain_tooltip(DERIVED if hardware.gpu.derived else ""))

    def _show_caption(self) -> None:
        caption = _caption(self.document.scenario.hardware, self.document.units)
        self._caption.setText("Asking this computer…" if self.runner.busy else caption)

    def _chosen(self, scenario: Scenario, gpu: Gpu | None) -> Scenario:
        self.runner.cancel()
        if gpu:
            return _with_gpu(scenario, gpu)
        self.runner.start(lambda progress: probe())
        return scenario

    def _take_this_computer(self, hardware: Hardware) -> None:
        scenario = replace(self.document.scenario, hardware=hardware)
        if hardware.gpu.architecture == CPU and not engine_of(scenario).runs_without_gpu:
            able = next(name for name, engine in ENGINES.items() if engine.runs_without_gpu)
            scenario = switch_engine(scenario, able)
        self.document.apply(scenario)

    def _entries(self) -> list[Entry]:
        def entry(gpu: Gpu, note: str) -> Entry:
            size = self.document.units.size(gpu.memory_bytes)
            notes = filter(None, (size, "unified" if gpu.unified_ram_bytes else "", note))
            return Entry(
                gpu.short_name, partial(replace, gpu), ", ".join(notes), DERIVED if gpu.derived else ""
            )

        own = [entry(gpu, "saved") for gpu in library.user_gpus()]
        return [THIS_COMPUTER, *own, *(entry(gpu, "derived" if gpu.derived else "") for gpu in catalogue())]

    def _save(self, name: str) -> None:
        refuse_bundled(name, [known for gpu in catalogue() for known in (gpu.name, gpu.short_name)])
        hardware = self.document.scenario.hardware
        derived = hardware.gpu.derived and hardware.smallest.vram_bytes is None
        gpu = replace(hardware.gpu, name=name, memory_bytes=hardware.card_bytes, derived=derived)
        library.save_gpu(gpu)
        self.document.apply(_with_gpu(self.document.scenario, gpu))


def _caption(hardware: Hardware, units: Units) -> str:
    gpu = hardware.gpu
    if gpu.architecture == CPU:
        return "The whole model runs from RAM"
    text = f"{units.size(gpu.memory_bytes, SIZE_DIGITS)} usable"
    if gpu.unified_ram_bytes:
        text += f" of {units.size(gpu.unified_ram_bytes)} unified memory"
    if gpu.derived:
        text += " (derived)"
    return f"{text}, overridden below" if hardware.smallest.vram_bytes else text


def _with_gpu(scenario: Scenario, gpu: Gpu) -> Scenario:
    return replace(scenario, hardware=scenario.hardware.with_gpu(gpu))


def _with_cache_budget(scenario: Scenario, size_bytes: int | None) -> Scenario:
    return replace(scenario, hardware=replace(scenario.hardware, cache_budget_bytes=size_bytes))


def _with_ram(scenario: Scenario, ram_bytes: int | None) -> Scenario:
    return replace(scenario, hardware=with_ram(scenario.hardware, ram_bytes))


def _memory(scenario: Scenario) -> int:
    return scenario.hardware.cache_budget_bytes or scenario.hardware.card_bytes


def _with_memory(scenario: Scenario, size_bytes: int | None) -> Scenario:
    if scenario.hardware.cache_budget_bytes is None:
        return replace(scenario, hardware=scenario.hardware.with_vram(size_bytes))
    return _with_cache_budget(scenario, size_bytes)


def _with_cache_only(scenario: Scenario, cache_only: bool) -> Scenario:
    return _with_cache_budget(scenario, scenario.hardware.card_bytes if cache_only else None)
