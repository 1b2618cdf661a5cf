import pytest
from msgspec.structs import replace

from kvgui.domain.units import GIB, Units
from kvgui.domain.usage import Verdict
from kvgui.planning.estimate import Estimate
from kvgui.profiles.files import load_profile
from kvgui.reports.summary import headline, key_figures, reason
from kvgui.viewmodels.profile_file import examples
from tests.scenarios import estimate, scenario


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "Does not fit on RTX 4090"),
        ({"budget": 40 * GIB}, "Fits in the cache budget"),
        ({"vram": 200 * GIB}, "Fits on RTX 4090 with edited VRAM"),
    ],
)
def test_a_70b_model_is_never_said_to_fit_a_plain_24_gb_card(changes, expected):
    assert headline(estimate("llama-3-70b", **changes)) == expected


def test_a_tight_verdict_says_when_it_probably_does_not_fit():
    over = estimate("deepseek-v3", 24576, 9, "h200", 8, engine="transformers")
    assert over.usage.verdict is Verdict.TIGHT and headline(over) == "Probably does not fit on 8 × H200"
    assert reason(over, Units.BINARY).endswith("over, though the low end of the estimate fits.")
    under = estimate("deepseek-v3", 24576, 5, "h200", 8, engine="transformers")
    assert headline(under) == "Tight on 8 × H200"


def test_a_budget_beyond_the_gpus_part_of_unified_memory_is_explained():
    mac = load_profile(next(path for title, path in examples().items() if title.startswith("Mac"))).scenario
    # 262,208 × 3,840 embeddings at Q6_K’s 6.5625 bits, and 1 MiB of logits
    assert "the GPU’s 11.8 GiB plus 789 MiB on the CPU." in reason(Estimate(mac), Units.BINARY)
    assert "CPU" not in reason(Estimate(replace(mac, engine="formula", cache_precision="auto")), Units.BINARY)


@pytest.mark.parametrize(
    ("context", "words"), [(32, "raise --max-num-seqs"), (8192, "needs 1.95 TiB of cache")]
)
def test_a_setting_is_blamed_only_if_memory_would_allow_more(context, words):
    asked = scenario("llama-3.1-8b", context, 2000, "h100", engine="vllm")  # 1 GiB for 8,192 tokens
    assert words in reason(Estimate(asked), Units.BINARY)


def test_the_size_of_a_token_is_called_an_average_where_a_prefix_is_shared():
    apart = scenario("llama-3.1-8b", 8192, 2, "h100", engine="vllm")
    shared = replace(apart, workload=replace(apart.workload, prefix_tokens=4096))
    # 12,288 tokens of 128 KiB are held for the 16,384 in the two sequences
    assert key_figures(Estimate(shared), Units.BINARY)[0].detail.endswith("96 KiB per token on average")
    assert key_figures(Estimate(apart), Units.BINARY)[0].detail.endswith("128 KiB per token")
