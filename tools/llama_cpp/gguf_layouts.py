"""Turn a Hugging Face config.json into GGUF metadata and a tensor table, one builder per family.

Shapes are in GGUF order (fastest dimension first). llama.cpp rejects a file with a missing,
extra or misshapen tensor, so loading the result is the test of each builder.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Config = dict[str, Any]
Scalar = bool | int | float | str
Value = Scalar | list[Any]

GATING = {"softmax": 1, "sigmoid": 2, "sqrtsoftplus": 4}


@dataclass
class Tensor:
    name: str
    shape: tuple[int, ...]
    type: str


@dataclass
class Layout:
    """Metadata (keys without the architecture prefix) and tensors of one unquantized model."""

    arch: str
    config: Config
    meta: dict[str, Value] = field(default_factory=dict)
    tensors: list[Tensor] = field(default_factory=list)
    prefix: str = ""

    def __post_init__(self) -> None:
        c = self.config
        self.width: int = self.pick("hidden_size", "model_dim", "d_model")
        self.depth: int = self.pick("num_hidden_layers", "num_transformer_layers", "n_layer")
        self.vocab: int = c["vocab_size"]
        self.heads: int = c.get("num_attention_heads") or 0
        self.kv_heads: int = c.get("num_key_value_heads") or self.heads
        self.head_dim: int = c.get("head_dim") or c.get("attention_head_dim") or 0
        if self.heads and not self.head_dim:
            self.head_dim = self.width // self.heads
        self.ffn: int = c.get("intermediate_size") or 0
        self.experts: int = self.pick("n_routed_experts", "num_local_experts", "num_experts", default=0)
        self.eps: float = self.pick("rms_norm_eps", "layer_norm_epsilon", "norm_eps", default=1e-5)
        self.meta.update(
            {
                "block_count": self.depth,
                "context_length": self.pick("max_position_embeddings", "max_context_length", default=2**20),
                "embedding_length": self.width,
                "feed_forward_length": self.ffn,
                "attention.head_count": self.heads,
                "attention.layer_norm_rms_epsilon": float(self.eps),
                "vocab_size": self.vocab,
            }
        )
        if self.heads:
            rope: Config = c.get("rope_parameters") or c
            self.meta["attention.head_count_kv"] = self.kv_heads
            self.meta["rope.freq_base"] = float(rope.get("full_attention", rope).get("rope_theta", 1e4))
        if self.heads and (c.get("head_dim") or c.get("attention_head_dim")):
            self.head_lengths(self.head_dim, self.head_dim)
        if self.experts:
            self.meta["expert_count"] = self.experts
            self.meta["expert_used_count"] = self.pick(
                "num_experts_per_tok", "num_experts_per_token", "top_k_experts"
            )
        if c.get("scoring_func") in GATING:
            self.meta["expert_gating_func"] = GATING[c["scoring_func"]]

    def pick(self, *keys: str, default: Any = None) -> Any:
        for key in keys:
            if self.config.get(key) is not None:
                return self.config[key]
        if default is None:
            raise KeyError(keys)
        return default

    def head_lengths(self, key: int, value: int, suffix: str = "") -> None:
        self.meta[f"attention.key_length{suffix}"] = key
        self.meta[f"attention.value_length{suffix}"] = value

    def block(self, index: int) -> None:
        """Make the tensors added from now on belong to this block."""
        self.prefix = f"blk.{index}."

    def raw(self, name: str, *shape: int, type: str = "f32") -> None:
        self.tensors.append(Tensor(self.prefix + name, shape, type))

    def matrix(self, name: str, *shape: int) -> None:
        self.raw(f"{name}.weight", *shape, type="f16")

    def exact(self, name: str, *shape: int) -> None:
        """A weight that converters keep in f32."""
        self.raw(f"{name}.weight", *shape)

    def bias(self, name: str, *shape: int) -> None:
        self.raw(f"{name}.bias", *shape)

    def norms(self, *names: str) -> None:
        for name in names:
            self.exact(name, self.width)

    def embeddings(self, tied: bool = False, norm: str = "output_norm") -> None:
        self.matrix("token_embd", self.width, self.vocab)
        self.norms(norm)
        if not self.config.get("tie_word_embeddings", tied):
            self.matrix("output", self.width, self.vocab)

    def attention(
        self,
        *,
        kv_heads: int = 0,
        v_dim: int = 0,
        bias: bool = False,
        qk_norm: bool = False,
        q_gate: bool = False,
    ) -> None:
        kv_heads, v_dim = kv_heads or self.kv_heads, v_dim or self.head_dim
        for name, rows in (
            ("attn_q", self.heads * self.head_dim * (2 if q_gate else 1)),
            ("attn_k", kv_heads * self.head_dim),
            ("attn_v", kv_heads * v_dim),
        ):
            self.matrix(name, self.width, rows)
            if bias:
                self.bias(name, rows)
        self.matrix("attn_output", self.heads * v_dim, self.width)
        if qk_norm:
            self.exact("attn_q_norm", self.head_dim)
            self.exact("attn_k_norm", self.head_dim)

    def mlp(self, inner: int, suffix: str = "", *stack: int, gate: bool = True, outer: int = 0) -> None:
        outer = outer or self.width
        if gate:
            self.matrix(f"ffn_gate{suffix}", outer, inner, *stack)
        self.matrix(f"ffn_up{suffix}", outer, inner, *stack)
        self.matrix(f"ffn_down{suffix}", inner, outer, *stack)

    def moe(
        self, inner: int, shared: int = 0, *, score_bias: bool = False, gate: bool = True, outer: int = 0
    ) -> None:
        self.exact("ffn_gate_inp", self.width, self.experts)
        if score_bias:
            self.bias("exp_probs_b", self.experts)
        self.mlp(inner, "_exps", self.experts, gate=gate, outer=outer)
        if shared:
            self.mlp(shared, "_shexp", gate=gate)

    def add_draft_blocks(self, count: int) -> int:
        """Count multi-token-prediction blocks into block_count, as converters do; return the total."""
        if count:
            self.meta["block_count"] = self.depth + count
            self.meta["nextn_predict_layers"] = count
        return self.depth + count

    def draft_head(self) -> None:
        self.matrix("nextn.eh_proj", 2 * self.width, self.width)
        self.norms("nextn.enorm", "nextn.hnorm", "nextn.shared_head_norm")

    def ssm_meta(self, conv: int, inner: int, state: int, rank: int, groups: int = 0) -> None:
        self.meta.update(
            {
                "ssm.conv_kernel": conv,
                "ssm.inner_size": inner,
                "ssm.state_size": state,
                "ssm.time_step_rank": rank,
            }
        )
        if groups:
            self.meta["ssm.group_count"] = groups

    def mamba1(self, conv: int, inner: int, state: int, rank: int) -> None:
        self.ssm_meta(conv, inner, state, rank)
        self.matrix("ssm_in", self.width, 2 * inner)
        self.exact("ssm_conv1d", conv, inner)
        self.bias("ssm_conv1d", inner)
        self.matrix("ssm_x", inner, rank + 2 * state)
        self.matrix("ssm_dt", rank, inner)
        self.bias("ssm_dt", inner)
        self.raw("ssm_a", state, inner)
        self.raw("ssm_d", inner)
        self.matrix("ssm_out", inner, self.width)

    def mamba2(self, conv: int, inner: int, state: int, heads: int, groups: int, norm: bool = True) -> None:
        self.ssm_meta(conv, inner, state, heads, groups)
        channels = inner + 2 * groups * state
        self.matrix("ssm_in", self.width, inner + channels + heads)
        self.exact("ssm_conv1d", conv, channels)
        self.bias("ssm_conv1d", channels)
        self.bias("ssm_dt", heads)
        self.raw("ssm_a", 1, heads)
        self.raw("ssm_d", 1, heads)
        if norm:
            self.exact("ssm_norm", inner // groups, groups)
        self.matrix("ssm_out", inner, self.width)

    def latent_attention(self, split: bool = True) -> None:
        """MLA. With split=False, the layout of files converted before llama.cpp had a latent cache."""
        c = self.config
        rank, q_rank = c["kv_lora_rank"], c.get("q_lora_rank")
        rope, plain, v_dim = c["qk_rope_head_dim"], c["qk_nope_head_dim"], c["v_head_dim"]
        self.meta.update({"attention.kv_lora_rank": rank, "rope.dimension_count": rope})
        if q_rank:
            self.meta["attention.q_lora_rank"] = q_rank
            self.matrix("attn_q_a", self.width, q_rank)
            self.exact("attn_q_a_norm", q_rank)
            self.matrix("attn_q_b", q_rank, self.heads * (plain + rope))
        else:
            self.matrix("attn_q", self.width, self.heads * (plain + rope))
        self.matrix("attn_kv_a_mqa", self.width, rank + rope)
        self.exact("attn_kv_a_norm", rank)
        if split:
            self.meta["attention.head_count_kv"] = 1
            self.head_lengths(rank + rope, rank)
            self.head_lengths(plain + rope, v_dim, "_mla")
            self.matrix("attn_k_b", plain, rank, self.heads)
            self.matrix("attn_v_b", rank, v_dim, self.heads)
        else:
            self.head_lengths(plain + rope, v_dim)
            self.matrix("attn_kv_b", rank, self.heads * (plain + v_dim))
        self.matrix("attn_output", self.heads * v_dim, self.width)

    def routed_meta(self, shared_count: int) -> None:
        c = self.config
        self.meta.update(
            {
                "leading_dense_block_count": c.get("first_k_dense_replace", 0),
                "expert_feed_forward_length": c.get("moe_intermediate_size", self.ffn),
                "expert_shared_count": shared_count,
                "expert_weights_scale": float(c.get("routed_scaling_factor") or 1),
                "expert_weights_norm": bool(c.get("norm_topk_prob", True)),
            }
        )
        if c.get("n_group") and c.get("topk_group"):
            self.meta.update({"expert_group_count": c["n_group"], "expert_group_used_count": c["topk_group"]})

    def indexer_meta(self, heads: int, length: int, top_k: int) -> None:
        self.meta.update(
            {
                "attention.indexer.head_count": heads,
                "attention.indexer.key_length": length,
                "attention.indexer.top_k": top_k,
            }
        )

    def rope_table(self) -> None:
        scaling = self.config.get("rope_scaling") or self.config.get("rope_parameters") or {}
        if scaling.get("rope_type") == "llama3":
            self.exact("rope_freqs", self.head_dim // 2)

    def sliding_layers(self) -> list[bool]:
        return [kind == "sliding_attention" for kind in self.config["layer_types"]]


def round_up(value: int, step: int) -> int:
    return math.ceil(value / step) * step


def plain(arch: str) -> Callable[[Config], Layout]:
    """Llama-shaped decoders, dense or mixture-of-experts."""

    def build(c: Config) -> Layout:
        m = Layout(arch, c)
        m.embeddings()
        m.rope_table()
        if arch == "llama":
            m.meta["rope.dimension_count"] = m.head_dim
        if "moe_intermediate_size" in c:
            m.meta["expert_feed_forward_length"] = c["moe_intermediate_size"]
        for i in range(m.depth):
            m.block(i)
            m.norms("attn_norm", "ffn_norm")
            m.attention(bias=arch == "qwen2", qk_norm=arch.startswith("qwen3"))
            if m.experts:
                m.moe(c.get("moe_intermediate_size", m.ffn))
            else:
                m.mlp(m.ffn)
        return m

    return build


def gemma(arch: str) -> Callable[[Config], Layout]:
    """Gemma 2, 3 and 3n."""

    def build(c: Config) -> Layout:
        if arch == "gemma3":  # multimodal Gemma 3 configs leave out whatever equals the class default
            defaults = {
                "vocab_size": 262208,
                "head_dim": 256,
                "num_attention_heads": 8,
                "num_key_value_heads": 4,
            }
            c = {**defaults, "max_position_embeddings": 131072, **c}
        if isinstance(c["intermediate_size"], list):
            c = {**c, "intermediate_size": c["intermediate_size"][0]}
        m = Layout(arch, c)
        m.meta["attention.sliding_window"] = c["sliding_window"]
        for key in ("attn_logit_softcapping", "final_logit_softcapping"):
            if c.get(key):
                m.meta[key] = float(c[key])
        m.embeddings(tied=True)
        if arch == "gemma3n":
            streams = c["altup_num_inputs"]
            m.meta.update(
                {
                    "altup.active_idx": c["altup_active_idx"],
                    "altup.num_inputs": streams,
                    "attention.shared_kv_layers": c["num_kv_shared_layers"],
                    "attention.sliding_window_pattern": m.sliding_layers(),
                }
            )
            m.matrix("altup_proj", m.width, m.width, streams - 1)
            m.matrix("altup_unembd_proj", m.width, m.width, streams - 1)
            per_layer_embeddings(m)
        for i in range(m.depth):
            m.block(i)
            m.norms("attn_norm", "post_attention_norm", "ffn_norm", "post_ffw_norm")
            m.attention(qk_norm=arch != "gemma2")
            m.mlp(m.ffn)
            if arch == "gemma3n":
                per_layer_input(m)
                m.exact("altup_correct_coef", streams, streams)
                m.exact("altup_predict_coef", streams, streams * streams)
                m.matrix("altup_router", m.width, streams)
                m.matrix("laurel_l", m.width, c["laurel_rank"])
                m.matrix("laurel_r", c["laurel_rank"], m.width)
                m.norms("altup_correct_scale", "altup_router_norm", "laurel_post_norm")
        return m

    return build


def per_layer_embeddings(m: Layout) -> None:
    size = m.config.get("hidden_size_per_layer_input") or 0
    m.meta["embedding_length_per_layer_input"] = size
    if size:
        m.matrix("per_layer_token_embd", size * m.depth, m.vocab)
        m.matrix("per_layer_model_proj", m.width, size * m.depth)
        m.exact("per_layer_proj_norm", size)


def per_layer_input(m: Layout) -> None:
    if size := m.config.get("hidden_size_per_layer_input"):
        m.matrix("inp_gate", m.width, size)
        m.matrix("proj", size, m.width)
        m.norms("post_norm")


def gemma4(c: Config) -> Layout:
    m = Layout("gemma4", c)
    sliding, shared, full_dim = m.sliding_layers(), c["num_kv_shared_layers"], c["global_head_dim"]
    kv_heads = [m.kv_heads if s else c.get("num_global_key_value_heads") or m.kv_heads for s in sliding]
    wide = c.get("use_double_wide_mlp")
    ffn = [m.ffn * (2 if wide and i >= m.depth - shared else 1) for i in range(m.depth)]
    m.head_lengths(full_dim, full_dim)
    m.head_lengths(m.head_dim, m.head_dim, "_swa")
    m.meta.update(
        {
            "attention.head_count_kv": kv_heads if c.get("num_global_key_value_heads") else m.kv_heads,
            "feed_forward_length": ffn if wide else m.ffn,
            "attention.sliding_window": c["sliding_window"],
            "attention.sliding_window_pattern": sliding,
            "attention.shared_kv_layers": shared,
            "final_logit_softcapping": float(c["final_logit_softcapping"]),
            "rope.dimension_count": full_dim,
            "rope.dimension_count_swa": m.head_dim,
        }
    )
    m.embeddings(tied=True)
    m.exact("rope_freqs", full_dim // 2)
    per_layer_embeddings(m)
    for i in range(m.depth):
        m.block(i)
        dim = m.head_dim if sliding[i] else full_dim
        m.norms("attn_norm", "post_attention_norm", "ffn_norm", "post_ffw_norm")
        m.matrix("attn_q", m.width, m.heads * dim)
        m.matrix("attn_k", m.width, kv_heads[i] * dim)
        if sliding[i] or not c.get("attention_k_eq_v"):
            m.matrix("attn_v", m.width, kv_heads[i] * dim)
        m.matrix("attn_output", m.heads * dim, m.width)
        m.exact("attn_q_norm", dim)
        m.exact("attn_k_norm", dim)
        m.exact("layer_output_scale", 1)
        m.mlp(ffn[i])
        per_layer_input(m)
        if m.experts:
            inner = m.meta["expert_feed_forward_length"] = c["moe_intermediate_size"]
            m.norms("pre_ffw_norm_2", "post_ffw_norm_1", "post_ffw_norm_2")
            m.exact("ffn_gate_inp", m.width, m.experts)
            m.raw("ffn_gate_inp.scale", m.width)
            m.matrix("ffn_gate_up_exps", m.width, 2 * inner, m.experts)
            m.matrix("ffn_down_exps", inner, m.width, m.experts)
            m.raw("ffn_down_exps.scale", m.experts)
    return m


def gpt_oss(c: Config) -> Layout:
    m = Layout("gpt-oss", c)
    m.meta.update({"attention.sliding_window": c["sliding_window"], "expert_feed_forward_length": m.ffn})
    m.embeddings()
    for i in range(m.depth):
        m.block(i)
        m.norms("attn_norm", "post_attention_norm")
        m.attention(bias=True)
        m.bias("attn_output", m.width)
        m.exact("attn_sinks", m.heads)
        m.moe(m.ffn)
        m.bias("ffn_gate_inp", m.experts)
        for name, rows in (("gate", m.ffn), ("up", m.ffn), ("down", m.width)):
            m.bias(f"ffn_{name}_exps", rows, m.experts)
    return m


def llama4(c: Config) -> Layout:
    m = Layout("llama4", c)
    step, dense = c["interleave_moe_layer_step"], c["intermediate_size_mlp"]
    m.meta.update(
        {
            "feed_forward_length": dense,
            "expert_feed_forward_length": m.ffn,
            "interleave_moe_layer_step": step,
        }
    )
    m.embeddings()
    m.rope_table()
    for i in range(m.depth):
        m.block(i)
        m.norms("attn_norm", "ffn_norm")
        m.attention()
        if (i + 1) % step == 0:
            m.moe(m.ffn, shared=m.ffn)
        else:
            m.mlp(dense)
    return m


def phi3(c: Config) -> Layout:
    m = Layout("phi3", c)
    rotary = int(m.head_dim * c.get("partial_rotary_factor", 1))
    m.meta.update({"attention.sliding_window": c.get("sliding_window") or 0, "rope.dimension_count": rotary})
    m.embeddings()
    if c.get("rope_scaling"):
        m.exact("rope_factors_long", rotary // 2)
        m.exact("rope_factors_short", rotary // 2)
    for i in range(m.depth):
        m.block(i)
        m.norms("attn_norm", "ffn_norm")
        m.matrix("attn_qkv", m.width, (m.heads + 2 * m.kv_heads) * m.head_dim)
        m.matrix("attn_output", m.width, m.width)
        m.matrix("ffn_up", m.width, 2 * m.ffn)
        m.matrix("ffn_down", m.ffn, m.width)
    return m


def cohere2(c: Config) -> Layout:
    m = Layout("cohere2", c)
    m.meta.update(
        {
            "attention.layer_norm_epsilon": m.meta.pop("attention.layer_norm_rms_epsilon"),
            "attention.sliding_window": c["sliding_window"],
            "logit_scale": float(c["logit_scale"]),
        }
    )
    m.embeddings(tied=True)
    for i in range(m.depth):
        m.block(i)
        m.norms("attn_norm")
        m.attention()
        m.mlp(m.ffn)
    return m


def deci(c: Config) -> Layout:
    """Nemotron NAS: head counts and feed-forward sizes differ per layer, and some are zero."""
    m = Layout("deci", c)
    m.head_lengths(m.head_dim, m.head_dim)
    m.embeddings()
    m.rope_table()
    heads, kv_heads, ffn = [], [], []
    for i, spec in enumerate(c["block_configs"]):
        m.block(i)
        group = spec["attention"]["n_heads_in_group"]
        heads.append(m.heads if group else 0)
        kv_heads.append(m.heads // group if group else 0)
        ffn.append(round_up(int(2 * (spec["ffn"]["ffn_mult"] or 0) * m.width / 3), 256))
        if group:
            m.norms("attn_norm")
            m.attention(kv_heads=kv_heads[i])
        if ffn[i]:
            m.norms("ffn_norm")
            m.mlp(ffn[i])
    m.meta.update(
        {"attention.head_count": heads, "attention.head_count_kv": kv_heads, "feed_forward_length": ffn}
    )
    return m


def mimo2(c: Config) -> Layout:
    m = Layout("mimo2", c)
    sliding = c["hybrid_layer_pattern"]
    kv_heads = [c["swa_num_key_value_heads"] if s else m.kv_heads for s in sliding]
    m.head_lengths(m.head_dim, c["v_head_dim"])
    m.meta.update(
        {
            "attention.head_count_kv": kv_heads,
            "attention.sliding_window": c["sliding_window"],
            "attention.sliding_window_pattern": sliding,
            "expert_feed_forward_length": c["moe_intermediate_size"],
            "rope.dimension_count": int(m.head_dim * c["partial_rotary_factor"]),
        }
    )
    m.embeddings()
    for i in range(m.depth):
        m.block(i)
        m.norms("attn_norm", "ffn_norm")
        m.attention(kv_heads=kv_heads[i], v_dim=c["v_head_dim"])
        if sliding[i]:
            m.exact("attn_sinks", m.heads)
        if c["moe_layer_freq"][i]:
            m.moe(c["moe_intermediate_size"], score_bias=True)
        else:
            m.mlp(m.ffn)
    return m


def minimax_m3(c: Config) -> Layout:
    m = Layout("minimax-m3", c)
    sparse = c["sparse_attention_config"]
    heads, dim = sparse["sparse_num_index_heads"], sparse["sparse_index_dim"]
    m.routed_meta(c["n_shared_experts"])
    m.indexer_meta(heads, dim, sparse["sparse_topk_blocks"])
    m.meta.update(
        {
            "leading_dense_block_count": c["moe_layer_freq"].index(1),
            "feed_forward_length": c["dense_intermediate_size"],
            "rope.dimension_count": c["rotary_dim"],
            "attention.indexer.block_size": sparse["sparse_block_size"],
            "attention.indexer.local_blocks": sparse["sparse_local_block"],
            "attention.indexer.types": [bool(flag) for flag in sparse["sparse_attention_freq"]],
        }
    )
    m.embeddings()
    for i in range(m.depth):
        m.block(i)
        m.norms("attn_norm", "ffn_norm")
        m.attention(qk_norm=True)
        if c["moe_layer_freq"][i]:
            m.moe(m.ffn, shared=m.ffn * c["n_shared_experts"], score_bias=True)
        else:
            m.mlp(c["dense_intermediate_size"])
        if sparse["sparse_attention_freq"][i]:
            m.matrix("indexer.q_proj", m.width, heads * dim)
            m.matrix("indexer.k_proj", m.width, dim)
            m.exact("indexer.q_norm", dim)
            m.exact("indexer.k_norm", dim)
    return m


def glm4_moe(c: Config) -> Layout:
    m = Layout("glm4moe", c)
    inner = c["moe_intermediate_size"]
    m.routed_meta(c["n_shared_experts"])
    m.meta["rope.dimension_count"] = int(m.head_dim * c.get("partial_rotary_factor", 0.5))
    m.embeddings()
    for i in range(m.add_draft_blocks(c.get("num_nextn_predict_layers", 0))):
        m.block(i)
        m.norms("attn_norm", "post_attention_norm")
        m.attention(bias=c["attention_bias"], qk_norm=c["use_qk_norm"])
        if i < c["first_k_dense_replace"]:
            m.mlp(m.ffn)
        else:
            m.moe(inner, shared=inner * c["n_shared_experts"], score_bias=True)
        if i >= m.depth:
            m.draft_head()
            m.matrix("nextn.embed_tokens", m.width, m.vocab)
            m.matrix("nextn.shared_head_head", m.width, m.vocab)
    return m


def deepseek(arch: str, split: bool = True) -> Callable[[Config], Layout]:
    """MLA decoders, with a sparse-attention indexer unless the architecture is deepseek2."""

    def build(c: Config) -> Layout:
        m = Layout(arch, c)
        inner, indexed = c["moe_intermediate_size"], arch != "deepseek2"
        owners = [kind == "full" for kind in c.get("indexer_types") or []]
        m.routed_meta(c["n_shared_experts"])
        if indexed:
            m.indexer_meta(c["index_n_heads"], c["index_head_dim"], c["index_topk"])
        if owners:
            m.meta["attention.indexer.types"] = owners
        m.embeddings()
        for i in range(m.add_draft_blocks(c.get("num_nextn_predict_layers", 0) if indexed else 0)):
            m.block(i)
            m.norms("attn_norm", "ffn_norm")
            m.latent_attention(split)
            if indexed and (i >= len(owners) or owners[i]):
                heads, dim = c["index_n_heads"], c["index_head_dim"]
                m.exact("indexer.k_norm", dim)
                m.bias("indexer.k_norm", dim)
                m.exact("indexer.proj", m.width, heads)
                m.matrix("indexer.attn_k", m.width, dim)
                m.matrix("indexer.attn_q_b", c["q_lora_rank"], heads * dim)
            if i < c["first_k_dense_replace"]:
                m.mlp(m.ffn)
            else:
                m.moe(
                    inner, shared=inner * c["n_shared_experts"], score_bias=c.get("topk_method") == "noaux_tc"
                )
            if i >= m.depth:
                m.draft_head()
        return m

    return build


def deepseek4(c: Config) -> Layout:
    m = Layout("deepseek4", c)
    inner, streams, q_rank = c["moe_intermediate_size"], c["hc_mult"], c["q_lora_rank"]
    groups, o_rank = c["o_groups"], c["o_lora_rank"]
    m.routed_meta(c["n_shared_experts"])
    m.indexer_meta(c["index_n_heads"], c["index_head_dim"], c["index_topk"])
    del m.meta["feed_forward_length"], m.meta["leading_dense_block_count"]
    m.meta.update(
        {
            "embedding_length_out": m.width * streams,
            "rope.dimension_count": c["qk_rope_head_dim"],
            "attention.q_lora_rank": q_rank,
            "attention.sliding_window": c["sliding_window"],
            "attention.output_group_count": groups,
            "attention.output_lora_rank": o_rank,
            "attention.compress_ratios": c["compress_ratios"],
            "attention.compress_rope_freq_base": float(c["compress_rope_theta"]),
            "swiglu_clamp_exp": [float(c["swiglu_limit"])] * m.depth,
            "hyper_connection.count": streams,
            "hyper_connection.sinkhorn_iterations": c["hc_sinkhorn_iters"],
            "hyper_connection.epsilon": float(c["hc_eps"]),
            "hash_layer_count": c["num_hash_layers"],
        }
    )

    def mixer(name: str, rows: int, scales: int) -> None:
        m.exact(f"{name}_fn", streams * m.width, rows)
        m.exact(f"{name}_base", rows)
        m.exact(f"{name}_scale", scales)

    def compressor(name: str, dim: int, ratio: int) -> None:
        rows = dim * (2 if ratio == 4 else 1)
        m.matrix(f"{name}_compressor_kv", m.width, rows)
        m.matrix(f"{name}_compressor_gate", m.width, rows)
        m.exact(f"{name}_compressor_ape", rows, ratio)
        m.exact(f"{name}_compressor_norm", dim)

    m.embeddings()
    mixer("output_hc", streams, 1)
    for i, ratio in enumerate(c["compress_ratios"][: m.depth]):
        m.block(i)
        m.norms("attn_norm", "ffn_norm")
        m.exact("attn_sinks", m.heads)
        m.matrix("attn_q_a", m.width, q_rank)
        m.exact("attn_q_a_norm", q_rank)
        m.matrix("attn_q_b", q_rank, m.heads * m.head_dim)
        m.matrix("attn_kv", m.width, m.head_dim)
        m.exact("attn_kv_a_norm", m.head_dim)
        m.matrix("attn_output_a", m.heads * m.head_dim // groups, o_rank * groups)
        m.matrix("attn_output_b", groups * o_rank, m.width)
        mixer("hc_attn", (2 + streams) * streams, 3)
        mixer("hc_ffn", (2 + streams) * streams, 3)
        if ratio:
            compressor("attn", m.head_dim, ratio)
        if ratio == 4:
            compressor("indexer", c["index_head_dim"], ratio)
            m.exact("indexer.proj", m.width, c["index_n_heads"])
            m.matrix("indexer.attn_q_b", q_rank, c["index_n_heads"] * c["index_head_dim"])
        hashed = i < c["num_hash_layers"]
        if hashed:
            m.raw("ffn_gate_tid2eid.weight", c["num_experts_per_tok"], m.vocab, type="i32")
        m.moe(inner, shared=inner * c["n_shared_experts"], score_bias=not hashed)
    return m


def kimi_linear(c: Config) -> Layout:
    """Kimi Linear and Kimi K3: delta-rule layers with an MLA layer now and then."""
    k3 = "attn_res_block_size" in c
    m = Layout("kimi-k3" if k3 else "kimi-linear", c)
    linear, latent = c["linear_attn_config"], c.get("routed_expert_hidden_size") or 0
    dim, conv, inner = linear["head_dim"], linear["short_conv_kernel_size"], c["moe_intermediate_size"]
    rows = m.heads * dim
    full = [i + 1 in linear["full_attn_layers"] for i in range(m.depth)]
    m.routed_meta(c["num_shared_experts"])
    m.meta.update({"ssm.conv_kernel": conv, "kda.head_dim": dim, "expert_gating_func": GATING["sigmoid"]})
    m.embeddings()
    if k3:
        m.norms("output_res_score")
        m.meta.update(
            {
                "kda.gate_lower_bound": float(linear["gate_lower_bound"]),
                "expert_latent_length": latent,
                "attn_res.block_size": c["attn_res_block_size"],
                "activation.situ_beta": float(c["activation_situ_beta"]),
                "activation.situ_linear_beta": float(c["activation_situ_linear_beta"]),
            }
        )
    for i in range(m.depth):
        m.block(i)
        m.norms("attn_norm", "ffn_norm", *(("attn_res_score", "ffn_res_score") if k3 else ()))
        if full[i]:
            m.latent_attention()
            if k3:
                m.matrix("attn_gate", m.width, m.heads * c["v_head_dim"])
        else:
            for part in "qkv":
                m.matrix(f"attn_{part}", m.width, rows)
                m.exact(f"ssm_conv1d_{part}", conv, 1, rows)
            m.matrix("ssm_f_a", m.width, dim)
            m.matrix("ssm_f_b", dim, rows)
            m.matrix("ssm_beta", m.width, m.heads)
            m.bias("ssm_dt", rows)
            m.exact("ssm_norm", dim)
            m.matrix("attn_output", rows, m.width)
            if k3:
                m.raw("ssm_a", m.heads)
                m.matrix("ssm_g", m.width, rows)
            else:
                m.raw("ssm_a", 1, m.heads)
                m.matrix("ssm_g_a", m.width, dim)
                m.matrix("ssm_g_b", dim, rows)
        if i < c["first_k_dense_replace"]:
            m.mlp(m.ffn)
            continue
        m.moe(inner, shared=inner * c["num_shared_experts"], score_bias=True, outer=latent)
        if latent:
            m.matrix("ffn_routed_down", m.width, latent)
            m.matrix("ffn_routed_up", latent, m.width)
            m.exact("ffn_routed_norm", latent)
    m.meta["attention.head_count_kv"] = [int(flag) for flag in full]
    return m


def mamba(c: Config) -> Layout:
    second = c["model_type"] == "mamba2"
    m = Layout("mamba2" if second else "mamba", c)
    m.meta["feed_forward_length"] = 0
    conv, inner, state = c["conv_kernel"], 2 * m.width, c["state_size"]
    m.embeddings(tied=not second)
    for i in range(m.depth):
        m.block(i)
        m.norms("attn_norm")
        if second:
            m.mamba2(conv, inner, state, inner // c["head_dim"], c["n_groups"])
        else:
            m.mamba1(conv, inner, state, c["time_step_rank"])
    if not second:
        m.meta["ssm.dt_b_c_rms"] = c["model_type"] == "falcon_mamba"
    return m


def jamba(c: Config) -> Layout:
    m = Layout("jamba", c)
    state, rank = c["mamba_d_state"], c["mamba_dt_rank"]
    full = [i % c["attn_layer_period"] == c["attn_layer_offset"] for i in range(m.depth)]
    m.meta["attention.head_count_kv"] = [m.kv_heads * flag for flag in full]
    m.embeddings()
    for i in range(m.depth):
        m.block(i)
        m.norms("attn_norm", "ffn_norm")
        if full[i]:
            m.attention()
        else:
            m.mamba1(c["mamba_d_conv"], c["mamba_expand"] * m.width, state, rank)
            for name, size in (("dt", rank), ("b", state), ("c", state)):
                m.exact(f"ssm_{name}_norm", size)
        if m.experts > 1 and i % c["expert_layer_period"] == c["expert_layer_offset"]:
            m.moe(m.ffn)
        else:
            m.mlp(m.ffn)
    return m


def granite_hybrid(c: Config) -> Layout:
    m = Layout("granitehybrid", c)
    full = [kind in ("attention", "full_attention") for kind in c["layer_types"]]
    shared = c["shared_intermediate_size"]
    m.meta.update(
        {
            "attention.head_count_kv": [m.kv_heads * flag for flag in full],
            "expert_shared_feed_forward_length": shared,
            "rope.scaling.finetuned": False,
            "attention.scale": float(c["attention_multiplier"]),
            "embedding_scale": float(c["embedding_multiplier"]),
            "residual_scale": float(c["residual_multiplier"]),
            "logit_scale": float(c["logits_scaling"]),
        }
    )
    m.embeddings()
    for i in range(m.depth):
        m.block(i)
        m.norms("attn_norm", "ffn_norm")
        if full[i]:
            m.attention()
        else:
            inner = c["mamba_expand"] * m.width
            m.mamba2(c["mamba_d_conv"], inner, c["mamba_d_state"], c["mamba_n_heads"], c["mamba_n_groups"])
        if m.experts:
            m.moe(m.ffn, shared=shared)
        else:
            m.mlp(m.ffn)
    return m


def nemotron_h(c: Config) -> Layout:
    """One mixer per block: M is Mamba-2, * attention, - a dense and E an expert feed-forward."""
    pattern = c["hybrid_override_pattern"]
    m = Layout("nemotron_h_moe" if "E" in pattern else "nemotron_h", c)
    inner = c["moe_intermediate_size"] if m.experts else m.ffn
    m.meta.update(
        {
            "attention.head_count_kv": [m.kv_heads * (kind == "*") for kind in pattern],
            "feed_forward_length": [inner * (kind in "-E") for kind in pattern],
            "attention.layer_norm_epsilon": float(m.eps),
            "rope.scaling.finetuned": False,
        }
    )
    if m.experts:
        m.routed_meta(c["n_shared_experts"])
        del m.meta["leading_dense_block_count"]
        m.meta["expert_shared_feed_forward_length"] = c["moe_shared_expert_intermediate_size"]
    m.embeddings()
    for i, kind in enumerate(pattern):
        m.block(i)
        m.norms("attn_norm")
        if kind == "M":
            heads = c["mamba_num_heads"]
            m.mamba2(c["conv_kernel"], heads * c["mamba_head_dim"], c["ssm_state_size"], heads, c["n_groups"])
        elif kind == "*":
            m.attention()
        elif kind == "E":
            m.moe(inner, shared=c["moe_shared_expert_intermediate_size"], score_bias=True, gate=False)
        else:
            m.mlp(inner, gate=False)
    return m


def qwen_delta(arch: str) -> Callable[[Config], Layout]:
    """Qwen3-Next and Qwen3.5+: gated delta-rule layers with gated attention every few layers."""

    def build(c: Config) -> Layout:
        m = Layout(arch, c)
        interval, conv = c.get("full_attention_interval", 4), c["linear_conv_kernel_dim"]
        k_heads, v_heads = c["linear_num_key_heads"], c["linear_num_value_heads"]
        values = v_heads * c["linear_value_head_dim"]
        channels = 2 * k_heads * c["linear_key_head_dim"] + values
        m.ssm_meta(conv, values, c["linear_key_head_dim"], v_heads, k_heads)
        m.meta.update({"full_attention_interval": interval, "rope.dimension_count": m.head_dim // 4})
        if arch != "qwen3next":
            m.meta["rope.dimension_sections"] = [*c["rope_parameters"]["mrope_section"], 0]
        if not m.ffn:
            del m.meta["feed_forward_length"]
        m.embeddings()
        blocks = m.add_draft_blocks(c.get("mtp_num_hidden_layers", 0))
        recurrent = [i < m.depth and (i + 1) % interval != 0 for i in range(blocks)]
        if "layer_types" in c:
            m.meta["attention.recurrent_layers"] = recurrent
        for i in range(blocks):
            m.block(i)
            m.norms("attn_norm", "post_attention_norm")
            if not recurrent[i]:
                m.attention(qk_norm=True, q_gate=True)
            else:
                m.matrix("attn_qkv", m.width, channels)
                m.matrix("attn_gate", m.width, values)
                m.exact("ssm_conv1d", conv, channels)
                m.bias("ssm_dt", v_heads)
                m.raw("ssm_a", v_heads)
                if arch == "qwen3next":
                    m.matrix("ssm_ba", m.width, 2 * v_heads)
                else:
                    m.matrix("ssm_alpha", m.width, v_heads)
                    m.matrix("ssm_beta", m.width, v_heads)
                m.exact("ssm_norm", c["linear_value_head_dim"])
                m.matrix("ssm_out", values, m.width)
            if m.experts:
                inner = m.meta["expert_feed_forward_length"] = c["moe_intermediate_size"]
                shared = m.meta["expert_shared_feed_forward_length"] = c["shared_expert_intermediate_size"]
                m.moe(inner, shared=shared)
                m.norms("ffn_gate_inp_shexp")
            else:
                m.mlp(m.ffn)
            if i >= m.depth:
                m.draft_head()
        return m

    return build


def lfm(arch: str) -> Callable[[Config], Layout]:
    """LFM2 MoE and LFM3: short convolutions between attention layers."""

    def build(c: Config) -> Layout:
        m = Layout(arch, c)
        third, taps = arch == "lfm3", c["conv_L_cache"]
        attends = [kind != "conv" for kind in c["layer_types"]]
        m.meta.update(
            {"attention.head_count_kv": [m.kv_heads * flag for flag in attends], "shortconv.l_cache": taps}
        )
        m.embeddings(tied=True, norm="output_norm" if third else "token_embd_norm")
        if third:
            m.exact("rope_freqs", m.head_dim // 2)
            m.meta.update(
                {
                    "attention.sliding_window": c["sliding_window"],
                    "attention.sliding_window_pattern": m.sliding_layers(),
                    "rope.freq_base_swa": float(c["rope_parameters"]["sliding_attention"]["rope_theta"]),
                }
            )
        else:
            m.meta.update(
                {
                    "expert_feed_forward_length": c["moe_intermediate_size"],
                    "leading_dense_block_count": c["num_dense_layers"],
                    "expert_gating_func": GATING["sigmoid"],
                }
            )
        for i in range(m.depth):
            m.block(i)
            m.norms("attn_norm", "ffn_norm")
            if c.get("use_sandwich_norm"):
                m.norms("post_attention_norm", "post_ffw_norm")
            if attends[i]:
                m.attention(qk_norm=True)
                if third:
                    m.matrix("attn_gate", m.width, m.heads)
            else:
                m.exact("shortconv.conv", taps, m.width)
                m.matrix("shortconv.in_proj", m.width, 3 * m.width)
                m.matrix("shortconv.out_proj", m.width, m.width)
            if m.experts and i >= c["num_dense_layers"]:
                m.moe(c["moe_intermediate_size"], score_bias=True)
            else:
                m.mlp(m.ffn)
        return m

    return build


def falcon_h1(c: Config) -> Layout:
    """Attention and Mamba-2 side by side in every block."""
    m = Layout("falcon-h1", c)
    m.embeddings()
    for i in range(m.depth):
        m.block(i)
        m.norms("attn_norm")
        m.raw("ffn_norm", m.width)
        m.attention()
        sizes = (
            c["mamba_d_conv"],
            c["mamba_d_ssm"],
            c["mamba_d_state"],
            c["mamba_n_heads"],
            c["mamba_n_groups"],
        )
        m.mamba2(*sizes, norm=c["mamba_rms_norm"])
        m.mlp(m.ffn)
    return m


def amended(arch: str, base: str, meta: dict[str, Value]) -> Callable[[Config], Layout]:
    """Another architecture's tensors under a new name, with the keys that its loader insists on."""

    def build(c: Config) -> Layout:
        g = plain(base)(c)
        g.arch = arch
        g.meta.update(meta)
        return g

    return build


