"""The releases of vLLM that kvgui follows, and the one in which each rule came in.

A release is dated by its last patch, except 0.11, which is 0.11.0. docs/vllm.md says how to add the next.
"""

from enum import IntEnum, auto
from functools import cache

from kvgui.engines.protocol import release_number

RELEASES = tuple(f"0.{minor}" for minor in range(11, 37))


class Rule(IntEnum):
    """With the file of the vllm package that shows each. An IntEnum is quick to find in a set."""

    LONGROPE_STARTS_SHORT = auto()  # config/model.py
    SPARSE_CACHE_IN_16_BITS = auto()  # model_executor/models/config.py
    GROUPS_PAD_A_QUARTER = auto()  # v1/core/kv_cache_utils.py
    MAMBA_CACHES_PREFIXES = auto()  # model_executor/models/config.py
    CACHE_CAN_BE_OFFLOADED = auto()  # config/cache.py
    LARGE_NVLINK_BUFFERS = auto()
    STATE_TYPE_FROM_CONFIG = auto()  # model_executor/models/config.py
    ASYNC_BY_DEFAULT = auto()  # config/scheduler.py
    LENGTH_CAN_BE_FITTED = auto()  # v1/core/kv_cache_utils.py
    CHUNKED_LAYERS_GROUPED = auto()  # envs.py
    PASSED_STATES_ARE_FREED = auto()  # v1/core/single_type_kv_cache_manager.py
    EVERY_MIXER_CACHES_PREFIXES = auto()  # model_executor/models/config.py
    SAMPLER_DOES_NOT_SORT = auto()
    COMPILER_PEAKS = auto()
    GROUPS_PAD_A_HALF = auto()  # v1/core/kv_cache_utils.py
    BACK_END_PICKS_BLOCK = auto()  # platforms/cuda.py
    ADMITS_WHOLE_PROMPTS = auto()  # config/scheduler.py
    NEMOTRON_STATE_IN_FLOAT32 = auto()  # model_executor/models/config.py
    UTILIZATION_92 = auto()  # config/cache.py
    GRAPHS_IN_BUDGET = auto()  # envs.py
    LOG_COUNTS_REQUESTS = auto()  # v1/core/kv_cache_utils.py
    STATES_LIMIT_REQUESTS = auto()  # config/compilation.py
    BACK_END_ALIGNS_HYBRIDS = auto()  # platforms/interface.py
    OFFLOADING_TAKES_GROUPS = auto()  # distributed/kv_transfer/kv_connector/v1/offloading_connector.py
    EVERY_STATE_HAS_DRAFTS = auto()  # v1/kv_cache_interface.py
    WINDOWS_COVER_STEPS_IN_FLIGHT = auto()  # config/vllm.py
    LATENT_HYBRIDS_ALIGN_TO_128 = auto()  # platforms/interface.py
    HYBRIDS_CACHE_PREFIXES = auto()  # by default; engine/arg_utils.py
    ONLY_LATEST_STATES = auto()  # model_executor/models/config.py
    LARGE_CARDS_TAKE_LONGER_STEPS = auto()  # engine/arg_utils.py
    ONE_LOG_LINE = auto()  # v1/core/kv_cache_utils.py
    NULL_BLOCK_IS_KEPT = auto()  # v1/core/kv_cache_utils.py
    SECOND_RUNNER_THROUGHOUT = auto()  # config/vllm.py
    PAGES_PACKED_AS_THEY_ARE = auto()  # v1/core/kv_cache_utils.py
    KIMI_K3_CHECKPOINTS = auto()  # models/kimi_k3/nvidia/kda.py
    YARN_KEEPS_LIMIT = auto()  # config/model.py
    WIDE_FP8_HEADS_TAKE_64 = auto()  # v1/attention/backends/flash_attn.py
    MAMBA2_CHECKPOINTS = auto()  # model_executor/layers/mamba/mamba_mixer2.py
    GLM5_CHECKPOINTS = auto()  # models/glm5next/common/kda.py
    FLASHINFER_CHECKPOINTS = auto()  # model_executor/layers/mamba/gdn/qwen_gdn_linear_attn.py
    BLOCKS_OF_64 = auto()  # config/cache.py
    SIZED_AFTER_WARM_UP = auto()  # v1/worker/extensible_kv_cache.py
    TRITON_CHECKPOINTS = auto()  # model_executor/layers/mamba/abstract.py


