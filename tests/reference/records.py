"""Reading the recorded measurements."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from kvgui.domain.model import Model
from kvgui.engines.plan import Plan
from kvgui.readers.models import read_pasted_config
from kvgui.storage.presets import preset

HERE = Path(__file__).parent


class Outcome(NamedTuple):
    """kvgui's answer beside one record."""

    plan: Plan
    agrees: bool
    refused: bool = False  # by the engine


@cache
def records(name):
    return [json.loads(line) for line in (HERE / name).read_text(encoding="utf-8").splitlines()]


def model_of(record):
    """A record names a preset or a file in models/, or carries the config that it was measured on."""
    if "config" in record:
        return read_pasted_config(json.dumps(record["config"]))
    return _named(record["model"])


@cache
def _named(slug):
    """A file comes first: a few records were measured on only the text part of a preset's config."""
    file = HERE / "models" / f"{slug}.json"
    return msgspec.json.decode(file.read_bytes(), type=Model) if file.exists() else preset(slug)
