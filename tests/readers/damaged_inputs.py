"""Feeds damaged input to each reader, then estimates and saves whatever it accepts.

For more seeds than the tests take: python -m tests.readers.damaged_inputs FIRST_SEED COUNT [READER…]
"""

import json
import signal
import sys
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.scenario import Profile
from kvgui.domain.traffic import Trace, Traffic
from kvgui.domain.units import Units
from kvgui.engines.registry import ENGINES, switch_engine
from kvgui.planning import calibration
from kvgui.planning.calibration import gaps
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import pasted
from kvgui.planning.logs import parse_log
from kvgui.planning.traffic import replay_of
from kvgui.profiles.files import decode_profile, encode_profile, load_profile
from kvgui.readers.config.values import SPELLINGS
from kvgui.readers.gguf.architecture import architectures
from kvgui.readers.models import read_model, read_pasted_config
from kvgui.readers.traces import read_trace
from kvgui.reports.answer import answer_of
from kvgui.reports.as_text import as_text
from kvgui.storage.bundled import RESOURCES
from kvgui.storage.json_text import readable_json
from kvgui.storage.presets import preset_names
from tests.readers import logs, model_files
from tests.readers.damage import (
    FRACTIONS,
    NUMBERS,
    damaged_bytes,
    damaged_json,
    damaged_text,
    damaged_values,
)
from tests.readers.gguf_files import gguf_bytes
from tests.readers.model_files import TINY, TINY_TENSORS, write
from tests.scenarios import scenario

MEMORY_BYTES = 2**30
CPU_SECONDS = 10  # for one input: a guard against hangs, not a measure of speed

CLASS_DEFAULTS = json.loads((RESOURCES / "class_defaults.json").read_bytes())
CONFIG_KEYS = [key for spellings in SPELLINGS.values() for key in spellings]
QUANTIZATIONS = [
    {"quant_method": "gptq", "bits": 4, "group_size": 32, "dynamic": {"-:.*gate": {}}},
    {"quant_method": "fp8", "weight_block_size": [128, 128], "ignored_layers": ["lm_head", "*.mlp"]},
    {"config_groups": {"a": {"targets": ["re:.*proj"], "weights": {"num_bits": 4, "group_size": 16}}}},
    {"quant_algo": "MIXED", "quantized_layers": {"model.layers.0.mlp.up_proj": {"quant_algo": "FP8"}}},
]
VISION = {"hidden_size": 32, "depth": 2, "patch_size": 14, "deepstack_visual_indexes": [1]}
GGUF_BLOCKS = [
    {"attention.sliding_window": 512, "attention.shared_kv_layers": 1, "nextn_predict_layers": 1},
    {"attention.key_length_mla": 24, "attention.value_length_mla": 16, "attention.indexer.key_length": 8},
    {"attention.compress_ratios": [0, 4, 128, 4], "attention.sliding_window": 128},
    {"ssm.conv_kernel": 4, "ssm.inner_size": 128, "ssm.state_size": 16, "ssm.group_count": 2},
    {"attention.head_count_kv": [0, 2, 0, 2], "shortconv.l_cache": 3},
    {"expert_count": 8, "expert_used_count": 2, "expert_feed_forward_length": 32},
    {"attention.key_length": 32, "attention.value_length": 32, "rope.dimension_count": 8},
]
COMMANDS = [
    "vllm serve Qwen/Qwen3-8B-AWQ -tp 2 -pp 2 -dp 1 --max-model-len 32768 --gpu-memory-utilization 0.9 \\\n"
    "  --kv-cache-dtype fp8 --block-size 16 --max-num-seqs 8 --max-num-batched-tokens 2048 -dcp 1 \\\n"
    """  --cpu-offload-gb 2 -sc '{"method": "mtp", "num_speculative_tokens": 2}'\n""",
    "image: vllm/vllm-openai:latest\ncommand: [--model, openai/gpt-oss-20b, --max-model-len, auto]\n",
    "N=2\nllama-server -m gemma-3-4b-it-Q4_K_S.gguf -c 8192 -np $N -ngl 20 -ts 3,1 -b 512 -ub 256 \\\n"
    "  -ctk q8_0 -ctv q4_0 -fa on --n-cpu-moe 4\n",
    "OLLAMA_CONTEXT_LENGTH=8192 OLLAMA_NUM_PARALLEL=2 OLLAMA_KV_CACHE_TYPE=q8_0 ollama run llama3.1:8b\n",
]
TRACES = [
    'Traffic\n\ntime;prompt_tokens;output_tokens\n0,5;"1.200";10\n1,5;96;30\n',
    '{"input_length": 800, "output_length": 9}\n{"input_length": 96, "output_length": 30}\n',
]


def config(random, folder):
    model_type = random.choice(list(CLASS_DEFAULTS))
    values = {"model_type": model_type, **CLASS_DEFAULTS[model_type]}
    if random.random() < 0.3:
        values = TINY | {"quantization_config": random.choice(QUANTIZATIONS), "vision_config": VISION}
    content = damaged_json(random, values, CONFIG_KEYS)
    if random.random() < 0.5:
        return _of_model(random, read_pasted_config(content.decode(errors="surrogateescape")))
    return _of_model(random, read_model(write(folder / "config.json", content)))


def safetensors(random, folder):
    shards = model_files.write_sharded(folder, TINY, TINY_TENSORS, 2)
    target = random.choice([*shards, folder / "config.json", folder / "model.safetensors.index.json"])
    content = target.read_bytes()
    if target in shards:
        end = 8 + int.from_bytes(content[:8], "little")
        header = damaged_json(random, json.loads(content[8:end]))
        header = len(header).to_bytes(8, "little") + header
        write(target, random.choice([header, damaged_bytes(random, content[:end])]) + content[end:])
    else:
        write(target, damaged_json(random, json.loads(content)))
    for shard in shards[: random.choice([0, 0, 0, 1, 2])]:
        shard.unlink()
    return _of_model(random, read_model(random.choice([folder, target])))


