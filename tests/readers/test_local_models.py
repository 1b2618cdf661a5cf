import pytest

from kvgui.domain.base import InputError
from kvgui.domain.weights import Role
from kvgui.readers import ollama
from kvgui.readers.local_models import app_of, find_models, locations
from kvgui.readers.models import read_model
from tests.readers.gguf_files import gguf_bytes
from tests.readers.model_files import (
    GGUF,
    GGUF_WEIGHTS_BYTES,
    PROJECTOR,
    TINY,
    isolate_stores,
    write,
    write_ollama,
)


@pytest.fixture
def home(private_home, monkeypatch):
    isolate_stores(monkeypatch, private_home)
    return private_home


def test_gguf_is_known_by_its_content(tmp_path):
    assert read_model(write(tmp_path / "blob", GGUF)).weights_bytes == GGUF_WEIGHTS_BYTES


def test_a_folder_opens_its_one_gguf_model_with_the_projector(tmp_path):
    write(tmp_path / "config.json", TINY)
    write(tmp_path / "a.gguf", GGUF)
    projector = write(tmp_path / "mmproj-f16.gguf", PROJECTOR)
    model = read_model(tmp_path)
    assert (model.name, model.weights_bytes) == ("a", GGUF_WEIGHTS_BYTES + 1280)
    with pytest.raises(InputError, match="vision projector"):
        read_model(projector)
    write(tmp_path / "b.gguf", GGUF)
    with pytest.raises(InputError, match=r"2 GGUF models.*a\.gguf, b\.gguf"):
        read_model(tmp_path)


def test_another_models_projector_is_left_out(tmp_path):
    other = gguf_bytes({"clip.vision.projection_dim": 96}, [("mm.0.weight", (10, 96), "f16")])
    write(tmp_path / "mmproj-f16.gguf", other)
    assert read_model(write(tmp_path / "a.gguf", GGUF)).weights_bytes == GGUF_WEIGHTS_BYTES


def test_an_ollama_model_opens_by_manifest_or_blob(tmp_path):
    manifest = write_ollama(tmp_path, "m", "1b", model=GGUF, projector=PROJECTOR, params=b'{"num_ctx": 512}')
    blob = next(path for path in (tmp_path / "blobs").iterdir() if path.read_bytes() == GGUF)
    for path in (manifest, blob):
        model = read_model(path)
        assert (model.name, model.bytes_by_role[Role.VISION]) == ("m:1b", 1280)
        assert (app_of(path), ollama.num_ctx(path)) == ("ollama", 512)
    blob.unlink()
    with pytest.raises(InputError, match="m:1b are missing"):
        read_model(manifest)


def test_finds_the_models_of_each_program(home):
    repository = home / "hf/hub/models--acme--tiny"
    write(repository / "refs/main", b"old")
    main = write(repository / "snapshots/old/config.json", TINY).parent
    write(repository / "snapshots/new/config.json", TINY)
    write(home / "hf/hub/models--acme--tokenizer/snapshots/a/tokenizer.json", {})
    manifest = write_ollama(home / "ollama", "m", "1b", model=GGUF)
    write(home / ".lmstudio/settings.json", {"downloadsFolder": str(home / "moved")})
    files = [write(home / f"moved/acme/big/big-0000{n}-of-00002.gguf", GGUF) for n in (1, 2)]
    write(home / "moved/acme/big/mmproj-big.gguf", PROJECTOR)
    assert [model for place in locations() for model in find_models(place)] == [
        ("acme/tiny", "Hugging Face", main),
        ("m:1b", "Ollama", manifest),
        ("big", "LM Studio", files[0]),
    ]
    assert [app_of(path) for path in (main, manifest, files[0])] == [None, "ollama", "lm-studio"]


@pytest.mark.parametrize("home", ["~", "$HOME"])
@pytest.mark.parametrize(("name", "below"), [("HF_HOME", "hub"), ("HF_HUB_CACHE", ""), ("OLLAMA_MODELS", "")])
def test_variables_may_name_the_home_folder(monkeypatch, private_home, home, name, below):
    isolate_stores(monkeypatch, private_home)
    monkeypatch.setenv(name, f"{home}/elsewhere")
    assert private_home / "elsewhere" / below in [location.folder for location in locations()]
