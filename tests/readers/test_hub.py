import pytest

from kvgui.domain.base import InputError
from kvgui.domain.model import Grade
from kvgui.readers.hub import GgufFile, look_up
from kvgui.storage.looked_up import all_kept, kept
from tests.readers.hub_mock import GGUF_REPOSITORY, SAFETENSORS_REPOSITORY, hub  # noqa: F401
from tests.readers.model_files import GGUF, GGUF_WEIGHTS_BYTES, TINY_PARAMETERS

# ruff: noqa: F811


def test_weights_are_exact_and_kept_for_use_offline(hub):
    model = look_up(SAFETENSORS_REPOSITORY)
    assert (model.name, model.source) == ("Tiny-1M", SAFETENSORS_REPOSITORY)
    assert (model.weights_bytes, model.weights_grade) == (2 * TINY_PARAMETERS, Grade.EXACT)
    hub.close()
    assert kept(SAFETENSORS_REPOSITORY.upper()) == model
    assert all_kept() == [model]
    with pytest.raises(InputError, match="cannot be reached"):
        look_up(SAFETENSORS_REPOSITORY)


def test_a_gguf_repository_offers_its_files(hub):
    assert look_up(GGUF_REPOSITORY) == [
        GgufFile("Tiny-1M-Q4_K_M.gguf", "Q4_K_M", len(GGUF)),
        GgufFile("Tiny-1M-Q8_0.gguf", "Q8_0", len(GGUF) + 100),
    ]
    model = look_up(GGUF_REPOSITORY, "q4_k_m")
    assert (model.source, model.weights_bytes) == (GGUF_REPOSITORY, GGUF_WEIGHTS_BYTES + 640 * 2)
    assert kept(GGUF_REPOSITORY, "Q4_K_M") == kept(GGUF_REPOSITORY, "tiny-1m-q4_k_m.gguf") == model
    assert kept(GGUF_REPOSITORY) is kept(GGUF_REPOSITORY, "Q8_0") is None
