"""Write resources/measured.json: the families on which kvgui agrees with every recorded measurement.

python -m tools.write_measured
"""

import json

from kvgui.storage.bundled import RESOURCES
from kvgui.storage.measured import WEIGHTS
from tests.reference.llama_cpp import compare as llama_cpp
from tests.reference.transformers import compare as transformers
from tests.reference.vllm import compare as vllm

RESULTS = {
    "Transformers": transformers.cache_results,
    "vLLM": vllm.cache_results,
    "llama.cpp": llama_cpp.cache_results,
    WEIGHTS: transformers.parameter_results,
}


def agreeing(results):
    results = list(results)
    return sorted({family for family, _ in results} - {family for family, agrees in results if not agrees})


def measured():
    return {engine: agreeing(results()) for engine, results in RESULTS.items()}


if __name__ == "__main__":
    (RESOURCES / "measured.json").write_text(json.dumps(measured(), indent=1) + "\n")
