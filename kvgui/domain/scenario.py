"""The whole state of the app: what a profile holds and what an engine is asked about."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from kvgui.domain.base import Frozen
from kvgui.domain.hardware import Hardware
from kvgui.domain.inputs import MAX_BYTES, Quantity, declare
from kvgui.domain.measured import Basis, Measured, checksum, model_checksum
from kvgui.domain.model import Model
from kvgui.domain.precision import AUTO
from kvgui.domain.quantization import PUBLISHED, WEIGHT_PRECISIONS
from kvgui.domain.settings.formula import FormulaSettings
from kvgui.domain.settings.llama_cpp import LlamaCppSettings
from kvgui.domain.settings.transformers import TransformersSettings
from kvgui.domain.settings.vllm import VllmSettings
from kvgui.domain.traffic import Traffic
from kvgui.domain.workload import Workload

MAX_PINNED = 12

EngineName = Literal["formula", "transformers", "vllm", "llama.cpp"]


class Scenario(Frozen, frozen=True, kw_only=True):
    engine: Annotated[EngineName, declare("Engine", "Whose way of allocating memory to follow.")] = "formula"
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
    formula: FormulaSettings = FormulaSettings()
    transformers: TransformersSettings = TransformersSettings()
    vllm: VllmSettings = VllmSettings()
    llama_cpp: LlamaCppSettings = LlamaCppSettings()
    measured: Measured | None = None
    model: Model

    def __post_init__(self) -> None:
        if self.weight_precision not in WEIGHT_PRECISIONS:
            raise ValueError(f"weight_precision {self.weight_precision!r} is unknown")

    def with_model(self, model: Model) -> "Scenario":
        """A size typed for one model says nothing about the next."""
        return replace(self, model=model, weights_bytes=None)

    @property
    def basis(self) -> Basis:
        """What measurements depend on. The workload, the cache and the memory share may change under them."""
        hardware, vllm, llama = self.hardware, self.vllm, self.llama_cpp
        weights: tuple[object, ...] = ()
        layout: tuple[object, ...] = (llama.n_gpu_layers, llama.n_cpu_moe, llama.tensor_split)
        if self.engine == "vllm":
            weights = (vllm.dtype, vllm.language_model_only, bool(vllm.draft_tokens))
            layout = (
                vllm.pipeline_parallel_size,
                vllm.data_parallel_size,
                vllm.decode_context_parallel_size,
                vllm.enable_expert_parallel,
                float(vllm.cpu_offload_gb),
            )
        return Basis(
            engine=checksum(self.engine),
            model=model_checksum(self.model),
            card=checksum(hardware.gpu.name, hardware.card_bytes),
            weights=checksum(self.weight_precision, self.weights_bytes, *weights),
            layout=checksum(hardware.count, *layout),
        )

    @property
    def changed_since_measured(self) -> str | None:
        """The first thing that is no longer as it was in the log, such as "card"."""
        if self.measured is None:
            return None
        then, now = self.measured.basis, self.basis
        return next(
            (name for name in now.__struct_fields__ if getattr(then, name) != getattr(now, name)), None
        )

    @property
    def measurements(self) -> Measured | None:
        """Those that still hold."""
        return None if self.changed_since_measured else self.measured


class Profile(Frozen, frozen=True):
    """What a `.kvprofile` file holds."""

    scenario: Scenario
    pinned: Annotated[tuple[Scenario, ...], Meta(max_length=MAX_PINNED)] = ()  # for the Compare tab
    traffic: Traffic = Traffic()
