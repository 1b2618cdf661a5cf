from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kvgui.domain.base import InputError
from kvgui.domain.model import Grade
from kvgui.domain.weights import Role
from kvgui.readers.config.model import model_from_config
from kvgui.readers.models import read_model
from kvgui.readers.stored_weights import with_tensor_sizes
from tests.readers.model_files import (
    POINTER,
    TINY,
    TINY_PARAMETERS,
    TINY_TENSORS,
    write,
    write_safetensors,
    write_sharded,
)

INDEX = "model.safetensors.index.json"


@pytest.fixture
def shards(tmp_path):
    return write_sharded(tmp_path, TINY, TINY_TENSORS, 3)


@pytest.mark.parametrize("name", ["", "config.json", INDEX, "model-00002-of-00003.safetensors"])
def test_any_file_opens_the_folder_and_copies_count_once(tmp_path, shards, name):
    write_safetensors(tmp_path / "consolidated.safetensors", TINY_TENSORS)
    write_safetensors(tmp_path / "adapter_model.safetensors", {"a.lora_A.weight": (8, 64)})
    model = read_model(tmp_path / name)
    assert (model.weights_bytes, model.parameters) == (2 * TINY_PARAMETERS, TINY_PARAMETERS)
    assert (model.weights_grade, model.doubts) == (Grade.EXACT, ())
    assert model.bytes_by_role[Role.KEY] == 2 * 2 * 2048


def test_stored_precision_stands_in_for_a_missing_dtype(tmp_path):
    write(tmp_path / "config.json", TINY)
    model = read_model(write_safetensors(tmp_path / "model.safetensors", TINY_TENSORS, "F32"))
    assert (model.weights_bytes, model.precision) == (4 * TINY_PARAMETERS, "fp32")


@pytest.mark.parametrize("index_only", [False, True])
def test_a_second_copy_of_tied_embeddings_stays_apart(tmp_path, index_only):
    shards = write_sharded(tmp_path, TINY | {"tie_word_embeddings": True}, TINY_TENSORS, 2)
    for shard in shards if index_only else []:
        shard.unlink()
    model = read_model(tmp_path)
    assert (model.weights_bytes, model.parameters) == (2 * TINY_PARAMETERS, TINY_PARAMETERS - 6400)
    assert model.ties_embeddings
    assert model.bytes_by_role[Role.QUERY] == 2 * 2 * 4096


def test_towers_and_draft_layers_stay_out_of_the_layers(tmp_path):
    extra = {
        "visual.blocks.0.w": (500,),
        "eyes.layers.0.w": (50,),
        "mtp.fc.w": (70,),
        "model.layers.2.w": (7,),
    }
    write_sharded(tmp_path, TINY, TINY_TENSORS | extra, 2)
    sizes = read_model(tmp_path).bytes_by_role
    assert (sizes[Role.VISION], sizes[Role.DRAFT], sizes[Role.QUERY]) == (1100, 154, 2 * 2 * 4096)


NAMES = [*TINY_TENSORS, "odd", "visual.w", "mtp.0.w", "model.layers.1.mlp.experts.3.w", "h.0.attn.bias"]


@given(st.dictionaries(st.sampled_from(NAMES), st.integers(0, 10**12)), st.booleans(), st.booleans())
def test_the_total_is_always_the_stored_one(sizes, complete, tied):
    if complete:
        sizes = {name: prod(shape) for name, shape in TINY_TENSORS.items()} | sizes
    model = model_from_config(TINY | {"tie_word_embeddings": tied}, "config.json", "m")
    assert with_tensor_sizes(model, sizes).weights_bytes == sum(sizes.values())


def test_a_clone_without_lfs_opens_from_its_index(tmp_path):
    for shard in write_sharded(tmp_path, TINY, TINY_TENSORS | {"model.layers.0.bias": (9,)}, 3):
        write(shard, POINTER)
    assert read_model(tmp_path).weights_bytes == 2 * TINY_PARAMETERS + 18
    with pytest.raises(InputError, match="Git LFS pointer"):
        read_model(shard)


def test_an_index_with_the_unquantized_size_is_not_believed(tmp_path):
    config = TINY | {"quantization_config": {"quant_method": "fp8"}}
    for shard in write_sharded(tmp_path, config, TINY_TENSORS, 2):
        shard.unlink()
    assert read_model(tmp_path).weights_grade is Grade.ESTIMATED


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: None, "is missing"),
        (lambda content: POINTER, "is a Git LFS pointer"),
        (lambda content: b"", "is truncated"),
        (lambda content: content[:40], "is truncated: it ends inside"),
        (lambda content: content[:-1], "is truncated: it holds"),
        (lambda content: b"\xff" * 8 + content[8:], "is damaged: it claims a header"),
        (lambda content: content[:9] + b"\xff" + content[10:], "has a damaged header"),
        (lambda content: b"<!DOCTYPE html>", "is not a safetensors file"),
    ],
)
def test_a_bad_shard_is_named(tmp_path, shards, damage, cause):
    content = damage(shards[1].read_bytes())
    shards[1].unlink()
    if content is not None:
        write(shards[1], content)
    with pytest.raises(InputError, match=f"{shards[1].name} {cause}"):
        read_model(tmp_path)


def test_weights_need_their_config(tmp_path, shards):
    (tmp_path / "config.json").unlink()
    with pytest.raises(InputError, match=r"no config\.json lies beside it"):
        read_model(shards[0])


def test_progress_can_stop_the_reading(tmp_path, shards):
    def progress(fraction):
        if fraction > 0:
            raise StopIteration

    with pytest.raises(StopIteration):
        read_model(tmp_path, progress)


@pytest.mark.parametrize("name", ["model.safetensors", "blob"])
def test_a_header_may_start_with_a_space(tmp_path, name):
    write(tmp_path / "config.json", TINY)
    path = write_safetensors(tmp_path / name, TINY_TENSORS)
    content = path.read_bytes()
    length = int.from_bytes(content[:8], "little") + 1
    write(path, length.to_bytes(8, "little") + b" " + content[8:])
    assert read_model(path).weights_bytes == 2 * TINY_PARAMETERS


def test_a_snapshot_in_the_hub_cache_comes_from_its_repository(tmp_path):
    config = write(tmp_path / "models--acme--Tiny-1M" / "snapshots" / "abc" / "config.json", TINY)
    model = read_model(config.parent)
    assert (model.name, model.source) == ("Tiny-1M", "acme/Tiny-1M")
