"""The part of a config.json that describes the language model, and the family that it belongs to."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from kvgui.domain.base import InputError
from kvgui.readers.config.family import class_defaults, family_of, has_entry, is_known, type_by_architecture
from kvgui.readers.config.keys import is_harmless, keys_of_any_cache, keys_of_class, keys_read_by, listed
from kvgui.readers.config.values import MAX_ENTRIES, Config

_NESTINGS = ("text_config", "llm_config", "language_config", "thinker_config.text_config")
# Files that are often picked by mistake, by a key that only they have.
_OTHER_FILES = {
    "peft_type": "a LoRA adapter’s config; open its base model instead",
    "tokenizer_class": "a tokenizer’s config; open the config.json beside it",
    "added_tokens": "a tokenizer; open the config.json beside it",
    "image_processor_type": "a preprocessor’s config; open the config.json beside it",
    "_diffusers_version": "a diffusion model, which has no KV cache",
}


class Decoder(Struct, frozen=True):
    family_name: str
    config: Config  # holds only the keys that count
    doubts: list[str]
    borrowed: list[str] = []  # those among them that the cache follows, though the family does not read them
    strays: dict[str, Any] = {}  # its other keys, less the harmless ones
    outer_strays: dict[str, Any] = {}  # likewise, of the multimodal config around it


def find_decoder(wrapper: Config, is_head: bool) -> Decoder:
    outer_type = type_by_architecture(wrapper.items("architectures")) or wrapper.text("model_type")
    nested = next((section for key in _NESTINGS if (section := wrapper.section(key)).given), wrapper)
    if max(len(nested.given), len(wrapper.given)) > MAX_ENTRIES:
        raise InputError(f"{wrapper.file} is not a model’s config: it has more than {MAX_ENTRIES:,} keys.")
    inner_type = nested.text("model_type") if nested is not wrapper else ""
    model_type = inner_type or wrapper.text("text_model_type") or outer_type
    if not model_type and nested.get("num_hidden_layers") is None:
        found = (what for key, what in _OTHER_FILES.items() if key in wrapper.given)
        what = next(found, "not a model’s config: it has neither model_type nor num_hidden_layers")
        raise InputError(f"{wrapper.file} is {what}.")
    name, family = family_of(outer_type if has_entry(outer_type) else model_type or "unnamed")
    if family.unsupported:
        raise InputError(f"{wrapper.file}: {name} has {family.unsupported}, which kvgui does not understand.")

    doubts = []
    if inner_type and not is_known(outer_type) and is_known(inner_type):
        doubts.append(
            f"The {outer_type[:60]} model around this {name} decoder is unknown and may cache more."
        )
    # Transformers' switch and vLLM's, which turns a decoder into an encoder.
    if nested.get("use_bidirectional_attention") in (True, "all") or nested.get("is_causal") is False:
        doubts.append("This variant attends in both directions, which was not measured.")
    if "flat_layout_unread" in family.traits:
        built = class_defaults(family.like)
        if any(nested.get(key) != built[key] for key in ("num_hidden_layers", "hidden_size")):
            doubts.append("Transformers ignores this config’s sizes; kvgui follows them, as vLLM does.")

    defaults = class_defaults(model_type) or class_defaults(name)
    class_keys = keys_of_class(model_type) or keys_of_class(family.like or name)
    class_keys |= keys_of_class(
        defaults.get("text_model_type", "")
    )  # if the decoder bears its wrapper's type
    if not class_keys:  # with no class to go by, every key counts
        return Decoder(name, Config(wrapper.file, nested.given, defaults, family), doubts)

    def strays(config: Config, read: set[str]) -> dict[str, Any]:
        others = (key for key in config.given if key not in read)
        return {key: config.given[key] for key in others if not is_harmless(key, family, is_head)}

    inner_keys = keys_read_by(family, class_keys)
    outer_keys = inner_keys | keys_of_class(outer_type) | {path.partition(".")[0] for path in _NESTINGS}
    own_keys = outer_keys if nested is wrapper else inner_keys
    borrowed = [key for key in strays(nested, own_keys) if key in keys_of_any_cache()]
    counted = own_keys.union(borrowed)
    config = Config(wrapper.file, nested.given, defaults, family).without(nested.given.keys() - counted)
    # The engines hand a decoder its own section alone; only a repository's own code could pass it more.
    has_own_code = nested is not wrapper and "auto_map" in wrapper.given
    outer_strays = strays(wrapper, outer_keys) if has_own_code else {}
    return Decoder(name, config, doubts, borrowed, strays(nested, counted), outer_strays)


def doubts_about_keys(decoder: Decoder, reads_alike: Callable[[Config], bool]) -> list[str]:
    """vLLM, or a repository's own code, may read a key that the family's class does not.

    Such a key passes if it is off, or if kvgui knows it and taking it at its word gives the same model.
    `reads_alike` tells whether another config does.
    """
    family, doubts = decoder.family_name, []
    if decoder.borrowed and not reads_alike(decoder.config.without(decoder.borrowed)):
        keys = listed(key for key in decoder.borrowed if decoder.config.get(key))
        doubts.append(f"kvgui follows {keys}, as Transformers does; for {family}, other engines may not.")
    doubted = [key for key, value in decoder.outer_strays.items() if value]
    if decoder.strays:
        literal = decoder.config.overridden(decoder.strays)
        alike = reads_alike(literal)
        for key, value in decoder.strays.items():
            matters = (not alike and value is not None) if key in literal.asked else bool(value)
            if matters:
                doubted.append(key)
    if doubted:
        doubts.append(f"kvgui left out {listed(doubted)}, which the {family} family is not known to read.")
    return doubts
