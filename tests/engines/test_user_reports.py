"""Cases from public bug reports, in which another tool's estimate was wrong or puzzling.

Where a report is silent on a setting, a card or a file's type, a usual one is assumed.
"""

import pytest
from msgspec.structs import replace

from kvgui.domain.stores import KV_PARTS, Latent, Part
from kvgui.domain.units import GIB, MIB
from kvgui.engines.llama_cpp.apps import LmStudioSettings, OllamaSettings
from kvgui.engines.llama_cpp.fitting import with_most_layers
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from kvgui.storage.presets import preset
from tests.scenarios import estimate

GB = 10**9


def local(
    model,
    context,
    batch=1,
    weights="Q4_K_M",
    cache="auto",
    gpu="h100",
    vram=None,
    kind=LlamaCppSettings,
    **settings,
):
    fields = {"engine": kind.engine, "weight_precision": weights, "cache_precision": cache}
    return estimate(model, context, batch, gpu, vram=vram, settings=kind(**settings), **fields)


def on_gpu_bytes(got):
    return got.usage.devices[0].used_bytes


def test_the_training_context_of_an_old_deepseek_file_takes_tens_of_gigabytes():
    """llama.cpp#8817: about 43 GB of cache at 160K, in a file from before the latent layout."""
    model = preset("deepseek-v2-lite")
    old = model.with_layers(
        replace(layer, stores=tuple(s.expanded for s in layer.stores if isinstance(s, Latent)))
        for layer in model.layers
    )
    assert local(old, 163_840).kv_bytes == 27 * 16 * (192 + 128) * 2 * 163_840  # 42.2 GiB


def test_each_slot_has_a_context_of_its_own():
    """ollama#5756: Llama 3 with 64 slots leaves layers on the CPU of a 20 GB card."""
    got = local("llama-3-8b", 2048, 64, "Q4_0", vram=20 * GB, kind=OllamaSettings)
    assert got.kv_bytes == 16 * GIB
    assert got.plan.settings_for(got.workload).n_gpu_layers < 33


def test_a_mixture_of_experts_is_not_overestimated():
    """ollama#10579: Qwen3 30B at 8,000 tokens was left partly on the CPU with VRAM to spare."""
    assert local("qwen3-30b-a3b", 8000, gpu="rtx 3090", kind=OllamaSettings).usage.fits


def test_weights_are_counted_once():
    """ollama#16637: a 13.26 GiB file at 8,192 tokens took about 15.5 GiB, not 26.7."""
    scenario = local("gemma-4-26b-a4b", 8192, kind=OllamaSettings).scenario
    got = estimate(
        scenario.model,
        8192,
        engine="llama.cpp",
        settings=scenario.settings_of(LlamaCppSettings),
        weights_bytes=int(13.26 * GIB),
    )
    assert on_gpu_bytes(got) == pytest.approx(15.5 * GIB, rel=0.1)


def test_the_compute_buffer_is_counted():
    """ollama#17201: about 2.4 GB for DeepSeek-V2-Lite at 32K, given no flash attention and -ub 1024."""
    got = local("deepseek-v2-lite", 32_768, flash_attn="off", ubatch_size=1024, kind=OllamaSettings)
    (term,) = (term for term in got.usage.devices[0].terms if term.label == "Compute buffer")
    assert term.size_bytes == pytest.approx(2.4 * GB, rel=0.1)


def test_recurrent_layers_are_not_priced_as_attention():
    """lmstudio-bug-tracker#1862: 16,384 MiB of cache and 598.5 of state; about 47 GB in all, not 75."""
    got = local("qwen3.6-27b", 262_144, weights="Q8_0", kind=LmStudioSettings)
    assert (got.kv_bytes, got.state_bytes) == (16_384 * MIB, 598.5 * MIB)
    assert on_gpu_bytes(got) == pytest.approx(47 * GB, rel=0.05)


def test_a_hybrid_at_long_context():
    """lmstudio-bug-tracker#1631: about 11.5 GB at 110,000 tokens, not 22.92; the file's type is not given."""
    sizes = [
        on_gpu_bytes(local("qwen3.5-9b", 110_000, weights=mix, kind=LmStudioSettings))
        for mix in ("Q4_K_M", "Q8_0")
    ]
    assert sizes[0] < 11.5 * GB < sizes[1] < 22.92 * GB


def test_the_context_setting_explains_a_high_figure():
    """lmstudio-bug-tracker#1225: Gemma 3 12B Q4_0 stays under 12 GB until the context is long."""
    short, long = (local("gemma-3-12b", n, weights="Q4_0", kind=LmStudioSettings) for n in (8192, 131_072))
    assert on_gpu_bytes(short) < 12 * GB < on_gpu_bytes(long)


def test_the_cache_of_offloaded_layers_is_budgeted():
    """lmstudio-bug-tracker#542: 42 of 48 layers are 8.5 GB, and their q8_0 cache overflows a 10 GB card."""
    got = local("qwen2.5-14b", 32_768, 1, "Q5_K_M", "q8_0", "rtx 3080 10gb", n_gpu_layers=42)
    card = got.usage.devices[0]
    assert card.bytes_of({Part.WEIGHTS}) == pytest.approx(8.5 * GB, rel=0.03)
    assert got.kv_bytes == pytest.approx(3.5 * GB, rel=0.03)
    assert card.bytes_of(KV_PARTS) == got.kv_bytes * 41 // 48 and not got.usage.fits


def test_ram_and_vram_are_judged_apart():
    """lmstudio-bug-tracker#1753: Gemma 4 26B does not fit an RTX 3070 just because 32 GB of RAM are there."""
    got = local("gemma-4-26b-a4b", 8192, gpu="rtx 3070", kind=LmStudioSettings)
    assert (
        not got.usage.fits and with_most_layers(got.scenario).settings_of(LmStudioSettings).n_gpu_layers < 16
    )


def test_a_quantized_cache_on_a_hybrid():
    """lilbee#721: 17.6 GiB allocated, where 24.83 were predicted."""
    got = local("qwen3.6-27b", 65_536, cache="q8_0")
    assert on_gpu_bytes(got) == pytest.approx(17.6 * GIB, rel=0.05)


def test_a_small_hybrid_runs_on_8_gb():
    """llmfit#302: the file is 5,680,529,408 bytes and runs on an 8 GB card at an ordinary context."""
    got = local("qwen3.5-9b", 8192, gpu="rtx 4060")
    assert got.model.weights_bytes == pytest.approx(5_680_529_408, rel=0.02) and got.usage.fits


def test_every_expert_counts():
    """llmfit#230: 70 to 75 GB are needed, not the 33 that the active parameters suggest."""
    got = local("qwen3.5-122b-a10b", 4096, gpu="m3 max")
    assert got.model.weights_bytes > 70 * GB and not got.usage.fits
