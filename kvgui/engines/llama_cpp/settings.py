"""The flags of `llama-server` that move memory. The K cache's type is the scenario's cache precision."""

import re
from typing import Annotated, ClassVar, Literal, Self

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.inputs import MAX_SEQUENCES, MAX_TOKENS, Quantity, declare
from kvgui.domain.model import Model
from kvgui.domain.settings import KeptFlags, Release, Settings, Topic, UnmodelledFlags
from kvgui.domain.weights import EXPERT_ROLES

CACHE_TYPES = ("fp32", "fp16", "bf16", "fp8", "q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "iq4_nl")
_TOKENS, _LAYERS = (1, MAX_TOKENS), (0, 2**31 - 1)
_SHARES = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})?( *[,/] *[0-9]{1,9}(\.[0-9]{1,9})?){0,1023}")

RELEASES = ("1.0.0-dev",)

ValueType = Annotated[
    Literal["as K", "fp32", "fp16", "bf16", "fp8", "q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "iq4_nl"],
    declare("V cache", "The format of cached values, where it differs from that of the keys."),
]


class LlamaCppSettings(Settings, frozen=True, kw_only=True):
    engine: ClassVar = "llama.cpp"
    topics: ClassVar = {
        Topic.MEMORY: ("override_tensor", "fit", "fit_target", "tensor_split", "kv_offload"),
        Topic.REQUESTS: ("ctx_size", "parallel", "ubatch_size", "batch_size"),
        Topic.CACHE: ("flash_attn", "cache_type_v", "kv_unified", "swa_full"),
        Topic.MODEL: ("mmproj", "adds_projector", "mmproj_offload"),
        Topic.DRAFTS: ("mtp", "draft_tokens"),
    }
    release: Release = RELEASES[-1]
    n_gpu_layers: (
        Annotated[
            int,
            declare(
                "GPU layers",
                "How many layers run on the GPUs, counted from the last. The output layer counts as one.",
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
            "How many layers keep their experts in the host’s RAM, counted from the first.",
            "--n-cpu-moe",
            "-ncmoe",
            between=_LAYERS,
        ),
    ] = 0
    override_tensor: Annotated[
        str,
        declare(
            "CPU tensors",
            "Patterns for tensors that stay in the host’s RAM, such as ffn_(up|down)_exps=CPU.",
            "--override-tensor",
            "-ot",
            unset="none",
        ),
    ] = ""
    fit: Annotated[
        bool,
        declare(
            "Move layers to RAM as needed",
            "As --fit does: unless you place them, experts and then layers go to RAM until the rest fits.",
        ),
    ] = False
    fit_target: Annotated[
        int,
        declare(
            "Keep free (MiB)",
            "MiB that fitting leaves free on each GPU.",
            "--fit-target",
            "-fitt",
            between=(0, 2**20),
        ),
    ] = 1024
    tensor_split: Annotated[
        str,
        declare(
            "GPU shares",
            "Each GPU’s share of the layers, such as 3,1.",
            "--tensor-split",
            "-ts",
            unset="by memory",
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
            "Saves memory at long contexts. A quantized V cache needs it.",
            "--flash-attn",
            "-fa",
        ),
    ] = "auto"
    cache_type_v: ValueType = "as K"
    ctx_size: (
        Annotated[
            int,
            declare(
                "Total context",
                "Tokens of cache for all slots together.",
                "--ctx-size",
                "-c",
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
                "Sequences that can run at once.",
                "--parallel",
                "-np",
                between=(1, MAX_SEQUENCES),
                unset="same as Batch",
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
                unset="off",
            ),
        ]
        | None
    ) = None
    swa_full: Annotated[
        bool,
        declare(
            "Full-size sliding layers",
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
                unset="512",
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
    adds_projector: Annotated[
        bool,
        declare(
            "Add a 16-bit projector",
            "As --mmproj does: load a 16-bit projector for a model that is not read from a GGUF file.",
        ),
    ] = False
    mmproj_offload: Annotated[
        bool,
        declare("Projector on GPU", "Without it the projector stays in the host’s RAM.", "--mmproj-offload"),
    ] = True
    mtp: Annotated[
        bool,
        declare(
            "Draft with the model’s MTP layers", "Draft with the model’s own multi-token-prediction layers."
        ),
    ] = False
    draft_tokens: Annotated[
        int,
        declare(
            "Draft tokens",
            "The most tokens that a draft model or the MTP layers guess at once.",
            "--spec-draft-n-max",
            "--draft-max",
            "--draft",
            between=(0, 1024),
        ),
    ] = 3
    kept_flags: KeptFlags = ""
    unmodelled_flags: UnmodelledFlags = ""

    def __post_init__(self) -> None:
        if self.tensor_split and not (_SHARES.fullmatch(self.tensor_split) and any(self.shares)):
            raise InputError(f"{self.tensor_split[:40]!r} is not a list of shares such as 3,1.")

    @property
    def shares(self) -> list[float]:
        return [float(share) for share in re.findall(r"[0-9.]+", self.tensor_split)]

    def for_model(self, model: Model) -> Self:
        n_cpu_moe = self.n_cpu_moe if has_experts(model) else 0
        return replace(self, n_cpu_moe=n_cpu_moe, mtp=self.mtp and bool(model.draft_layers))

    def for_count(self, gpus: int) -> Self:
        """A card that has no share would stand idle."""
        return self if len(self.shares) == gpus else replace(self, tensor_split="")


def has_experts(model: Model) -> bool:
    return not EXPERT_ROLES.isdisjoint(model.bytes_by_role)
