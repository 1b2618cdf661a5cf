"""Where llama.cpp treats a family differently from the rest."""

from msgspec import Struct

from kvgui.domain.model import Model


class Quirk(Struct, frozen=True):
    ignores_window: bool = False  # it pays for the whole context
    slides_only_with_layers: int | None = None  # at any other depth it ignores the window
    expands_latent: bool = False
    index_has_values: bool = False  # an unused V row beside each index key
    no_fp8_cache: bool = False
    one_slot_in_ollama: bool = False


_NEVER_SLIDE = (
    *("glm4_moe", "llama", "minimax_m2", "ministral", "mistral", "mixtral", "phi3", "phimoe"),
    *("qwen2", "qwen2_moe", "qwen3", "qwen3_moe", "smollm3", "starcoder2"),
)
_ONE_SLOT = (
    "lfm2",
    "lfm2_moe",
    "mllama",
    "nemotron_h",
    "qwen3_5",
    "qwen3_5_moe",
    "qwen3_next",
    "qwen3_vl",
    "qwen3_vl_moe",
)

QUIRKS = {
    **dict.fromkeys(_NEVER_SLIDE, Quirk(ignores_window=True)),
    **dict.fromkeys(_ONE_SLOT, Quirk(one_slot_in_ollama=True)),
    "exaone4": Quirk(slides_only_with_layers=64),
    "minicpm3": Quirk(expands_latent=True),
    "minimax_m3_vl": Quirk(index_has_values=True, no_fp8_cache=True),
}


def departs_from_architecture(model: Model) -> bool:
    """Whether a config lays its layers out otherwise than llama.cpp assumes for the family."""
    from kvgui.readers.gguf.architecture import of_family  # late, or every start would load a TOML parser

    assumed = of_family(model.family)
    if not (assumed.caching_layers or assumed.period):
        return False
    owners = [layer for layer in model.layers if not layer.shares_cache]
    if assumed.caching_layers and len(owners) != min(assumed.caching_layers, len(model.layers)):
        return True
    windows = [next((getattr(store, "window", None) for store in layer.stores), None) for layer in owners]
    if not (assumed.period and any(windows)):
        return False
    if assumed.chunked and assumed.window not in windows:
        return True
    return any(bool(window) != assumed.slides(index, assumed.period) for index, window in enumerate(windows))