def gguf(random, folder):
    kind = random.choice(["llama", *architectures()])
    keys = {key.removeprefix("llama."): value for key, value in model_files.GGUF_METADATA.items()}
    keys |= {"block_count": 4} | random.choice(GGUF_BLOCKS) | random.choice(GGUF_BLOCKS)
    for key in random.sample(list(keys), random.randint(0, 2)):
        keys[key] = random.choice([*NUMBERS, *FRACTIONS, "8", True, [], ["a"], [0] * 4, [-1, 2]])
    metadata = {"general.architecture": kind} | {f"{kind}.{key}": value for key, value in keys.items()}
    rows = random.choice([100, 100, 0, 2**43])
    tensors = [("token_embd.weight", (64, rows), "f16"), ("blk.0.attn_q.weight", (64, 64), "q8_0")]
    files = {"m.gguf": gguf_bytes(metadata, tensors), "mmproj.gguf": model_files.PROJECTOR}
    for name, content in files.items():
        write(folder / name, damaged_bytes(random, content) if random.random() < 0.3 else content)
    return _of_model(random, read_model(folder / "m.gguf"))


def ollama(random, folder):
    blobs = {"model": model_files.GGUF, "projector": model_files.PROJECTOR, "params": b'{"num_ctx": 512}'}
    manifest = model_files.write_ollama(folder, "tiny", "latest", **blobs)
    files = sorted((folder / "blobs").iterdir())
    if random.random() < 0.7:
        write(manifest, damaged_json(random, json.loads(manifest.read_bytes())))
    else:
        write(blob := random.choice(files), damaged_bytes(random, blob.read_bytes()))
    return _of_model(random, read_model(random.choice([manifest, manifest, *files])))


def trace(random, folder):
    text = random.choice(TRACES)
    content = damaged_text(random, text).encode(random.choice(["utf-8", "utf-16"]), errors="surrogatepass")
    path = write(folder / "trace.csv", random.choice([content, damaged_bytes(random, text.encode())]))
    profile = Profile(scenario(engine="vllm"), traffic=Traffic(trace=read_trace(path)))
    replay_of(profile.scenario, profile.traffic.requests(), profile.traffic.users).run()
    return profile


def log(random, folder):
    read, before = parse_log(damaged_text(random, random.choice(logs.ALL))), _any_scenario(random)
    before = before.with_model(calibration.logged_model(read, before.model) or before.model)
    gpu = calibration.logged_gpu(read, before.hardware) or before.hardware.gpu
    after = calibration.with_logged_settings(calibration.with_card(before, gpu), read)
    for gap in gaps(after, read):
        gap.cells(Units.BINARY)
    with suppress(InputError):
        after = calibration.with_measurements(after, read)
    return Profile(after)


def command(random, folder):
    return Profile(pasted(_any_scenario(random), damaged_text(random, random.choice(COMMANDS))).scenario)


def profile(random, folder):
    traffic = Traffic(trace=Trace("t", (5, 6), (7, 8)))
    values = encode_profile(Profile(_any_scenario(random), traffic=traffic))
    if random.random() < 0.5:  # the model has most of the members, and would take most of the damage
        model = values["scenario"].pop("model")
        values["scenario"] = damaged_values(random, values["scenario"]) | {"model": model}
        return load_profile(write(folder / "p.kvprofile", values))
    return load_profile(write(folder / "p.kvprofile", damaged_json(random, values)))


READERS = {
    reader.__name__: reader for reader in (config, safetensors, gguf, ollama, trace, log, command, profile)
}


def _any_scenario(random):
    return scenario(random.choice(list(preset_names())), gpu="h100", gpus=random.choice([1, 1, 2]))


def _of_model(random, model):
    return Profile(replace(_any_scenario(random), model=model))


def outcome(reader, seed):
    """Whether the input was answered or refused; anything else raises."""
    try:
        with TemporaryDirectory() as folder:
            accepted = reader(Random(seed), Path(folder))
    except InputError as error:
        assert len(str(error).encode()) < 1000, "the refusal is too long to read"
        return "refused"
    for engine in ENGINES:
        with suppress(InputError):
            estimate = Estimate(switch_engine(accepted.scenario, engine))
            readable_json(answer_of(estimate))
            as_text(estimate, Units.BINARY).encode()
    saved = json.loads(readable_json(encode_profile(accepted)))
    assert decode_profile(saved, "The saved profile") == accepted
    return "answered"


def _hang(_signal, _frame):
    raise TimeoutError(f"more than {CPU_SECONDS} s on one input")


def main(first_seed, count, *names):
    """Prints the count of each outcome as JSON, and each fault with its seed on standard error."""
    if sys.platform == "linux":  # Windows has no such limit, and macOS does not enforce it
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    if timed := hasattr(signal, "SIGPROF"):
        signal.signal(signal.SIGPROF, _hang)
    outcomes = {name: Counter() for name in names or READERS}
    for name, counts in outcomes.items():
        for seed in range(int(first_seed), int(first_seed) + int(count)):
            if timed:
                signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            try:
                counts[outcome(READERS[name], seed)] += 1
            except Exception:
                counts["fault"] += 1
                print(f"{name}, seed {seed}: {traceback.format_exc(-3)}", file=sys.stderr)
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
