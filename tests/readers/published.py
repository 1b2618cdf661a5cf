"""Small configs of published models: only the facts in which each differs from its family's defaults.

They are named as the engines' records name them.
"""


def config(model_type, layers, hidden, **facts):
    return {"model_type": model_type, "num_hidden_layers": layers, "hidden_size": hidden} | facts


def heads(query, key_value):
    return {"num_attention_heads": query, "num_key_value_heads": key_value}


def tower(model_type, layers, hidden, **facts):
    return config(model_type, layers, hidden, **{"patch_size": 14} | facts)


def multimodal(model_type, text, vision, **sections):
    return {"model_type": model_type, "text_config": text, "vision_config": vision} | sections


def marked(layers, indices, mark, others):
    return [mark if index in indices else others for index in range(layers)]


FULL, SLIDING = "full_attention", "sliding_attention"

PUBLISHED = {
    "bert-base-uncased": config("bert", 12, 768),
    "chatglm3-6b": {
        "model_type": "chatglm",
        "num_layers": 28,
        "hidden_size": 4096,
        "num_attention_heads": 32,
        "multi_query_group_num": 2,
        "ffn_hidden_size": 13696,
        "padded_vocab_size": 65024,
    },
    "command-r7b": config("cohere2", 32, 4096, **heads(32, 8), intermediate_size=14336),
    "deepseek-v2-lite": config(
        "deepseek_v2", 27, 2048, num_attention_heads=16, q_lora_rank=None, first_k_dense_replace=1,
        intermediate_size=10944, moe_intermediate_size=1408, num_experts_per_tok=6,
    ),
    "deepseek-v3.2": config("deepseek_v32", 61, 7168, num_nextn_predict_layers=1),
    "deepseek-v4-flash": config("deepseek_v4", 43, 4096, compress_ratios=[0, 0, *[4, 128] * 20, 4, 0]),
    "deepseek-v4.1-flash": multimodal(
        "deepseek_v41",
        config(
            "deepseek_v41_text", 40, 5120, **heads(64, 1), head_dim=512, vocab_size=129280,
            q_lora_rank=1280, o_lora_rank=1024, o_groups=8, sliding_window=128,
            compress_ratios=[0, 0] + [2] * 18 + [1] * 20, kv_source_layer_ids=[2, 8, 14, 20],
            index_n_heads=32, index_head_dim=128, num_nextn_predict_layers=3,
            n_routed_experts=384, n_shared_experts=1, num_experts_per_tok=6, moe_intermediate_size=2304,
            engram_layer_ids=[1, 14], engram_num_embeddings=[384006168, 384016682], engram_head_dim=256,
        ),
        tower("deepseek_v41_vision", 32, 1024, intermediate_size=2816),
    ),
    "exaone-4.0-32b": config(
        "exaone4", 64, 5120, **heads(40, 8), intermediate_size=27392, sliding_window_pattern="LLLG"
    ),
    "falcon-7b": config("falcon", 32, 4544),
    "falcon-40b": config(
        "falcon", 60, 8192, new_decoder_architecture=True, num_attention_heads=128, num_kv_heads=8
    ),
    "falcon-h1-7b": config(
        "falcon_h1", 44, 3072, **heads(12, 2), head_dim=128, vocab_size=130049, intermediate_size=12288,
        mamba_d_ssm=3072, mamba_n_heads=24,
    ),
    "gemma-3-27b": multimodal(
        "gemma3",
        config(
            "gemma3_text", 62, 5376, **heads(32, 16), head_dim=128, intermediate_size=21504,
            sliding_window=1024,
        ),
        tower("siglip_vision_model", 27, 1152, intermediate_size=4304),
    ),
    "gemma-3n-e2b": multimodal(
        "gemma3n",
        config("gemma3n_text", 30, 2048, intermediate_size=[8192] * 30, num_kv_shared_layers=10),
        {"model_type": "gemma3n_vision"},
        audio_config={"model_type": "gemma3n_audio", "hidden_size": 1536, "conf_num_hidden_layers": 12},
    ),
    "gemma-4-26b-a4b": multimodal(
        "gemma4",
        config(
            "gemma4_text", 30, 2816, **heads(16, 8), num_global_key_value_heads=2, attention_k_eq_v=True,
            sliding_window=1024, hidden_size_per_layer_input=0, intermediate_size=2112,
            enable_moe_block=True, num_experts=128, top_k_experts=8, moe_intermediate_size=704,
        ),
        tower(
            "gemma4_vision", 27, 1152, intermediate_size=4304, patch_size=16, position_embedding_size=10240
        ),
    ),
    "gemma-4-e2b": config(
        "gemma4_text", 35, 1536, num_key_value_heads=1, layer_types=([SLIDING] * 4 + [FULL]) * 7,
        num_kv_shared_layers=20, intermediate_size=6144, use_double_wide_mlp=True,
    ),
    "glm-5.2": config(
        "glm_moe_dsa", 78, 6144, head_dim=192, num_nextn_predict_layers=1,
        indexer_types=marked(78, {0, 1, *range(2, 78, 4)}, "full", "shared"),
    ),
    "glm-5.3-flash": multimodal(
        "glm5_next",
        config(
            "glm5_next_text", 45, 4096, index_kpool=4, mlp_layer_types=["dense"] * 3 + ["sparse"] * 42,
            num_nextn_predict_layers=1,
        ),
        tower("glm5_next_vision", 24, 1024, hidden_act="silu", spatial_merge_size=2),
    ),
    "gpt-oss-20b": config("gpt_oss", 24, 2880, num_local_experts=32),
    "gpt2": {"model_type": "gpt2", "n_layer": 12, "n_embd": 768},
    "granite-4.0-h-small": config(
        "granitemoehybrid", 40, 4096, num_key_value_heads=8, vocab_size=100352, tie_word_embeddings=True,
        layer_types=marked(40, (5, 15, 25, 35), "attention", "mamba"), mamba_d_state=128,
        num_local_experts=72, num_experts_per_tok=10, intermediate_size=768, shared_intermediate_size=1536,
    ),
    "jamba-1.5-mini": config("jamba", 32, 4096),
    "kimi-k3": multimodal(
        "kimi_k3",
        config(
            "kimi_linear", 93, 7168, **heads(96, 96), q_lora_rank=1536, mla_use_output_gate=True,
            linear_attn_config={
                "full_attn_layers": [*range(4, 93, 4), 93], "num_heads": 96, "use_full_rank_gate": True
            },
            first_k_dense_replace=1, intermediate_size=33792, num_experts=896, num_experts_per_token=16,
            num_shared_experts=2, moe_intermediate_size=3072, routed_expert_hidden_size=3584,
        ),
        {"patch_size": 14, "vt_hidden_size": 1024, "vt_num_hidden_layers": 27},
    ),
    "kimi-linear-48b-a3b": config(
        "kimi_linear", 27, 2304, first_k_dense_replace=1,
        linear_attn_config={"full_attn_layers": [*range(4, 27, 4), 27]},
    ),
    "laguna-s-2.1-nvfp4": config(
        "laguna", 48, 3072, layer_types=[FULL, SLIDING, SLIDING, SLIDING] * 12,
        num_attention_heads_per_layer=[48, 72, 72, 72] * 12, mlp_layer_types=["dense"] + ["sparse"] * 47,
        intermediate_size=12288, moe_intermediate_size=1024, shared_expert_intermediate_size=1024,
        num_experts_per_tok=10,
    ),
    "lfm2-8b-a1b": config("lfm2_moe", 24, 2048, layer_types=marked(24, (2, 6, 10, 14, 18, 21), FULL, "conv")),
    "llama-3.2-11b-vision": multimodal(
        "mllama",
        config("mllama_text_model", 40, 4096, cross_attention_layers=[*range(3, 40, 5)]),
        tower("mllama_vision_model", 32, 1280, num_global_layers=8),
    ),
    "llama-4-scout": multimodal(
        "llama4", config("llama4_text", 48, 5120), tower("llama4_vision_model", 34, 1408)
    ),
    "mamba-2.8b": config("mamba", 64, 2560, intermediate_size=5120),
    "mamba2-130m": config(
        "mamba2", 24, 768, num_heads=24, n_groups=1, vocab_size=50288, tie_word_embeddings=True
    ),
    "mimo-v2-flash": config(
        "mimo_v2_flash", 48, 4096, hybrid_layer_pattern=marked(48, {0, *range(5, 48, 6)}, 0, 1),
        swa_num_key_value_heads=8, moe_layer_freq=[0] + [1] * 47,
    ),
    "minimax-m1": config(
        "minimax_m1", 80, 6144, num_attention_heads=64, head_dim=128, attn_type_list=([0] * 7 + [1]) * 10,
        num_local_experts=32, intermediate_size=9216, vocab_size=200064,
    ),
    "minimax-m3": multimodal(
        "minimax_m3_vl",
        {
            "num_hidden_layers": 60,
            "moe_layer_freq": [0] * 3 + [1] * 57,
            "sparse_attention_config": {"sparse_attention_freq": [0] * 3 + [1] * 57},
            "num_mtp_modules": 7,
        },
        tower("clip_vision_model", 32, 1280, intermediate_size=5120),
    ),
    "mistral-large-4": multimodal(
        "mistral_large4",
        config(
            "mistral_large4_text", 72, 6144, no_rope_layers=[1, 1, 1, 0] * 18,
            indexer_types=["full"] * 16 + ["full", "shared", "shared", "full"] * 14,
            kv_source_layers=[35 if index in range(39, 72, 4) else index for index in range(72)],
        ),
        tower("pixtral", 30, 2048, intermediate_size=6144),
    ),
    "muse-glimmer-30b": {
        "model_type": "muse_glimmer",
        "vision_config": tower("muse_glimmer_vision", 50, 1536, intermediate_size=8960, merge_size=2),
    },
    "nemotron-3-super-120b-a12b": {
        "model_type": "nemotron_h",
        "hidden_size": 4096,
        "hybrid_override_pattern": "".join("ME" * run + "M*E" for run in (3, 3, 3, 4, 4, 4, 4, 3)) + "ME" * 4,
        "num_key_value_heads": 2,
        "n_routed_experts": 512,
        "num_experts_per_tok": 22,
        "moe_intermediate_size": 2688,
        "moe_shared_expert_intermediate_size": 5376,
        "moe_latent_size": 1024,
        "num_nextn_predict_layers": 1,
        "mamba_ssm_cache_dtype": "float32",
    },
    "qwen3-next-80b-a3b": config("qwen3_next", 48, 2048),
    "qwen3-vl-8b": multimodal(
        "qwen3_vl",
        config("qwen3_vl_text", 36, 4096, num_key_value_heads=8, intermediate_size=12288),
        tower(
            "qwen3_vl", 27, 1152, depth=27, intermediate_size=4304, patch_size=16, spatial_merge_size=2,
            num_position_embeddings=2304, deepstack_visual_indexes=[8, 16, 24],
        ),
    ),
    "qwen3.8-flash-next": {
        "model_type": "qwen4_exp",
        "text_config": config(
            "qwen4_exp_text", 48, 2560, num_attention_heads=24, linear_num_value_heads=48,
            indexer_compress_ratio=4, indexer_head_dim=128, indexer_n_heads=4,
            rope_parameters={"partial_rotary_factor": 0.25}, ple_layer_ids=[2], ple_embed_dim=2560,
            moe_intermediate_size=640, shared_expert_intermediate_size=640, mtp_num_hidden_layers=1,
            mamba_ssm_dtype="float32",
        ),
    },
    "t5-small": {"model_type": "t5", "num_layers": 6, "d_model": 512},
    "whisper-small": {
        "model_type": "whisper",
        "encoder_layers": 12,
        "decoder_layers": 12,
        "d_model": 768,
        "decoder_attention_heads": 12,
        "decoder_ffn_dim": 3072,
    },
    "xlstm-7b": config("xlstm", 32, 4096),
    "zamba2-1.2b": config(
        "zamba2", 38, 2048, layers_block_type=marked(38, range(5, 38, 6), "hybrid", "mamba"),
        mamba_d_state=128, n_mamba_heads=64, intermediate_size=8192, use_shared_attention_adapter=True,
    ),
}  # fmt: skip
