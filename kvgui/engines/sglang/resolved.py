"""The settings with every default filled in, as SGLang's arg_groups/ do from the model and the card."""

from kvgui.domain.generations import Generation
from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.model import Model
from kvgui.domain.precision import AUTO, FORMATS
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import Compressed, Index, KeyValue, Latent, Mixer, Recurrent
from kvgui.domain.weights import Role
from kvgui.engines.sglang.cache_types import CACHE_TYPES
from kvgui.engines.sglang.cards import card_defaults, total_mib
from kvgui.engines.sglang.quirks import quirk_of
from kvgui.engines.sglang.releases import rules_of
from kvgui.engines.sglang.settings import SglangSettings
from kvgui.engines.sglang.speculation import speculation
from kvgui.engines.sglang.towers import served_family

_DEFAULT_CONTEXT_TOKENS = 2048
_SPARSE_PAGE_ENTRIES = 64
_REQUESTS_WITH_DRAFT, _REQUESTS_WITH_COMPRESSION = 48, 256
_SLIDING_RATIO, _COMPRESSED_SLIDING_RATIO = 0.8, 0.1
# The page sizes that a back end takes. It replaces any other by the first.
_PAGES = {"flashmla": (64,), "cutedsl_mla": (64, 32), "trtllm_mla": (64, 32), "trtllm_mha": (64, 16, 32, 128)}
_FA4_PAGE_TOKENS = 128


