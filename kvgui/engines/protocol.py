"""What an engine is. The rest of kvgui knows engines only through this."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from kvgui.domain.base import InputError
from kvgui.domain.gguf_mixes import MIXES
from kvgui.domain.measured import Basis, Measured, checksum, model_checksum
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.settings import Settings
from kvgui.domain.traffic import Request

if TYPE_CHECKING:
    from kvgui.engines.dialect import Dialect
    from kvgui.engines.logs import LogReader
    from kvgui.engines.plan import Plan
    from kvgui.engines.replay import Replay
    from kvgui.engines.tactics import Tactics

Opening = Callable[[Scenario], Scenario]


class Engine(ABC):
    """Only `plan` is required.

    Every start loads every engine, but uses a part or two of one. So each method that hands out a part
    imports it, and an engine's `__init__.py` is the whole list of what it is made of.
    """

    settings_type: ClassVar[type[Settings]]
    label: ClassVar[str]
    cache_precisions: ClassVar[dict[str, str]]  # name: label
    leaves_out: ClassVar[str]
    releases: ClassVar[tuple[str, ...]] = ()  # those that it follows, oldest first
    variant: ClassVar[str] = ""  # the setting that the form shows beside the engine's name
    file_types: ClassVar[tuple[str, ...]] = ()  # weight precisions that people download, largest first
    takes_draft: ClassVar[bool] = False
    takes_adapters: ClassVar[bool] = False
    runs_without_gpu: ClassVar[bool] = False
    replays_traffic: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """As the command line and profiles spell it."""
        return self.settings_type.engine

    @property
    def loads_gguf(self) -> bool:
        return any(name in MIXES for name in self.file_types)

    @abstractmethod
    def plan(self, scenario: Scenario) -> "Plan": ...

    def tactics(self) -> "Tactics":
        """What advice and the GPU finder may change."""
        from kvgui.engines.tactics import Tactics

        return Tactics()

    def dialect(self) -> "Dialect":
        """Its command and flags. The plain dialect takes the flags that the settings declare."""
        from kvgui.engines.dialect import Dialect

        return Dialect(self)

    def log_reader(self) -> "LogReader[Any] | None":
        return None

    def replay(self, scenario: Scenario, requests: list[Request], users: int | None) -> "Replay":
        """For an engine that `replays_traffic`."""
        raise NotImplementedError

    def opening(self, model: Model, path: Path) -> Opening | None:
        """If the file is this engine's own kind, what opening it does to the settings and the workload."""
        return None

    def names(self, model: Model) -> bool:
        """Whether the model was asked for by a name that only this engine knows."""
        return False

    def starting_weights(self, scenario: Scenario) -> str:
        """The weight precision on turning to this engine or to another model, as it would download them."""
        return scenario.weight_precision

    def uses_host_ram(self, scenario: Scenario) -> bool:
        return False

    def settings(self, scenario: Scenario) -> Settings:
        return scenario.settings_of(self.settings_type)

    def release_named(self, text: str) -> str:
        """`v0.33.1` is release 0.33. It need not be one that kvgui follows."""
        if text in self.releases:
            return text
        if not self.releases:
            raise InputError(f"{self.label} has no releases.")
        if not (found := re.fullmatch(r"[vV]?([0-9]{1,4})\.([0-9]{1,4})(?:[.a-z+-][\w.+-]*)?", text.strip())):
            raise InputError(f"{text[:40]!r} is not a release of {self.label}, such as {self.releases[-1]}.")
        asked = int(found[1]), int(found[2])
        followed = (release for release in self.releases if release_number(release) == asked)
        return next(followed, "{}.{}".format(*asked))

    def followed_release(self, scenario: Scenario) -> str:
        """The one that was asked for, or else the last before it, or else the oldest."""
        asked = self.settings(scenario).release
        if asked in self.releases or not self.releases:
            return asked
        earlier = [release for release in self.releases if release_number(release) <= release_number(asked)]
        return earlier[-1] if earlier else self.releases[0]

    def weights_settings(self, scenario: Scenario) -> tuple[object, ...]:
        """Those that change what is loaded. Profiles hold their checksum, so none may be redefined."""
        return ()

    def layout_settings(self, scenario: Scenario) -> tuple[object, ...]:
        """Likewise, those that change which device holds what."""
        return ()

    def basis(self, scenario: Scenario) -> Basis:
        """What measurements depend on. The workload, the cache and the memory share may change under them."""
        hardware = scenario.hardware
        return Basis(
            engine=checksum(self.name),
            model=model_checksum(scenario.model),
            card=checksum(hardware.gpu.name, hardware.card_bytes),
            weights=checksum(
                scenario.weight_precision, scenario.weights_bytes, *self.weights_settings(scenario)
            ),
            layout=checksum(hardware.count, *self.layout_settings(scenario)),
        )

    def changed_since_measured(self, scenario: Scenario) -> str | None:
        """The first thing that is no longer as it was in the log, such as "card"."""
        if scenario.measured is None:
            return None
        then, now = scenario.measured.basis, self.basis(scenario)
        changed = (name for name in now.__struct_fields__ if getattr(then, name) != getattr(now, name))
        return next(changed, None)

    def measurements(self, scenario: Scenario) -> Measured | None:
        """Those that still hold."""
        return None if self.changed_since_measured(scenario) else scenario.measured


def release_number(release: str) -> tuple[int, ...]:
    """For ordering: 0.9 comes before 0.11."""
    return tuple(map(int, re.findall("[0-9]+", release)[:2]))
