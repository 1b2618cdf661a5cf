from itertools import product

import pytest
from msgspec.structs import replace

from kvgui.domain.model import Grade, Layer
from kvgui.domain.shape import custom_model, customized
from kvgui.domain.stores import CACHE_PARTS, Latent, Part
from kvgui.domain.units import TIB
from kvgui.engines.evidence import FOLDER, Aspect, release_feature
from kvgui.engines.registry import ENGINES
from kvgui.engines.vllm.evidence import EVIDENCE, features
from kvgui.engines.vllm.refusals import refusals
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.storage.presets import preset, preset_names
from tests.reference.records import Outcome, model_of
from tests.scenarios import estimate, scenario
from tools import write_evidence

ALL_ENGINES = ["formula", "transformers", "vllm", "llama.cpp"]
ORDINARY_CACHES = {
    "formula": ["auto", "fp8"],
    "transformers": ["auto"],
    "vllm": ["auto", "fp8"],
    "llama.cpp": ["auto", "q8_0", "q4_0"],
}
ORDINARY_CARDS = ["rtx 3090", "rtx 4090", "rtx 5090", "a100", "h100", "b200"]
# The engine does not load them, or could not be measured with them.
UNMEASURED_PRESETS = {
    "formula": set(),
    "transformers": {"deepseek-v4.1-flash", "nemotron-super-49b"},
    "vllm": {"mistral-large-4", "glm-5.3-flash"},  # the second on the RTX 5090 alone
    "llama.cpp": {
        *("deepseek-v4.1-flash", "glm-5.3-flash", "llama-3.2-11b-vision"),
        *("mistral-large-4", "muse-spark-816b-a42b", "qwen3.8-flash-next"),
    },
}


def plan(*args, engine="vllm", **fields):
    return ENGINES[engine].plan(scenario(*args, engine=engine, vram=4 * TIB, **fields))


def with_store(model, store):
    return customized(model, [Layer((store,))] * 4)


def grades(got, parts):
    return {term.grade for device in got.usage.devices for term in device.terms if term.part in parts}


def test_the_evidence_is_in_step_with_the_records():
    """If not, run `python -m tools.write_evidence`."""
    assert {path: path.read_text(encoding="utf-8") for path in FOLDER.iterdir()} == write_evidence.files()


@pytest.mark.parametrize("engine", ALL_ENGINES)
def test_ordinary_presets_at_ordinary_settings_are_unmarked(engine):
    cards = ORDINARY_CARDS if engine == "vllm" else ["rtx 4090", "m3 max"]
    marked = set()
    for name, card, gpus, cache in product(preset_names(), cards, (1, 8), ORDINARY_CACHES[engine]):
        got = plan(name, engine=engine, gpu=card, gpus=gpus, cache_precision=cache)
        if got.unverified and not (engine == "vllm" and any(refusals(got.config))):
            marked.add(name)
    assert marked == UNMEASURED_PRESETS[engine]


@pytest.mark.parametrize("engine", ALL_ENGINES)
def test_a_family_with_a_kind_of_store_that_it_never_had_is_doubted(engine):
    (reason,) = plan(with_store(preset("llama-3.1-8b"), Latent(512, 64)), engine=engine).unverified
    assert reason.startswith("The llama family has not been measured on")
    assert reason.endswith("with latent attention.")


@pytest.mark.parametrize("engine", ALL_ENGINES)
@pytest.mark.parametrize("family", ["acme", "custom"])
def test_an_unknown_family_is_doubted(engine, family):
    (reason,) = plan(replace(preset("llama-3.1-8b"), family=family), engine=engine).unverified
    assert reason.startswith(f"The {family} family has not been measured")


def test_a_bare_shape_is_doubted_only_where_an_engine_has_to_guess():
    plain = custom_model(32, 8, 128)
    latent = with_store(plain, Latent(512, 64))
    assert [engine for engine in ALL_ENGINES if plan(plain, engine=engine).unverified] == []
    assert [engine for engine in ALL_ENGINES if not plan(latent, engine=engine).unverified] == ["formula"]


@pytest.mark.parametrize(
    ("name", "fields", "reason"),
    [
        (
            "llama-3.1-8b",
            {"gpu": "mi300x"},
            "A GPU like the AMD Instinct MI300X has not been measured on vLLM.",
        ),
        (
            "whisper-small",
            {"gpu": "b200"},
            "A GPU like the B200 has not been measured on vLLM with cross-attention.",
        ),
        (
            "jamba-1.5-mini",
            {"settings": VllmSettings(release="0.33", dtype="float32")},
            "The FP32 cache has not been measured on vLLM with Mamba layers.",
        ),
        (
            "lfm2-8b-a1b",
            {"gpus": 16, "settings": VllmSettings(decode_context_parallel_size=2)},
            "Context parallelism has not been measured on vLLM with Short convolution layers.",
        ),
    ],
)
def test_the_reason_names_what_is_unmeasured(name, fields, reason):
    assert plan(model_of({"model": name}), **fields).unverified == [reason]


