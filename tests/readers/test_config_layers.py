"""Each pattern of layers and each rare switch, by the rule of its Transformers class and hand arithmetic."""

import pytest

from kvgui.domain.base import InputError
from kvgui.domain.stores import Compressed, Index, KeyValue, Latent, Recurrent
from kvgui.domain.weights import Role
from kvgui.readers.config.family import _families
from kvgui.readers.config.patterns import _PATTERNS
from tests.readers.configs import LLAMA, read_config
from tests.readers.published import FULL, PUBLISHED, SLIDING, config, heads

WINDOW = {"sliding_window": 100}
SWITCHED_ON = WINDOW | {"use_sliding_window": True}
MIMO = {"swa_num_key_value_heads": 8}


def letter(layer):
    """Full, Sliding, Chunked, Indexed, Pooled, Recurrent, Hybrid, or a dash for no cache."""
    kinds = {type(store) for store in layer.stores}
    if not kinds:
        return "-"
    if Recurrent in kinds:
        return "R" if len(kinds) == 1 else "H"
    if kinds & {Compressed, Index}:
        return "P" if Compressed in kinds else "I"
    (store,) = layer.stores
    if not store.window:
        return "F"
    return "C" if isinstance(store, KeyValue) and store.chunked else "S"


def small(model_type, layers, **facts):
    return read_config({"model_type": model_type, "num_hidden_layers": layers} | facts)


def parameters(layer, role):
    return sum(weight.parameters for weight in layer.weights if weight.role is role)


ORDERS = [
    ("llama", {}, "FFF"),
    ("mistral", WINDOW, "SSS"),
    ("mistral", {"layer_types": [FULL, SLIDING, FULL, FULL]}, "FSF"),  # the fourth is a draft layer
    ("newnet", LLAMA | WINDOW | {"sliding_window_pattern": 3}, "SSFSSF"),
    ("newnet", LLAMA | {"attention_chunk_size": 64}, "CC"),
    ("falcon_h1", {}, "HH"),
    ("gemma2", {}, "SFSFS"),
    ("gemma3_text", {"sliding_window_pattern": 3}, "SSFSSFS"),
    ("gemma4_text", {}, "SSSSSFSF"),
    ("exaone4", {"sliding_window_pattern": "LLG"}, "SSFSSF"),
    ("exaone4", {"sliding_window": None}, "FFFF"),
    ("cwm", {}, "FSSSFS"),
    ("llama4_text", {}, "CCCFC"),
    ("llama4_text", {"no_rope_layers": [1, 0, 1, 1, 1]}, "CFCCC"),
    ("llama4_text", {"attention_chunk_size": None}, "FFFF"),
    ("jamba", {"attn_layer_period": 3, "attn_layer_offset": 1}, "RFRRFR"),
    ("muse_glimmer", {}, "SFSSSF"),
    ("qwen2", SWITCHED_ON | {"max_window_layers": 2}, "FFSSS"),
    ("qwen2", WINDOW | {"max_window_layers": 2}, "FFFF"),
    ("qwen2_moe", SWITCHED_ON | {"max_window_layers": 4}, "SFSFFF"),
    ("qwen2_moe", WINDOW | {"max_window_layers": 4}, "FFFF"),
    ("smollm3", SWITCHED_ON, "FFFSFFFS"),
    ("smollm3", SWITCHED_ON | {"no_rope_layers": [0, 1, 1]}, "SFF"),
    ("smollm3", {}, "FFFF"),
    ("zamba", {"attn_layer_period": 3, "attn_layer_offset": 1}, "RRHRHRRH"),
    ("zamba", {"attn_layer_period": 4, "attn_layer_offset": 1}, "RRHRHRRRH"),
    ("bamba", {"attn_layer_indices": [1, 3]}, "RFRFR"),
    ("kimi_linear", {"linear_attn_config": {"full_attn_layers": [1, 3]}}, "FRFR"),
    ("minimax", {}, "FRFR"),
    ("minimax", {"attn_type_list": [0, 0, 1]}, "RRF"),
    ("mimo_v2_flash", MIMO | {"hybrid_layer_pattern": [0, 1, 1]}, "FSS"),
    ("minimax_m3_vl", {"sparse_attention_config": {"sparse_attention_freq": [0, 1, 1]}}, "FII"),
    ("nemotron_h", {"hybrid_override_pattern": "M*-EM"}, "RF--R"),
    ("deepseek_v4", {"compress_ratios": [0, 4, 128, 0]}, "SPPS"),
    ("glm_moe_dsa", {"index_topk_pattern": "FSSF"}, "IFFI"),
    ("glm_moe_dsa", {"index_topk_freq": 3}, "IIFFIFFI"),
    ("glm_moe_dsa", {"index_topk_freq": 2, "index_skip_topk_offset": 3}, "IIIFIF"),
    ("inkling", {"layer_types": ["hybrid_sliding", "hybrid"]}, "HH"),
    ("bert", {}, "--"),
    ("bert", {"is_decoder": True}, "FF"),
]


