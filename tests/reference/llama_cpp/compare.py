"""kvgui's answers to the cases measured on llama-server.

heads.tar.xz holds the GGUF headers that tools/llama_cpp/make_gguf.py wrote; unpack it there to measure again.
"""

import csv
import tarfile
import tempfile
from functools import cache
from pathlib import Path

from kvgui.domain.units import TIB
from kvgui.engines.dialect import Given
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import with_flags
from kvgui.readers.models import read_model
from tests.reference.flags import flags
from tests.reference.records import Outcome, model_of, records
from tests.scenarios import scenario


@cache
def heads():
    """For each file's name: the model read from it, the config that it was made from, and its type."""
    with (
        tempfile.TemporaryDirectory() as name,
        tarfile.open(Path(__file__).with_name("heads.tar.xz")) as archive,
    ):
        archive.extractall(name, filter="data")
        folder = Path(name, "gguf")
        rows = csv.DictReader((folder / "INDEX.tsv").read_text().splitlines(), delimiter="\t")
        return {
            row["file"].removesuffix(".head"): (
                read_model(folder / row["file"]),
                row["config_slug"],
                row["quantization"],
            )
            for row in rows
        }


def answer(record, model, **fields):
    base = scenario(model, gpu="h100", vram=4 * TIB, engine="llama.cpp", **fields)
    return Estimate(with_flags(base, flags(record["settings"]), Given()))


def from_gguf(record):
    return heads()[record["model"]][0]


def from_config(record):
    """None for the file in an old layout, which no config stands for."""
    return None if "legacy" in record["model"] else model_of({"model": heads()[record["model"]][1]})


def figures(record, model):
    """What kvgui says and what llama-server said, in the same form."""
    got, expect = answer(record, model), record.get("expect")
    if not expect or got.usage.will_not_start:
        return bool(got.usage.will_not_start), not expect
    return (got.kv_bytes, got.state_bytes), (expect["kv_bytes"], expect["state_bytes"])


def outcomes():
    for record in records("llama_cpp/cases.jsonl"):
        for model in filter(None, (from_gguf(record), from_config(record))):
            got, expected = figures(record, model)
            yield Outcome(answer(record, model).plan, got == expected, "expect" not in record)
