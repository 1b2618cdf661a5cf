"""Write resources/presets from published configs, through kvgui's own reader.

    python -m tools.write_presets MODELS_DIR CONFIGS_DIR

MODELS_DIR/<slug>/config.json is the file from the repository that presets.tsv names. A row with a
`config` starts from that sibling's file instead, and applies `changes`: the values in which the
repository's config differs. A preset whose config is not there stays as it is. Each resulting
config is left in CONFIGS_DIR for the measuring scripts.
Models in MODELS_DIR that are no preset go to tests/reference/models, where only the tests use them.
"""

import csv
import json
import shutil
import sys
from pathlib import Path

import msgspec
from msgspec.structs import replace

from kvgui.readers.models import read_model
from kvgui.storage.json_text import readable_json
from kvgui.storage.presets import FOLDER

OTHERS = Path(__file__).parents[1] / "tests" / "reference" / "models"


def changed(config, changes):
    nested = {key: changed(config[key], value) for key, value in changes.items() if isinstance(value, dict)}
    return config | changes | nested


def main(models, configs):
    with Path(__file__).with_name("presets.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    for row in rows:
        source, folder = models / (row["config"] or row["slug"]), configs / row["slug"]
        if not source.exists():
            continue
        folder.mkdir(parents=True, exist_ok=True)
        for extra in source.glob("hf_quant_config.json"):
            shutil.copyfile(extra, folder / extra.name)
        config = changed(
            json.loads((source / "config.json").read_bytes()), json.loads(row["changes"] or "{}")
        )
        (folder / "config.json").write_text(json.dumps(config))
        model = replace(read_model(folder), name=row["name"], source=row["repository"])
        (FOLDER / f"{row['slug']}.json").write_bytes(readable_json(model))
    FOLDER.with_suffix(".json").write_text(
        json.dumps({row["slug"]: row["name"] for row in rows}, indent=2) + "\n"
    )
    OTHERS.mkdir(exist_ok=True)
    for config in models.glob("*/config.json"):
        if not (FOLDER / f"{config.parent.name}.json").exists():
            (OTHERS / f"{config.parent.name}.json").write_bytes(
                msgspec.json.encode(read_model(config)) + b"\n"
            )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
