"""A repository's title, series, date and place in the list, by the rules of labels.toml."""

import re
import tomllib
from pathlib import Path

from kvgui.storage.catalogue import Listing

RULES = tomllib.loads(Path(__file__).with_name("labels.toml").read_text(encoding="utf-8"))
OTHER_SERIES = "Other"
_VARIANT = re.compile(RULES["variant_words"], re.IGNORECASE | re.VERBOSE)
_SIZE = re.compile(r"[ae]?[\d.]+[bmt]", re.IGNORECASE)
_HYPHENATED = ("DeepSeek", "GLM", "MiniMax", "MiMo")  # as their makers write them
_JOINED = re.compile(r" (?=A[\d.]+B\b|(?:VL|Next|Coder|Omni|Audio|H1)\b)|(?<=^Phi) ")


def says(rule, repository):
    return re.search(RULES[rule], repository, re.IGNORECASE) is not None


def title(repository):
    for pattern, given in RULES["titles"].items():
        if re.search(pattern, repository, re.IGNORECASE):
            return given
    words = [_spelled(word) for word in repository.split("/")[1].split("-") if not _VARIANT.fullmatch(word)]
    return "-".join(words) if words[0] in _HYPHENATED else _JOINED.sub("-", " ".join(words))


def _spelled(word):
    if _SIZE.fullmatch(word):
        return word.upper()
    if word.islower() and not re.match(r"v\d", word):
        return RULES["spellings"].get(word, word.capitalize())
    return word


def _first_match(table, title):
    return next((key for key, pattern in RULES[table].items() if re.match(pattern, title, re.IGNORECASE)), "")


def series(title):
    return _first_match("series", title) or OTHER_SERIES


def released(title):
    return _first_match("released", title)


def _preference(listing: Listing):
    """Among a model's builds: the maker's before others', plain before quantized, instruct before base."""
    owner, name = listing.repository.lower().split("/")
    is_own_series = owner == "nvidia" and listing.series == "Nemotron"
    return (
        listing.is_draft,
        re.fullmatch(RULES["rebuilders"], owner, re.IGNORECASE) is not None and not is_own_series,
        re.search(r"-(fp8|mxfp|nvfp4|awq|gptq|int4|\dbit|w\da)", name) is not None,
        re.search(r"-(base|pretrain|think|reasoning|preview)", name) is not None,
        re.search(r"-(instruct|it|chat)\b", name) is None,
        len(name),
        listing.repository,
    )


def in_order(listings):
    """Each sort keeps the order of the one before among its equals."""
    places = [*RULES["series"], OTHER_SERIES]
    ordered = sorted(listings, key=_preference)
    sizes = {listing.title: listing.parameters for listing in reversed(ordered)}
    ordered.sort(key=lambda listing: (sizes[listing.title], listing.title))
    ordered.sort(
        key=lambda listing: (not listing.released, listing.released, _generation(listing.title)), reverse=True
    )
    return sorted(ordered, key=lambda listing: places.index(listing.series))


def _generation(title):
    """The title without its size, so that the sizes of one generation stay together."""
    return re.sub(r"[ -][AE]?[\d.]+[BMT]\b.*", "", title)