class Resolved:
    def __init__(self, scenario: Scenario, model: Model, release: str) -> None:
        self.model, self.release, self.rules = model, release, rules_of(release)
        self.quirk = quirk_of(served_family(model), self.rules)
        self.settings = settings = scenario.settings_of(SglangSettings)
        self.gpu, self.card_bytes = scenario.hardware.gpu, scenario.hardware.card_bytes
        self.total_mib = total_mib(self.gpu, self.card_bytes)
        self.generation = Generation.of(self.gpu.architecture)
        self.gpus, self.stages, self.replicas = scenario.hardware.count, settings.pp_size, settings.dp_size
        self.tensor_gpus = max(1, self.gpus // (self.stages * self.replicas))
        self.attention_groups = settings.attn_dp_size
        self.attention_gpus = max(1, self.tensor_gpus // self.attention_groups)

        stores = model.store_counts
        self.mixers = {store.mixer for store in stores if isinstance(store, Recurrent)}
        self.compressed = any(isinstance(store, Compressed) for store in stores)  # as in DeepSeek V4
        self.latent = any(isinstance(store, Latent) for store in stores) and not self.compressed
        self.sparse = self.latent and any(isinstance(store, Index) for store in stores)
        self.has_towers = bool(model.bytes_by_role[Role.VISION] or self.quirk.always_multimodal)
        takes_media = settings.enable_multimodal or not self.quirk.media_on_request
        self.multimodal = self.has_towers and takes_media and not settings.language_model_only

        self.draft = scenario.draft
        self.speculation = speculation(settings, model, scenario.draft, self.quirk)
        self.asked_cache = scenario.cache_precision
        self.cache_name = self._cache_name()
        self.native = FORMATS[model.precision]
        self.cache = CACHE_TYPES.get(self.cache_name, self.native)
        self.back_end = settings.attention_backend.strip() or self._back_end()
        self.page_tokens = self._page_tokens()
        self.model_context = self._model_context()
        self.context = settings.context_length or self.model_context
        step_tokens = settings.chunked_prefill_size
        if step_tokens is None:
            step_tokens = card_defaults(self.total_mib, self.rules).step_tokens
        self.budgeted_step_tokens = step_tokens // self.attention_groups  # not positive: prompts stay whole
        self.step_tokens = -1 if self.quirk.never_chunks else self.budgeted_step_tokens
        self.asked_requests = self._asked_requests()
        self.window = self._window()
        usual_ratio = _COMPRESSED_SLIDING_RATIO if self.compressed else _SLIDING_RATIO
        ratio = settings.swa_full_tokens_ratio
        self.sliding_ratio = usual_ratio if ratio is None else ratio

    @property
    def stage_layers(self) -> list[range]:
        """The last stages take the layers that are left over (distributed/utils.py)."""
        each, spare = divmod(len(self.model.layers), self.stages)
        ends = [stage * each + max(0, stage - (self.stages - spare)) for stage in range(self.stages + 1)]
        return list(map(range, ends, ends[1:]))

    @property
    def overlaps(self) -> bool:
        """Whether a step is planned while the last one runs."""
        return not self.settings.disable_overlap_schedule and self.stages == 1

    def _cache_name(self) -> str:
        if self.asked_cache != AUTO:
            return self.asked_cache
        by_kernel = self.compressed or (self.sparse and self.generation is Generation.BLACKWELL)
        return "fp8" if by_kernel or self.model.wants_fp8_cache else self.model.precision

    def _back_end(self) -> str:
        """Only what moves memory is told apart, so "flashinfer" also stands for Triton on older cards."""
        quirk, drafts = self.quirk, self.speculation
        if self.compressed or self.sparse:
            return "dsv4" if self.compressed else "dsa"
        drafts_trees = bool(drafts and drafts.branches > 1)
        if self.generation is Generation.BLACKWELL and drafts_trees and quirk.blackwell_tree_back_end:
            return quirk.blackwell_tree_back_end
        if self.generation is Generation.BLACKWELL and quirk.blackwell_back_end:
            return quirk.blackwell_back_end
        if quirk.back_end:
            return quirk.back_end
        if self.generation is Generation.HOPPER and (self.latent or not drafts_trees):
            return "fa3"
        if self.generation is Generation.BLACKWELL_RTX and self.cache_name == "nvfp4":
            return "trtllm_mha"
        if self.generation is not Generation.BLACKWELL or self.latent or drafts_trees:
            return "flashinfer"
        return self._blackwell_back_end()

    def _blackwell_back_end(self) -> str:
        settings = self.settings
        buffered = settings.mamba_radix_cache_strategy.startswith("extra_buffer")
        if Mixer.DELTA_NET in self.mixers and not (
            buffered or settings.disable_radix_cache or self.speculation
        ):
            return "triton"
        if self.speculation and settings.speculative_eagle_topk is None:
            return "flashinfer"  # it chooses before it knows that the draft is a chain
        heads = (store for store in self.model.store_counts if isinstance(store, KeyValue))
        return "fa4" if any(store.key_dim != store.value_dim for store in heads) else "trtllm_mha"

    def _page_tokens(self) -> int:
        asked = self.settings.page_size
        if self.quirk.page_tokens:
            return self.quirk.page_tokens
        if self.sparse:
            strides = (store.stride for store in self.model.store_counts if isinstance(store, Index))
            return _SPARSE_PAGE_ENTRIES * max(strides)
        if self.back_end == "fa4" and self.generation is Generation.BLACKWELL and not self.latent:
            return _FA4_PAGE_TOKENS
        if taken := _PAGES.get(self.back_end):
            return asked if asked in taken else taken[0]
        return asked or 1

    def _model_context(self) -> int:
        """YaRN stretches the config's limit, unless the config says what the limit was before."""
        model = self.model
        tokens = self.quirk.context_tokens or model.max_context or _DEFAULT_CONTEXT_TOKENS
        stretches = model.rope_scaling == "yarn" and not model.original_context
        return max(1, min(int(tokens * model.rope_factor), MAX_TOKENS)) if stretches else tokens

    def _asked_requests(self) -> int | None:
        """In each attention group."""
        requests = self.settings.max_running_requests
        if requests is None and (self.compressed or self.speculation):
            requests = _REQUESTS_WITH_COMPRESSION if self.compressed else _REQUESTS_WITH_DRAFT
        return requests and max(1, requests // self.attention_groups)

    def _window(self) -> int | None:
        """Of the layers in the sliding pool; None where all layers share one pool."""
        windows = {store.window for store in self.model.store_counts if isinstance(store, KeyValue | Latent)}
        longest, quirk = max(filter(None, windows), default=None), self.quirk
        if longest is None or self.compressed:
            return longest
        one_pool = quirk.one_pool or (quirk.one_pool_with_fa3 and self.back_end == "fa3")
        if None not in windows or self.mixers or one_pool or self.settings.disable_hybrid_swa_memory:
            return None
        return longest - 1 if quirk.window_less_one else longest
