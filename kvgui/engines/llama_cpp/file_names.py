"""The name of a GGUF file or download, which tells the model and the type of its weights."""

import re

from msgspec.structs import replace

from kvgui.domain.gguf_mixes import MIXES
from kvgui.domain.quantization import PUBLISHED, WEIGHT_PRECISIONS
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import Reading, model_word

_MIX_IN_NAME = re.compile(
    r"(?i)[-.:_](UD-)?([IT]?Q\d(?:_[A-Z0-9]{1,3}){1,2}|B?FP?16|F32|MXFP4)(_MOE)?(-\d{5}-of-\d{5})?(\.gguf)?$"
)
_MIX_BY_BITS = {
    "1": "Q2_K",
    "2": "Q2_K",
    "3": "Q3_K_M",
    "4": "Q4_K_M",
    "5": "Q5_K_M",
    "6": "Q6_K",
    "8": "Q8_0",
}
_SAME_SIZE = {"MXFP4": "MXFP4_MOE"}
_USUAL_DOWNLOAD = "Q4_K_M"  # what -hf and most of Ollama's tags fetch where no type is named
_PUBLISHER = re.compile(r"^[A-Za-z-]+_(?=[A-Za-z])")  # as in Qwen_Qwen3-8B


def file_name(scenario: Scenario) -> str:
    model, mix = scenario.model, scenario.weight_precision
    if mix not in MIXES and model.source.lower().endswith(".gguf"):
        return model_word(model.source)
    name = _MIX_IN_NAME.sub("", model.source.rpartition("/")[2] if "/" in model.source else model.name)
    return model_word(f"{name}-{mix}.gguf" if mix in MIXES else f"{name}.gguf")


def read_download(name: str, reading: Reading) -> None:
    reading.extras["download"] = True
    read_file_name(name, reading)


def read_file_name(name: str, reading: Reading) -> None:
    name = name.replace("\\", "/")
    if found := _MIX_IN_NAME.search(name):
        reading.extras["mix"] = ((found[1] or "") + found[2]).upper().replace("FP16", "F16")
    plain = _PUBLISHER.sub("", _MIX_IN_NAME.sub("", name).rpartition("/")[2])
    reading.extras |= {"model": name, "plain_model": plain.replace(":", "-")}


def with_named_weights(scenario: Scenario, reading: Reading) -> Scenario:
    stored, mix = scenario.model.quantization, reading.extras.get("mix")
    if mix not in MIXES and not reading.program:  # only a pasted command has a notice to own up to a guess
        return scenario
    if not mix and reading.extras.get("download") and not stored.startswith(("GGUF", "MXFP4")):
        mix = _USUAL_DOWNLOAD
        reading.notices.append(f"It names no type for the weights, so {mix} is assumed.")
    if not mix:
        return _as_published(scenario, reading)
    if mix in (stored, scenario.model.gguf_type):
        return replace(scenario, weight_precision=PUBLISHED, weights_bytes=None)
    mix = _SAME_SIZE.get(mix, mix)
    if mix not in WEIGHT_PRECISIONS:
        named, mix = mix, _MIX_BY_BITS.get(re.sub(r"\D", "", mix)[0], "F16")
        reading.notices.append(f"{mix} stands in for {named}; open the file or type its size.")
    return replace(scenario, weight_precision=mix, weights_bytes=None)


def _as_published(scenario: Scenario, reading: Reading) -> Scenario:
    """A type chosen for an earlier file says nothing of one whose name has none."""
    if "model" not in reading.extras:
        return scenario
    if not (scenario.model.gguf_type or scenario.model.quantization == "MXFP4"):
        reading.notices.append("It names no type for the weights, so they are as published; choose one.")
    return replace(scenario, weight_precision=PUBLISHED)
