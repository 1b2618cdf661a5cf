"""A record's settings as the flags that the engine was started with."""

import json

ONLY_FOR_MEASURING = {"hf_overrides", "engram_config"}
NO_NEGATIVE_FLAG = {"swa_full"}


def flags(settings):
    words = []
    for key, value in settings.items():
        name = key.replace("_", "-")
        if value is None or key in ONLY_FOR_MEASURING:
            continue
        if value is False and key in NO_NEGATIVE_FLAG:
            continue
        if isinstance(value, bool):
            words.append(f"--{name}" if value else f"--no-{name}")
        elif isinstance(value, list):
            words += [f"--{name}", *map(str, value)]
        else:
            words += [f"--{name}", json.dumps(value) if isinstance(value, dict) else str(value)]
    return words
