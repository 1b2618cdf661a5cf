import pytest
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import Gpu
from kvgui.domain.shape import custom_model
from kvgui.storage import library
from kvgui.storage.folders import data_folder


def test_any_name_gets_its_own_file_inside_the_library():
    names = ["a", "A", "../a", "CON", "模型", "模块", "x" * 300]
    gpus = {Gpu(name, 2**30) for name in names}
    for gpu in gpus:
        library.save_gpu(gpu)
    assert set(library.user_gpus()) == gpus
    assert len(list((data_folder() / "gpus").iterdir())) == len(names)


def test_saving_again_replaces_and_deleting_removes():
    for layers in (2, 3):
        library.save_model(model := replace(custom_model(layers, 8, 64), name="Mine"))
    assert library.user_models() == [model]
    library.delete_model("Mine")
    assert library.user_models() == []


@pytest.mark.parametrize("content", [b"", b"{", b"\xff\xfe", b'{"name": "x", "memory_bytes": 0}'])
def test_a_damaged_file_is_skipped(content):
    library.save_gpu(gpu := Gpu("Good", 2**30))
    (data_folder() / "gpus" / "bad.json").write_bytes(content)
    assert library.user_gpus() == [gpu]


@pytest.mark.parametrize("name", [" ", "x" * 301])
def test_what_could_not_be_read_back_is_refused(name):
    with pytest.raises(InputError):
        library.save_gpu(Gpu(name, 2**30))