SINCE = {
    Rule.LONGROPE_STARTS_SHORT: "0.12",
    Rule.SPARSE_CACHE_IN_16_BITS: "0.12",
    Rule.GROUPS_PAD_A_QUARTER: "0.12",
    Rule.MAMBA_CACHES_PREFIXES: "0.12",
    Rule.CACHE_CAN_BE_OFFLOADED: "0.12",
    Rule.LARGE_NVLINK_BUFFERS: "0.12",  # logs show only that it is after 0.11 and by 0.19
    Rule.STATE_TYPE_FROM_CONFIG: "0.13",
    Rule.ASYNC_BY_DEFAULT: "0.14",
    Rule.LENGTH_CAN_BE_FITTED: "0.14",
    Rule.CHUNKED_LAYERS_GROUPED: "0.14",
    Rule.PASSED_STATES_ARE_FREED: "0.14",
    Rule.EVERY_MIXER_CACHES_PREFIXES: "0.15",
    Rule.SAMPLER_DOES_NOT_SORT: "0.17",
    Rule.COMPILER_PEAKS: "0.17",  # first seen in a log of this release
    Rule.GROUPS_PAD_A_HALF: "0.18",
    Rule.BACK_END_PICKS_BLOCK: "0.18",
    Rule.ADMITS_WHOLE_PROMPTS: "0.19",
    Rule.NEMOTRON_STATE_IN_FLOAT32: "0.20",
    Rule.UTILIZATION_92: "0.20",
    Rule.GRAPHS_IN_BUDGET: "0.20",
    Rule.LOG_COUNTS_REQUESTS: "0.20",
    Rule.STATES_LIMIT_REQUESTS: "0.20",
    Rule.BACK_END_ALIGNS_HYBRIDS: "0.20",
    Rule.OFFLOADING_TAKES_GROUPS: "0.21",
    Rule.EVERY_STATE_HAS_DRAFTS: "0.22",
    Rule.WINDOWS_COVER_STEPS_IN_FLIGHT: "0.26",
    Rule.LATENT_HYBRIDS_ALIGN_TO_128: "0.27",
    Rule.HYBRIDS_CACHE_PREFIXES: "0.28",
    Rule.ONLY_LATEST_STATES: "0.28",
    Rule.LARGE_CARDS_TAKE_LONGER_STEPS: "0.28",
    Rule.ONE_LOG_LINE: "0.28",
    Rule.NULL_BLOCK_IS_KEPT: "0.29",
    Rule.SECOND_RUNNER_THROUGHOUT: "0.29",
    Rule.PAGES_PACKED_AS_THEY_ARE: "0.29",
    Rule.KIMI_K3_CHECKPOINTS: "0.29",
    Rule.YARN_KEEPS_LIMIT: "0.30",
    Rule.WIDE_FP8_HEADS_TAKE_64: "0.31",
    Rule.MAMBA2_CHECKPOINTS: "0.32",
    Rule.GLM5_CHECKPOINTS: "0.32",
    Rule.FLASHINFER_CHECKPOINTS: "0.33",
    Rule.BLOCKS_OF_64: "0.34",
    Rule.SIZED_AFTER_WARM_UP: "0.34",
    Rule.TRITON_CHECKPOINTS: "0.35",
}

# From model_executor/models/registry.py. A family that is in neither table is in every release.
_FAMILIES_ADDED = {
    "0.12": ("afmoe", "flex_olmo", "kimi_linear", "lfm2_moe", "minimax_m2", "paddleocr_vl"),
    "0.13": ("jais2",),
    "0.14": ("exaone_moe", "mimo_v2_flash"),
    "0.15": ("glm4_moe_lite", "step3p5"),
    "0.16": ("glm_moe_dsa", "glm_ocr"),
    "0.17": ("axk1", "bailing_lightning", "qwen3_5", "qwen3_5_moe"),
    "0.18": ("hyperclovax", "olmo_hybrid"),
    "0.19": ("gemma4",),
    "0.20": ("deepseek_v4", "exaone4_5", "hy_v3"),
    "0.21": ("cohere2_moe", "laguna"),
    "0.22": ("mellum",),
    "0.23": ("gemma4_unified",),
    "0.24": ("minimax_m3_vl",),
    "0.27": ("kimi_k3", "vaultgemma"),
    "0.28": ("bailing_hybrid", "muse_glimmer"),
    "0.29": ("granite_swa", "granitemoe_swa", "hy_v4", "qwen4_exp"),
    "0.30": ("deepseek_v41", "glm5_next"),
    "0.33": ("beam", "kolibri1", "muse_spark"),
    "0.34": ("lfm3",),
}
_FAMILIES_REMOVED = {
    "0.24": ("bamba", "minimax"),
    "0.25": ("baichuan",),
    "0.29": ("mpt",),
    "0.35": ("falcon_mamba", "jamba", "mamba"),
}
# From config/cache.py.
_CACHE_TYPES_ADDED = {
    "0.12": ("fp8_ds_mla",),
    "0.18": ("fp16",),
    "0.20": (
        *("fp8_per_token_head", "int8_per_token_head", "nvfp4"),
        *("turboquant_k8v4", "turboquant_4bit_nc", "turboquant_k3v4_nc", "turboquant_3bit_nc"),
    ),
    "0.25": ("int4_per_token_head",),
}
FAMILY_SINCE = {family: release for release, families in _FAMILIES_ADDED.items() for family in families}
FAMILY_GONE_SINCE = {
    family: release for release, families in _FAMILIES_REMOVED.items() for family in families
}
CACHE_TYPE_SINCE = {name: release for release, names in _CACHE_TYPES_ADDED.items() for name in names}


@cache
def is_before(release: str, other: str) -> bool:
    return release_number(release) < release_number(other)


@cache
def rules_of(release: str) -> frozenset[Rule]:
    """Of a release that is followed."""
    return frozenset(rule for rule, since in SINCE.items() if not is_before(release, since))


def default_utilization(rules: frozenset[Rule]) -> float:
    return 1.0 if Rule.SIZED_AFTER_WARM_UP in rules else 0.92 if Rule.UTILIZATION_92 in rules else 0.9
