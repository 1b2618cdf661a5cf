"""The flags of `vllm serve` that move memory. Tensor parallelism takes whichever GPUs the others leave."""

from typing import Annotated, ClassVar, Literal, Self

from msgspec.structs import replace

from kvgui.domain.hardware import MAX_GPUS
from kvgui.domain.inputs import MAX_BYTES, MAX_SEQUENCES, MAX_TOKENS, Quantity, declare
from kvgui.domain.model import Model
from kvgui.domain.settings import KeptFlags, Release, Settings, Topic, UnmodelledFlags
from kvgui.engines.vllm.releases import RELEASES

_GPUS, _TOKENS = (1, MAX_GPUS), (1, MAX_TOKENS)


class VllmSettings(Settings, frozen=True, kw_only=True):
    engine: ClassVar = "vllm"
    topics: ClassVar = {
        Topic.MEMORY: (
            "gpu_memory_utilization",
            "kv_offloading_size",
            "cpu_offload_gb",
            "kv_cache_memory_bytes",
            "num_gpu_blocks_override",
        ),
        Topic.REQUESTS: (
            "max_model_len",
            "max_num_seqs",
            "max_num_batched_tokens",
            "performance_mode",
            "hf_overrides",
            "allow_long_max_model_len",
        ),
        Topic.PARALLEL: (
            "pipeline_parallel_size",
            "data_parallel_size",
            "decode_context_parallel_size",
            "enable_expert_parallel",
        ),
        Topic.CACHE: (
            "enable_prefix_caching",
            "block_size",
            "mamba_ssm_cache_dtype",
            "sliding_layers_unquantized",
            "disable_hybrid_kv_cache_manager",
        ),
        Topic.MODEL: ("language_model_only", "skipped_media", "runner", "quantization", "dtype"),
        Topic.DRAFTS: ("draft_tokens", "draft_by_ngram", "fully_sharded_loras"),
        Topic.KERNELS: ("async_scheduling", "enforce_eager", "tuning_flags"),
    }
    release: Release = RELEASES[-1]
    gpu_memory_utilization: (
        Annotated[
            float,
            declare(
                "Memory share",
                "The share of each card that vLLM takes at start-up, whatever the load.",
                "--gpu-memory-utilization",
                "--device-memory-utilization",
                between=(0.01, 1),
                unset="release’s default",
            ),
        ]
        | None
    ) = None
    max_model_len: (
        Annotated[
            int,
            declare(
                "Longest request",
                "One request of this length must fit, or vLLM will not start.",
                "--max-model-len",
                between=_TOKENS,
                quantity=Quantity.TOKENS,
                unset="same as Context",
            ),
        ]
        | None
    ) = None
    max_num_seqs: (
        Annotated[
            int,
            declare(
                "Running requests",
                "The most requests that run at once; the rest wait.",
                "--max-num-seqs",
                between=(1, MAX_SEQUENCES),
                unset="GPU’s default",
            ),
        ]
        | None
    ) = None
    max_num_batched_tokens: (
        Annotated[
            int,
            declare(
                "Tokens per step",
                "The most tokens in one step; sliding layers keep room for them.",
                "--max-num-batched-tokens",
                between=_TOKENS,
                quantity=Quantity.TOKENS,
                unset="GPU’s default",
            ),
        ]
        | None
    ) = None
    pipeline_parallel_size: Annotated[
        int,
        declare(
            "Pipeline stages",
            "Groups of GPUs that each hold some of the layers.",
            "--pipeline-parallel-size",
            "-pp",
            between=_GPUS,
        ),
    ] = 1
    data_parallel_size: Annotated[
        int,
        declare(
            "Replicas",
            "Groups of GPUs that each serve their own requests; they share a model’s experts.",
            "--data-parallel-size",
            "-dp",
            between=_GPUS,
        ),
    ] = 1
    decode_context_parallel_size: Annotated[
        int,
        declare(
            "Context parallel",
            "GPUs that would hold the same heads split the tokens instead.",
            "--decode-context-parallel-size",
            "-dcp",
            between=_GPUS,
        ),
    ] = 1
    enable_expert_parallel: Annotated[
        bool,
        declare(
            "Expert parallel",
            "Each GPU holds whole experts instead of a slice of every one.",
            "--enable-expert-parallel",
            "-ep",
        ),
    ] = False
    enable_prefix_caching: (
        Annotated[
            bool,
            declare(
                "Prefix caching",
                "Reuse shared prefixes; recurrent layers then keep more copies of their state.",
                "--enable-prefix-caching",
                unset="model’s default",
            ),
        ]
        | None
    ) = None
    async_scheduling: (
        Annotated[
            bool,
            declare(
                "Async scheduling",
                "Plan a step while the last one runs, which doubles the tokens in flight.",
                "--async-scheduling",
                unset="release’s default",
            ),
        ]
        | None
    ) = None
    enforce_eager: Annotated[
        bool,
        declare(
            "No CUDA graphs", "Frees the graphs’ memory, at the cost of slower decoding.", "--enforce-eager"
        ),
    ] = False
    language_model_only: Annotated[
        bool, declare("Text only", "Do not load the encoders for images and sound.", "--language-model-only")
    ] = False
    skipped_media: Annotated[
        Literal["none", "image", "video", "audio", "image, video", "image, audio", "video, audio", "all"],
        declare("Media turned off", "Media that requests may not bring. Their encoders are not loaded."),
    ] = "none"
    runner: Annotated[
        Literal["auto", "generate", "pooling"],
        declare("Task", "Pooling gives embeddings or scores, and needs no output matrix.", "--runner"),
    ] = "auto"
    quantization: Annotated[
        str,
        declare(
            "Quantization",
            "The method that the checkpoint must be in, by vLLM’s name for it.",
            unset="as published",
        ),
    ] = ""
    draft_tokens: Annotated[
        int,
        declare(
            "Draft tokens",
            "How many tokens a draft model or the model’s multi-token-prediction layers guess ahead.",
            between=(0, 32),
        ),
    ] = 0
    draft_by_ngram: Annotated[
        bool,
        declare(
            "Draft from the prompt (n-grams)", "Guess from the prompt itself, with no draft layers or model."
        ),
    ] = False
    fully_sharded_loras: Annotated[
        bool,
        declare(
            "Split adapters among GPUs",
            "Divide both matrices of each adapter among the GPUs.",
            "--fully-sharded-loras",
        ),
    ] = False
    kv_offloading_size: Annotated[
        float,
        declare(
            "Cache in RAM (GiB)",
            "A second tier of cache in the host’s RAM, for prefixes that are not in use.",
            "--kv-offloading-size",
            between=(0, 2**20),
        ),
    ] = 0.0
    cpu_offload_gb: Annotated[
        float,
        declare(
            "Weights in RAM (GiB)",
            "Weights per GPU that stay in the host’s RAM, at a large cost in speed.",
            "--cpu-offload-gb",
            between=(0, 2**20),
        ),
    ] = 0.0
    kv_cache_memory_bytes: (
        Annotated[
            int,
            declare(
                "Cache size",
                "The cache on each GPU, in place of what the memory share leaves; it makes the result exact.",
                "--kv-cache-memory-bytes",
                "--kv-cache-memory",
                between=(1, MAX_BYTES),
                quantity=Quantity.BYTES,
                unset="what is left",
            ),
        ]
        | None
    ) = None
    num_gpu_blocks_override: (
        Annotated[
            int,
            declare(
                "Blocks",
                "The number of blocks, in place of as many as fit.",
                "--num-gpu-blocks-override",
                between=(1, 2**31),
                unset="as many as fit",
            ),
        ]
        | None
    ) = None
    block_size: (
        Annotated[
            int,
            declare(
                "Block size",
                "Tokens in a block; recurrent layers may raise it.",
                "--block-size",
                between=(1, 2**16),
                quantity=Quantity.TOKENS,
                unset="automatic",
            ),
        ]
        | None
    ) = None
    dtype: Annotated[
        Literal["auto", "bfloat16", "float16", "float32"],
        declare("Compute precision", "The precision of activations and of unquantized weights.", "--dtype"),
    ] = "auto"
    mamba_ssm_cache_dtype: Annotated[
        Literal["auto", "bfloat16", "float16", "float32"],
        declare("State precision", "The precision of recurrent states.", "--mamba-ssm-cache-dtype"),
    ] = "auto"
    sliding_layers_unquantized: Annotated[
        bool,
        declare(
            "Leave sliding layers unquantized",
            "Sliding layers keep the model’s precision when the cache is quantized.",
        ),
    ] = False
    disable_hybrid_kv_cache_manager: Annotated[
        bool,
        declare(
            "Full-size sliding layers",
            "Store sliding layers like full ones.",
            "--disable-hybrid-kv-cache-manager",
        ),
    ] = False
    performance_mode: Annotated[
        Literal["balanced", "interactivity", "throughput"],
        declare(
            "Tuned for", "Throughput doubles the default requests and tokens per step.", "--performance-mode"
        ),
    ] = "balanced"
    hf_overrides: Annotated[
        str,
        declare(
            "Length overrides",
            "JSON that replaces max_position_embeddings or the rope scaling in the model’s config.",
            "--hf-overrides",
            unset="none",
        ),
    ] = ""
    allow_long_max_model_len: Annotated[
        bool,
        declare(
            "Allow more than the model’s limit",
            "Accept a longest request above the model’s limit; answers may suffer.",
        ),
    ] = False
    tuning_flags: Annotated[
        str,
        declare(
            "Tuning flags",
            "Choices of kernels and graphs. They leave the cache’s layout alone, but move the overhead.",
            unset="none",
        ),
    ] = ""
    kept_flags: KeptFlags = ""
    unmodelled_flags: UnmodelledFlags = ""

    def for_model(self, model: Model) -> Self:
        beyond_limit = model.max_context and (self.max_model_len or 0) > model.max_context
        return replace(
            self,
            max_model_len=None if beyond_limit and not self.allow_long_max_model_len else self.max_model_len,
            draft_tokens=self.draft_tokens if model.draft_layers or self.draft_by_ngram else 0,
            quantization="",
            hf_overrides="",
            enable_expert_parallel=self.enable_expert_parallel and model.experts > 1,
        )
