"""The file that `vllm serve --config` reads: flags without their dashes."""

from kvgui.recipes.deployments.nodes import Fields, text_of
from kvgui.recipes.launch import Launch

# One of these tells the file from other YAML.
KEYS = (
    *("model", "served-model-name", "max-model-len", "gpu-memory-utilization", "kv-cache-dtype"),
    *("tensor-parallel-size", "pipeline-parallel-size", "data-parallel-size", "max-num-seqs"),
    *("max-num-batched-tokens", "enable-prefix-caching", "no-enable-prefix-caching", "enforce-eager"),
    *("compilation-config", "speculative-config", "async-scheduling", "kv-cache-memory-bytes", "block-size"),
)
_ON_BY_DEFAULT = ("enable-prefix-caching", "enable-chunked-prefill", "async-scheduling")


def is_config(fields: Fields) -> bool:
    keys = (key.replace("_", "-") for key in fields)
    return any(key in KEYS for key in keys) and not isinstance(fields.get("model"), dict | list)


def launch_of(config: Fields) -> Launch:
    words = ["vllm", "serve"]
    doubts = []
    for key, value in config.items():
        if value is True:
            words.append(f"--{key}")
        elif value is False:
            if key.replace("_", "-") in _ON_BY_DEFAULT:
                words.append(f"--no-{key}")
                doubts.append(f"{key}: false (older releases of vLLM pass it over; write no-{key}: true)")
        elif isinstance(value, list):
            words += [f"--{key}", *map(text_of, value)] if value else []
        elif value is not None:
            words += [f"--{key}", text_of(value)]
    return Launch(words=tuple(words), doubts=tuple(doubts))
