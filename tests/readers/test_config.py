import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kvgui.domain.base import InputError
from kvgui.domain.stores import KeyValue
from kvgui.readers.config.values import SPELLINGS
from kvgui.readers.models import read_model, read_pasted_config
from tests.readers.configs import LLAMA
from tests.scenarios import estimate

FULL = KeyValue(8, 128, 128)


def read(**changes):
    return read_pasted_config(json.dumps(LLAMA | changes))


def test_the_published_parameter_count():
    assert read().parameters == 8_030_261_248
    assert read(tie_word_embeddings=True).parameters == 8_030_261_248 - 128256 * 4096


def test_a_reward_model_has_no_output_matrix():
    model = read(architectures=["LlamaForSequenceClassification"])
    assert model.parameters == 8_030_261_248 - 128256 * 4096


@pytest.mark.parametrize(
    ("changes", "stores"),
    [
        ({"head_dim": 64}, {KeyValue(8, 64, 64): 32}),
        ({"head_dim": None}, {FULL: 32}),
        ({"num_key_value_heads": None}, {KeyValue(32, 128, 128): 32}),
        ({"model_type": "qwen2", "sliding_window": 4096, "use_sliding_window": False}, {FULL: 32}),
        ({"model_type": "mistral"}, {KeyValue(8, 128, 128, 4096): 32}),
        ({"model_type": "falcon", "multi_query": True}, {KeyValue(1, 128, 128): 32}),
        ({"model_type": "olmo3", "sliding_window": 512}, {KeyValue(8, 128, 128, 512): 24, FULL: 8}),
        ({"model_type": "llava", "text_config": LLAMA | {"num_hidden_layers": 2}}, {FULL: 2}),
    ],
)
def test_what_the_layers_store(changes, stores):
    assert read(**changes).store_counts == stores


def test_an_unknown_family_is_read_by_its_keys_and_doubted():
    answer = estimate(read(model_type="newnet"))
    assert answer.kv_bytes == 2**29
    assert "newnet" in answer.unverified[0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"layer_types": ["full_attention", "newnet"] * 16}, "layer_types .* 'newnet'"),
        ({"layer_types": ["full_attention"] * 3}, "layer_types has 3 entries"),
        ({"layer_types": ["linear_attention"] * 32}, "linear_attention"),
        ({"model_type": "newnet", "mamba_d_state": 16}, "recurrent layers"),
        ({"model_type": "rwkv"}, "RWKV layers"),
        ({"num_hidden_layers": 0}, "num_hidden_layers should be"),
        ({"layer_types": ["full_attention"] * 1025}, "more layers than the limit"),
        ({"num_hidden_layers": 10**9}, "limit of 1,024"),
        ({"num_key_value_heads": "eight"}, "num_key_value_heads should be .* 'eight'"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(changes, cause):
    with pytest.raises(InputError, match=cause):
        read(**changes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_people_save_them(tmp_path, encoding):
    folder = tmp_path / "модель"
    folder.mkdir()
    text = json.dumps(LLAMA | {"limit": float("inf")}, indent=2).replace("\n", "\r\n")
    (folder / "config.json").write_bytes(text.encode(encoding))
    model = read_model(folder)
    assert (model.name, model.store_counts) == ("модель", {FULL: 32})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b'{"model_type": "lla', "line 1"),
        (b"[" * 200_000, "nested too deeply"),
        (b"[1]", "no JSON object"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b'{"peft_type": "LORA"}', "adapter"),
        (b'{"tokenizer_class": "X"}', "tokenizer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_wrong_file_is_named_with_its_cause(tmp_path, content, cause):
    (tmp_path / "config.json").write_bytes(content)
    with pytest.raises(InputError, match=f"config.json .*{cause}"):
        read_model(tmp_path / "config.json")


KEYS = sorted(
    {*LLAMA, *(key for keys in SPELLINGS.values() for key in keys), "quantization_config", "head_dim"}
)
JUNK = st.sampled_from(
    [None, -1, 0, 1, 3, 2**40, 1.5, float("nan"), True, "", "x", [], [1], [[]], {}, {"bits": 0}]
)
FAMILIES = st.sampled_from(
    ["llama", "gemma4", "qwen3_next", "deepseek_v4", "jamba", "mamba2", "t5", "newnet"]
)


@settings(max_examples=300)
@given(FAMILIES, st.dictionaries(st.sampled_from(KEYS), JUNK, max_size=4))
def test_junk_gets_an_answer_or_a_refusal(family, junk):
    with suppress(InputError):
        assert estimate(read(**{"model_type": family} | junk)).kv_bytes >= 0
