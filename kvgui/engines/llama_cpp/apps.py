"""What Ollama and LM Studio can set, and the flags of llama.cpp that this amounts to."""

from typing import Annotated, ClassVar, Literal, Self

from msgspec.structs import replace

from kvgui.domain.hardware import CPU
from kvgui.domain.inputs import MAX_SEQUENCES, MAX_TOKENS, Quantity, declare
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.settings import Settings, UnmodelledFlags
from kvgui.engines.llama_cpp.settings import LlamaCppSettings, ValueType, has_experts

_TOKENS, _LAYERS, _SLOTS = (1, MAX_TOKENS), (0, 2**31 - 1), (1, MAX_SEQUENCES)
_FLASH_HELP = "Saves memory at long contexts. A quantized V cache needs it."
FlashAttention = Annotated[
    Literal["auto", "on", "off"], declare("Flash attention", _FLASH_HELP, "--flash-attn")
]


class OllamaSettings(Settings, frozen=True, kw_only=True):
    engine: ClassVar = "ollama"
    n_gpu_layers: (
        Annotated[
            int,
            declare(
                "GPU layers",
                "num_gpu. Left unset, Ollama moves experts and then layers to RAM until the rest fits.",
                "--num-gpu",
                between=_LAYERS,
                unset="automatic",
            ),
        ]
        | None
    ) = None
    num_ctx: (
        Annotated[
            int,
            declare(
                "Context length",
                "num_ctx: tokens for each slot, cut to the model’s limit.",
                "--num-ctx",
                between=_TOKENS,
                quantity=Quantity.TOKENS,
                unset="from the workload",
            ),
        ]
        | None
    ) = None
    parallel: (
        Annotated[
            int,
            declare(
                "Slots",
                "OLLAMA_NUM_PARALLEL: requests that can run at once.",
                "--parallel",
                between=_SLOTS,
                unset="same as Batch",
            ),
        ]
        | None
    ) = None
    ubatch_size: (
        Annotated[
            int,
            declare(
                "Micro-batch",
                "num_batch. Left unset, it goes by the context and the free memory.",
                "--num-batch",
                between=_TOKENS,
                quantity=Quantity.TOKENS,
                unset="automatic",
            ),
        ]
        | None
    ) = None
    flash_attn: FlashAttention = "auto"
    adds_projector: Annotated[
        bool, declare("Vision projector", "Ollama’s builds of vision models include it, in 16 bits.")
    ] = True
    sched_spread: Annotated[
        bool,
        declare(
            "Use every GPU",
            "OLLAMA_SCHED_SPREAD: split even a model that one card could hold.",
            "--sched-spread",
        ),
    ] = False
    draft_tokens: Annotated[
        int,
        declare(
            "Draft tokens",
            "draft_num_predict: tokens that the MTP layers or a draft model guess at once.",
            "--draft-num-predict",
            between=(0, 1024),
        ),
    ] = 0
    unmodelled_flags: UnmodelledFlags = ""

    def as_flags(self) -> LlamaCppSettings:
        """Less the context and whatever else Ollama chooses for each workload."""
        return LlamaCppSettings(
            n_gpu_layers=self.n_gpu_layers,
            fit=True,
            adds_projector=self.adds_projector,
            parallel=self.parallel,
            ubatch_size=self.ubatch_size,
            flash_attn=self.flash_attn,
            mtp=self.draft_tokens > 0,
            draft_tokens=self.draft_tokens,
            unmodelled_flags=self.unmodelled_flags,
        )


class LmStudioSettings(Settings, frozen=True, kw_only=True):
    engine: ClassVar = "lm-studio"
    n_gpu_layers: (
        Annotated[
            int,
            declare(
                "GPU layers",
                "How many layers run on the GPUs. LM Studio calls it GPU Offload.",
                "--n-gpu-layers",
                "-ngl",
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
            "How many layers keep their experts in the host’s RAM.",
            "--n-cpu-moe",
            between=_LAYERS,
        ),
    ] = 0
    kv_offload: Annotated[
        bool, declare("Cache on GPU", "Without it the whole cache stays in the host’s RAM.", "--kv-offload")
    ] = True
    flash_attn: FlashAttention = "auto"
    cache_type_v: ValueType = "as K"
    ctx_size: (
        Annotated[
            int,
            declare(
                "Total context",
                "Tokens of cache for all slots together. LM Studio calls it Context Length.",
                "--context-length",
                between=_TOKENS,
                quantity=Quantity.TOKENS,
                unset="from the workload",
            ),
        ]
        | None
    ) = None
    parallel: (
        Annotated[
            int,
            declare(
                "Slots",
                "Requests at once: LM Studio’s Max Concurrent Predictions.",
                "--parallel",
                between=_SLOTS,
                unset="4 or more",
            ),
        ]
        | None
    ) = None
    kv_unified: Annotated[
        bool,
        declare(
            "Unified cache",
            "All slots draw on one cache, instead of each having an equal part.",
            "--kv-unified",
        ),
    ] = True
    ubatch_size: (
        Annotated[
            int,
            declare(
                "Micro-batch",
                "Tokens computed at once; it sizes the compute buffer and the sliding caches.",
                "--ubatch-size",
                between=_TOKENS,
                quantity=Quantity.TOKENS,
                unset="512",
            ),
        ]
        | None
    ) = None
    unmodelled_flags: UnmodelledFlags = ""

    def for_model(self, model: Model) -> Self:
        return self if has_experts(model) else replace(self, n_cpu_moe=0)

    def as_flags(self) -> LlamaCppSettings:
        return LlamaCppSettings(
            n_gpu_layers=self.n_gpu_layers,
            n_cpu_moe=self.n_cpu_moe,
            kv_offload=self.kv_offload,
            flash_attn=self.flash_attn,
            cache_type_v=self.cache_type_v,
            ctx_size=self.ctx_size,
            parallel=self.parallel,
            kv_unified=self.kv_unified,
            ubatch_size=self.ubatch_size,
            unmodelled_flags=self.unmodelled_flags,
        )


def settings_in_force(scenario: Scenario) -> LlamaCppSettings:
    """Any of the three engines' settings as llama.cpp's. Without a GPU no layer is offloaded."""
    if scenario.engine == OllamaSettings.engine:
        settings = scenario.settings_of(OllamaSettings).as_flags()
    elif scenario.engine == LmStudioSettings.engine:
        settings = scenario.settings_of(LmStudioSettings).as_flags()
    else:
        settings = scenario.settings_of(LlamaCppSettings)
    return replace(settings, n_gpu_layers=0) if scenario.hardware.gpu.architecture == CPU else settings
