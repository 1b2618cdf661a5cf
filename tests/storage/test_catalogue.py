import json
import re
from itertools import groupby
from operator import attrgetter

import pytest

from kvgui.domain.weights import Role
from kvgui.readers.models import read_pasted_config
from kvgui.storage import catalogue
from kvgui.storage.catalogue import OllamaTag, listing, listings, ollama_tags
from kvgui.storage.presets import preset, preset_names, preset_repositories
from tools import write_catalogue
from tools.catalogue import labels
from tools.catalogue.published_sizes import NOISE, with_published_size

SMALL = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_attention_heads": 4,
    "vocab_size": 100,
    "max_position_embeddings": 512,
}


def test_every_listing_describes_its_model():
    assert len(listings()) > 500
    for key, each in listings().items():
        model = each.model()
        assert listing(key.upper()) == each
        assert model.repository == each.repository
        assert (model.parameters, model.weights_bytes) == (each.parameters, each.weights_bytes)
        assert re.fullmatch(r"(20\d\d-[01]\d)?", each.released)


def test_each_shape_is_used_and_stored_once():
    files = list(catalogue.SHAPES.iterdir())
    assert {file.stem for file in files} == {each.shape for each in listings().values()}
    assert len({file.read_bytes() for file in files}) == len(files)


@pytest.mark.parametrize("name", ["", "repository", "Qwen/Qwen3", "Qwen/Qwen3-8B\t", "../presets"])
def test_other_names_are_not_listed(name):
    assert listing(name) is None


def test_a_preset_needs_neither_the_whole_table_nor_other_shapes(monkeypatch):
    monkeypatch.setattr(catalogue, "listings", None)
    catalogue._shape.cache_clear()
    assert preset.__wrapped__("qwen3-8b").source == "Qwen/Qwen3-8B"
    assert catalogue._shape.cache_info().currsize == 1


def test_presets_keep_their_names_and_others_take_their_repositorys():
    for slug, name in preset_names().items():
        assert listing(preset_repositories()[slug]).model().name == name
    assert listing("qwen/qwen3-4b-instruct-2507").model().name == "Qwen3-4B-Instruct-2507"


def test_variants_keep_their_own_facts():
    assert listing("Qwen/Qwen3-4B").model().max_context == 40_960
    assert listing("Qwen/Qwen3-4B-Instruct-2507").model().max_context == 262_144


@pytest.mark.parametrize("field", ["series", "title"])
def test_a_group_stays_together(field):
    groups = [key for key, _ in groupby(listings().values(), attrgetter(field))]
    assert len(groups) == len(set(groups))


@pytest.mark.parametrize(
    ("title", "first"),
    [
        ("Llama 3.1 8B", "meta-llama/Llama-3.1-8B-Instruct"),
        ("Gemma 2 9B", "google/gemma-2-9b-it"),
        ("Qwen3 32B", "Qwen/Qwen3-32B"),
        ("Nemotron 3 Nano 30B-A3B", "nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16"),
    ],
)
def test_the_makers_instruct_build_leads_its_title(title, first):
    assert next(each.repository for each in listings().values() if each.title == title) == first


@pytest.mark.parametrize("suffix", ["", "-Instruct-2507", "-FP8", "-Base", "-GPTQ-Int4", "-4bit"])
def test_builds_fold_under_one_title(suffix):
    assert labels.title(f"someone/Qwen3-30B-A3B{suffix}") == "Qwen3 30B-A3B"


def test_draft_heads_and_embedders_are_told_apart():
    names = ["Qwen/Qwen3-4B", "z-lab/Qwen3-4B-DFlash-b16", "Qwen/Qwen3-Embedding-4B"]
    kinds = [(each.is_draft, each.generates) for each in map(listing, names)]
    assert kinds == [(False, True), (True, True), (False, False)]


def test_a_build_named_as_quantized_is_quantized_or_doubted():
    for each in listings().values():
        if re.search(r"fp8|fp4|awq|gptq|int4|\dbit", each.repository.lower()):
            assert each.quantization or each.model().doubts, each.repository


def test_an_entry_without_its_own_config_says_so():
    assert (
        "derived from Qwen/Qwen2.5-14B"
        in listing("deepseek-ai/DeepSeek-R1-Distill-Qwen-14B").model().doubts[0]
    )


def test_ollama_tags():
    assert ollama_tags()["llama3.1:8b"] == OllamaTag("meta-llama/Llama-3.1-8B-Instruct", "Q4_K_M")
    assert ollama_tags()["gpt-oss:20b"] == OllamaTag("openai/gpt-oss-20b", "")


def test_the_weights_have_their_published_sizes():
    for row in write_catalogue.rows(write_catalogue.TABLES / "sizes.tsv"):
        assert listing(row["repository"]).weights_bytes == pytest.approx(int(row["bytes"]), rel=NOISE), row


def test_a_larger_draft_layer_leaves_the_loaded_weights_alone():
    model = preset("deepseek-v3")
    larger = with_published_size(model, model.weights_bytes + 10**10, "draft")
    assert larger.bytes_without({Role.DRAFT}) == model.bytes_without({Role.DRAFT})
    assert larger.weights_bytes == pytest.approx(model.weights_bytes + 10**10, abs=100)


def test_an_unexplained_difference_scales_every_role():
    model = preset("deepseek-v3")
    doubled = with_published_size(model, 2 * model.weights_bytes)
    assert doubled.bytes_by_role == {role: 2 * size for role, size in model.bytes_by_role.items()}
    assert doubled.parameters == model.parameters


def test_the_tool_reads_what_it_is_given_and_names_what_it_cannot(tmp_path, capsys):
    (tmp_path / "INDEX.tsv").write_text("slug\thf_repo\ngood\tmaker/Good\nbad\tmaker/Bad\n")
    for slug, config in {"good": SMALL, "bad": SMALL | {"hidden_size": "wide"}}.items():
        (tmp_path / slug).mkdir()
        (tmp_path / slug / "config.json").write_text(json.dumps(config))
    models = dict(write_catalogue.read_models(write_catalogue.config_folders([tmp_path]), tmp_path / "out"))
    assert list(models) == ["maker/Good"]
    assert models["maker/Good"].layers == read_pasted_config(json.dumps(SMALL)).layers
    assert "maker/Bad was not read" in capsys.readouterr().out


def test_the_tool_given_no_config_changes_nothing(tmp_path, monkeypatch):
    """If this fails, the labels have changed: run `python -m tools.write_catalogue`."""
    models = {each.repository: each.model() for each in listings().values()}
    before = catalogue.LISTINGS.read_text(encoding="utf-8")
    monkeypatch.setattr(catalogue, "SHAPES", tmp_path)
    monkeypatch.setattr(catalogue, "LISTINGS", tmp_path / "listings.tsv")
    write_catalogue.write(models)
    assert catalogue.LISTINGS.read_text(encoding="utf-8") == before
