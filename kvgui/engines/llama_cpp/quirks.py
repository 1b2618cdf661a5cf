"""Where llama.cpp treats a family differently from the rest, and what the apps built on it assume."""

from msgspec import Struct

from kvgui.domain.settings.llama_cpp import App


class Quirk(Struct, frozen=True):
    ignores_window: bool = False  # it pays for the whole context
    expands_latent: bool = False
    index_has_values: bool = False  # an unused V row beside each index key
    no_fp8_cache: bool = False
    one_slot_in_ollama: bool = False


_NEVER_SLIDE = (
    *("ministral", "mistral", "mixtral", "phi3", "phimoe"),
    *("qwen2", "qwen3", "smollm3", "starcoder2"),
)
_ONE_SLOT = ("lfm2", "lfm2_moe", "mllama", "nemotron_h", "qwen3_5", "qwen3_5_moe", "qwen3_next", "qwen3_vl")

QUIRKS = {
    **dict.fromkeys(_NEVER_SLIDE, Quirk(ignores_window=True)),
    **dict.fromkeys(_ONE_SLOT, Quirk(one_slot_in_ollama=True)),
    "minicpm3": Quirk(expands_latent=True),
    "minimax_m3_vl": Quirk(index_has_values=True, no_fp8_cache=True),
}


class AppDefaults(Struct, frozen=True):
    unified: bool = False
    least_slots: int = 1
    ubatch_tiers: tuple[tuple[int, int], ...] = ((0, 512),)  # above so much context: the micro-batch
    cache_types: tuple[str, ...] | None = None  # where it offers only some, for K and V alike


APPS: dict[App, AppDefaults] = {
    "llama-server": AppDefaults(),
    "Ollama": AppDefaults(
        ubatch_tiers=((0, 512), (4096, 1024), (32768, 2048)), cache_types=("fp16", "q8_0", "q4_0")
    ),
    "LM Studio": AppDefaults(unified=True, least_slots=4),
}