@pytest.mark.parametrize(("model_type", "facts", "order"), ORDERS, ids=[case[0] for case in ORDERS])
def test_the_order_of_layers(model_type, facts, order):
    model = read_config(facts | {"model_type": model_type, "num_hidden_layers": len(order)})
    assert "".join(map(letter, model.layers)) == order
    assert not model.doubts


def test_every_pattern_has_a_case():
    families = (_families().get(model_type.removesuffix("_text")) for model_type, _, _ in ORDERS)
    assert {family.pattern for _, family in filter(None, families)} | {"by_keys"} == set(_PATTERNS)


@pytest.mark.parametrize("model_type", ["bamba", "deepseek_v4", "mimo_v2_flash", "nemotron_h", "zamba2"])
def test_an_order_that_is_not_given_is_not_guessed(model_type):
    with pytest.raises(InputError, match="layer_types is missing"):
        small(model_type, 4, **MIMO)


def test_an_unknown_hybrid_is_read_by_its_telltale_keys():
    delta_net = {"linear_key_head_dim": 16, "linear_value_head_dim": 32, "linear_conv_kernel_dim": 4}
    delta_net |= {"linear_num_key_heads": 2, "linear_num_value_heads": 4, "full_attention_interval": 2}
    model = read_config(LLAMA | delta_net | WINDOW | {"model_type": "newnet", "num_hidden_layers": 4})
    assert "".join(map(letter, model.layers)) == "RFRF"
    (state,) = model.layers[0].stores
    assert (state.state_elements, state.conv_channels) == (4 * 32 * 16, 2 * 2 * 16 + 4 * 32)


def test_nemotron_h_sizes_its_mixer_by_head_whatever_the_hidden_size():
    mixer = {"mamba_num_heads": 64, "mamba_head_dim": 64, "ssm_state_size": 128}
    (state,) = small("nemotron_h", 1, hybrid_override_pattern="M", hidden_size=2688, **mixer).store_counts
    assert state.state_elements == 64 * 64 * 128


def test_kimi_delta_attention_has_heads_of_its_own():
    mixer = {"full_attn_layers": [2], "num_heads": 6, "head_dim": 16}
    (state,) = small("kimi_linear", 2, linear_attn_config=mixer).layers[0].stores
    assert (state.state_elements, state.conv_channels) == (6 * 16 * 16, 3 * 6 * 16)


def test_where_each_block_is_a_layer_the_list_alone_counts_them():
    assert len(small("nemotron_h", 2, layers_block_type=["mamba", "moe", "attention"]).layers) == 3


def test_inkling_convolves_keys_values_and_both_residual_branches():
    facts = heads(4, 2) | {"head_dim": 16, "hidden_size": 64, "conv_kernel_size": 4}
    _, state = small("inkling", 1, layer_types=["hybrid"], **facts).layers[0].stores
    assert state.state_elements == (2 * 2 * 16 + 2 * 64) * 4


def test_draft_layers_weigh_as_layers_do_with_a_projection_each():
    model = small("deepseek_v3", 1, first_k_dense_replace=1, hidden_size=64, num_nextn_predict_layers=3)
    layer_bytes = sum(weight.stored_bytes for weight in model.layers[0].weights)
    assert model.bytes_by_role[Role.DRAFT] == 3 * (layer_bytes + 2 * 64 * 64 * 2)


def test_each_longcat_layer_attends_twice_and_has_experts_once():
    model = read_config({"model_type": "longcat_flash", "num_layers": 2})
    assert [type(layer.stores[0]) for layer in model.layers] == [Latent] * 4
    assert [bool(parameters(layer, Role.EXPERTS)) for layer in model.layers] == [True, False, True, False]


