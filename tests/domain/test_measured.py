from zlib import crc32

from msgspec.structs import replace

from kvgui.domain.measured import model_checksum
from kvgui.domain.model import Layer, Model
from kvgui.domain.stores import KeyValue
from kvgui.domain.weights import Role, Weight

LAYER = Layer((KeyValue(2, 16, 16),), (Weight(Role.MLP, 100, 200),))
MODEL = Model(name="Small", hidden_size=64, vocabulary=1000, query_heads=4).with_layers([LAYER] * 2)


def test_the_checksum_is_the_one_that_saved_profiles_hold():
    layer = b'[[{"heads":2,"key_dim":16,"store":"keyvalue","value_dim":16}],false]'
    assert model_checksum(MODEL) == crc32(
        b'[[64,1000,4,0],[0,0,"bf16",""],{"mlp":400},[%b,%b]]' % (layer, layer)
    )


def test_a_new_field_or_name_keeps_the_checksum():
    class Later(Model, frozen=True, kw_only=True):
        novelty: int

    fields = {name: getattr(MODEL, name) for name in MODEL.__struct_fields__}
    assert model_checksum(Later(**fields, novelty=1)) == model_checksum(MODEL)
    assert model_checksum(replace(MODEL, name="Other", doubts=("Unsure.",))) == model_checksum(MODEL)


def test_other_layers_or_weights_change_the_checksum():
    wider, heavier = (
        replace(LAYER, stores=(KeyValue(4, 16, 16),)),
        replace(LAYER, weights=(Weight(Role.MLP, 100, 400),)),
    )
    shapes = ([LAYER] * 2, [LAYER] * 3, [LAYER, wider], [LAYER, heavier])
    assert len({model_checksum(MODEL.with_layers(layers)) for layers in shapes}) == len(shapes)