def post_normed(arch: str) -> Callable[[Config], Layout]:
    """Sliding models with a norm after each block."""

    def build(c: Config) -> Layout:
        g = Layout(arch, c)
        g.meta.update({"attention.sliding_window": c["sliding_window"], "logit_scale": 1.0})
        g.embeddings()
        for i in range(g.depth):
            g.block(i)
            g.attention(qk_norm=arch != "olmo2")
            g.mlp(g.ffn)
            g.norms("post_attention_norm", "post_ffw_norm")
            if arch == "olmo2":
                g.norms("attn_q_norm")
                g.exact("attn_k_norm", g.kv_heads * g.head_dim)
            if arch == "muse-glimmer":
                g.norms("attn_norm", "ffn_norm")
                g.matrix("attn_gate", g.width, g.heads * g.head_dim)
        return g

    return build


def minimax_m2(c: Config) -> Layout:
    g = Layout("minimax-m2", c)
    g.meta["expert_feed_forward_length"] = g.ffn
    g.embeddings()
    for i in range(g.depth):
        g.block(i)
        g.norms("attn_norm", "ffn_norm")
        g.attention()
        g.exact("attn_q_norm", g.heads * g.head_dim)
        g.exact("attn_k_norm", g.kv_heads * g.head_dim)
        g.moe(g.ffn, score_bias=True)
    return g


