"""Which of a config's keys its family reads, which are harmless, and which are strays."""

import re
import tomllib
from collections.abc import Iterable, Set
from functools import cache
from typing import Any

import msgspec

from kvgui.readers.config.family import Family
from kvgui.storage.bundled import RESOURCES

_EVERY_CLASS = "*"
_KEYS_NAMED = 5
_LONGEST_KEY = 60  # far more than any real key has


@cache
def _class_keys() -> dict[str, str]:
    return msgspec.json.decode((RESOURCES / "class_keys.json").read_bytes(), type=dict[str, str])


@cache
def _shared_keys() -> dict[str, Any]:
    return tomllib.loads((RESOURCES / "config_keys.toml").read_text(encoding="utf-8"))


@cache
def _harmless() -> re.Pattern[str]:
    return re.compile("|".join(" ".join(_shared_keys()["harmless"].values()).split()))


def keys_of_class(model_type: str) -> set[str]:
    """Empty if Transformers has no class for this type."""
    return set(_class_keys().get(model_type.removesuffix("_text"), "").split())


def keys_read_by(family: Family, class_keys: Set[str]) -> set[str]:
    spelled_otherwise = {spelling.partition(".")[0] for spelling in family.keys.values()}
    everywhere = keys_of_class(_EVERY_CLASS) | set(_shared_keys()["any_family"].split())
    return {*class_keys, *family.reads, *spelled_otherwise, *everywhere}


def keys_of_any_cache() -> set[str]:
    return set(_shared_keys()["any_cache"].split())


def is_harmless(key: str, family: Family, is_head: bool = False) -> bool:
    if is_head and key in _shared_keys()["harmless_in_heads"].split():
        return True
    return key in family.harmless or (len(key) <= _LONGEST_KEY and bool(_harmless().fullmatch(key)))


def module_spellings() -> dict[str, str]:
    return dict(_shared_keys()["modules"])


def is_unsized_module(entry: str) -> bool:
    """Whether a quantization config's entry names something that kvgui does not size by name."""
    words, endings = (_shared_keys()[key].split() for key in ("unsized_modules", "unsized_endings"))
    return any(word in entry for word in words) or entry.rstrip("$*.").endswith(tuple(endings))


def listed(keys: Iterable[str]) -> str:
    """The first few, short enough for a sentence."""
    names = [key[:_LONGEST_KEY] for key in keys]
    text = ", ".join(names[:_KEYS_NAMED])
    return f"{text} and {len(names) - _KEYS_NAMED:,} more" if len(names) > _KEYS_NAMED else text
