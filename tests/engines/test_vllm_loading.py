"""What vLLM loads: adapters, drafts, quantization by name, and each stage's weights."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from kvgui.domain.scenario import Adapters
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.storage.presets import preset
from tests.reference.records import model_of, records
from tests.reference.vllm import compare, features
from tests.scenarios import estimate

OF_OTHER_TESTS = ("auto", "offload", "yarn")
# Their parameters are miscounted on one stage too: an encoder, or a shared expert.
MISCOUNTED = ("glm4v", "hunyuan_v1_moe", "phi4_multimodal", "qwen2_5_omni")


def cases(wanted, name="vllm/features.jsonl"):
    chosen = [
        each for each in records(name) if each["id"].split("/")[1] not in OF_OTHER_TESTS and wanted(each)
    ]
    return pytest.mark.parametrize("record", chosen, ids=[each["id"] for each in chosen])


def served(model, gpus=1, options=None, **fields):
    chosen = VllmSettings(release="0.33", **options or {})
    return estimate(model, gpu="h200", gpus=gpus, engine="vllm", settings=chosen, **fields)


def fact(answer, key):
    return next(each.value for each in answer.facts if each.key == key)


def head(name):
    return model_of({"model": name})


@cases(lambda record: True)
def test_blocks_and_refusals_are_vllms_or_are_marked(record):
    answer, expect = features.answer(record), record["expect"]
    blocks = None if answer.usage.will_not_start else answer.plan.num_blocks
    assert blocks == expect.get("num_blocks") or answer.plan.doubts


@cases(lambda record: "lora_bytes_per_gpu" in record["expect"])
def test_lora_slots_are_within_a_hundredth(record):
    expected_bytes = record["expect"]["lora_bytes_per_gpu"]
    assert fact(features.answer(record), "lora_bytes") == pytest.approx(expected_bytes, rel=0.01)


@cases(
    lambda record: (
        "weights_bytes_by_stage" in record["expect"] and "draft_bytes_before_sharing" not in record["expect"]
    )
)
def test_each_stage_has_the_weights_that_vllm_built(record):
    plan, built = features.answer(record).plan, record["expect"]["weights_bytes_by_stage"]
    sizes = [card.weights.size_bytes for card in plan.cards]
    if plan.model.quantization == "MXFP4":  # recorded before the kernel pads its experts
        assert all(0.99 * least < size < 1.11 * least for size, least in zip(sizes, built, strict=True))
    else:
        assert sizes == pytest.approx(built, rel=0.03)


@cases(
    lambda record: (
        record["settings"].get("pipeline_parallel_size", 1) > 1
        and record["expect"].get("weights_bytes_per_gpu")
        and model_of(record).family not in MISCOUNTED
    ),
    "vllm/cases.jsonl",
)
def test_the_heaviest_stage_is_within_three_hundredths(record):
    heaviest_bytes = max(card.weights.size_bytes for card in compare.answer(record).plan.cards)
    assert heaviest_bytes == pytest.approx(record["expect"]["weights_bytes_per_gpu"], rel=0.03)


@cases(
    lambda record: (
        "draft" in record
        and "draft_bytes_before_sharing" in record["expect"]
        and not head(record["draft"]).draft_layers
    )
)
def test_a_draft_weighs_what_vllm_built_less_what_it_shares(record):
    plan, draft = features.answer(record).plan, head(record["draft"])
    matrix_bytes = 2 * draft.vocabulary * draft.hidden_size // plan.tensor_gpus
    shared = {"eagle": 1, "eagle3": 1, "dflash": 2}.get(draft.draft_method, 0)
    [term] = plan.cards[-1].additions
    expected_bytes = record["expect"]["draft_bytes_before_sharing"] - shared * matrix_bytes
    assert term.size_bytes == pytest.approx(expected_bytes, rel=0.01)
    assert not any(card.additions for card in plan.cards[:-1])


def test_replicas_share_out_the_experts_of_a_draft_layer():
    def weights_bytes(tokens):
        options = {"data_parallel_size": 8, "enable_expert_parallel": True, "draft_tokens": tokens}
        return served("deepseek-v3.2", 8, options).plan.cards[0].weights.size_bytes

    built_bytes = 5_572_155_616 - 2 * (129_280 * 7168 * 2)  # less its embedding and output matrix
    assert weights_bytes(1) - weights_bytes(0) == pytest.approx(built_bytes, rel=0.05)


def test_only_the_encoder_that_gets_nothing_is_left_out():
    model = replace(preset("gemma-4-31b"), modalities=("image", "audio"), audio_parameters=10**8)
    whole, deaf = (served(model, options={"skipped_media": kind}).plan.cards[0] for kind in ("none", "audio"))
    assert whole.weights.size_bytes - deaf.weights.size_bytes == pytest.approx(2 * 10**8, abs=2)


@pytest.mark.parametrize(
    ("model", "name", "refused"),
    [
        ("qwen3-32b", "awq", True),
        ("qwen3-32b-awq", "fp8", True),
        ("qwen3-32b-awq", "gptq", True),
        ("qwen3-32b-awq", "awq", False),
        ("qwen3-32b-awq", "awq_marlin", False),
        ("qwen3-32b-fp8", "fp8", False),
        ("gpt-oss-20b", "fp8", False),
    ],
)
def test_quantization_goes_by_its_exact_name(model, name, refused):
    reason = served(model, options={"quantization": name}).usage.will_not_start
    assert f"--quantization {name}" in reason if refused else reason is None


def test_an_unknown_quantization_is_marked():
    assert (
        "--quantization homemade" in served("qwen3-8b", options={"quantization": "homemade"}).plan.doubts[0]
    )


def test_a_typed_size_may_be_that_of_a_quantized_checkpoint():
    assert not served("qwen3-32b", options={"quantization": "awq"}, weights_bytes=2**34).usage.will_not_start


def test_a_rank_that_vllm_does_not_take_is_refused():
    assert "rank of 48" in served("qwen3-8b", adapters=Adapters(1, 48)).usage.will_not_start


def test_slots_of_an_unmeasured_family_are_marked():
    model = replace(preset("qwen3-8b"), family="olmo3")
    assert "LoRA slots were not measured" in served(model, adapters=Adapters()).plan.doubts[0]


def test_a_draft_without_tokens_is_not_dropped_silently():
    assert "is not counted" in served("qwen3-8b", draft=preset("qwen3-0.6b")).plan.doubts[0]


def test_a_head_does_not_run_alone():
    assert "draft head" in served(head("eagle3-qwen3-8b")).usage.will_not_start


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(1, 16), st.sampled_from([8, 16, 64]), st.sampled_from([1, 2, 4, 8]))
def test_llamas_slots_by_hand(count, rank, gpus):
    attention = 4 * 4096 + (2 * 4096 + 2 * 1024) // gpus
    width = 32 * (attention + 3 * (4096 + 14336 // gpus)) + 2 * (128_256 + 4096)
    answer = served("llama-3.1-8b", gpus, adapters=Adapters(count, rank))
    assert fact(answer, "lora_bytes") == 2 * count * rank * width
