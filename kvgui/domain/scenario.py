"""The whole state of the app: what a profile holds and what an engine is asked about."""

from typing import Annotated, TypeVar

from msgspec import Meta
from msgspec.structs import replace

from kvgui.domain.base import Frozen
from kvgui.domain.gguf_mixes import MIXES
from kvgui.domain.hardware import Hardware
from kvgui.domain.inputs import MAX_BYTES, Quantity, declare
from kvgui.domain.measured import Measured
from kvgui.domain.model import Model
from kvgui.domain.precision import AUTO
from kvgui.domain.quantization import PUBLISHED, WEIGHT_PRECISIONS
from kvgui.domain.settings import Settings
from kvgui.domain.speed import MeasuredSpeed
from kvgui.domain.traffic import Traffic
from kvgui.domain.workload import Workload

MAX_PINNED = 12
MAX_PIN_NAME = 60  # characters
BARE_ENGINE = "formula"  # it holds the data and adds nothing

S = TypeVar("S", bound=Settings)


class Adapters(Frozen, frozen=True):
    """Room for LoRA adapters beside the model."""

    count: Annotated[int, declare("Adapters", "LoRA adapters that can run at once.", between=(1, 4096))] = 1
    rank: Annotated[int, declare("Adapter rank", "The highest rank of any adapter.", between=(1, 4096))] = 16


class Scenario(Frozen, frozen=True, kw_only=True):
    engine: Annotated[str, declare("Engine", "Whose way of allocating memory to follow.")] = BARE_ENGINE
    workload: Workload = Workload()
    hardware: Hardware
    cache_precision: Annotated[str, declare("Cache", "The format of each cached element.")] = AUTO
    weight_precision: Annotated[str, declare("Weights", "The format of the model’s weights.")] = PUBLISHED
    weights_bytes: (
        Annotated[
            int,
            declare(
                "Weights size",
                "The size of the weights, if you know it; it replaces the figure worked out from the model.",
                between=(0, MAX_BYTES),
                quantity=Quantity.BYTES,
                unset="from the model",
            ),
        ]
        | None
    ) = None
    settings: tuple[Settings, ...] = ()  # by engine, less those that are all at their defaults
    adapters: Adapters | None = None
    measured: Measured | None = None
    measured_speed: MeasuredSpeed | None = None
    model: Model
    draft: Model | None = None  # a second model that guesses tokens for the first

    def __post_init__(self) -> None:
        if self.weight_precision not in WEIGHT_PRECISIONS:
            raise ValueError(f"weight_precision {self.weight_precision!r} is unknown")

    @property
    def speed_basis(self) -> tuple[str, str, str]:
        """The engine, model and cards, for which a measured speed holds."""
        return self.engine, self.model.name, self.hardware.label

    @property
    def speed_in_force(self) -> MeasuredSpeed | None:
        """One that was measured on something else is kept, and counts again when that comes back."""
        speed = self.measured_speed
        return speed if speed and (speed.engine, speed.model, speed.cards) == self.speed_basis else None

    def settings_of(self, kind: type[S]) -> S:
        return next((settings for settings in self.settings if type(settings) is kind), None) or kind()

    def with_settings(self, changed: Settings) -> "Scenario":
        """Defaults are left out and engines sorted, so that scenarios that mean the same are equal."""
        kept = [settings for settings in self.settings if settings.engine != changed.engine]
        if changed != type(changed)():
            kept.append(changed)
        return replace(self, settings=tuple(sorted(kept, key=lambda settings: settings.engine)))

    def with_count(self, gpus: int) -> "Scenario":
        """What was chosen for the last number of GPUs carries over only where it suits this one."""
        scenario = replace(self, hardware=self.hardware.with_count(gpus))
        if gpus != self.hardware.count:
            for settings in self.settings:
                scenario = scenario.with_settings(settings.for_count(gpus))
        return scenario

    def with_model(self, model: Model) -> "Scenario":
        """What was chosen for the last model carries over only where it suits this one."""
        precision = self.weight_precision if _carries_over(self.weight_precision, model) else PUBLISHED
        scenario = replace(self, model=model, weight_precision=precision, weights_bytes=None, draft=None)
        for settings in self.settings:
            scenario = scenario.with_settings(settings.for_model(model))
        return scenario


def _carries_over(weight_precision: str, model: Model) -> bool:
    """Quantized weights are run as they are, unless they have yet to be made into a GGUF file."""
    return not model.quantization or (weight_precision in MIXES and not model.gguf_type)


class Profile(Frozen, frozen=True):
    """What a `.kvprofile` file holds."""

    scenario: Scenario
    pinned: Annotated[tuple[Scenario, ...], Meta(max_length=MAX_PINNED)] = ()  # for the Compare page
    traffic: Traffic = Traffic()
    # In the order of `pinned`. A pin with an empty name, or none, is named after what sets it apart.
    pin_names: tuple[Annotated[str, Meta(max_length=MAX_PIN_NAME)], ...] = ()

    def __post_init__(self) -> None:
        if len(self.pin_names) > len(self.pinned):
            raise ValueError("pin_names has more names than there are pinned scenarios")
