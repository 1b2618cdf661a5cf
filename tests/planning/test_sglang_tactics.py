"""Advice on SGLang's own settings, and its layouts."""

import pytest

from kvgui.api.options import Options
from kvgui.api.scenario import profile_from
from kvgui.engines.registry import tactics_for
from kvgui.engines.sglang.settings import SglangSettings
from kvgui.engines.trial import Layout, Trial
from kvgui.planning.advice import advise
from kvgui.planning.gpu_finder import find
from kvgui.storage.gpus import find_gpu


def served(model, context, batch):
    options = Options(model=model, gpu=("H100 80GB",), engine="sglang", context=context, batch=batch)
    return profile_from(options)[0].scenario


@pytest.mark.parametrize(
    ("model", "context", "batch", "setting"),
    [
        ("qwen3-8b", 8192, 46, "mem-fraction-static"),  # 51.75 GiB of cache, where 0.83 leaves 50
        ("qwen3.5-4b", 131_072, 10, "mamba-full-memory-ratio"),  # 40 GiB, where the states leave 30
        ("gpt-oss-20b", 65_536, 28, "swa-full-tokens-ratio"),  # 42 GiB, where the sliding pool leaves 30
    ],
)
def test_advice_names_the_setting_that_withholds_the_memory(model, context, batch, setting):
    scenario = served(model, context, batch)
    assert not Trial(scenario).usage.fits
    found = [advice for advice in advise(scenario) if setting in advice.title]
    assert Trial(found[0].scenario).usage.fits


def test_attention_groups_lie_within_the_tensor_gpus():
    scenario = served("deepseek-v3", 32_768, 64)
    tactics, layout = tactics_for(scenario), Layout(replicas=8)
    assert layout in tactics.layouts(scenario, scenario.model, 8)
    laid_out = tactics.laid_out(scenario, layout)
    assert (laid_out.hardware.count, laid_out.settings_of(SglangSettings).attn_dp_size) == (8, 8)
    assert tactics.layout_name(layout) == "TP 8, attention DP 8"


def test_the_finder_uses_attention_groups_where_the_cache_would_be_copied():
    """Each H200 then holds 90 GiB of weights and 17 of the 137 GiB of cache."""
    assert find(served("deepseek-v3", 32_768, 64), find_gpu("H200")).fewest[0] == Layout(replicas=8)


def test_the_finder_spreads_a_model_that_one_card_cannot_hold():
    """131 GiB of weights and 10 of cache are more than 83% of two H100s."""
    assert find(served("llama-3.3-70b", 8192, 4), find_gpu("H100 80GB")).fewest[0] == Layout(4)
