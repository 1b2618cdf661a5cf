from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kvgui.domain.base import InputError, validated
from kvgui.domain.layer_groups import composition, grouped, new_stores
from kvgui.domain.shape import custom_model
from kvgui.storage.presets import preset, preset_names

models = st.sampled_from(list(preset_names())).map(preset)


def test_three_layers_in_four_slide():
    llama = preset("llama-3.1-8b")
    grouping = grouped(llama).with_group(new_stores(llama)["Sliding"], True).with_count(1, 24, True)
    model = grouping.applied_to(llama)
    assert [layer.stores[0].window for layer in model.layers] == [1024, 1024, 1024, None] * 8
    assert (model.name, composition(model)) == ("Custom", "24 sliding + 8 full")
    assert model.weights_bytes == llama.weights_bytes


def test_dense_and_expert_layers_are_one_group_and_keep_their_weights():
    model = preset("deepseek-v3")
    assert len(grouped(model).groups) == 1 < len(model.distinct_layers)
    edited = grouped(model).with_number(0, "rank", 256).applied_to(model)
    assert [layer.weights for layer in edited.layers] == [layer.weights for layer in model.layers]
    assert {store.rank for store in edited.store_counts} == {256}


@given(models)
def test_grouping_changes_nothing(model):
    assert grouped(model).applied_to(model) is model


@given(models, st.integers(1, 9999))
def test_a_window_moves_no_layer_and_no_weight(model, window):
    grouping = grouped(model)
    for index in range(len(grouping.groups)):
        if "window" in grouping.numbers(index):
            edited = validated(grouping.with_number(index, "window", window).applied_to(model))
            for place, before, after in zip(grouping.order, model.layers, edited.layers, strict=True):
                assert after.weights == before.weights
                assert after == before or place == index


@given(models, st.sampled_from(["Sliding", "Full", "Latent"]), st.integers(0, 3))
def test_the_depth_is_kept(model, kind, count):
    grouping = grouped(model).with_group(new_stores(model)[kind], True)
    last = len(grouping.groups) - 1
    edited = grouping.with_count(last, min(count, len(grouping.groups[last])), True).applied_to(model)
    assert len(validated(edited).layers) == len(model.layers)
    assert not edited.layers[0].shares_cache


@given(st.integers(1, 200), st.integers(1, 200))
def test_groups_are_spread_evenly(full, sliding):
    model = custom_model(2, 8, 128)
    grouping = grouped(model).with_group(new_stores(model)["Sliding"], True)
    order = grouping.with_count(0, full, False).with_count(1, sliding, False).order
    assert Counter(order) == {0: full, 1: sliding}
    assert all(abs(sum(order[:n]) - n * sliding / len(order)) <= 1 for n in range(len(order)))


@pytest.mark.parametrize(("count", "keep", "words"), [(60, True, "59 layers"), (1020, False, "1,030 layers")])
def test_impossible_counts_are_refused(count, keep, words):
    with pytest.raises(InputError, match=words):
        grouped(preset("gemma-4-31b")).with_count(0, count, keep)
