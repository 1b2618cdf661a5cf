"""The flags of `sglang serve` that move memory.

Tensor parallelism takes whichever GPUs the stages and replicas leave. The cache's type and the draft model
are the scenario's own.
"""

from typing import Annotated, ClassVar, Literal, Self

from msgspec.structs import replace

from kvgui.domain.hardware import MAX_GPUS
from kvgui.domain.inputs import MAX_SEQUENCES, MAX_TOKENS, Quantity, declare
from kvgui.domain.model import Model
from kvgui.domain.settings import KeptFlags, Release, Settings, Topic, UnmodelledFlags
from kvgui.engines.sglang.releases import RELEASES

_GPUS, _TOKENS = (1, MAX_GPUS), (1, MAX_TOKENS)


class SglangSettings(Settings, frozen=True, kw_only=True):
    engine: ClassVar = "sglang"
    topics: ClassVar = {
        Topic.MEMORY: ("mem_fraction_static", "max_total_tokens"),
        Topic.REQUESTS: ("context_length", "max_running_requests", "chunked_prefill_size"),
        Topic.PARALLEL: ("pp_size", "dp_size", "attn_dp_size", "ep_size", "dcp_size"),
        Topic.CACHE: (
            "swa_full_tokens_ratio",
            "disable_hybrid_swa_memory",
            "mamba_full_memory_ratio",
            "max_mamba_cache_size",
            "mamba_ssm_dtype",
            "mamba_radix_cache_strategy",
            "disable_radix_cache",
            "page_size",
        ),
        Topic.MODEL: (
            "dtype",
            "quantization",
            "enable_multimodal",
            "language_model_only",
            "mm_feature_transport",
        ),
        Topic.DRAFTS: (
            "speculative_algorithm",
            "speculative_num_steps",
            "speculative_eagle_topk",
            "speculative_num_draft_tokens",
        ),
        Topic.KERNELS: (
            "disable_overlap_schedule",
            "attention_backend",
            "cuda_graph_max_bs_decode",
            "disable_decode_cuda_graph",
            "disable_prefill_cuda_graph",
        ),
    }
    release: Release = RELEASES[-1]
    mem_fraction_static: (
        Annotated[
            float,
            declare(
                "Memory share",
                "The share of each card’s free memory that goes to weights and pools.",
                "--mem-fraction-static",
                between=(0.01, 1),
                unset="GPU’s default",
            ),
        ]
        | None
    ) = None
    context_length: (
        Annotated[
            int,
            declare(
                "Longest request",
                "Longer requests are rejected. It sizes the request table, but not the pools.",
                "--context-length",
                between=_TOKENS,
                quantity=Quantity.TOKENS,
                unset="model’s limit",
            ),
        ]
        | None
    ) = None
    max_running_requests: (
        Annotated[
            int,
            declare(
                "Running requests",
                "The most requests that run at once; the rest wait.",
                "--max-running-requests",
                between=(1, MAX_SEQUENCES),
                unset="as many as fit",
            ),
        ]
        | None
    ) = None
    max_total_tokens: (
        Annotated[
            int,
            declare(
                "Pool size",
                "The most tokens in the pool, where fewer are wanted than fit.",
                "--max-total-tokens",
                between=(1, 2**40),
                quantity=Quantity.TOKENS,
                unset="as many as fit",
            ),
        ]
        | None
    ) = None
    chunked_prefill_size: (
        Annotated[
            int,
            declare(
                "Tokens per step",
                "The most prompt tokens in one step; −1 leaves prompts whole.",
                "--chunked-prefill-size",
                between=(-1, MAX_TOKENS),
                unset="GPU’s default",
            ),
        ]
        | None
    ) = None
    pp_size: Annotated[
        int,
        declare(
            "Pipeline stages",
            "Groups of GPUs that each hold some of the layers.",
            "--pp-size",
            "--pipeline-parallel-size",
            between=_GPUS,
        ),
    ] = 1
    dp_size: Annotated[
        int,
        declare(
            "Replicas",
            "Groups of GPUs that each hold the whole model and serve their own requests.",
            "--dp-size",
            "--data-parallel-size",
            between=_GPUS,
        ),
    ] = 1
    attn_dp_size: Annotated[
        int,
        declare(
            "Attention groups",
            "Groups of GPUs that each attend to their own requests, and share the other layers.",
            "--attn-dp-size",
            "--attention-data-parallel-size",
            between=_GPUS,
        ),
    ] = 1
    ep_size: Annotated[
        int,
        declare(
            "Expert groups",
            "Groups of GPUs that each hold some of the experts.",
            "--ep-size",
            "--expert-parallel-size",
            "--ep",
            between=_GPUS,
        ),
    ] = 1
    dcp_size: Annotated[
        int,
        declare(
            "Context parallel",
            "GPUs that would hold the same heads split the tokens instead.",
            "--dcp-size",
            "--decode-context-parallel-size",
            between=_GPUS,
        ),
    ] = 1
    swa_full_tokens_ratio: (
        Annotated[
            float,
            declare(
                "Sliding pool ratio",
                "Tokens in the sliding layers’ pool for each token in the full layers’; at most 1.",
                "--swa-full-tokens-ratio",
                between=(0, 100),
                unset="model’s default",
            ),
        ]
        | None
    ) = None
    disable_hybrid_swa_memory: Annotated[
        bool,
        declare(
            "Full-size sliding layers",
            "Store sliding layers like full ones, in one pool.",
            "--disable-hybrid-swa-memory",
        ),
    ] = False
    mamba_full_memory_ratio: (
        Annotated[
            float,
            declare(
                "State pool ratio",
                "Memory for recurrent states for each byte of the attention cache.",
                "--mamba-full-memory-ratio",
                between=(0.001, 1000),
                unset="model’s default",
            ),
        ]
        | None
    ) = None
    max_mamba_cache_size: (
        Annotated[
            int,
            declare(
                "State slots",
                "The number of recurrent states, in place of what the ratio gives.",
                "--max-mamba-cache-size",
                between=(1, 2**31),
                unset="from the ratio",
            ),
        ]
        | None
    ) = None
    mamba_ssm_dtype: Annotated[
        Literal["auto", "bfloat16", "float16", "float32"],
        declare("State precision", "The precision of recurrent states.", "--mamba-ssm-dtype"),
    ] = "auto"
    mamba_radix_cache_strategy: Annotated[
        Literal["auto", "no_buffer", "extra_buffer", "extra_buffer_lazy"],
        declare(
            "State buffers",
            "How states are kept for shared prefixes, which decides the slots that a request takes.",
            "--mamba-radix-cache-strategy",
        ),
    ] = "auto"
    disable_radix_cache: Annotated[
        bool,
        declare(
            "No prefix caching",
            "Do not reuse shared prefixes; a request then takes one state slot.",
            "--disable-radix-cache",
        ),
    ] = False
    disable_overlap_schedule: Annotated[
        bool,
        declare(
            "No async scheduling", "Do not plan a step while the last one runs.", "--disable-overlap-schedule"
        ),
    ] = False
    page_size: (
        Annotated[
            int,
            declare(
                "Page size",
                "Tokens in a page of the cache.",
                "--page-size",
                between=(1, 2**16),
                quantity=Quantity.TOKENS,
                unset="automatic",
            ),
        ]
        | None
    ) = None
    attention_backend: Annotated[
        str,
        declare(
            "Attention back end",
            "SGLang’s name for the kernels, some of which need larger pages.",
            "--attention-backend",
            unset="GPU’s default",
        ),
    ] = ""
    cuda_graph_max_bs_decode: (
        Annotated[
            int,
            declare(
                "Largest graph batch",
                "The largest batch with a CUDA graph; the default memory share leaves room for it.",
                "--cuda-graph-max-bs-decode",
                between=(1, MAX_SEQUENCES),
                unset="GPU’s default",
            ),
        ]
        | None
    ) = None
    disable_decode_cuda_graph: Annotated[
        bool,
        declare(
            "No decode graphs",
            "Frees the graphs’ memory, at the cost of slower decoding.",
            "--disable-decode-cuda-graph",
        ),
    ] = False
    disable_prefill_cuda_graph: Annotated[
        bool,
        declare(
            "No prefill graphs",
            "Frees the graphs’ memory, at the cost of slower short prompts.",
            "--disable-prefill-cuda-graph",
        ),
    ] = False
    dtype: Annotated[
        Literal["auto", "bfloat16", "float16", "float32"],
        declare("Compute precision", "The precision of activations and of unquantized weights.", "--dtype"),
    ] = "auto"
    quantization: Annotated[
        str,
        declare(
            "Quantization",
            "The method of the weights, by SGLang’s name for it.",
            "--quantization",
            unset="as published",
        ),
    ] = ""
    enable_multimodal: Annotated[
        bool,
        declare(
            "Accept images",
            "Take images with a model that SGLang otherwise serves for text alone.",
            "--enable-multimodal",
        ),
    ] = False
    language_model_only: Annotated[
        bool, declare("Text only", "Do not load the encoders for images and sound.", "--language-model-only")
    ] = False
    mm_feature_transport: Annotated[
        Literal["auto", "cpu", "cuda_ipc", "cuda_vmm"],
        declare(
            "Image transport",
            "Passing images on the GPU takes 1 GiB from the pools.",
            "--mm-feature-transport",
        ),
    ] = "auto"
    speculative_algorithm: Annotated[
        str,
        declare(
            "Draft method",
            "SGLang’s name for the way of guessing tokens, such as EAGLE or NEXTN.",
            "--speculative-algorithm",
            unset="no drafts",
        ),
    ] = ""
    speculative_num_steps: (
        Annotated[
            int,
            declare(
                "Draft steps",
                "How many tokens deep the draft guesses.",
                "--speculative-num-steps",
                between=(0, 256),
                unset="model’s default",
            ),
        ]
        | None
    ) = None
    speculative_eagle_topk: (
        Annotated[
            int,
            declare(
                "Draft branches",
                "The guesses that are kept at each step.",
                "--speculative-eagle-topk",
                between=(1, 256),
                unset="model’s default",
            ),
        ]
        | None
    ) = None
    speculative_num_draft_tokens: (
        Annotated[
            int,
            declare(
                "Draft tokens",
                "The guesses that the model checks in one step.",
                "--speculative-num-draft-tokens",
                between=(1, 1024),
                unset="model’s default",
            ),
        ]
        | None
    ) = None
    removed_flags: Annotated[
        str,
        declare(
            "Removed flags",
            "Flags of an earlier release that 1.0 refuses to start with. Clear them to drop them.",
            unset="none",
        ),
    ] = ""
    kept_flags: KeptFlags = ""
    unmodelled_flags: UnmodelledFlags = ""

    def for_model(self, model: Model) -> Self:
        beyond_limit = model.max_context and (self.context_length or 0) > model.max_context
        can_draft = model.draft_layers or self.speculative_algorithm.upper() == "NGRAM"
        return replace(
            self,
            context_length=None if beyond_limit else self.context_length,
            speculative_algorithm=self.speculative_algorithm if can_draft else "",
            quantization="",
            ep_size=self.ep_size if model.experts > 1 else 1,
        )
