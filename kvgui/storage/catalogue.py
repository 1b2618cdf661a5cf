"""The bundled repositories. `tools/write_catalogue.py` writes them; docs/catalogue.md explains the files."""

from functools import cache

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.model import Model
from kvgui.storage.bundled import RESOURCES

FOLDER = RESOURCES / "catalogue"
LISTINGS = FOLDER / "listings.tsv"
SHAPES = FOLDER / "shapes"


class Listing(Struct, frozen=True, array_like=True):
    """One repository on Hugging Face: a row of listings.tsv."""

    repository: str
    title: str  # the model that its variants fold under
    series: str
    released: str  # such as 2025-04; empty if unknown
    parameters: int
    weights_bytes: int
    quantization: str
    is_draft: bool  # a draft head, useless alone
    generates: bool  # not so an embedding, reranker or reward model
    name: str
    shape: str  # the file in shapes/, which equal models share

    def model(self) -> Model:
        return replace(_shape(self.shape), name=self.name, source=self.repository)


class OllamaTag(Struct, frozen=True):
    repository: str  # not always a listed one
    weight_type: str  # such as Q4_K_M; empty for the weights as published


@cache
def listings() -> dict[str, Listing]:
    """By lower-case repository: the most used series first, then the newest model, then its usual build."""
    found = msgspec.convert(table_rows(LISTINGS.name), list[Listing], strict=False)
    return {each.repository.lower(): each for each in found}


def listing(repository: str) -> Listing | None:
    """In any letter case. Only its own row is parsed, since every start-up asks for one."""
    row = _unparsed_rows().get(repository.lower())
    return msgspec.convert(row.split("\t"), Listing, strict=False) if row else None


@cache
def ollama_tags() -> dict[str, OllamaTag]:
    """By the whole tag, such as `llama3.1:latest`."""
    rows = table_rows("ollama_tags.tsv")
    return {tag: OllamaTag(repository, weight_type) for tag, repository, weight_type in rows}


def table_rows(file: str) -> list[list[str]]:
    return [line.split("\t") for line in _lines(file)]


def _lines(file: str) -> list[str]:
    _heading, *lines = (FOLDER / file).read_text(encoding="utf-8").splitlines()
    return lines


@cache
def _unparsed_rows() -> dict[str, str]:
    return {line[: line.index("\t")].lower(): line for line in _lines(LISTINGS.name)}


@cache
def _shape(name: str) -> Model:
    return msgspec.json.decode((SHAPES / f"{name}.json").read_bytes(), type=Model)
