"""What each family's file in mlx_lm/models does about its cache."""

from kvgui.domain.model import Model
from kvgui.domain.stores import Part
from kvgui.engines.evidence import is_bare_shape

# They leave the cache to mlx-lm: every token in every layer, whatever the config says of windows.
_PLAIN_CACHE = {
    *("Klear", "apertus", "bailing_moe", "bitnet", "cohere", "dbrx", "deepseek", "deepseek_v2"),
    *("deepseek_v3", "dots1", "ernie4_5", "ernie4_5_moe", "exaone", "gemma", "gemma2", "glm", "glm4"),
    *("glm4_moe", "glm4_moe_lite", "gpt2", "gpt_bigcode", "gpt_neox", "gptj", "granite", "granitemoe"),
    *("helium", "hunyuan", "hunyuan_v1_dense", "internlm2", "internlm3", "joyai_llm_flash", "kimi_k2"),
    *("kimi_k25", "kimi_vl", "lille-130m", "llava", "mimo", "minicpm", "minicpm3", "minimax_m2"),
    *("mistral3", "mistral4", "mixtral", "nanochat", "nemotron", "olmo", "olmo2", "olmoe", "openelm"),
    *("phi", "phi-msft", "phi3", "phi3small", "phimoe", "phixtral", "pixtral", "plamo", "qwen", "qwen2"),
    *("qwen2_5_vl", "qwen2_moe", "qwen2_vl", "qwen3", "qwen3_moe", "qwen3_vl", "qwen3_vl_moe", "seed_oss"),
    *("smollm3", "solar_open", "stablelm", "starcoder2", "talkie", "telechat3", "youtu_llm"),
}
# They have a `make_cache`, which passes --max-kv-size by.
_OWN_CACHE = {
    *("afm7", "afmoe", "baichuan_m1", "bailing_hybrid", "bailing_lightning", "bailing_moe_linear"),
    *("bailing_moe_v3", "cohere2", "deepseek_v32", "deepseek_v41", "exaone4", "exaone_moe", "falcon_h1"),
    *("falcon_mamba", "gear", "gemma3", "gemma3n", "gemma4", "gemma4_unified", "glm_moe_dsa", "gpt_oss"),
    *("granitemoehybrid", "iquestcoder", "iquestloopcoder", "jamba", "kimi_k3", "kimi_linear", "laguna"),
    *("lfm2", "lfm2-vl", "lfm2_moe", "llama", "llama4", "longcat_flash", "longcat_flash_ngram", "mamba"),
    *("mamba2", "mellum", "mimo_v2_flash", "minimax_m3_vl", "ministral3", "mistral", "muse_glimmer"),
    *("muse_spark", "nanbeige", "nemotron-nas", "nemotron_h", "olmo3", "olmo_hybrid", "plamo2", "plamo3"),
    *("prism_hadamard_qwen35", "qwen3_5", "qwen3_5_moe", "qwen3_next", "recurrent_gemma", "rwkv7"),
    *("spark2_5", "step3p5", "xverse"),
}
# Llama's code slides only where `layer_types` mixes the two kinds, and a vision wrapper hides its cache.
_LLAMA_LIKE = {"iquestcoder", "llama", "ministral3", "mistral", "xverse"}

EXPANDS_LATENT = {"deepseek_v2", "minicpm3", "youtu_llm"}
# Every layer has an index, whose keys are stored again as values.
DOUBLED_INDEX = {"deepseek_v32", "glm_moe_dsa"}
# Each layer has a `CacheList`, which --kv-bits does not look into.
LISTED_CACHES = DOUBLED_INDEX | {
    "baichuan_m1",
    "falcon_h1",
    "longcat_flash",
    "longcat_flash_ngram",
    "minimax_m3_vl",
}
# Their attention is written out by hand, and cannot read a quantized cache.
OWN_ATTENTION = {"gemma2", "olmo", "plamo2"}


def is_supported(model: Model) -> bool:
    return model.family in _PLAIN_CACHE or model.family in _OWN_CACHE or is_bare_shape(model)


def makes_own_cache(model: Model) -> bool:
    if model.family in _LLAMA_LIKE:
        return not model.modalities
    return model.family in _OWN_CACHE or is_bare_shape(model)


def keeps_windows(model: Model) -> bool:
    if model.family in _LLAMA_LIKE and all(store.part is Part.SLIDING for store in model.store_counts):
        return False
    return makes_own_cache(model)