BUILDERS: dict[str, Callable[[Config], Layout]] = {
    "llama": plain("llama"),
    "mistral": plain("llama"),
    "mixtral": plain("llama"),
    "qwen2": plain("qwen2"),
    "qwen3": plain("qwen3"),
    "qwen3_moe": plain("qwen3moe"),
    "gemma2": gemma("gemma2"),
    "gemma3": gemma("gemma3"),
    "gemma3n": gemma("gemma3n"),
    "gemma4": gemma4,
    "gemma4_unified": gemma4,
    "qwen2_5_vl": amended("qwen2vl", "qwen2", {"rope.dimension_sections": [16, 24, 24, 0]}),
    "qwen3_vl": amended("qwen3vl", "qwen3", {"rope.dimension_sections": [24, 20, 20, 0]}),
    "exaone4": post_normed("exaone4"),
    "olmo3": post_normed("olmo2"),
    "muse_glimmer": post_normed("muse-glimmer"),
    "minimax_m2": minimax_m2,
    "glm4_moe_lite": deepseek("deepseek2"),
    "gpt_oss": gpt_oss,
    "llama4": llama4,
    "phi3": phi3,
    "cohere2": cohere2,
    "nemotron-nas": deci,
    "mimo_v2_flash": mimo2,
    "minimax_m3_vl": minimax_m3,
    "glm4_moe": glm4_moe,
    "deepseek_v2": deepseek("deepseek2"),
    "deepseek_v3": deepseek("deepseek2"),
    "deepseek_legacy": deepseek("deepseek2", split=False),
    "kimi_k2": deepseek("deepseek2"),
    "deepseek_v32": deepseek("deepseek32"),
    "glm_moe_dsa": deepseek("glm-dsa"),
    "deepseek_v4": deepseek4,
    "kimi_linear": kimi_linear,
    "mamba": mamba,
    "falcon_mamba": mamba,
    "mamba2": mamba,
    "jamba": jamba,
    "granitemoehybrid": granite_hybrid,
    "nemotron_h": nemotron_h,
    "qwen3_next": qwen_delta("qwen3next"),
    "qwen3_5": qwen_delta("qwen35"),
    "qwen3_5_moe": qwen_delta("qwen35moe"),
    "lfm2_moe": lfm("lfm2moe"),
    "lfm3": lfm("lfm3"),
    "falcon_h1": falcon_h1,
}


def layout_for(config: Config, builder: str | None = None) -> Layout:
    """Lay out the text model of a config, with the builder its model_type names unless one is given."""
    text = {**config, **(config.get("text_config") or {})}
    return BUILDERS[builder or text["model_type"].removesuffix("_text")](text)
