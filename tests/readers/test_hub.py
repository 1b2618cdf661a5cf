import os
import subprocess
import sys

import pytest

from kvgui.domain.base import InputError
from kvgui.domain.model import Grade
from kvgui.readers.hub import GgufFile, look_up
from kvgui.readers.models import read_model
from kvgui.storage.folders import data_folder
from kvgui.storage.looked_up import all_kept, kept
from tests.readers.gguf_files import gguf_bytes
from tests.readers.hub_mock import (
    GATED_REPOSITORY,
    GGUF_REPOSITORY,
    SAFETENSORS_REPOSITORY,
    TOKEN,
)
from tests.readers.hub_mock import hub as hub
from tests.readers.model_files import (
    GGUF,
    GGUF_METADATA,
    GGUF_WEIGHTS_BYTES,
    PROJECTOR,
    TINY,
    TINY_PARAMETERS,
    write,
)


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


def test_split_files_are_one_choice_and_the_projector_is_found_above_them(hub):
    split = {"split.count": 2}
    first = gguf_bytes(GGUF_METADATA | split, [("token_embd.weight", (64, 100), "f16")])
    second = gguf_bytes(split, [("blk.0.attn_q.weight", (64, 64), "q8_0")])
    names = [f"UD-Q4_K_XL/a b-UD-Q4_K_XL-0000{number}-of-00002.gguf" for number in (1, 2)]
    others = {"mmproj.gguf": PROJECTOR, "imatrix_a.gguf": b"", "config.json": TINY}
    hub.add("acme/split", {names[0]: first, names[1]: second} | others)
    assert look_up("acme/split") == [GgufFile(names[0], "UD-Q4_K_XL", len(first + second))]
    model = look_up("acme/split", "Q4_K_XL")
    assert model.weights_bytes == GGUF_WEIGHTS_BYTES + 640 * 2
    assert kept("acme/split", "ud-q4_k_xl") == kept("acme/split", names[0]) == model


@pytest.mark.parametrize(
    ("name", "weight_type"),
    [
        ("a.i1-IQ2_XXS.gguf", "IQ2_XXS"),
        ("a-bf16-q4_0.gguf", "Q4_0"),
        ("a-Q6_K_L-imatrix.gguf", "Q6_K_L"),
        ("BF16/a.gguf", "BF16"),
        ("a-mxfp4.gguf", "MXFP4"),
        ("QwQ32.gguf", ""),
    ],
)
def test_the_weight_type_comes_from_the_name(hub, name, weight_type):
    hub.add("acme/one", {name: GGUF})
    assert look_up("acme/one") == [GgufFile(name, weight_type, len(GGUF))]


def test_a_type_never_stands_for_the_wrong_file(hub):
    hub.add(
        "acme/many", dict.fromkeys(["a-Q4_0.gguf", "b-Q4_0.gguf", "a-IQ1_S.gguf", "a-UD-IQ1_S.gguf"], GGUF)
    )
    with pytest.raises(InputError, match="has 2 files for Q4_0"):
        look_up("acme/many", "Q4_0")
    look_up("acme/many", "a-Q4_0.gguf")
    look_up("acme/many", "UD-IQ1_S")
    assert kept("acme/many", "Q4_0") is kept("acme/many", "IQ1_S") is None
    assert look_up("acme/many", "IQ1_S").name == "a-IQ1_S"


@pytest.mark.parametrize("fault", [None, "no ranges"])
def test_a_long_header_is_read_in_steps_and_the_data_never(hub, fault):
    header = gguf_bytes(
        GGUF_METADATA | {"tokenizer.ggml.tokens": ["token"] * 100_000},
        [("token_embd.weight", (64, 100), "f16")],
    )
    hub.add("acme/long", {"long.gguf": header + bytes(2**23)})
    hub.fault = fault
    assert look_up("acme/long", "long.gguf").weights_bytes == 6400 * 2
    assert fault or hub.sent_bytes < 2 * len(header)


def test_the_quantization_file_counts_as_in_a_folder(hub, tmp_path):
    write(tmp_path / "config.json", TINY)
    write(
        tmp_path / "hf_quant_config.json",
        {"quantization": {"quant_algo": "FP8", "kv_cache_quant_algo": "FP8"}},
    )
    hub.add_folder("acme/fp8", tmp_path)
    model = look_up("acme/fp8")
    assert model.wants_fp8_cache and model.layers == read_model(tmp_path).layers


