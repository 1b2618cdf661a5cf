import pytest
from hypothesis import given
from hypothesis import strategies as st

import kvgui
from kvgui.engines.registry import command_for
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import pasted, with_named
from kvgui.readers.names import HubName, UnknownModel, hub_name, model_named
from kvgui.storage.catalogue import listings
from tests.scenarios import scenario

QWEN = "Qwen/Qwen3-8B"


@pytest.mark.parametrize(
    ("text", "source", "weights"),
    [
        ("meta-llama/Llama-2-7b-hf", "meta-llama/Llama-2-7b-hf", "published"),
        (" qwen/qwen3-8b/ ", QWEN, "published"),
        ("https://huggingface.co/Qwen/Qwen3-8B/blob/main/config.json?download=true", QWEN, "published"),
        ("hf://Qwen/Qwen3-8B", QWEN, "published"),
        ("/data/hub/models--Qwen--Qwen3-8B/snapshots/0a1b", QWEN, "published"),
        ("D:\\models\\Qwen3-8B", QWEN, "published"),
        ("Qwen3-4B-Instruct-2507", "Qwen/Qwen3-4B-Instruct-2507", "published"),
        ("qwen3:8b", QWEN, "Q4_K_M"),
        ("ollama_chat/qwen3:8b", QWEN, "Q4_K_M"),
        ("someone/qwen3:8b-q8_0", QWEN, "Q8_0"),
        ("hf.co/unsloth/Qwen3-8B-GGUF?show_file_info=Qwen3-8B-Q8_0.gguf", QWEN, "Q8_0"),
        ("hf.co/unsloth/Qwen3-8B-GGUF/tree/main/BF16", QWEN, "BF16"),
        ("/modelscope/Qwen/Qwen2___5-7B-Instruct", "Qwen/Qwen2.5-7B-Instruct", "published"),
        ("qwen2_5-0_5b-q8_0.gguf", "Qwen/Qwen2.5-0.5B", "Q8_0"),
        ("Qwen3-8B-q4.gguf", QWEN, "Q4_K_M"),
        ("qwen3", QWEN, "Q4_K_M"),
        ("https://ollama.com/library/qwen3:8b-q8_0", QWEN, "Q8_0"),
        ("qwen3:30b-a3b-fp16", "Qwen/Qwen3-30B-A3B", "F16"),
        ("llama3.2:1b", "meta-llama/Llama-3.2-1B-Instruct", "Q8_0"),
        ("llama3.1:8b-instruct-q5_K_M", "meta-llama/Llama-3.1-8B-Instruct", "Q5_K_M"),
        ("gpt-oss:20b", "openai/gpt-oss-20b", "published"),
        ("hf.co/unsloth/Qwen3-8B-GGUF:UD-Q4_K_XL", QWEN, "UD-Q4_K_XL"),
        ("qwen/qwen3-8b@q6_k", QWEN, "Q6_K"),
        ("lmstudio-community/Qwen3-8B-GGUF/Qwen3-8B-Q4_K_M.gguf", QWEN, "Q4_K_M"),
        ("Qwen_Qwen3-8B-IQ4_XS.gguf", QWEN, "IQ4_XS"),
        ("Qwen3-8B.i1-Q5_K_S.gguf", QWEN, "Q5_K_S"),
        ("models/Qwen3-235B-A22B-UD-Q2_K_XL-00001-of-00002.gguf", "Qwen/Qwen3-235B-A22B", "UD-Q2_K_XL"),
    ],
)
def test_a_listed_model_is_found_by_any_of_its_names(text, source, weights):
    named = model_named(text)
    assert (named.model.source, named.weight_precision, named.borrowed) == (source, weights, False)


def test_every_repository_is_itself():
    for listed in listings().values():
        assert model_named(listed.repository.upper()).model.repository == listed.repository


@pytest.mark.parametrize(
    ("text", "relative", "bits"),
    [
        ("someone/Qwen3-8B", QWEN, 16),
        ("someone/Qwen3-8B-uncensored-v2", QWEN, 16),
        ("cyankiwi/gemma-4-31B-it-AWQ-4bit", "google/gemma-4-31B-it", 5),
        ("someone/Qwen3-32B-quantized.w4a16", "Qwen/Qwen3-32B", 4.7),
        ("someone/Qwen3-14B-GPTQ-Int8", "Qwen/Qwen3-14B", 8.8),
        ("someone/Qwen3-14B-NVFP4", "Qwen/Qwen3-14B", 5.7),
        # A twentieth of Qwen3-32B's parameters are embeddings, which stay in 16 bits.
        ("someone/Qwen3-32B-6bit", "Qwen/Qwen3-32B", 7),
        ("someone/Qwen3-32B-2.25bpw-h6-exl2", "Qwen/Qwen3-32B", 2.9),
        ("unsloth/gpt-oss-20b-BF16", "openai/gpt-oss-20b", 16),
        ("someone/DeepSeek-R1-0528-Qwen3-8B-tuned", "Qwen3-8B", 16),
        ("someone/Qwen3-4B-Instruct-2507-heretic", "Qwen/Qwen3-4B-Instruct-2507", 16),
    ],
)
def test_a_relative_lends_its_shape_and_is_named(text, relative, bits):
    model = model_named(text).model
    assert relative in model.borrowed_from and model.borrowed_from in model.doubts[0]
    assert model.repository == text
    assert 8 * model.weights_bytes / model.parameters == pytest.approx(bits, rel=0.06)


