"""The setting `tuning_flags`: words such as `--moe-backend=triton` or `VLLM_USE_DEEP_GEMM=0`."""

import re
from collections.abc import Iterator

from kvgui.engines.dialect import FlagReader, Reading
from kvgui.engines.vllm.command.kinds import TUNING_FLAGS, TUNING_SWITCHES, TUNING_VARIABLES
from kvgui.engines.vllm.command.values import compact, object_of
from kvgui.engines.vllm.resolved import Resolved
from kvgui.recipes.words import Flag

_SWITCHES = TUNING_SWITCHES | {name.replace("--", "--no-", 1) for name in TUNING_SWITCHES}
_USUAL_ATTENTION = ("AUTO", "FLASH_ATTN", "FLASHINFER", "TRITON_ATTN")  # these take the default block
_PLAIN_VALUE = re.compile(r"\w[\w.]{0,40}")


def tuning_in(text: str) -> Iterator[Flag]:
    """Commas part the values of a list, unless the value is JSON."""
    for word in text.split():
        name, _, value = word.partition("=")
        values = [value] if value.startswith("{") else value.split(",")
        yield Flag(name, tuple(filter(None, values)))


def doubted_tuning(config: Resolved) -> Iterator[str]:
    """The flags that may change this model's cache after all."""
    own_blocks = config.latent or config.wide_heads or config.media_attention or config.family_block_tokens
    for flag in tuning_in(config.settings.tuning_flags):
        value = "".join(flag.values)
        if flag.name == "--attention-backend" and (own_blocks or value.upper() not in _USUAL_ATTENTION):
            yield flag.name
        if config.recurrent and flag.name == "--disable-chunked-mm-input":  # vLLM may refuse the two together
            yield flag.name
        # Only full graphs need a recurrent state for every running request.
        if config.recurrent and re.search(r'"cudagraph_mode":"(NONE|PIECEWISE)"', value):
            yield flag.name


def _record(flag: Flag, reading: Reading) -> None:
    if flag.name in _SWITCHES:
        word = flag.name
    elif flag.values and flag.value.lstrip().startswith("{"):
        word = f"{flag.name}={compact(object_of(flag))}"
    elif flag.values and all(map(_PLAIN_VALUE.fullmatch, flag.values)):
        word = f"{flag.name}={','.join(flag.values)}"
    else:
        reading.unmodelled.append(flag.name)
        return
    words = reading.extras.setdefault("tuning", {})
    words[flag.name] = word
    # Variables go first, as in a command.
    reading.settings["tuning_flags"] = " ".join(sorted(words.values(), key=lambda word: word.startswith("-")))


READERS: dict[str, FlagReader] = dict.fromkeys(TUNING_FLAGS | _SWITCHES | TUNING_VARIABLES, _record)
