"""Write resources/class_keys.json: the config keys that each family's Transformers classes read.

    python tools/readers/write_class_keys.py

Run it with Transformers installed; PyTorch is not needed. A class reads its declared fields, their other
spellings, what it takes out of its keyword arguments, the attributes that it derives (a config's own value
replaces them), and what its model's code looks up on it.
"""

import dataclasses
import inspect
import json
import re
import tomllib
from pathlib import Path

import transformers

RESOURCES = Path(__file__).parents[2] / "resources"
EVERY_CLASS = "*"  # the entry for the keys of the base class
HAS_ENCODER = "is_encoder_decoder"  # every class has this field, but it gives no decoder an encoder
TAKEN_FROM_KEYWORDS = re.compile(r'kwargs(?:\.pop\(|\.get\(|\[)\s*"(\w+)"|"(\w+)" in kwargs')
ASSIGNED = re.compile(r"self\.(\w+) = |@(\w+)\.setter")
LOOKED_UP = re.compile(r'(?:get|has)attr\(\s*(?:self\.)?(?:text_)?(?:config|self),\s*"(\w+)"')


def model_types() -> set[str]:
    """Those that kvgui knows, by their class defaults or by an entry of their own."""
    families = tomllib.loads((RESOURCES / "families.toml").read_text(encoding="utf-8"))
    aliases = {alias for family in families.values() for alias in family.get("also", ())}
    known = {*json.loads((RESOURCES / "class_defaults.json").read_bytes()), *families, *aliases}
    return {name for name in transformers.CONFIG_MAPPING.keys() if name.removesuffix("_text") in known}  # noqa: SIM118


def keys_of(config_class: type) -> set[str]:
    keys = {field.name for field in dataclasses.fields(config_class)}
    spellings = getattr(config_class, "attribute_map", {})
    keys |= {*spellings, *spellings.values()}
    source = inspect.getsource(config_class)
    keys |= {taken or tested for taken, tested in TAKEN_FROM_KEYWORDS.findall(source)}
    keys |= {attribute or settable for attribute, settable in ASSIGNED.findall(source)}
    keys |= set(LOOKED_UP.findall(source))
    if not config_class.is_encoder_decoder:
        keys.discard(HAS_ENCODER)
    file = Path(inspect.getfile(config_class))
    modeling = file.with_name(file.name.replace("configuration_", "modeling_"))
    if modeling.exists():
        keys |= set(LOOKED_UP.findall(modeling.read_text(encoding="utf-8")))
    return {key for key in keys if not key.startswith("_")}


def main() -> None:
    common = {field.name for field in dataclasses.fields(transformers.PreTrainedConfig)} - {HAS_ENCODER}
    table = {EVERY_CLASS: common}
    for model_type in model_types():
        # A multimodal wrapper and its decoder share an entry, since older configs are flat.
        keys = table.setdefault(model_type.removesuffix("_text"), set())
        keys |= keys_of(transformers.CONFIG_MAPPING[model_type]) - common
    lines = [f'  "{name}": "{" ".join(sorted(table[name]))}"' for name in sorted(table)]
    (RESOURCES / "class_keys.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