def test_sliding_layers_may_have_their_own_geometry():
    geometry = {"num_key_value_heads": 4, "head_dim": 192, "v_head_dim": 128, "sliding_window_size": 50}
    geometry |= {"swa_num_key_value_heads": 8, "swa_head_dim": 96, "swa_v_head_dim": 64}
    model = small("mimo_v2_flash", 2, hybrid_layer_pattern=[0, 1], **geometry)
    assert list(model.store_counts) == [KeyValue(4, 192, 128), KeyValue(8, 96, 64, 50)]


@pytest.mark.parametrize(("keys_are_values", "full_heads"), [(True, 1), (False, 4)])
def test_gemma_4_has_global_heads_only_where_keys_are_values(keys_are_values, full_heads):
    facts = {"num_global_key_value_heads": 1, "attention_k_eq_v": keys_are_values}
    model = small("gemma4_text", 2, **heads(8, 4), **WINDOW, **facts)
    assert list(model.store_counts) == [KeyValue(4, 256, 256, 100), KeyValue(full_heads, 512, 512)]


def test_per_layer_overrides_replace_the_global_geometry():
    model = small("gemma4_text", 2, **heads(8, 4), **WINDOW, per_layer_config={"01": {"head_dim": 320}})
    assert list(model.store_counts) == [KeyValue(4, 256, 256, 100), KeyValue(4, 320, 320)]


def searched(*blocks):
    return read_config(LLAMA | config("nemotron-nas", len(blocks), 4096, block_configs=blocks))


def test_searched_blocks_have_their_own_heads_and_widths():
    model = searched(
        {"attention": {"n_heads_in_group": 8}, "ffn": {"ffn_mult": 1.3}},
        {"attention": {"no_op": True}, "ffn": {"ffn_mult": 5.25}},
        {"attention": {"n_heads_in_group": 2}, "ffn": {"no_op": True}},
    )
    stores = [layer.stores for layer in model.layers]
    assert stores == [(KeyValue(4, 128, 128),), (), (KeyValue(16, 128, 128),)]
    # Two thirds of 1.3 x 4096 is 3549, which rounds up to 14 x 256.
    assert [parameters(layer, Role.MLP_DOWN) // 4096 for layer in model.layers] == [3584, 14336, 0]


def test_a_searched_block_of_another_kind_is_refused():
    with pytest.raises(InputError, match=r"uses attention\.window_length"):
        searched({"attention": {"window_length": 512}})


@pytest.mark.parametrize(
    ("model_type", "facts", "sparse"),
    [
        ("qwen3_moe", {"decoder_sparse_step": 2}, [1, 3]),
        ("qwen3_moe", {"mlp_only_layers": [0, 2]}, [1, 3]),
        ("deepseek_v3", {"first_k_dense_replace": 2}, [2, 3]),
        ("jamba", {"expert_layer_period": 3, "expert_layer_offset": 0}, [0, 3]),
        ("jamba", {"num_experts": 1}, []),
    ],
)
def test_which_layers_have_experts(model_type, facts, sparse):
    layers = small(model_type, 4, **facts).layers
    assert [index for index, layer in enumerate(layers) if parameters(layer, Role.EXPERTS)] == sparse


def test_lfm2_narrows_its_feed_forward_block():
    facts = {"block_ff_dim": 6656, "block_auto_adjust_ff_dim": True, "block_multiple_of": 256}
    assert small("lfm2", 1, full_attn_idxs=[0], **facts).mlp_width == 4608  # 4437, rounded up


@pytest.mark.parametrize(
    ("model_type", "scaling", "tokens"),
    [
        ("llama", {"rope_type": "linear", "factor": 4}, 4000),
        ("llama", {"type": "dynamic", "factor": 2.5}, 2500),
        ("llama", {"rope_type": "yarn", "factor": 4}, 1000),
        ("gemma3_text", {"rope_type": "linear", "factor": 8}, 1000),
    ],
)
def test_the_context_limit(model_type, scaling, tokens):
    assert small(model_type, 1, max_position_embeddings=1000, rope_scaling=scaling).max_context == tokens


@pytest.mark.parametrize(
    ("values", "doubt"),
    [
        (PUBLISHED["jamba-1.5-mini"] | WINDOW, "sliding_window is not counted"),
        ({"model_type": "gemma3_text", "use_bidirectional_attention": True}, "both directions"),
        ({"model_type": "qwen2", "is_causal": False}, "both directions"),
        ({"model_type": "newvision", "text_config": LLAMA}, "newvision model around this llama decoder"),
    ],
)
def test_what_was_not_measured_is_doubted(values, doubt):
    assert doubt in read_config(values).doubts[0]
