"""The model that the options name. Each reader is imported only when needed, as each costs milliseconds."""

import os.path
from pathlib import Path

from kvgui.api.options import Options
from kvgui.domain.base import InputError
from kvgui.domain.named import Named
from kvgui.domain.shape import custom_model
from kvgui.storage.catalogue import listing
from kvgui.storage.defaults import default_scenario
from kvgui.storage.presets import preset, preset_names

_FILES_SHOWN = 8


def chosen_model(options: Options) -> Named:
    if (name := options.model) is None:
        if options.layers and options.kv_heads and options.head_dim:
            return Named(custom_model(options.layers, options.kv_heads, options.head_dim))
        return Named(default_scenario().model)
    if os.path.exists(name):  # noqa: PTH110 (Path.exists raises on an overlong name)
        from kvgui.readers.models import read_model

        return Named(read_model(Path(name)))
    if name in preset_names():
        return Named(preset(name))
    if options.online:
        return _looked_up(name)
    if listed := listing(name):
        from kvgui.storage.looked_up import kept

        return Named(kept(name) or listed.model())
    return _known_offline(name)


def _known_offline(name: str) -> Named:
    from kvgui.readers.names import UnknownModel, hub_name, model_named

    if name.startswith((".", "/", "~")) or name.lower().endswith((".json", ".safetensors")):
        raise InputError(f"There is no file or folder {name[:200]!r}.")
    try:
        return model_named(name)
    except UnknownModel as error:
        from difflib import get_close_matches

        if hub_name(name):
            hint = "add --online to look it up on Hugging Face, or give its config."
        elif near := get_close_matches(name[:100].lower(), preset_names(), n=1):
            hint = f"did you mean {near[0]}?"
        else:
            hint = "see kvgui estimate --list presets."
        raise InputError(f"{error.name[:100]!r} is not a known model, a file or a folder; {hint}") from error


def _looked_up(name: str) -> Named:
    from kvgui.readers.hub import look_up
    from kvgui.readers.names import hub_name, named_weights

    if not (asked := hub_name(name)):
        return _known_offline(name)
    found = look_up(asked.repository, asked.file)
    if not isinstance(found, list):
        return named_weights(name, found)
    types = ", ".join(file.weight_type or file.name for file in found[:_FILES_SHOWN])
    more = f" and {len(found) - _FILES_SHOWN} more" if found[_FILES_SHOWN:] else ""
    raise InputError(f"{asked.repository} has several GGUF files; add a colon and one of {types}{more}.")
