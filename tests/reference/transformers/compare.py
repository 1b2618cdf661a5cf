"""kvgui's answers to the cases measured on Transformers."""

from contextlib import suppress
from functools import cache

from kvgui.domain.base import InputError
from kvgui.domain.model import PLAIN_PRECISIONS
from tests.reference.records import Outcome, model_of, records
from tests.scenarios import estimate


def answer(record, model=None):
    settings = record["settings"]
    load = settings["context"], settings["batch"]
    precision = PLAIN_PRECISIONS[settings.get("kv_dtype", "bfloat16")]
    return estimate(model or model_of(record), *load, engine="transformers", cache_precision=precision)


@cache
def readable():
    """Each record with its model, less those whose config kvgui refuses."""
    found = []
    for name in ("cases", "precisions", "families"):
        for record in records(f"transformers/{name}.jsonl"):
            with suppress(InputError):
                found.append((record, model_of(record)))
    return found


def outcomes():
    for record, model in readable():
        got, expect = answer(record, model), record["expect"]
        agrees = (got.kv_bytes, got.state_bytes) == (expect["kv_bytes"], expect["state_bytes"])
        yield Outcome(got.plan, agrees)


def parameter_results():
    """Published models decide for their family; class defaults, often no real model, only for the rest."""
    published = {model.family for record, model in readable() if "model" in record}
    for record, model in readable():
        counts = "model" in record or (model.family not in published and record["id"].endswith("/default"))
        if counts and (parameters := record["expect"].get("parameters")):
            yield model.family, abs(model.parameters / parameters - 1) <= 0.01
