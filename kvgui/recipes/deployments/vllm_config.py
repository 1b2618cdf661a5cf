"""The file that `vllm serve --config` reads: flags without their dashes."""

from kvgui.recipes.deployments.flag_file import flag_words
from kvgui.recipes.deployments.nodes import Fields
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
    turned_off = [
        key for key, value in config.items() if value is False and key.replace("_", "-") in _ON_BY_DEFAULT
    ]
    return Launch(
        words=("vllm", "serve", *flag_words(config), *(f"--no-{key}" for key in turned_off)),
        doubts=tuple(
            f"{key}: false (older releases of vLLM pass it over; write no-{key}: true)" for key in turned_off
        ),
    )
