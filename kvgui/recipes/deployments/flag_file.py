"""A YAML file of flags without their dashes. It names no program, so the engine that owns them claims it."""

from kvgui.recipes.deployments.nodes import Fields, text_of

# One of these tells the file from other YAML.
KEYS = ("model-path", "tp-size", "mem-fraction-static", "max-running-requests", "chunked-prefill-size")


def is_flag_file(fields: Fields) -> bool:
    return any(key.replace("_", "-") in KEYS for key in fields)


def flag_words(fields: Fields) -> tuple[str, ...]:
    """A switch that is false is left out."""
    words = []
    for key, value in fields.items():
        if value is True:
            words.append(f"--{key}")
        elif isinstance(value, list):
            words += [f"--{key}", *map(text_of, value)] if value else []
        elif value is not None and value is not False:
            words += [f"--{key}", text_of(value)]
    return tuple(words)
