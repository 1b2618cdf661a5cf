import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from kvgui.domain.gguf_mixes import MIXES
from kvgui.domain.hardware import Hardware
from kvgui.domain.units import GIB
from kvgui.domain.usage import Verdict
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from kvgui.engines.registry import ENGINES, switch_engine
from kvgui.engines.trial import Change
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.advice import MOST_ADVICE, Advice, advise
from kvgui.planning.estimate import Estimate
from kvgui.planning.gpu_finder import stands_alone
from kvgui.storage.gpus import find_gpu
from kvgui.storage.presets import preset
from tests.scenarios import scenario, scenarios


@pytest.mark.parametrize("engine", ENGINES)
@settings(max_examples=150)
@given(data=st.data())
def test_all_advice_fits_and_is_supported(engine, data):
    asked = data.draw(scenarios([engine]))
    before, found, gpu = Estimate(asked), advise(asked), asked.hardware.gpu
    assert len(found) <= (0 if before.usage.verdict is Verdict.FITS else MOST_ADVICE)
    for advice in found:
        after, weights = Estimate(advice.scenario), advice.scenario.weight_precision
        assert after.usage.fits and after.usage.verdict is advice.verdict is not before.usage.verdict
        assert set(after.unverified) <= set(before.unverified)
        assert after.model.weights_bytes <= before.model.weights_bytes
        assert after.plan.cache.bits <= before.plan.cache.bits
        assert advice.scenario.hardware.count <= asked.hardware.count or not stands_alone(gpu)
        assert weights not in MIXES or engine in ("llama.cpp", "ollama", "lm-studio")
        assert weights != "fp8" or gpu.architecture not in ("sm70", "sm75", "sm80", "sm86", "apple")
        assert weights != "nvfp4" or gpu.architecture.startswith(("sm10", "sm12"))


@pytest.mark.parametrize(
    ("asked", "title"),
    [
        (scenario(batch=6), "FP8 cache"),  # 12.6 GiB of weights and 12 GiB of cache in 23.5
        (scenario("llama-3.1-70b", gpu="h100", gpus=3, engine="vllm"), "4 GPUs (TP 4)"),
        (scenario("llama-3.1-8b", 64, 1500, "h100", engine="vllm"), "max-num-seqs 1,500"),
        (
            scenario(gpu="h100", engine="vllm", settings=VllmSettings(max_model_len=1024)),
            "max-model-len 4,096",
        ),
        (
            scenario(gpu="h100", engine="vllm", settings=VllmSettings(kv_cache_memory_bytes=GIB)),
            "Let vLLM size",
        ),
        (
            scenario(gpu="h100", engine="vllm", settings=VllmSettings(gpu_memory_utilization=0.1)),
            "Memory util",
        ),
        (scenario(context=9000, gpu="h100", engine="vllm"), "Context of 4,096"),
        (scenario(batch=2, engine="llama.cpp", settings=LlamaCppSettings(parallel=1)), "2 slots"),
    ],
)
def test_the_cause_gets_its_remedy(asked, title):
    assert any(advice.title.startswith(title) for advice in advise(asked))


def test_two_changes_are_combined_where_one_is_not_enough():
    # 15 GiB of weights and 16 GiB of cache on a laptop's 8: either alone overflows it.
    found = advise(scenario("llama-3.1-8b", 131072, gpu="4060 laptop"))
    assert found and all(len(advice.changes) == 2 for advice in found)


def test_a_hopeless_case_gets_no_advice():
    assert advise(scenario("deepseek-v3", gpu="m1 8gb", engine="llama.cpp")) == []


def test_two_losses_of_accuracy_are_named_as_the_greater():
    costs = {advice.title: advice.cost for advice in advise(scenario("llama-2-7b", 32768, 2, "3090"))}
    assert costs["FP8 cache and INT4 weights"] == "Costs some accuracy"


@pytest.mark.parametrize(
    ("second", "title"),
    [("Context of 512", "INT4 weights and context of 512"), ("FP8 cache", "INT4 weights and FP8 cache")],
)
def test_a_title_of_two_changes_reads_as_one_phrase(second, title):
    changes = tuple(Change(scenario(), name, "", 1) for name in ("INT4 weights", second))
    assert Advice(changes, Verdict.FITS, 0, 0).title == title


def test_advice_is_not_repeated_with_a_needless_second_change():
    mac = Hardware.of(find_gpu("m4 24gb"))
    asked = replace(scenario(), model=preset("qwen3-32b"), hardware=mac)
    asked = replace(switch_engine(asked, "mlx"), weight_precision="mlx-4bit")
    titles = [advice.title for advice in advise(asked)]
    assert "MLX 3-bit weights" in titles
    assert not any(f" and {other.lower()}" in title for title in titles for other in titles)