def test_a_release_without_records_is_doubted():
    gaps = EVIDENCE.gaps(preset("llama-3.1-8b"), [release_feature("9.9")])
    assert list(gaps) == ["Release 9.9 has not been measured on vLLM."]


def test_a_family_with_back_ends_of_its_own_needs_records_on_each_generation():
    relative = replace(preset("deepseek-v3.2"), family="hy_v4")
    assert not plan(relative, gpu="h100").unverified
    assert "hy_v4 family with GPUs like the L4" in plan(relative, gpu="l4").unverified[0]


def test_an_engine_without_records_marks_every_answer():
    bare = plan(engine="formula")
    bare.evidence = None
    assert bare.unverified == ["Nothing has been measured on Formula."]


def test_only_an_agreeing_size_vouches():
    llama, qwen = plan("llama-3.1-8b"), plan("qwen3-8b")
    warning = plan(replace(preset("llama-3.1-8b"), doubts=("Unsure.",)))
    agreeing = [Outcome(llama, agrees=True), Outcome(qwen, agrees=True)]
    assert write_evidence.vouching([Outcome(llama, agrees=True, refused=True)]) == []
    assert write_evidence.vouching([Outcome(warning, agrees=False)]) == []
    assert write_evidence.vouching([*agreeing, Outcome(warning, agrees=False)]) == [llama, qwen]
    assert write_evidence.vouching([*agreeing, Outcome(llama, agrees=False)]) == [qwen]


def test_a_record_covers_its_features_with_its_kinds_of_store():
    assert write_evidence.covered([plan("gemma-3-27b", gpu="h100", gpus=2)]) == {
        Aspect.FAMILY: {"gemma3": {"full", "sliding"}},
        Aspect.RELEASE: {VllmSettings().release: {"full", "sliding"}},
        Aspect.CARD: {"sm9": {"full", "sliding"}},
        Aspect.CACHE: {"bf16": {"full", "sliding"}},
        Aspect.PARALLELISM: {"tensor": {"full", "sliding"}},
    }


def test_a_family_known_only_from_refusals_has_no_exact_size():
    got = estimate(replace(preset("llama-3.1-8b"), family="mpt"), engine="vllm")
    assert got.usage.will_not_start
    assert got.unverified == ["The mpt family has not been measured on vLLM."]


@pytest.mark.parametrize("engine", ["transformers", "vllm", "llama.cpp"])
def test_nothing_beside_the_cache_is_exact_without_evidence(engine):
    known = preset("gemma-3-4b")
    assert Grade.EXACT in grades(estimate(known, engine=engine), {Part.RUNTIME})
    assert Grade.EXACT not in grades(estimate(replace(known, family="acme"), engine=engine), {Part.RUNTIME})


@pytest.mark.parametrize(
    ("engine", "gpus", "grade"),
    [
        ("formula", 1, Grade.EXACT),
        ("formula", 2, Grade.ESTIMATED),
        ("transformers", 1, Grade.EXACT),
        ("transformers", 2, Grade.ESTIMATED),
        ("vllm", 1, Grade.ESTIMATED),
        ("llama.cpp", 2, Grade.EXACT),
    ],
)
def test_a_files_weights_are_exact_only_where_they_are_held_as_stored(engine, gpus, grade):
    from_files = replace(preset("llama-3.1-8b"), weights_grade=Grade.EXACT)
    assert grades(estimate(from_files, engine=engine, gpus=gpus), {Part.WEIGHTS}) == {grade}


@pytest.mark.parametrize(
    ("engine", "model", "gpus", "grade"),
    [
        ("formula", "llama-3.1-8b", 16, Grade.EXACT),
        ("formula", "deepseek-v3", 3, Grade.EXACT),
        ("formula", "llama-3.1-8b", 3, Grade.ESTIMATED),
        ("formula", "qwen3.5-9b", 1, Grade.EXACT),
        ("formula", "qwen3.5-9b", 2, Grade.ESTIMATED),
        ("transformers", "llama-3.1-8b", 2, Grade.ESTIMATED),
    ],
)
def test_a_split_that_no_engine_confirmed_is_an_estimate(engine, model, gpus, grade):
    assert grades(estimate(model, engine=engine, gpus=gpus), CACHE_PARTS) == {grade}


def test_a_log_from_the_card_stands_in_for_its_generation():
    config = plan("llama-3.1-8b", gpu="mi300x").config
    assert list(EVIDENCE.gaps(config.model, features(config, confirmed_by_log=False)))
    assert not list(EVIDENCE.gaps(config.model, features(config, confirmed_by_log=True)))
