import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Adapters
from kvgui.engines.registry import command_for
from kvgui.engines.vllm.command import kinds
from kvgui.engines.vllm.command.known import KNOWN
from kvgui.engines.vllm.releases import RELEASES
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import pasted
from tests.engines.commands.strategies import settings_of
from tests.scenarios import scenario


def on(release, text):
    start = scenario(gpu="h100", engine="vllm", settings=VllmSettings(release=release))
    return pasted(start, text).scenario


def settings(got):
    return got.settings_of(VllmSettings)


def test_the_flags_of_every_release_are_on_record():
    assert tuple(KNOWN.names_by_release) == tuple(RELEASES)


def test_every_listed_name_is_in_some_release():
    listed = set().union(*(names for names in vars(kinds).values() if isinstance(names, frozenset)))
    assert listed <= set().union(*KNOWN.names_by_release.values())


@pytest.mark.parametrize(
    ("image", "release"),
    [
        ("vllm/vllm-openai:v0.11.0", "0.11"),
        ("vllm/vllm-openai-rocm:v0.17.0-aarch64-cu130", "0.17"),
        ("rocm/vllm:rocm7.0.0_vllm_0.11.1_20251103 vllm serve", "0.11"),
        ("vllm/vllm-openai:v0.8.5.post1", "0.8"),
        ("vllm/vllm-openai:latest", RELEASES[-1]),
        ("vllm/vllm-openai:gemma4", "0.26"),
        ("nvcr.io/nvidia/vllm:25.09-py3 vllm serve", "0.26"),
    ],
)
def test_an_image_selects_its_release(image, release):
    got = on("0.26", f"docker run --gpus all {image} --model Qwen/Qwen3-8B --max-model-len 8192")
    mark = "image (release unknown)" if release == "0.26" else ""
    assert settings(got) == VllmSettings(release=release, unmodelled_flags=mark)
    assert any("does not follow" in mark for mark in Estimate(got).unverified) == (release == "0.8")


@pytest.mark.parametrize(
    ("release", "flags", "marked"),
    [
        ("0.11", "--task embed --disable-log-requests", ""),
        ("0.36", "--task embed", "--task (not in 0.36)"),
        ("0.11", "--kv-offloading-size 8", "--kv-offloading-size (not in 0.11)"),
        ("0.36", "--max-num 8", "--max-num"),
        ("0.36", "--enable-tool-dreams", "--enable-tool-dreams"),
    ],
)
def test_a_flag_that_the_release_lacks_is_marked(release, flags, marked):
    assert settings(on(release, f"vllm serve Qwen/Qwen3-8B {flags}")).unmodelled_flags == marked


@pytest.mark.parametrize("release", RELEASES)
def test_shortened_flags(release):
    got = on(release, "vllm serve Qwen/Qwen3-8B --tensor-parallel 4 --no-enable-prefix-c --served-model x")
    assert got.hardware.count == 4
    assert settings(got) == VllmSettings(
        release=release, enable_prefix_caching=False, kept_flags="--served-model-name x"
    )


def test_an_old_release_cannot_fit_the_length():
    with pytest.raises(InputError, match="takes a number"):
        on("0.13", "vllm serve Qwen/Qwen3-8B --max-model-len auto")


def test_variables_are_harmless_recorded_or_marked():
    got = on("0.36", "VLLM_API_KEY=k VLLM_USE_DEEP_GEMM=0 VLLM_MLA_DISABLE=1 vllm serve Qwen/Qwen3-8B")
    expected = VllmSettings(tuning_flags="VLLM_USE_DEEP_GEMM=0", unmodelled_flags="VLLM_MLA_DISABLE")
    assert settings(got) == expected
    assert command_for(got).startswith("VLLM_USE_DEEP_GEMM=0 vllm serve")


def test_a_setting_that_the_release_cannot_express_is_said():
    old = scenario(engine="vllm", settings=VllmSettings(release="0.11", kv_offloading_size=8))
    assert command_for(old).startswith("# Left out: --kv-offloading-size, which vLLM 0.11 does not have.\n")


@given(
    st.sampled_from(["qwen3-8b", "qwen3-vl-8b", "gpt-oss-20b"]),
    settings_of(
        VllmSettings,
        release=st.sampled_from(RELEASES),
        max_model_len=st.none(),
        pipeline_parallel_size=st.just(1),
        data_parallel_size=st.just(1),
        decode_context_parallel_size=st.just(1),
    ),
    st.none() | st.builds(Adapters, st.integers(1, 8), st.sampled_from([8, 16, 64])),
)
def test_a_printed_command_gives_the_same_answer_on_its_release(slug, chosen, adapters):
    original = scenario(slug, 8192, gpu="h100", engine="vllm", settings=chosen, adapters=adapters)
    command = command_for(original)
    flags = [word for word in shlex.split(command, comments=True) if word.startswith("--")]
    assert all(KNOWN.has(chosen.release, flag) for flag in flags)
    got = on(chosen.release, command)
    assert not settings(got).unmodelled_flags
    if not command.startswith("# Left out"):
        before, after = Estimate(original), Estimate(got)
        assert (after.kv_bytes, after.max_context) == (before.kv_bytes, before.max_context)
        assert after.usage.verdict == before.usage.verdict
