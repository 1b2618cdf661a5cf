"""The config reader against the engines' records. Elsewhere they are tested on presets, which are frozen."""

from collections import Counter
from functools import cache

import pytest

from kvgui.domain.weights import IDLE_ROLES
from tests.readers.configs import read_config
from tests.readers.published import PUBLISHED
from tests.reference.records import model_of, records
from tests.scenarios import estimate

CASES = [case for case in records("transformers/cases.jsonl") if case["model"] in PUBLISHED]


@cache
def published(name):
    return read_config(PUBLISHED[name])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_config_gives_what_transformers_holds(case):
    model, settings, expect = published(case["model"]), case["settings"], case["expect"]
    load = settings["context"], settings["batch"]
    got = estimate(model, *load, engine="transformers", cache_precision="bf16")
    assert (got.kv_bytes, got.state_bytes) == (expect["kv_bytes"], expect["state_bytes"])
    if expect["parameters"]:
        assert model.parameters == pytest.approx(expect["parameters"], rel=0.01)


def parameters_by_role(weights):
    counts = Counter()
    for weight in weights:
        counts[weight.role] += weight.parameters
    return counts


def outline(model):
    """All but the name, the context limit, draft layers and the format of the weights."""
    sizes = ("hidden_size", "vocabulary", "query_heads", "textbook_kv_heads", "textbook_head_dim")
    sizes += ("mlp_width", "experts", "active_experts", "state_precision", "family", "doubts")
    layers = [(layer.stores, layer.shares_cache, parameters_by_role(layer.weights)) for layer in model.layers]
    outer = parameters_by_role(weight for weight in model.weights if weight.role not in IDLE_ROLES)
    return {name: getattr(model, name) for name in sizes}, outer, layers


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_config_gives_the_model_on_which_the_other_engines_records_are_tested(name):
    """So vLLM's and llama.cpp's records, which also depend on the order of layers, bind the reader too."""
    assert outline(published(name)) == outline(model_of({"model": name}))
