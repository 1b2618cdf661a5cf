"""The releases of SGLang that kvgui follows, and the one in which each rule came in.

0.5 is taken at 0.5.23, and 1.0 at 1.0.1.
"""

from enum import Enum, auto
from functools import cache

RELEASES = ("0.5", "1.0")


class Rule(Enum):
    """With the file of sglang/srt that shows each."""

    MIDDLE_CARDS_GRAPH_128 = auto()  # arg_groups/memory_hook.py
    GRAPHS_FOLLOW_REQUESTS = auto()  # arg_groups/memory_hook.py
    ANY_MIXED_WINDOWS_HAVE_TWO_POOLS = auto()  # configs/model_config.py
    SHARE_IS_CHOSEN_LAST = auto()  # after the back end and the attention groups: arg_groups/pipeline.py
    MORE_GRAPHS_WITH_MEDIA = auto()  # configs/model_config.py
    GLM_FLASH_KEEPS_FEWER_STATES = auto()  # arg_groups/model_overrides/glm5_next.py
    DRAFTS_KEEP_ONLY_INPUTS = auto()  # of Gated DeltaNet layers: mem_cache/kv_cache_configurator.py


SINCE = dict.fromkeys(Rule, "1.0")

# Before ANY_MIXED_WINDOWS_HAVE_TWO_POOLS, the only families whose sliding layers had a pool of their own.
LISTED_FOR_TWO_POOLS = frozenset(
    {
        *("beam", "deepseek_v4", "deepseek_v41", "gemma4", "gemma4_unified", "gpt_oss", "granite_swa"),
        *("granitemoe_swa", "inkling", "laguna", "llama4", "mellum", "mimo_v2_flash", "muse_glimmer"),
        "step3p5",
    }
)
# The families that have prefill graphs although they take images, since MORE_GRAPHS_WITH_MEDIA.
LATER_GRAPHS_WITH_MEDIA = frozenset({"gemma4", "gemma4_unified", "qwen3_vl", "qwen3_vl_moe"})


@cache
def rules_of(release: str) -> frozenset[Rule]:
    """Of a release that is followed."""
    so_far = RELEASES[: RELEASES.index(release) + 1]
    return frozenset(rule for rule, since in SINCE.items() if since in so_far)
