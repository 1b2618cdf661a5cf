import pytest

from kvgui.api.options import Options
from kvgui.api.scenario import profile_from
from kvgui.domain.gguf_mixes import DYNAMIC_MIXES, MIXES, as_gguf, margins_percent
from kvgui.domain.weights import IDLE_ROLES, Role
from kvgui.engines.plan import WEIGHTS_KEY
from kvgui.storage.presets import preset
from tests.reference.llama_cpp.published import published_files
from tests.scenarios import estimate


@pytest.mark.parametrize("dynamic", [False, True])
def test_published_files_are_close_and_within_the_range(dynamic):
    close, inside = [], []
    for file in published_files():
        if (file.mix in DYNAMIC_MIXES) == dynamic:
            size_bytes = as_gguf(file.model, file.mix).bytes_without(IDLE_ROLES)
            below, above = margins_percent(file.mix)
            close.append(size_bytes == pytest.approx(file.size_bytes, rel=0.05))
            inside.append(-below <= 100 * (file.size_bytes / size_bytes - 1) <= above)
    assert sum(close) >= 0.85 * len(close) > 0
    assert sum(inside) >= 0.95 * len(inside)


@pytest.mark.parametrize(
    ("mix", "role", "bits"),
    [
        ("MXFP4_MOE", Role.EXPERTS, 4.25),
        ("MXFP4_MOE", Role.QUERY, 8.5),
        ("Q4_K_L", Role.EMBEDDING, 8.5),
        ("IQ2_XXS", Role.VALUE, 4.5),
        ("IQ2_XXS", Role.OUTPUT, 5.5),
        ("TQ1_0", Role.EMBEDDING, 4.5),
        ("Q2_K", Role.ROUTER, 32),
    ],
)
def test_each_role_gets_llama_quantizes_type(mix, role, bits):
    weights = [
        weight for weight in as_gguf(preset("qwen3-30b-a3b"), mix).weight_counts if weight.role is role
    ]
    assert {8 * weight.stored_bytes / weight.parameters for weight in weights} == {bits}


def test_the_weights_term_carries_the_types_range():
    plan = estimate("qwen3-8b", engine="llama.cpp", weight_precision="UD-IQ2_M").plan
    term = plan.weights_term(1000, str)
    assert (term.key, term.below_bytes, term.above_bytes) == (WEIGHTS_KEY, 100, 140)


@pytest.mark.parametrize("mix", MIXES)
def test_a_type_is_taken_in_any_letter_case(mix):
    options = Options.parsed({"model": "qwen3-8b", "engine": "llama.cpp", "weight_precision": mix.lower()})
    profile, _ = profile_from(options)
    assert profile.scenario.weight_precision == mix


def test_bf16_is_no_gguf_type_for_an_engine_without_them():
    profile, _ = profile_from(
        Options.parsed({"model": "qwen3-8b", "engine": "vllm", "weight_precision": "BF16"})
    )
    assert profile.scenario.weight_precision == "bf16"
