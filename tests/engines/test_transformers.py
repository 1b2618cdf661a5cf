import pytest

from kvgui.domain.stores import Part
from kvgui.domain.units import GIB
from kvgui.domain.workload import Sequences, Workload
from kvgui.engines.transformers.settings import TransformersSettings
from kvgui.storage.presets import preset_names
from tests.reference.records import model_of, records
from tests.reference.transformers.compare import answer
from tests.scenarios import estimate

CASES = records("transformers/cases.jsonl") + records("transformers/precisions.jsonl")
VARIANTS = [
    case
    for case in records("transformers/families.jsonl")
    if not case["id"].endswith(("/default", "/shrunk"))
]
NOT_IN_TRANSFORMERS = {"deepseek-v4.1-flash", "nemotron-super-49b"}


def test_every_preset_is_measured():
    assert set(preset_names()) - {case["model"] for case in CASES} == NOT_IN_TRANSFORMERS


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_cache_is_what_transformers_holds(case):
    got, expect = answer(case), case["expect"]
    assert (got.kv_bytes, got.state_bytes) == (expect["kv_bytes"], expect["state_bytes"])
    assert got.facts[0].value == case["storage_bytes_after_prefill"]
    assert not got.unverified
    if expect["parameters"]:
        assert got.model.parameters == pytest.approx(expect["parameters"], rel=0.01)


@pytest.mark.parametrize("case", VARIANTS, ids=lambda case: case["id"])
def test_switches_and_stray_keys_count_as_they_do_in_transformers(case):
    got, expect = answer(case), case["expect"]
    assert (got.kv_bytes, got.state_bytes) == (expect["kv_bytes"], expect["state_bytes"])


@pytest.mark.parametrize("case", records("transformers/checkpoints.jsonl"), ids=lambda case: case["model"])
def test_published_checkpoint_sizes(case):
    assert model_of(case).weights_bytes == pytest.approx(case["tensor_bytes"], rel=0.02)


@pytest.mark.parametrize(
    "case", records("transformers/peaks.jsonl"), ids=lambda case: str(list(case.values()))
)
def test_the_range_covers_the_counted_peak(case):
    settings = TransformersSettings(attention=case["attention"])
    usage = estimate(
        case["model"], case["context"], case["batch"], engine="transformers", settings=settings
    ).usage
    terms = [term for term in usage.tightest.terms if term.label not in ("Weights", "Driver")]
    low_bytes = sum(term.size_bytes - term.below_bytes for term in terms)
    assert low_bytes <= case["peak_bytes"] <= sum(term.size_bytes + term.above_bytes for term in terms)


def test_the_verdict_follows_the_peak_not_the_steady_state():
    assert estimate("gemma-4-31b", 40_000, gpu="h100").usage.fits
    assert not estimate("gemma-4-31b", 40_000, gpu="h100", engine="transformers").usage.fits
    assert not estimate("gemma-4-31b", 40_000, budget=10 * GIB, engine="transformers").usage.fits


def test_a_batch_is_padded_to_its_longest_sequence():
    workload = Workload((Sequences(4096, 1), Sequences(10, 3)))
    assert estimate(workload=workload, engine="transformers").kv_bytes == 8 * GIB


def test_several_gpus_take_whole_layers_and_replicate_nothing():
    got = estimate("llama-3.1-70b", gpus=3, engine="transformers")
    assert got.kv_bytes == 5 * GIB // 4
    assert got.usage.total_bytes({Part.WEIGHTS}) == got.model.weights_bytes


def test_a_float32_cache_means_a_float32_model():
    assert estimate(engine="transformers", cache_precision="fp32").model.weights_bytes == 4 * 6_738_415_616