@pytest.mark.parametrize(
    ("repository", "file", "fault", "faulty", "cause"),
    [
        ("acme/absent", None, None, "", "no model called acme/absent"),
        ("acme/../a?b", None, None, "", "not the name of a repository"),
        (GATED_REPOSITORY, None, None, "", "is gated"),
        (GGUF_REPOSITORY, "Q2_K", None, "", "has no Q2_K; it has Q4_K_M, Q8_0"),
        (SAFETENSORS_REPOSITORY, "Q2_K", None, "", "has no GGUF file"),
        (SAFETENSORS_REPOSITORY, None, 429, "00002", "limiting the rate"),
        (SAFETENSORS_REPOSITORY, None, 404, "00002", "00002-of-00003.safetensors is missing"),
        (SAFETENSORS_REPOSITORY, None, 403, "", "refuses access"),
        (SAFETENSORS_REPOSITORY, None, 503, "", "error 503"),
        (SAFETENSORS_REPOSITORY, None, 200, "tree", "not a list of files"),
        (SAFETENSORS_REPOSITORY, None, "cut", "tree", "was cut"),
        (SAFETENSORS_REPOSITORY, None, "cut", "stored", "was cut"),
        (GGUF_REPOSITORY, "Q8_0", "cut", "mmproj", "was cut"),
        (SAFETENSORS_REPOSITORY, None, "endless", "tree", "too long"),
    ],
)
def test_a_failure_is_one_sentence_and_keeps_nothing(hub, repository, file, fault, faulty, cause):
    hub.fault, hub.faulty = fault, faulty
    with pytest.raises(InputError, match=cause) as caught:
        look_up(repository, file)
    assert str(caught.value).endswith(".") and ". " not in str(caught.value)
    assert all_kept() == []


def test_a_file_without_end_is_cut_off(hub):
    hub.fault, hub.faulty = "endless", "stored"
    assert look_up(SAFETENSORS_REPOSITORY).weights_bytes == 2 * TINY_PARAMETERS


@pytest.mark.parametrize(
    ("limit", "value", "fault", "cause"),
    [
        ("hub_connection.SILENCE_SECONDS", 0.05, "silent", "sent nothing"),
        ("hub.MAX_SECONDS", 0, "silent", "took longer"),
        ("hub_connection.MAX_RECEIVED_BYTES", 1000, None, "exceed the limit"),
        ("hub_connection.MAX_REDIRECTS", 0, None, "without end"),
    ],
)
def test_limits(hub, monkeypatch, limit, value, fault, cause):
    monkeypatch.setattr(f"kvgui.readers.{limit}", value)
    hub.fault = fault
    with pytest.raises(InputError, match=cause):
        look_up(SAFETENSORS_REPOSITORY)


def test_it_can_be_cancelled_while_the_server_is_silent(hub):
    def cancel(_fraction):
        if hub.requests:
            raise KeyboardInterrupt

    hub.fault = "silent"
    with pytest.raises(KeyboardInterrupt):
        look_up(SAFETENSORS_REPOSITORY, progress=cancel)
    assert all_kept() == []


def test_offline_mode_is_obeyed(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="HF_HUB_OFFLINE"):
        look_up(SAFETENSORS_REPOSITORY)
    assert hub.requests == []


def test_the_token_goes_only_to_the_hub_and_one_file_is_written(hub, private_home):
    script = f"from kvgui.readers.hub import look_up; look_up({GATED_REPOSITORY!r})"
    variables = {"HF_TOKEN": TOKEN, "HF_HOME": str(private_home / "hf"), "HF_HUB_OFFLINE": "0"}
    subprocess.run([sys.executable, "-c", script], env=os.environ | variables, check=True)
    for path, headers in hub.requests:
        assert ("Authorization" in headers) != path.startswith("/stored/")
        assert headers["User-Agent"].startswith("kvgui/") and ";" not in headers["User-Agent"]
    (written,) = (path for path in private_home.rglob("*") if path.is_file())
    assert written.is_relative_to(data_folder()) and TOKEN not in written.read_text(encoding="utf-8")


@pytest.mark.parametrize("content", [b"{", b"[]", {"version": 999, "name": "a"}])
def test_a_kept_file_that_cannot_be_read_is_passed_over(hub, content):
    look_up(SAFETENSORS_REPOSITORY)
    write(next(data_folder().rglob("*.json")), content)
    assert (kept(SAFETENSORS_REPOSITORY), all_kept()) == (None, [])
