"""The memory share, and what it leaves for the pools.

This follows SGLang's arg_groups/memory_hook.py and mem_cache/kv_cache_configurator.py, in floating point and
in their order.
"""

import struct
from bisect import bisect_right

from kvgui.domain.generations import Generation
from kvgui.domain.units import GIB
from kvgui.engines.sglang import towers
from kvgui.engines.sglang.cards import card_defaults
from kvgui.engines.sglang.releases import Rule
from kvgui.engines.sglang.resolved import Resolved

WHOLE_PROMPT_TOKENS = 16384  # --max-prefill-tokens
_BASE_MIB, _MIB_PER_GPU, _MIB_PER_TOKEN, _LEAST_TOKENS = 512, 128, 1.5, 2048
_LARGE_CARD_MIB, _LEAST_ON_LARGE_CARD_MIB = 60 * 1024, 10 * 1024
_MIB_PER_DECODE, _MIB_PER_PREFILL_GRAPH, _LATENT_PREFILL_MIB = 2, 8, 1536
_SMALL_PREFILL_GRAPHS = (
    *range(4, 33, 4),
    *range(48, 257, 16),
    *range(288, 513, 32),
    *range(576, 1025, 64),
    *range(1280, 4097, 256),
)
_LARGE_PREFILL_STEP = 512
_LLAMA_2_GRAPH_TOKENS = 4096
_EMBEDDING_CACHE_MIB, _TRANSPORT_MIB = 100, 1024
_BUSY_REQUESTS, _BUSY_TRANSPORT_MIB = 400, 3072


def memory_share(config: Resolved) -> float:
    """--mem-fraction-static, or what SGLang takes it to be."""
    if asked := config.settings.mem_fraction_static:
        return asked
    tokens = WHOLE_PROMPT_TOKENS
    if config.budgeted_step_tokens > 0:
        tokens = max(config.budgeted_step_tokens * config.attention_groups, _LEAST_TOKENS)
    reserve_mib = _BASE_MIB + _MIB_PER_TOKEN * tokens + _MIB_PER_GPU * config.tensor_gpus * config.stages
    reserve_mib += _decode_graphs_mib(config) + _prefill_graphs_mib(config)
    if config.total_mib > _LARGE_CARD_MIB:
        reserve_mib = max(reserve_mib, _LEAST_ON_LARGE_CARD_MIB)
    share = round((config.total_mib - reserve_mib) / config.total_mib, 3)
    return share * towers.share_factor(config.model) if config.multimodal else share


def media_reserve_mib(config: Resolved) -> int:
    """For images on their way to the model, and for their embeddings."""
    if not config.multimodal:
        return 0
    settings = config.settings
    large_hopper = config.generation is Generation.HOPPER and config.total_mib >= _LARGE_CARD_MIB
    if not (config.quirk.media_on_the_gpu and large_hopper):
        by_gpu = settings.mm_feature_transport not in ("auto", "cpu")
        return _EMBEDDING_CACHE_MIB + (_TRANSPORT_MIB if by_gpu else 0)
    if settings.mm_feature_transport == "cpu":
        return 0
    return _BUSY_TRANSPORT_MIB if (settings.max_running_requests or 0) >= _BUSY_REQUESTS else _TRANSPORT_MIB


def rest_gib(config: Resolved, share: float, before_bytes: int, after_bytes: int) -> float:
    """What the pools may take, given the free memory before and after loading."""
    before, after = before_bytes / GIB, after_bytes / GIB
    if config.tensor_gpus * config.stages > 1:  # the GPUs agree on the least through a float32 tensor
        before, after = struct.unpack("ff", struct.pack("ff", before, after))
    return after - before * (1 - share) - media_reserve_mib(config) / 1024


def _decode_graphs_mib(config: Resolved) -> float:
    settings, groups = config.settings, config.attention_groups
    defaults = card_defaults(config.total_mib, config.rules)
    batch = defaults.graph_batch if config.tensor_gpus < 4 else defaults.wide_graph_batch
    if requests := settings.max_running_requests:
        follows = Rule.GRAPHS_FOLLOW_REQUESTS in config.rules
        batch = max(1, requests // groups) if follows else min(batch, requests)
    batch = settings.cuda_graph_max_bs_decode or batch
    gathered_mib = batch * groups * (4.5 if batch > 300 else 3) if groups > 1 else 0
    return gathered_mib + (0 if settings.disable_decode_cuda_graph else batch * _MIB_PER_DECODE)


def _prefill_graphs_mib(config: Resolved) -> int:
    if not _captures_prefill(config):
        return 0
    if config.latent:
        return _LATENT_PREFILL_MIB
    is_llama_2 = "llama-2" in f"{config.model.source} {config.model.name}".lower().replace(
        "llama 2", "llama-2"
    )
    limits = config.settings.max_total_tokens, config.quirk.prefill_graph_tokens
    undivided = 1 if Rule.SHARE_IS_CHOSEN_LAST in config.rules else config.attention_groups
    tokens = min([config.step_tokens * undivided, *filter(None, limits)])
    if is_llama_2:
        tokens = min(tokens, _LLAMA_2_GRAPH_TOKENS)
    large_graphs = max(0, tokens - _SMALL_PREFILL_GRAPHS[-1]) // _LARGE_PREFILL_STEP
    return (bisect_right(_SMALL_PREFILL_GRAPHS, tokens) + large_graphs) * _MIB_PER_PREFILL_GRAPH


def _captures_prefill(config: Resolved) -> bool:
    settings, quirk = config.settings, config.quirk
    if settings.disable_prefill_cuda_graph or quirk.no_prefill_graphs:
        return False
    if config.stages > 1 or settings.dcp_size > 1:
        return False
    if config.multimodal:
        return quirk.graphs_with_media
    return not (quirk.no_prefill_graphs_on_blackwell and config.generation is Generation.BLACKWELL)
