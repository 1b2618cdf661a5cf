"""Logs of other programs and releases, and as terminals leave them."""

import random
import textwrap
from contextlib import suppress

import pytest
from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.units import GIB, MIB
from kvgui.planning.estimate import Estimate
from kvgui.planning.logs import parse_log
from kvgui.storage.gpus import find_gpu
from tests.planning.test_calibration import calibrated, review
from tests.readers import logs

OLLAMA = "".join(
    f"time=2026-01-02T03:04:05.678Z level=INFO source=a.go:1 msg={line}\n"
    for line in (
        '"inference compute" id=GPU-1 name=CUDA0 description="NVIDIA GeForce RTX 4090" total="24.0 GiB"',
        '"model weights" device=CUDA1 size="9.0 GiB"',
        '"kv cache" device=CUDA1 size="1.0 GiB"',
        'load request="{Operation:commit Parallel:2 BatchSize:256 FlashAttention:true '
        'KvSize:16384 KvCacheType:q8_0 }"',
        '"model weights" device=CUDA0 size="4.5 GiB"',
        '"model weights" device=CPU size="300.0 MiB"',
        '"kv cache" device=CUDA0 size="1.1 GiB"',
        '"compute graph" device=CUDA0 size="200.0 MiB"',
    )
)
TABLE = "".join(
    f"llama_memory_breakdown_print: | {line} |\n"
    for line in (
        "memory breakdown [MiB] | total    free    self   model   context   compute    unaccounted",
        "  - CUDA0 (RTX 4090)   | 24080 = 18000 + (5700 =  4400 +    1000 +     300) +         380",
        "  - Host               |                   300 =   280 +       0 +      20               ",
    )
)
OLD_BLOCKS = (
    "INFO a.py:1] Initializing an LLM engine (v0.6.1) with config: model='Llama-3.1-8B', max_seq_len=8192, "
    "tensor_parallel_size=1, seed=0\n"
    "INFO a.py:2] Loading model weights took 14.9888 GB\n"
    "INFO a.py:3] # GPU blocks: 2200, # CPU blocks: 2048\n"
)
MAPPED = logs.llama_cpp(
    6000,
    "Llama-3.1-8B.gguf",
    None,
    (1, 4096, 512, 0, "false"),
    "print_info: file size   = 4.50 GiB (4.89 BPW)",
    "load_tensors: offloading 24 repeating layers to GPU",
    "load_tensors: offloaded 24/33 layers to GPU",
    *logs.buffers("CUDA0", 3000, (384,)),
    *logs.buffers("CPU_Mapped", 4608),
)
EVERY = (*logs.ALL, OLLAMA, TABLE, OLD_BLOCKS, MAPPED)
PREFIXES = (
    "",
    "server-1  | ",
    "[pod/llm-7c9d/server] 2026-01-02T03:04:05.678Z ",
    "Jan 02 03:04:05 box llm[812]: ",
)


def test_ollamas_last_layout_and_settings_are_read():
    log = parse_log(OLLAMA)
    [card] = log.cards
    assert (card.weights_bytes, card.compute_bytes, log.host.weights_bytes) == (
        4.5 * GIB,
        200 * MIB,
        300 * MIB,
    )
    assert {"--ctx-size=16384", "--parallel=2", "--cache-type-v=q8_0", "--flash-attn=on"} <= set(log.flags)
    assert (log.gpu_name, log.gpu_bytes) == ("NVIDIA GeForce RTX 4090", 24 * GIB)


def test_the_memory_table_is_read_and_trial_ones_are_not():
    trial = TABLE.replace("4400", "9400").replace(" 380", "-380")
    log = parse_log(trial + TABLE + trial)
    assert (log.cards[0].weights_bytes, log.host.weights_bytes) == (4400 * MIB, 280 * MIB)
    assert (log.gpu_name, log.gpu_bytes) == ("RTX 4090", 24080 * MIB)
    with pytest.raises(InputError, match="no memory figures"):
        parse_log(trial + trial)


def test_old_vllms_blocks_size_the_pool():
    assert Estimate(calibrated(OLD_BLOCKS, "llama-3.1-8b", "4090")).plan.num_blocks == 2200


def test_the_host_needs_only_what_the_gpus_leave_of_a_mapped_file():
    assert calibrated(MAPPED, "llama-3.1-8b").measured.host.weights_bytes == (4608 - 3000) * MIB
    cache = next(gap for gap in review(MAPPED).gaps if gap.label == "KV cache")
    assert cache.agrees


@pytest.mark.parametrize(
    ("text", "model"),
    [
        (logs.FOUR_RANKS.replace("'tensor_parallel_size': 4, ", ""), "llama-3.1-8b"),
        ("Model loading took 3.77 GiB", "llama-3.1-8b"),
        ("(Worker_TP0 pid=1) Model loading took 14.9 GiB", "llama-3.1-8b"),
        (TABLE, "llama-3.1-70b"),
    ],
    ids=range(4),
)
def test_weights_that_the_model_and_layout_contradict_are_refused(text, model):
    with pytest.raises(InputError, match="whole log"):
        calibrated(text, model)


def test_a_drivers_code_name_is_no_part_of_the_cards():
    assert find_gpu("AMD Radeon RX 7900 XTX (RADV NAVI31)") == find_gpu("7900 xtx")


def at_the_column(line, width):
    return [line[start : start + width] for start in range(0, len(line), width)]


def copied_from_a_terminal(line, width):
    return [piece.rstrip() for piece in at_the_column(line, width)]


def between_words(line, width):
    return textwrap.wrap(line, width, break_on_hyphens=False)


@pytest.mark.parametrize("wrap", [at_the_column, copied_from_a_terminal, between_words])
@pytest.mark.parametrize("width", [80, 120, 132])
@pytest.mark.parametrize("prefix", PREFIXES, ids=range(len(PREFIXES)))
def test_a_wrapped_log_reads_the_same_or_is_refused(prefix, width, wrap):
    for text in EVERY:
        lines = text.replace("\x1b[1;36m", "").replace("\x1b[0;0m", "").splitlines()
        rows = [row for line in lines for row in wrap(prefix + line, width)]
        wrapped = "".join(f"\x1b[32m{row}\x1b[0m\r\n" for row in rows)
        expected = parse_log(text)
        if wrap is not between_words:
            assert parse_log(wrapped) == expected
            continue
        with suppress(InputError):  # a name longer than a line may be lost, which the review then says
            assert replace(parse_log(wrapped), model_names=expected.model_names) == expected


@pytest.mark.parametrize("text", [OLLAMA, TABLE, OLD_BLOCKS, MAPPED], ids=range(4))
def test_seeded_damage_is_read_or_refused(text):
    chance = random.Random(0)
    for _ in range(40):
        start = chance.randrange(len(text))
        scrap = chance.choice(["", "0", "9" * 30, "-", "\n", '"', "|"])
        with suppress(InputError):
            result = review(text[:start] + scrap + text[start + chance.choice([0, 1, 4, 60]) :])
            assert Estimate(result.measured or result.scenario).usage.devices
