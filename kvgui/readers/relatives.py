"""The listed model that an unlisted name is most like, and the weights that the name implies."""

import re
from functools import cache
from itertools import pairwise

from msgspec import Struct

from kvgui.storage.catalogue import Listing, listings

# The first that a name has decides, so that GPTQ-Int8 is eight bits and AWQ alone four.
_WEIGHTS_BY_SUFFIX = {
    precision: re.compile(rf"(?i)(?:^|[-_.:])(?:{words})(?=$|[-_.:])")
    for precision, words in {
        "mxfp4": "mxfp4",
        "nvfp4": "(?:nv)?fp4(?:a16)?",
        "int4": r"int4|w4a(?:16|8|fp8)|4-?bits?|4b-[0-9]+g",
        "fp8": "(?:mx)?fp8",
        "int8": "int8|w8a(?:16|8)|8-?bits?",
        "bf16": "bf16",
        "fp16": "fp16",
    }.items()
}
_FOUR_BIT_METHODS = re.compile(r"(?i)(?:^|[-_.:])(?:awq|gptq|autoround|bnb|exl[23])(?=$|[-_.:])")
_UNUSUAL_BITS = re.compile(
    r"(?i)[-_.:](?:(?P<whole>[2356])-?bits?|(?P<average>[1-8](?:\.[0-9]{1,3})?)bpw)(?=$|[-_.:])"
)
_MLX_BITS = re.compile(r"(?i)[-_.:]([3468])-?bits?(?=$|[-_.:])")
_MLX_WORD = re.compile(r"(?i)(?:^|[-_./])mlx(?=$|[-_./])")
_SCALE_BITS = 0.5  # a 16-bit scale and offset for 64 weights, as MLX stores them
# Words that say how a model was tuned, packaged or dated, and nothing about its shape.
_DECORATION = re.compile(
    r"instruct|inst|it|chat|base|pt|hf|thinking|reasoning|preview|dynamic|meta|nvidia|c4ai|ai21"
    r"|[0-9]{4}|[01][0-9]|v0\.[0-9]|a[0-9.]+b|[0-9]+e"
)
# Words that do change the shape: a relative must have them too.
_VARIETIES = frozenset(
    (
        *("tiny", "nano", "micro", "mini", "small", "medium", "large", "lite", "air", "flash", "pro", "max"),
        *("super", "ultra", "next", "moe", "vl", "vision", "omni", "multimodal", "audio", "ocr", "tts"),
        *("eagle", "dflash", "assistant", "speculator", "draft", "lora", "reap", "pruned"),
    )
)
_SIZE = re.compile(r"(?:e|[0-9]+x)?([0-9]{1,4}(?:\.[0-9]{1,2})?)([mbt])")
_SIZE_UNITS = {"m": 10**6, "b": 10**9, "t": 10**12}
_SAME_SIZE_WITHIN = 0.2


class _Words(Struct, frozen=True):
    every: frozenset[str]
    core: frozenset[str]  # those that say which model it is, sizes apart
    sizes: frozenset[str]
    weights: str
    versions: dict[str, str]  # the number that follows a word, as 3.1 follows llama


def implied_weights(stem: str) -> str:
    """The weight precision that a name's suffix stands for; empty if it has none."""
    named = (precision for precision, suffix in _WEIGHTS_BY_SUFFIX.items() if suffix.search(stem))
    return next(named, "int4" if _FOUR_BIT_METHODS.search(stem) else "")


def mlx_weights(name: str) -> str:
    """The precision of `mlx-community/…-4bit` or `…-MLX-4bit`; empty for any other name."""
    found = _MLX_BITS.search(name)
    return f"mlx-{found[1]}bit" if found and _MLX_WORD.search(name) else ""


def unusual_bits(stem: str) -> float | None:
    """Bits per weight, where a suffix such as `-6bit` or `-4.25bpw` gives a width that no precision has."""
    if not (found := _UNUSUAL_BITS.search(stem)):
        return None
    return float(found["average"]) if found["average"] else int(found["whole"]) + _SCALE_BITS


def normalized(stem: str) -> str:
    """The same for `Llama-3.1-8B`, `llama3.1-8b` and `Llama 3_1 8B`."""
    apart = re.sub(r"(?<=[a-z]{2})(?=[0-9])", "-", stem.lower())
    dotted = re.sub(r"(?<=-[0-9])_(?=[0-9](?:-|b\b))", ".", apart)
    return "-".join(re.findall(r"[^\W_]+(?:\.[0-9][a-z0-9]*)*", dotted))


def namesake(stem: str) -> Listing | None:
    """The listed repository with this name, whoever owns it."""
    return _by_stem().get(normalized(stem))


def relative(stem: str) -> Listing | None:
    """Its whole name has to be found in this one. The most specific wins, and then the most alike."""
    asked = _words(stem)
    related = [(listing, words) for listing, words in _listed_words() if _is_related(asked, listing, words)]
    if not related:
        return None
    most = max((len(words.core), len(words.sizes & asked.sizes)) for _, words in related)
    related = [
        (one, words) for one, words in related if (len(words.core), len(words.sizes & asked.sizes)) == most
    ]
    if not asked.sizes and len({words.sizes for _, words in related}) > 1:
        return None  # it comes in several sizes, and the name does not say which

    def likeness(candidate: tuple[Listing, _Words]) -> tuple[bool, bool, int, int]:
        _, words = candidate
        shared, other = len(words.every & asked.every), len(words.every - asked.every)
        return words.weights == asked.weights, not words.weights, shared, -other

    listing, _ = max(related, key=likeness)
    return listing


def stem_of(listing: Listing) -> str:
    return listing.repository.rpartition("/")[2]


def _is_related(asked: _Words, listing: Listing, words: _Words) -> bool:
    if not words.core or not words.core <= asked.core or not (asked.core & _VARIETIES) <= words.core:
        return False
    if any(map(_has_digit, asked.core)) and not any(map(_has_digit, words.core)):
        return False  # a later version of a model that has no number
    if any(asked.versions.get(word, version) != version for word, version in words.versions.items()):
        return False
    if words.sizes or not asked.sizes:
        return words.sizes <= asked.sizes or not asked.sizes
    return any(
        abs(_parameters(size) - listing.parameters) <= _SAME_SIZE_WITHIN * listing.parameters
        for size in asked.sizes
    )


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


def _parameters(size: str) -> float:
    found = _SIZE.fullmatch(size)
    assert found
    return float(found[1]) * _SIZE_UNITS[found[2]]


def _words(stem: str) -> _Words:
    weights = implied_weights(stem)
    stem = _UNUSUAL_BITS.sub("", stem)
    for suffix in (*_WEIGHTS_BY_SUFFIX.values(), _FOUR_BIT_METHODS) if weights else ():
        stem = suffix.sub("", stem)
    in_order = normalized(stem).split("-")
    every = frozenset(in_order)
    sizes = frozenset(filter(_SIZE.fullmatch, every))
    core = frozenset(word for word in every - sizes if word and not _DECORATION.fullmatch(word))
    versions = {
        word: after for word, after in pairwise(in_order) if {word, after} <= core and after[0].isdigit()
    }
    return _Words(every, core, sizes, weights, versions)


@cache
def _listed_words() -> list[tuple[Listing, _Words]]:
    return [(listing, _words(stem_of(listing))) for listing in listings().values()]


@cache
def _by_stem() -> dict[str, Listing]:
    return {normalized(stem_of(listing)): listing for listing in reversed(listings().values())}
