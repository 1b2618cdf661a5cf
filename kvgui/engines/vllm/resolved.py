"""The settings with every default filled in, as vLLM does from the model and the card."""

from kvgui.domain.generations import Generation
from kvgui.domain.model import PLAIN_PRECISIONS, Model
from kvgui.domain.precision import AUTO
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import KV_PARTS, Cross, Index, KeyValue, Latent, Part, Recurrent
from kvgui.domain.units import GIB, round_up
from kvgui.domain.weights import Role
from kvgui.engines.vllm.cache_types import CACHE_TYPES, FLOAT32, FP8_TYPES
from kvgui.engines.vllm.quirks import QUIRKS, Quirk
from kvgui.engines.vllm.releases import Rule, default_utilization, rules_of
from kvgui.engines.vllm.settings import VllmSettings

DEFAULT_BLOCK_TOKENS = 16
BEFORE_AMPERE = ("sm70", "sm75")  # these have no bfloat16, and only the Triton back ends
_VOCABULARY_MULTIPLE = 64


class Resolved:
    def __init__(self, scenario: Scenario, model: Model, release: str) -> None:
        self.release, self.rules = release, rules_of(release)
        self.draft, self.adapters = scenario.draft, scenario.adapters
        self.model, self.gpu = model, scenario.hardware.gpu
        self.settings = settings = scenario.settings_of(VllmSettings)
        self.utilization = settings.gpu_memory_utilization or default_utilization(self.rules)
        self.pools = settings.runner == "pooling" or (settings.runner == "auto" and model.task != "generate")
        by_default = Rule.ASYNC_BY_DEFAULT in self.rules and not self.pools
        self.async_scheduling = by_default if settings.async_scheduling is None else settings.async_scheduling
        self.quirk = QUIRKS.get(model.family, Quirk())
        self.generation = Generation.of(self.gpu.architecture)
        self.before_ampere = self.gpu.architecture in BEFORE_AMPERE
        self.stages, self.replicas = settings.pipeline_parallel_size, settings.data_parallel_size
        self.gpus = scenario.hardware.count
        self.tensor_gpus = max(1, self.gpus // (self.stages * self.replicas))
        self.padded_vocabulary = round_up(model.vocabulary, _VOCABULARY_MULTIPLE)

        stores = model.store_counts
        self.attends = any(store.part in KV_PARTS for store in stores)
        self.recurrent = any(isinstance(store, Recurrent) for store in stores)
        self.windowed = any(getattr(store, "window", None) for store in stores)
        self.latent = any(isinstance(store, Latent) for store in stores) and not self.quirk.expands_latent
        self.sparse = self.latent and not self.windowed and any(isinstance(store, Index) for store in stores)
        self.windows_as_full = settings.disable_hybrid_kv_cache_manager and any(
            store.part in (Part.FULL, Part.LATENT) for store in stores
        )
        self.plain = all(isinstance(store, KeyValue) and not store.window for store in stores)
        self.widest_head = max((store.key_dim for store in stores if isinstance(store, KeyValue)), default=0)
        self.wide_heads = self.widest_head > 256  # few back ends take them
        none_taken = settings.language_model_only or settings.skipped_media == "all"
        taken = () if none_taken else model.modalities or ("image",)
        self.media = {kind for kind in taken if kind not in settings.skipped_media}
        self.sees_media = bool(model.bytes_by_role[Role.VISION] and self.media)
        self.media_attention = self.sees_media and bool(self.quirk.media_tokens)

        self.native = CACHE_TYPES.get(model.precision, FLOAT32)
        self.asked_cache = scenario.cache_precision
        self.cache_name = self._cache_name(self.asked_cache)
        self.cache = CACHE_TYPES.get(self.cache_name, FLOAT32)
        self.narrow_rows = self.quirk.narrow_rows_on_blackwell and self.generation is Generation.BLACKWELL
        self.nvfp4_rows = self.narrow_rows and self.asked_cache != "fp8_ds_mla"
        self.fp8 = self.cache_name in FP8_TYPES
        self.crosses = any(isinstance(store, Cross) for store in stores)
        wanted = settings.enable_prefix_caching
        self.prefix_caching = self.attends and not self.crosses if wanted is None else wanted
        self.step_tokens, self.max_sequences = self._batch_limits()
        steps_in_flight = self.stages + 1 if self.async_scheduling else self.stages
        self.in_flight_tokens = self.step_tokens * steps_in_flight

    @property
    def state_bytes(self) -> int:
        """Of one element of a recurrent state."""
        precision = PLAIN_PRECISIONS.get(self.settings.mamba_ssm_cache_dtype)
        if precision is None and self.quirk.state_follows_config:
            precision = self.model.state_precision or ("fp32" if self.quirk.float32_state else None)
        return 4 if (precision or self.model.precision) == "fp32" else 2

    @property
    def family_block_tokens(self) -> int | None:
        """What a family with a back end of its own insists on."""
        if self.generation is Generation.HOPPER and self.quirk.hopper_block_tokens:
            return self.quirk.hopper_block_tokens
        return self.quirk.block_tokens

    @property
    def preferred_block_tokens(self) -> int:
        """What the attention back end that vLLM picks asks for."""
        generation = self.generation
        if fixed := self.family_block_tokens or self.cache.block_tokens:
            return fixed
        if self.sparse or (generation is Generation.HOPPER and self.fp8 and (self.latent or self.wide_heads)):
            return 64
        if generation is Generation.BLACKWELL and self.media_attention and self.widest_head >= 256:
            return 64
        return 32 if generation is Generation.BLACKWELL and self.latent else DEFAULT_BLOCK_TOKENS

    def _cache_name(self, precision: str) -> str:
        if self.quirk.ignores_cache_type:
            return self.model.precision
        if precision == AUTO:
            forced = self.generation is Generation.BLACKWELL and self.quirk.fp8_on_blackwell
            precision = "fp8" if forced or self.model.wants_fp8_cache else self.model.precision
        if self.latent and self.windowed:
            return "fp8_ds_mla"
        if self.sparse and self.generation is Generation.BLACKWELL_RTX:
            return "fp8_ds_mla"
        has_rope = any(isinstance(store, Latent) and store.rope_dim for store in self.model.store_counts)
        by_flashmla = self.generation is Generation.HOPPER or self.quirk.always_flashmla
        if self.sparse and has_rope and precision == "fp8" and by_flashmla:
            return "fp8_ds_mla"
        return precision

    def _batch_limits(self) -> tuple[int, int]:
        settings, memory_bytes = self.settings, self.gpu.memory_bytes
        modest = memory_bytes < 70 * GIB or any(name in self.gpu.name for name in ("A100", "GB10"))
        tokens, sequences = (
            (16384, 1024) if memory_bytes >= 160 * GIB else (2048, 256) if modest else (8192, 1024)
        )
        if settings.performance_mode == "throughput":
            tokens, sequences = 2 * tokens, 2 * sequences
        if self.sees_media:
            tokens = max(tokens, self.quirk.media_tokens)
        tokens = settings.max_num_batched_tokens or tokens
        return tokens, settings.max_num_seqs or min(sequences, tokens)
