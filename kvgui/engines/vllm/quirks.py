"""Where vLLM treats a family differently from the rest."""

from msgspec import Struct
from msgspec.structs import replace

from kvgui.engines.vllm.releases import Rule


class Quirk(Struct, frozen=True):
    unsupported: bool = False  # by any release; releases.py dates the others
    no_pipeline: bool = False
    no_head_replication: bool = False  # it crashes with more GPUs than KV heads
    no_context_parallel: bool = False
    no_float16: bool = False
    needs_bfloat16: bool = False
    mxfp4_needs_bfloat16: bool = False
    partly_split: bool = False  # tensor parallelism leaves much of it whole, by no rule that kvgui has
    no_mixed_windows: bool = False  # every layer slides, or none
    ignores_kv_heads: bool = False  # it builds one for each query head
    ignores_cache_type: bool = False
    unsplit_towers: float = 0  # the share of its image and sound encoders that every GPU holds whole
    embeds_on_every_stage: bool = False
    unpadded_experts: bool = False  # on Blackwell too
    least_expert_slice: int = 0  # a GPU's part of an expert's width is padded to this
    uncounted_towers: bool = False  # it loads encoders that the config reader does not size
    expands_latent: bool = False  # it is not run as MLA
    block_tokens: int | None = None
    hopper_block_tokens: int | None = None
    narrow_rows_on_blackwell: bool = False  # MXFP8 in the window, NVFP4 in the compressed cache
    packs_pages: bool = False  # unequal pages share a block, instead of being made equal
    aligns_block_to_rows: bool = False
    window_block_tokens: int = 64  # of a sliding latent
    ring_tails: bool = True  # tokens that wait to be pooled are in a ring, not in a sliding group
    attention_sinks: bool = False
    alibi: bool = False
    media_tokens: int = 0  # images attend in both directions, so a step must take a whole one
    fp8_on_blackwell: bool = False
    always_flashmla: bool = False  # other sparse models use that back end only on Hopper
    state_follows_config: bool = False
    float32_state: bool = False
    checkpoints_with: Rule | None = None  # from then on it saves a state during a prefill, on newer cards
    chunk_varies: bool = False  # its checkpoints differ in Mamba's chunk size, which kvgui does not read
    chunk_tokens: int = 256


_UNSUPPORTED = (
    "bart",
    "deepseek_ref",
    "mimo",
    "mllama",
    "phi3small",
    "t5",
    "xlstm",
)
_EMBEDDING_EVERYWHERE = (
    "chatglm",
    "gemma",
    "gptj",
    "granitemoehybrid",
    "olmo_hybrid",
    "qwen2_moe",
    "stablelm",
)
_DELTA_NET = Quirk(
    embeds_on_every_stage=True, state_follows_config=True, checkpoints_with=Rule.FLASHINFER_CHECKPOINTS
)

QUIRKS = {
    **dict.fromkeys(_UNSUPPORTED, Quirk(unsupported=True)),
    **dict.fromkeys(_EMBEDDING_EVERYWHERE, Quirk(embeds_on_every_stage=True)),
    **dict.fromkeys(("gpt_bigcode", "persimmon", "phi4_multimodal"), Quirk(partly_split=True)),
    "bloom": Quirk(alibi=True),
    "deepseek_v2": Quirk(unpadded_experts=True),
    "deepseek_v4": Quirk(block_tokens=256, packs_pages=True, ring_tails=False),
    "deepseek_v41": Quirk(
        block_tokens=128,
        hopper_block_tokens=64,
        narrow_rows_on_blackwell=True,
        packs_pages=True,
        window_block_tokens=32,
    ),
    "falcon": Quirk(ignores_cache_type=True),
    "gemma2": Quirk(no_float16=True),
    "gemma3": Quirk(no_float16=True, media_tokens=256),
    "gemma3n": Quirk(unsplit_towers=1, no_pipeline=True),
    "gemma4": Quirk(unpadded_experts=True, unsplit_towers=1, media_tokens=2496),
    "gemma4_unified": Quirk(unsplit_towers=1, media_tokens=280),
    "glm4": Quirk(no_float16=True),
    "glm5_next": Quirk(
        no_pipeline=True,
        packs_pages=True,
        aligns_block_to_rows=True,
        fp8_on_blackwell=True,
        checkpoints_with=Rule.GLM5_CHECKPOINTS,
    ),
    "glm_moe_dsa": Quirk(fp8_on_blackwell=True),
    "gpt_oss": Quirk(mxfp4_needs_bfloat16=True, attention_sinks=True, no_head_replication=True),
    "granite_swa": Quirk(attention_sinks=True),
    "granitemoe_swa": Quirk(attention_sinks=True),
    "hy_v4": Quirk(always_flashmla=True),
    "jamba": Quirk(chunk_tokens=2048),
    "kimi_k3": Quirk(mxfp4_needs_bfloat16=True, checkpoints_with=Rule.KIMI_K3_CHECKPOINTS),
    "kimi_linear": Quirk(least_expert_slice=256),
    "mimo_v2_flash": Quirk(attention_sinks=True),
    "minicpm3": Quirk(embeds_on_every_stage=True, expands_latent=True),
    "minimax_m3_vl": Quirk(block_tokens=128, unpadded_experts=True),
    "muse_glimmer": Quirk(unsplit_towers=0.75, embeds_on_every_stage=True),
    "nemotron_h": Quirk(
        embeds_on_every_stage=True,
        state_follows_config=True,
        float32_state=True,
        chunk_varies=True,
        chunk_tokens=128,
    ),
    "qwen2": Quirk(no_mixed_windows=True),
    "qwen2_5_omni": Quirk(uncounted_towers=True),
    "qwen3": Quirk(no_mixed_windows=True),
    "qwen3_5": _DELTA_NET,
    "qwen3_5_moe": _DELTA_NET,
    "qwen3_next": Quirk(checkpoints_with=Rule.FLASHINFER_CHECKPOINTS),
    "qwen4_exp": replace(
        _DELTA_NET, needs_bfloat16=True, packs_pages=True, no_pipeline=True, no_context_parallel=True
    ),
    "whisper": Quirk(no_pipeline=True),
    "zamba2": Quirk(no_pipeline=True, ignores_kv_heads=True),
}
