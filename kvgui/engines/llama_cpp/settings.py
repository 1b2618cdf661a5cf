"""The flags of `llama-server` that move memory. The K cache's type is the scenario's cache precision."""

import re
from typing import Annotated, ClassVar, Literal, Self

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import CPU
from kvgui.domain.inputs import MAX_SEQUENCES, MAX_TOKENS, Quantity, declare
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.settings import Release, Settings, UnmodelledFlags
from kvgui.domain.weights import EXPERT_ROLES

CACHE_TYPES = ("fp32", "fp16", "bf16", "fp8", "q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "iq4_nl")
App = Literal["llama-server", "Ollama", "LM Studio"]
_TOKENS, _LAYERS = (1, MAX_TOKENS), (0, 2**31 - 1)
_SHARES = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})?( *[,/] *[0-9]{1,9}(\.[0-9]{1,9})?){0,1023}")

RELEASES = ("1.0.0-dev",)


class LlamaCppSettings(Settings, frozen=True, kw_only=True):
    engine: ClassVar = "llama.cpp"
    release: Release = RELEASES[-1]
    app: Annotated[App, declare("App", "Ollama and LM Studio run llama.cpp with defaults of their own.")] = (
        "llama-server"
    )
    n_gpu_layers: (
        Annotated[
            int,
            declare(
                "GPU layers",
                "The last so many layers are on the GPUs; the output layer counts as one, and goes first.",
                "--n-gpu-layers",
                "-ngl",
                "--gpu-layers",
                between=_LAYERS,
                unset="all",
            ),
        ]
        | None
    ) = None
    n_cpu_moe: Annotated[
        int,
        declare(
            "CPU experts",
            "The first so many layers keep their experts in the host’s RAM.",
            "--n-cpu-moe",
            "-ncmoe",
            between=_LAYERS,
        ),
    ] = 0
    tensor_split: Annotated[
        str,
        declare(
            "GPU shares",
            "Each GPU’s share of the layers, such as 3,1.",
            "--tensor-split",
            "-ts",
            unset="equal",
        ),
    ] = ""
    kv_offload: Annotated[
        bool,
        declare(
            "Cache on GPU", "Without it the whole cache stays in the host’s RAM.", "--kv-offload", "-kvo"
        ),
    ] = True
    flash_attn: Annotated[
        Literal["auto", "on", "off"],
        declare(
            "Flash attention",
            "Without it the compute buffer grows with the context, and V cannot be quantized.",
            "--flash-attn",
            "-fa",
        ),
    ] = "auto"
    cache_type_v: Annotated[
        Literal["as K", "fp32", "fp16", "bf16", "fp8", "q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "iq4_nl"],
        declare("V cache", "The format of cached values, where it differs from that of the keys."),
    ] = "as K"
    ctx_size: (
        Annotated[
            int,
            declare(
                "Total context",
                "Cells for all slots together.",
                "--ctx-size",
                "-c",
                between=_TOKENS,
                quantity=Quantity.TOKENS,
                unset="the workload’s",
            ),
        ]
        | None
    ) = None
    parallel: (
        Annotated[
            int,
            declare(
                "Slots",
                "Sequences that can run at once.",
                "--parallel",
                "-np",
                between=(1, MAX_SEQUENCES),
                unset="the batch",
            ),
        ]
        | None
    ) = None
    kv_unified: (
        Annotated[
            bool,
            declare(
                "Unified cache",
                "All slots draw on one cache, instead of each having an equal part.",
                "--kv-unified",
                "-kvu",
                unset="by app",
            ),
        ]
        | None
    ) = None
    swa_full: Annotated[
        bool,
        declare(
            "Full windows",
            "Sliding layers keep the whole context, so that prompts can be reused.",
            "--swa-full",
        ),
    ] = False
    ubatch_size: (
        Annotated[
            int,
            declare(
                "Micro-batch",
                "Tokens computed at once; it sizes the compute buffer and the sliding caches.",
                "--ubatch-size",
                "-ub",
                between=_TOKENS,
                quantity=Quantity.TOKENS,
                unset="by app",
            ),
        ]
        | None
    ) = None
    batch_size: Annotated[
        int,
        declare(
            "Logical batch",
            "Tokens submitted at once; the micro-batch is never larger.",
            "--batch-size",
            "-b",
            between=_TOKENS,
            quantity=Quantity.TOKENS,
        ),
    ] = 2048
    mmproj: Annotated[
        bool, declare("Vision projector", "Load the projector that lies beside the model.", "--mmproj-auto")
    ] = True
    unmodelled_flags: UnmodelledFlags = ""

    def __post_init__(self) -> None:
        if self.tensor_split and not (_SHARES.fullmatch(self.tensor_split) and any(self.shares)):
            raise InputError(f"{self.tensor_split[:40]!r} is not a list of shares such as 3,1.")

    @property
    def shares(self) -> list[float]:
        return [float(share) for share in re.findall(r"[0-9.]+", self.tensor_split)]

    def for_model(self, model: Model) -> Self:
        return self if has_experts(model) else replace(self, n_cpu_moe=0)

    def for_count(self, gpus: int) -> Self:
        """A card that has no share would stand idle."""
        return self if len(self.shares) == gpus else replace(self, tensor_split="")


def has_experts(model: Model) -> bool:
    return not EXPERT_ROLES.isdisjoint(model.bytes_by_role)


def settings_in_force(scenario: Scenario) -> LlamaCppSettings:
    """Without a GPU no layer is offloaded, whatever was set for one."""
    settings = scenario.settings_of(LlamaCppSettings)
    return replace(settings, n_gpu_layers=0) if scenario.hardware.gpu.architecture == CPU else settings
