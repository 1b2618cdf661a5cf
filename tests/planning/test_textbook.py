import pytest
from hypothesis import given
from msgspec.structs import replace

from kvgui.domain.shape import Shape, custom_model, reshaped
from kvgui.domain.units import Units
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.estimate import Estimate
from kvgui.planning.textbook import textbook
from kvgui.reports.insights import insights
from kvgui.reports.summary import reason
from kvgui.storage.presets import preset
from tests.scenarios import estimate, scenario, scenarios


def test_the_figure_and_its_arithmetic():
    gemma = estimate("gemma-4-31b")
    assert textbook(gemma).size_bytes == 2 * 60 * 16 * 256 * 4096 * 2
    assert "2 × 60 layers × 16 KV heads × 256 wide × 4,096 tokens" in insights(gemma, Units.BINARY)[0].detail


@pytest.mark.parametrize(
    ("model", "gpus", "words"),
    [
        ("gemma-4-31b", 1, "50 layers keep only the latest 1,024 tokens"),
        ("qwen3.5-27b", 1, "48 layers keep only a fixed state"),
        ("gemma-4-e2b", 1, "20 layers reuse"),
        ("deepseek-v3", 1, "every layer stores one latent"),
        ("deepseek-v4-flash", 1, "21 layers add a sparse-attention index"),
        ("llama-3.1-8b", 16, "replicated over the 16 GPUs"),
    ],
)
def test_the_reason_comes_from_the_stores(model, gpus, words):
    assert words in textbook(estimate(model, gpus=gpus)).reason


def test_it_follows_an_edited_shape():
    book = textbook(estimate(reshaped(preset("llama-3.1-8b"), Shape(10, 2, 64))))
    assert (book.size_bytes, book.reason) == (2 * 10 * 2 * 64 * 4096 * 2, "")


def test_a_bare_shape_agrees_and_admits_to_having_no_weights():
    bare = estimate(custom_model(4, 8, 128))
    assert not textbook(bare).reason
    assert "no weights counted" in reason(bare, Units.BINARY)


@given(scenarios())
def test_every_difference_has_a_cause(scenario):
    answer = Estimate(scenario)
    if book := textbook(answer):
        assert bool(book.reason) == (abs(book.size_bytes / answer.kv_bytes - 1) > 0.01)
        assert "rounded" not in book.reason


@pytest.mark.parametrize(
    ("model", "context", "words"),
    [("llama-3.1-8b", 17, "vLLM hands out whole blocks."), ("gpt-oss-20b", 65536, "tokens in flight")],
)
def test_an_engines_own_additions_are_named(model, context, words):
    scenario = estimate(model).scenario
    scenario = replace(scenario, engine="vllm", workload=scenario.workload.with_context(context))
    assert words in textbook(Estimate(scenario)).reason


def test_what_every_layer_does_is_said_in_one_clause():
    words = textbook(estimate("deepseek-v4-flash")).reason
    assert words.startswith("every layer keeps only the latest 128 tokens and stores one latent vector")
    assert words.count("every layer") == 1


@pytest.mark.parametrize(
    ("engine", "stages", "replicated"), [("llama.cpp", 1, False), ("vllm", 8, False), ("vllm", 1, True)]
)
def test_cards_that_hold_whole_layers_replicate_nothing(engine, stages, replicated):
    model, settings = (
        "deepseek-v3" if replicated else "gemma-4-31b",
        VllmSettings(pipeline_parallel_size=stages),
    )
    asked = scenario(model, gpu="h200", gpus=8, engine=engine, settings=settings)
    assert ("replicated" in textbook(Estimate(asked)).reason) == replicated
