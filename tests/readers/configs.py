"""A small config of our own, in the shape of Llama 3 8B."""

import json

from kvgui.readers.models import read_pasted_config

LLAMA = {
    "model_type": "llama",
    "num_hidden_layers": 32,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "max_position_embeddings": 8192,
}


def read_config(values):
    return read_pasted_config(json.dumps(values))
