"""The settings with every default filled in, as vLLM does from the model and the card."""

from kvgui.domain.generations import Generation
from kvgui.domain.model import PLAIN_PRECISIONS, Model
from kvgui.domain.precision import AUTO
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import KV_PARTS, Cross, Index, KeyValue, Latent, Mixer, Part, Recurrent
from kvgui.domain.units import GIB, round_up
from kvgui.domain.weights import Role
from kvgui.engines.vllm.cache_types import CACHE_TYPES, FLOAT32, FP8_TYPES
from kvgui.engines.vllm.quirks import QUIRKS, Quirk
from kvgui.engines.vllm.releases import Rule, default_utilization, rules_of
from kvgui.engines.vllm.settings import VllmSettings

SMALLEST_BLOCK_TOKENS = 16
BEFORE_AMPERE = ("sm70", "sm75")  # these have no bfloat16, and only the Triton back ends
VOCABULARY_MULTIPLE = 64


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
        self.padded_vocabulary = round_up(model.vocabulary, VOCABULARY_MULTIPLE)

        stores = model.store_counts
        self.attends = any(store.part in KV_PARTS for store in stores)
        self.recurrent = any(isinstance(store, Recurrent) for store in stores)
        self.windowed = any(getattr(store, "window", None) for store in stores)
        self.latent = any(isinstance(store, Latent) for store in stores) and not self.quirk.expands_latent
        self.sparse = self.latent and not self.windowed and any(isinstance(store, Index) for store in stores)
        one_group = settings.disable_hybrid_kv_cache_manager or (
            Rule.CHUNKED_LAYERS_GROUPED not in self.rules
            and any(isinstance(store, KeyValue) and store.chunked for store in stores)
        )
        self.windows_as_full = one_group and any(store.part in (Part.FULL, Part.LATENT) for store in stores)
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
        self.prefix_caching = self._caches_prefixes()
        self.keeps_every_state = (  # one for each block of tokens, not only the latest
            self.prefix_caching and Rule.ONLY_LATEST_STATES not in self.rules and self._has_mamba()
        )
        self.step_tokens, self.max_sequences = self._batch_limits()
        self.in_flight_tokens = self.step_tokens * self._steps_reserved()

    @property
    def second_runner(self) -> bool:
        """Whether the second model runner is the default. Exact from 0.25, but for a few MoE families."""
        if Rule.SECOND_RUNNER_THROUGHOUT in self.rules:
            return True
        return self.model.experts < 2 and not self.recurrent and not self.pools

    @property
    def state_bytes(self) -> int:
        """Of one element of a recurrent state."""
        precision = PLAIN_PRECISIONS.get(self.settings.mamba_ssm_cache_dtype)
        if (
            precision is None
            and self.quirk.state_follows_config
            and Rule.STATE_TYPE_FROM_CONFIG in self.rules
        ):
            float32 = self.quirk.float32_state and Rule.NEMOTRON_STATE_IN_FLOAT32 in self.rules
            precision = self.model.state_precision or ("fp32" if float32 else None)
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
        generation, rules = self.generation, self.rules
        if fixed := self.family_block_tokens:
            return fixed
        if Rule.BLOCKS_OF_64 in rules:
            return 64
        if fixed := self.cache.block_tokens:
            return fixed
        if self.sparse:
            return 64
        if generation is Generation.HOPPER:
            by_flashmla = self.latent and (self.fp8 or Rule.BACK_END_PICKS_BLOCK not in rules)
            if by_flashmla or (self.fp8 and self.wide_heads and Rule.WIDE_FP8_HEADS_TAKE_64 in rules):
                return 64
        if generation is Generation.BLACKWELL:
            if self.media_attention and self.widest_head >= 256:
                return 64
            if self.latent:
                return 32 if Rule.BACK_END_PICKS_BLOCK in rules else 128
        return SMALLEST_BLOCK_TOKENS

    def _has_mamba(self) -> bool:
        return any(
            isinstance(store, Recurrent) and store.mixer in (Mixer.MAMBA1, Mixer.MAMBA2)
            for store in self.model.store_counts
        )

    def _caches_prefixes(self) -> bool:
        """A release that cannot do it for a recurrent model switches it off, whatever was asked."""
        wanted, rules = self.settings.enable_prefix_caching, self.rules
        if wanted is None:
            held_back = self.recurrent and Rule.HYBRIDS_CACHE_PREFIXES not in rules
            return self.attends and not self.crosses and not held_back
        if not self.recurrent or Rule.EVERY_MIXER_CACHES_PREFIXES in rules:
            return wanted
        return wanted and Rule.MAMBA_CACHES_PREFIXES in rules and self._has_mamba()

    def _steps_reserved(self) -> int:
        """The steps for whose tokens a window layer keeps room."""
        if Rule.WINDOWS_COVER_STEPS_IN_FLIGHT not in self.rules:
            return 1
        runs_ahead = self.async_scheduling and (self.stages == 1 or self.second_runner)
        return self.stages + 1 if runs_ahead else self.stages

    def _cache_name(self, precision: str) -> str:
        if self.quirk.ignores_cache_type:
            return self.model.precision
        if precision == AUTO:
            forced = self.generation is Generation.BLACKWELL and self.quirk.fp8_on_blackwell
            forced = forced or (self.sparse and Rule.SPARSE_CACHE_IN_16_BITS not in self.rules)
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
        large = memory_bytes >= 160 * GIB and Rule.LARGE_CARDS_TAKE_LONGER_STEPS in self.rules
        tokens, sequences = (16384, 1024) if large else (2048, 256) if modest else (8192, 1024)
        if settings.performance_mode == "throughput":
            tokens, sequences = 2 * tokens, 2 * sequences
        if self.sees_media:
            tokens = max(tokens, self.quirk.media_tokens)
        tokens = settings.max_num_batched_tokens or tokens
        return tokens, settings.max_num_seqs or min(sequences, tokens)
