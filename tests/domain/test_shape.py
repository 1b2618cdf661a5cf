import pytest

from kvgui.domain.base import InputError
from kvgui.domain.shape import Shape, reshaped, shape_of
from kvgui.domain.stores import KeyValue
from kvgui.storage.presets import preset


def test_an_edited_model_is_custom_and_its_projections_shrink():
    llama = preset("llama-2-7b")
    edited = reshaped(llama, Shape(32, 8, 128))
    assert (edited.name, shape_of(edited)) == ("Custom", Shape(32, 8, 128))
    assert llama.parameters - edited.parameters == 32 * 2 * (32 - 8) * 128 * 4096


def test_the_same_shape_keeps_the_name():
    assert reshaped(preset("llama-2-7b"), Shape(32, 32, 128)).name == "Llama 2 7B"


def test_depth_repeats_the_pattern_and_other_geometries_stay():
    edited = reshaped(preset("gemma-4-31b"), Shape(12, 8, 256))
    assert edited.store_counts == {KeyValue(8, 256, 256, 1024): 10, KeyValue(4, 512, 512): 2}


def test_a_latent_model_has_no_heads_to_change():
    with pytest.raises(InputError, match="no KV heads"):
        reshaped(preset("deepseek-v3"), Shape(61, 8, None))
