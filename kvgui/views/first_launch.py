"""What the starting points do. Each is one edit, so that Undo takes it back."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import QObject

from kvgui.domain.hardware import Hardware
from kvgui.domain.workload import Workload
from kvgui.engines.registry import ENGINES, switch_engine
from kvgui.readers.this_computer import probe
from kvgui.storage.gpus import find_gpu
from kvgui.viewmodels.jobs import Runner
from kvgui.viewmodels.preferences import Preferences
from kvgui.views.results.panel import Results

SERVER_GPU, SERVER_USERS = "h100", 16


class FirstLaunch(QObject):
    def __init__(self, results: Results, preferences: Preferences, notify: Callable[[str], None]) -> None:
        super().__init__(results)
        self._results, self._document, self._preferences = results, results.document, preferences
        self.runner = Runner(self)
        self.runner.finished.connect(self._list_models)
        self.runner.failed.connect(notify)
        points = results.starting_points
        points.computer_requested.connect(self._ask_this_computer)
        points.server_requested.connect(self._list_gpus)
        points.finished.connect(self._finish)
        results.offer_starting_points(not preferences.settings.started)

    def _finish(self) -> None:
        self._results.offer_starting_points(False)
        self._preferences.update(started=True)

    def _ask_this_computer(self) -> None:
        self.runner.start(lambda progress: probe())

    def _list_models(self, hardware: Hardware) -> None:
        engine = next(
            name for name, engine in ENGINES.items() if engine.runs_without_gpu and engine.file_types
        )
        self._document.apply(replace(switch_engine(self._document.scenario, engine), hardware=hardware))
        self._results.tabs.show_tab("models")

    def _list_gpus(self) -> None:
        engine = next(name for name, engine in ENGINES.items() if engine.replays_traffic)
        scenario = switch_engine(self._document.scenario, engine)
        workload = Workload.uniform(scenario.workload.context, SERVER_USERS)
        self._document.apply(replace(scenario, hardware=Hardware.of(find_gpu(SERVER_GPU)), workload=workload))
        self._results.tabs.show_tab("gpus")
