"""A key that the family does not read changes nothing, and is named unless it is harmless."""

from copy import deepcopy

import pytest
from msgspec.structs import replace

from kvgui.domain.stores import KeyValue, Latent
from kvgui.readers.config.family import _class_defaults, _families
from kvgui.readers.config.keys import is_harmless, keys_of_class
from kvgui.readers.config.values import SPELLINGS
from tests.readers.configs import LLAMA, read_config
from tests.readers.published import FULL, PUBLISHED, SLIDING
from tests.scenarios import estimate

LATENT = {"kv_lora_rank": 512, "qk_rope_head_dim": 64, "qk_nope_head_dim": 128}
STRAYS = [
    LATENT,
    {"o_lora_rank": 1024},
    {"v_head_dim": 64},
    {"is_encoder_decoder": True},
    {"global_head_dim": 512},
    {"multi_query": True},
    {"index_head_dim": 128},
    {"num_local_experts": 8, "num_experts_per_tok": 2},
    {"num_kv_shared_layers": 8},
    {"kv_source_layers": [0] * 32},
    {"cross_attention_layers": [3]},
    {"num_attention_heads_per_layer": [16] * 32},
    {"block_configs": [{"attention": {"no_op": True}}] * 32},
    {"mamba_d_state": 16},
    {"hybrid_override_pattern": "M*" * 16},
    {"full_attention_interval": 4, "linear_num_value_heads": 32},
    {"hidden_size_per_layer_input": 256},
    {"kv_cache_folding": 4},  # no family's key
    {"use_cla": True},
]


@pytest.mark.parametrize("strays", STRAYS, ids=lambda strays: next(iter(strays)))
def test_a_stray_key_is_left_out_and_named(strays):
    model = read_config(LLAMA | strays)
    assert replace(model, doubts=()) == read_config(LLAMA)
    (doubt,) = model.doubts
    assert next(iter(strays)) in doubt


def test_llama_with_latent_keys_still_needs_a_gibibyte():
    answer = estimate(read_config(LLAMA | LATENT), 8192)
    assert answer.kv_bytes == 2**30
    assert "kv_lora_rank, qk_rope_head_dim, qk_nope_head_dim" in answer.unverified[0]


@pytest.mark.parametrize("name", PUBLISHED)
def test_every_family_names_a_key_that_it_does_not_know(name):
    values = deepcopy(PUBLISHED[name])
    values.get("text_config", values)["kv_cache_folding"] = 4
    assert "kv_cache_folding" in read_config(values).doubts[-1]


def test_a_key_around_the_decoder_matters_only_to_a_repositorys_own_code():
    values = {"model_type": "llava", "text_config": LLAMA, "kv_cache_folding": 4}
    assert not read_config(values).doubts
    assert "kv_cache_folding" in read_config(values | {"auto_map": {"AutoModel": "x.Y"}}).doubts[0]


def test_a_decoder_that_bears_its_wrappers_type_keeps_its_keys():
    model = read_config({"model_type": "exaone4_5", "text_config": LLAMA | {"model_type": "exaone4_5_text"}})
    assert (model.store_counts, model.doubts) == ({KeyValue(8, 128, 128): 32}, ())


def test_a_stray_key_inside_a_multimodal_config():
    model = read_config({"model_type": "llava", "text_config": LLAMA | LATENT})
    assert model.store_counts == {KeyValue(8, 128, 128): 32}
    assert "kv_lora_rank" in model.doubts[0]


@pytest.mark.parametrize(
    "extra",
    [
        {"rope_theta": 5e5, "pad_token_id": 0, "temperature": 0.6, "_name_or_path": "x", "qkv_bias": True},
        {"kv_lora_rank": None, "use_cla": False, "sliding_window": None, "novel_list": []},
        {"n_layer": 32, "v_head_dim": 128, "layer_types": [FULL] * 32},  # these only repeat the rest
    ],
)
def test_keys_that_change_nothing_raise_no_doubt(extra):
    assert read_config(LLAMA | extra) == read_config(LLAMA)


@pytest.mark.parametrize(("extra", "sliding"), [({}, 32), ({"layer_types": [SLIDING, FULL] * 16}, 16)])
def test_a_window_that_only_the_cache_follows_counts_and_is_named(extra, sliding):
    model = read_config(LLAMA | {"sliding_window": 100} | extra)
    assert model.store_counts[KeyValue(8, 128, 128, 100)] == sliding
    assert "follows sliding_window" in model.doubts[0]


def test_a_switch_that_the_family_lacks_is_named_even_when_off():
    model = read_config(LLAMA | {"model_type": "mistral", "sliding_window": 100, "use_sliding_window": False})
    assert model.store_counts == {KeyValue(8, 128, 128, 100): 32}
    assert "use_sliding_window" in model.doubts[0]


def test_with_no_class_to_go_by_every_key_counts():
    (store,) = read_config(LLAMA | LATENT | {"model_type": "newnet"}).store_counts
    assert isinstance(store, Latent)


def test_many_strays_make_one_short_sentence():
    (doubt,) = read_config(LLAMA | {f"key{number}" + "x" * 999: 1 for number in range(99)}).doubts
    assert "and 94 more" in doubt
    assert len(doubt) < 400


def test_every_known_family_has_keys():
    assert [name for name in _class_defaults() if not keys_of_class(name)] == []
    supported = ((name, family) for name, family in _families().values() if not family.unsupported)
    assert [name for name, family in supported if not keys_of_class(family.like or name)] == []


def test_no_key_that_sizes_something_is_taken_for_harmless():
    _, plain = _families()["phi"]
    assert [key for keys in SPELLINGS.values() for key in keys if is_harmless(key, plain)] == []


@pytest.mark.parametrize(("shared", "heads"), [(True, 2), (False, 32)])
def test_chatglm_groups_its_heads_only_when_switched_on(shared, heads):
    model = read_config(PUBLISHED["chatglm3-6b"] | {"multi_query_attention": shared})
    assert (model.store_counts, model.doubts) == ({KeyValue(heads, 128, 128): 28}, ())


@pytest.mark.parametrize(
    ("values", "leftovers"),
    [
        (LLAMA, {"eos_token": "</s>", "additional_special_tokens": ["<a>"], "use_im_start_end": True}),
        (LLAMA, {"gradient_accumulation_steps": 4}),
        (PUBLISHED["mamba-2.8b"], {"d_inner": 160, "dt_rank": "auto"}),
        ({"model_type": "gpt_bigcode"}, {"pad_key_length": True, "validate_runner_input": True}),
    ],
)
def test_leftovers_of_training_and_conversion_change_nothing(values, leftovers):
    assert read_config(values | leftovers) == read_config(values)
