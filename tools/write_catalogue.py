"""Write resources/catalogue from published configs, through kvgui's own reader.

    python -m tools.write_catalogue MODELS_DIR... [--keep-configs DIR]

Each MODELS_DIR has <slug>/config.json, perhaps with hf_quant_config.json, and an INDEX.tsv with the columns
`slug` and `hf_repo`. The first folder that has a repository wins, and a repository whose config is not given
stays as it is. The tables in tools/catalogue are explained in docs/catalogue.md.
"""

import argparse
import csv
import json
import shutil
import tempfile
from pathlib import Path

import msgspec
from msgspec.structs import astuple, replace

from kvgui.domain.base import InputError
from kvgui.readers.models import read_model
from kvgui.storage import catalogue
from kvgui.storage.catalogue import Listing
from kvgui.storage.presets import preset_names, preset_repositories
from tools.catalogue import labels
from tools.catalogue.published_sizes import with_published_size

TABLES = Path(__file__).with_name("catalogue")
TEST_MODELS = Path(__file__).parents[1] / "tests" / "reference" / "models"


def rows(path):
    with path.open(encoding="utf-8") as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def changed(config, changes):
    nested = {
        key: changed(config.get(key) or {}, value)
        for key, value in changes.items()
        if isinstance(value, dict)
    }
    return config | changes | nested


def config_folders(collections):
    folders = {}
    for collection in collections:
        for row in rows(collection / "INDEX.tsv"):
            folders.setdefault(row["hf_repo"], collection / row["slug"])
    return folders


def read_amended(source, amendment, folder):
    """The model of the config in `source` with the amendment's changes, which is left in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    for extra in source.glob("hf_quant_config.json"):
        shutil.copyfile(extra, folder / extra.name)
    config = json.loads((source / "config.json").read_bytes())
    changes = json.loads(amendment.get("changes") or "{}")
    (folder / "config.json").write_text(json.dumps(changed(config, changes)))
    model = read_model(folder)
    return replace(model, doubts=(*model.doubts, amendment["doubt"])) if amendment.get("doubt") else model


def read_models(folders, configs):
    amendments = {row["repository"]: row for row in rows(TABLES / "amendments.tsv")}
    sizes = {row["repository"]: row for row in rows(TABLES / "sizes.tsv")}
    slugs = {repository: slug for slug, repository in preset_repositories().items()}
    for repository in folders | amendments:
        amendment = amendments.get(repository, {})
        source = folders.get(amendment.get("sibling") or repository)
        if source is None:
            continue
        try:
            model = read_amended(source, amendment, configs / slugs.get(repository, repository))
        except InputError as error:
            print(f"{repository} was not read: {error}")
            continue
        if size := sizes.get(repository):
            model = with_published_size(model, int(size["bytes"]), size["difference_in"])
        yield repository, model


def described(repository, model, name):
    title = labels.title(repository)
    return Listing(
        repository=repository,
        title=title,
        series=labels.series(title),
        released=labels.released(title),
        parameters=model.parameters,
        weights_bytes=model.weights_bytes,
        quantization=model.quantization,
        is_draft=bool(model.draft_method) or labels.says("drafts", repository),
        generates=model.task == "generate" and not labels.says("not_generating", repository),
        name=name or repository.split("/")[1],
        shape="",
    )


def write(models):
    names = {repository: preset_names()[slug] for slug, repository in preset_repositories().items()}
    listings = [described(repository, model, names.get(repository)) for repository, model in models.items()]
    shapes, lines = {}, ["\t".join(Listing.__struct_fields__)]
    for listing in labels.in_order(listings):
        content = msgspec.json.encode(replace(models[listing.repository], name="", source=""))
        shape = shapes.setdefault(content, listing.repository.lower().replace("/", "--"))
        cells = astuple(replace(listing, shape=shape))
        lines.append("\t".join(cell if isinstance(cell, str) else json.dumps(cell) for cell in cells))
    for old in catalogue.SHAPES.glob("*.json"):
        old.unlink()
    for content, shape in shapes.items():
        (catalogue.SHAPES / f"{shape}.json").write_bytes(content + b"\n")
    catalogue.LISTINGS.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"{len(listings)} repositories in {len(shapes)} shapes")


def refresh_test_models(folders):
    """The models that the engines' records name, other than presets."""
    for folder in folders.values():
        if (file := TEST_MODELS / f"{folder.name}.json").exists():
            file.write_bytes(msgspec.json.encode(read_model(folder)) + b"\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("collections", nargs="*", type=Path, metavar="MODELS_DIR")
    parser.add_argument(
        "--keep-configs", type=Path, help="where to leave the configs for the measuring scripts"
    )
    arguments = parser.parse_args()
    folders = config_folders(arguments.collections)
    models = {listing.repository: listing.model() for listing in catalogue.listings().values()}
    with tempfile.TemporaryDirectory() as scratch:
        models.update(read_models(folders, arguments.keep_configs or Path(scratch)))
    write(models)
    refresh_test_models(folders)


if __name__ == "__main__":
    main()
