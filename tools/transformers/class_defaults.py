"""Write resources/class_defaults.json: what Transformers assumes where a config.json is silent.

    python class_defaults.py

Run it with Transformers installed. Only the keys that kvgui's reader asks for are kept.
"""

import dataclasses
import json
import re
from pathlib import Path

import transformers as tf
from transformers.models.auto import modeling_auto

ROOT = Path(__file__).parents[2]
ENCODERS = [
    "bert",
    "distilbert",
    "modernbert",
    "t5",
    "mt5",
    "m2m_100",
    "deberta",
    "deberta-v2",
    "mpnet",
    "albert",
]
TOWERS = ["siglip_vision_model", "clip_vision_model", "pixtral"]


def keys_in_use():
    files = [*(ROOT / "kvgui/readers/config").glob("*.py"), ROOT / "resources/families.toml"]
    quoted = re.findall(r'"([\w. ]+)"', "".join(file.read_text(encoding="utf-8") for file in files))
    words = set(re.findall(r"\w+", " ".join(quoted)))
    return (words | {f"swa_{word}" for word in words}) - {"model_type", "dtype", "hidden_act", "architecture"}


def plain_defaults(config_class, keys):
    """Declared defaults only: what `__post_init__` derives from them would be wrong for other values."""
    defaults = {field.name: field.default for field in dataclasses.fields(config_class)}
    return {
        key: value
        for key, value in sorted(defaults.items())
        if key in keys and type(value) in (int, float, bool)
    }


def main():
    keys, table = keys_in_use(), {}
    decoders = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    for model_type in [
        *modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
        *decoders,
        *ENCODERS,
        *TOWERS,
    ]:
        config_class, name = tf.CONFIG_MAPPING[model_type], model_type.removesuffix("_text")
        if "text_config" not in config_class.sub_configs:
            table[name] = plain_defaults(config_class, keys)
            continue
        try:
            text = config_class().text_config
        except Exception:  # some wrappers have no complete default
            continue
        if text is not None:
            table.setdefault(name, {"text_model_type": text.model_type})
            table[text.model_type.removesuffix("_text")] = plain_defaults(type(text), keys)
    lines = [f"  {json.dumps(name)}: {json.dumps(table[name])}" for name in sorted(table) if table[name]]
    (ROOT / "resources/class_defaults.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
