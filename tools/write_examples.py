"""Write resources/examples, which File > Examples lists by name.

python -m tools.write_examples
"""

from msgspec.structs import replace

from kvgui.domain.scenario import Profile
from kvgui.domain.traffic import RequestClass, Traffic
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.profiles.files import SUFFIX, save_profile
from kvgui.storage.bundled import RESOURCES
from tests.scenarios import scenario

FOLDER = RESOURCES / "examples"


def examples():
    server = scenario("llama-3.3-70b", 8192, 48, "h100", 4, engine="vllm")
    node = scenario(
        "deepseek-r1",
        32768,
        64,
        "h200",
        8,
        engine="vllm",
        settings=VllmSettings(decode_context_parallel_size=8),
    )
    mac = scenario(
        "gemma-3-12b",
        32768,
        gpu="m4 16gb",
        engine="ollama",
        weight_precision="Q4_K_M",
        cache_precision="q8_0",
    )
    offloaded = scenario(
        "qwen3-30b-a3b",
        32768,
        gpu="rtx 3060 12gb",
        engine="llama.cpp",
        weight_precision="Q4_K_M",
        settings=LlamaCppSettings(n_cpu_moe=32),
    )
    busy = scenario("qwen3-32b-fp8", 16384, 2, "l40s", engine="vllm", cache_precision="fp8")
    chat_and_documents = (RequestClass(8, 1024, 512, 512), RequestClass(2, 12288, 1024))
    long = scenario("qwen3-32b", 32768, 4, "h200", engine="vllm")
    rivals = (scenario(name, 32768, 4, "h200", engine="vllm") for name in ("gemma-3-27b", "qwen3.5-27b"))
    return {
        "Chat server, Llama 3.3 70B with vLLM on four H100s": Profile(server),
        "Whole node, DeepSeek R1 on eight H200s": Profile(node),
        "Mac, Gemma 3 12B with Ollama in 16 GB": Profile(mac),
        "Experts in RAM, Qwen3 30B-A3B on an RTX 3060": Profile(offloaded),
        "Traffic page, chat and documents on an L40S": Profile(
            busy, traffic=Traffic(users=16, classes=chat_and_documents)
        ),
        "Compare page, full, sliding and hybrid attention": Profile(
            long, pinned=(replace(long, cache_precision="fp8"), *rivals)
        ),
    }


def main():
    for stale in FOLDER.glob(f"*{SUFFIX}"):
        stale.unlink()
    for title, profile in examples().items():
        save_profile(FOLDER / f"{title}{SUFFIX}", profile)


if __name__ == "__main__":
    main()