@pytest.mark.parametrize(
    "text",
    [
        "acme/newnet-7b",
        "Qwen/Qwen9-8B",
        "Qwen/Qwen3-9000B",
        "someone/Qwen3-tuned",  # of which size?
        "someone/Qwen3-14B-speculator.eagle3",
        "someone/DeepSeek-R1-Distill-Newnet-3B",
        "someone/MiMo-V9",
        "someone/InternVL3_9-8B",
        "someone/Qwen9-8B-epoch-3",
        "newnet:7b",
        "model.gguf",
        "",
    ],
)
def test_a_stranger_gets_no_answer(text):
    with pytest.raises(UnknownModel):
        model_named(text)


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("https://huggingface.co/a/b/tree/main", HubName("a/b")),
        ("a/b-GGUF:q8_0", HubName("a/b-GGUF", "Q8_0")),
        ("https://huggingface.co/a/b/resolve/main/Q8/b%2B.gguf", HubName("a/b", "Q8/b+.gguf")),
        ("/models/b", None),
        ("../b", None),
    ],
)
def test_what_would_be_looked_up(text, asked):
    assert hub_name(text) == asked


@given(st.text("Qwen38B-_.:/@\\ gGuUfF", max_size=30))
def test_any_text_is_a_model_or_unknown(text):
    try:
        assert model_named(text).model.layers
    except UnknownModel as error:
        assert "\n" not in str(error)


def test_a_variant_in_bits_is_not_the_repository_itself():
    model = model_named("qwen/qwen3-8b@4bit").model
    assert QWEN in model.borrowed_from and model.weights_bytes < model.parameters
    assert model.repository is None


@pytest.mark.parametrize("text", ["unsloth/Qwen3-8B-GGUF/mmproj-F16.gguf", "mmproj-Qwen3-8B-f16.gguf"])
def test_a_projector_is_not_taken_for_its_model(text):
    with pytest.raises(kvgui.InputError, match="projector"):
        model_named(text)


def test_a_pasted_command_never_answers_for_the_model_that_was_open():
    with pytest.raises(UnknownModel, match="newnet"):
        pasted(scenario(), "vllm serve acme/newnet-7b")
    assert pasted(scenario(), "vllm serve acme/newnet-7b -tp 2", keep_model=True).scenario.hardware.count == 2


@pytest.mark.parametrize(
    ("text", "weights"),
    [("Qwen/Qwen3-32B-AWQ", "published"), ("gpt-oss:20b", "published"), ("Qwen/Qwen3-32B", "Q4_K_M")],
)
def test_earlier_weights_carry_over_only_to_a_name_that_has_none(text, weights):
    before = with_named(scenario(), model_named("qwen3:8b"))
    assert with_named(before, model_named(text)).weight_precision == weights


@pytest.mark.parametrize("before", ["acme/Qwen3-8B", "acme/Qwen3-8B-GGUF:Q8_0"])
def test_a_paste_does_not_keep_the_repository_of_a_namesake(before):
    got = pasted(with_named(scenario(), model_named(before)), "vllm serve Qwen3-8B").scenario
    assert command_for(got).startswith(f"vllm serve {QWEN} ")


def test_a_dated_release_has_its_own_limit():
    command = "vllm serve Qwen/Qwen3-4B-Instruct-2507"
    got = pasted(scenario(gpu="rtx 4090"), command).scenario
    assert got.workload.context == 262_144 and Estimate(got).usage.will_not_start


def test_the_command_names_the_repository_that_was_asked_for():
    text = "unsloth/gpt-oss-20b-BF16"
    assert command_for(pasted(scenario(), f"vllm serve {text}").scenario).startswith(f"vllm serve {text} ")


@pytest.mark.parametrize("changed", [{"weight_precision": "bf16"}, {"weights": "9GB"}])
def test_the_command_names_no_repository_whose_weights_differ(changed):
    assert "_CHECKPOINT" in kvgui.estimate("openai/gpt-oss-20b", engine="vllm", **changed).command


def test_the_command_line_takes_names_and_says_what_it_assumed():
    answer = kvgui.estimate("unsloth/Qwen3-8B-GGUF")
    assert answer.repository == "unsloth/Qwen3-8B-GGUF" and "Q4_K_M is assumed" in answer.unverified[0]
    assert not kvgui.estimate("unsloth/Qwen3-8B-GGUF", weight_precision="Q8_0").unverified
    with pytest.raises(kvgui.InputError, match="--online"):
        kvgui.estimate("acme/newnet-7b")
