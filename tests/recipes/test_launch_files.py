import contextlib
from random import Random

import pytest

import kvgui
from kvgui.domain.base import InputError
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import SeveralServers, is_command, pasted
from kvgui.recipes import launches
from kvgui.storage.defaults import default_scenario
from tests.readers.damage import damaged_text

SERVE = "vllm serve Qwen/Qwen3-8B"
GGUF = "Qwen3-8B-Q4_K_M.gguf"
# Each starts Qwen3 8B with 6,144 tokens on this many GPUs.
FILES = {
    "default": (f'set -eu\nN=${{N:-${{M:-6144}}}}\nexec {SERVE} --max-model-len "$N" 2>&1 | tee log', 1),
    "array": (f'A=(\n -tp 2 # both\n)\nA+=(--max-model-len 6144)\nnohup {SERVE} "${{A[@]}}" &', 2),
    "split": (f'A="--tensor-parallel 2 --max-model-len 6144"\nsudo -u llm env X=1 uv run {SERVE} $A', 2),
    "slurm": (f"#SBATCH --gres=gpu:a100:2\nsrun -n 1 llama-server -m {GGUF} -c 6144", 2),
    "header": ("# It's a long header.\n" * 5000 + f"{SERVE} --max-model-len 6144", 1),
    "clients": (f"echo {SERVE}\n{SERVE} --max-model-len 6144 &\nvllm bench serve --model other", 1),
    "powershell": (
        f'$env:CUDA_VISIBLE_DEVICES = "0,1"\n$n = 6144\n& .\\llama-server.exe `\n -m {GGUF} -c $n',
        2,
    ),
    "cmd": (f'@echo off\nREM it\'s mine\nset "N=6144"\nllama-server.exe -m D:\\m\\{GGUF} ^\n -c %N%', 1),
    "docker": (
        "docker run --rm -it --gpus '\"device=0,1\"' -e N=6144 --entrypoint sh vllm/vllm-openai:latest "
        f"-c 'pip install x && {SERVE} -tp 2 --max-model-len $N'",
        2,
    ),
    "unit": (
        "[Unit]\nDescription=Ann's vllm box\n"
        '[Service]\nEnvironment="N=6144" A=b\nExecStart=/bin/vllm serve old\n'
        f"ExecStart=\nExecStart=-/opt/bin/{SERVE} \\\n  --max-model-len ${{N}}\n",
        1,
    ),
    "modelfile": (
        'FROM qwen3:8b\nSYSTEM """You\'re kind.\nPARAMETER num_ctx 1"""\nPARAMETER num_ctx 6144',
        1,
    ),
    "ollama": ("export OLLAMA_CONTEXT_LENGTH=6144\nollama serve &\nollama run qwen3:8b", 1),
    "presets": (f"version = 1\n[*]\nc = 6144 ; shared\n[chat]\nmodel = D:\\m\\{GGUF}\njinja = true", 1),
    "mentions": (f"tmux new -s vllm -d\nsystemctl stop ollama\n{SERVE} --max-model-len 6144", 1),
    "build": (f"cp bin/llama-server /usr/bin\nllama-server -m {GGUF} -c 6144", 1),
    "lms": ("lms load qwen/qwen3-8b --context-length 6144 --gpu max", 1),
}


def read(text, **options):
    return pasted(default_scenario(), text, **options)


@pytest.mark.parametrize("kind", FILES)
def test_each_format_is_read_whole(kind):
    text, gpus = FILES[kind]
    got = read(text)
    assert is_command(text) and got.not_modelled == ()
    assert len(got.scenario.model.layers) == 36
    assert (got.scenario.workload.context, got.scenario.hardware.count) == (6144, gpus)


@pytest.mark.parametrize("kind", [kind for kind in FILES if kind != "header"])
def test_damage_gives_an_answer_or_a_refusal(kind):
    random, answers = Random(kind), 0
    for _ in range(40):
        text = damaged_text(random, FILES[kind][0])
        is_command(text)
        with contextlib.suppress(InputError):
            Estimate(read(text).scenario)
            answers += 1
    assert answers


def test_an_override_needs_no_command():
    got = read('[Service]\nEnvironment="OLLAMA_CONTEXT_LENGTH=2048" OLLAMA_NUM_PARALLEL=4').scenario
    assert (got.engine, got.workload.context, got.workload.batch) == ("ollama", 2048, 4)


@pytest.mark.parametrize(
    ("text", "mark"),
    [
        (f"{SERVE} --max-model-len $N", "--max-model-len (variable not set)"),
        (f"{SERVE} --kv-cache-dtype $TYPE", "--kv-cache-dtype"),
        (f'{SERVE} --port $PORT "$@"', "$@ (not set)"),
        (f"{SERVE} --trust-remote-code $MORE", "$MORE (not set)"),
        (f"CUDA_VISIBLE_DEVICES=3 {SERVE} -tp 2", "GPUs (only 1 visible)"),
        (f"CUDA_VISIBLE_DEVICES=$CARDS llama-server -m {GGUF}", "CUDA_VISIBLE_DEVICES"),
        (f"[Service]\nEnvironmentFile=/etc/llm\nExecStart={SERVE}", "EnvironmentFile"),
        ("ollama run qwen3:32b\nollama run qwen3:8b", "run (only the last model is counted)"),
        (f"docker run nvcr.io/nvidia/vllm:25.09-py3 {SERVE}", "image (release unknown)"),
    ],
)
def test_what_cannot_be_followed_is_marked(text, mark):
    got = read(text)
    assert got.not_modelled == (mark,)
    assert any(mark in doubt for doubt in Estimate(got.scenario).unverified)


def test_flags_are_sorted_by_what_became_of_them():
    got = read(f"{SERVE} --max-model-len 4096 --port 80 --novel 1")
    assert (got.taken, got.passed_over, got.not_modelled) == (("--max-model-len",), ("--port",), ("--novel",))


@pytest.mark.parametrize(
    "text",
    [
        "other-engine --model Qwen/Qwen3-8B",
        "env " * 50 + SERVE,
        "a;" * 3000 + SERVE,
        "A=aaaa\n" + "A=$A$A\n" * 99,
    ],
    ids=["engine", "wrappers", "statements", "growth"],
)
def test_refusals(text):
    with pytest.raises(InputError, match=r"limit|not a launch command"):
        read(text)


def test_several_servers_are_named(tmp_path):
    path = tmp_path / "two.sh"
    path.write_text(f"{SERVE} --max-model-len 1024 &\nvllm serve Qwen/Qwen3-32B --max-model-len 2048")
    with pytest.raises(SeveralServers) as caught:
        read(path.read_text())
    assert caught.value.names == ("Qwen3-8B", "Qwen3-32B")
    with pytest.raises(InputError, match="'Qwen3-8B', 'Qwen3-32B' with --server"):
        kvgui.estimate(launch=path)
    assert kvgui.estimate(launch=path, server="Qwen3-32B").context == 2048


def test_what_is_typed_wins_over_the_file(tmp_path):
    path = tmp_path / "serve.sh"
    path.write_text(f"{SERVE} --max-model-len 8192 --kv-cache-dtype fp8")
    answer = kvgui.estimate("llama-3.1-8b", launch=path, gpu="h100", context=4096, precision="bf16")
    assert answer.kv_bytes == 4096 * 32 * 2 * 8 * 128 * 2


@pytest.mark.parametrize(
    "choice", ['N=4096\nif [ "$1" ]; then\n N=6144\nfi', 'if [ "$1" ]; then N=4096; else N=6144; fi']
)
def test_a_value_that_depends_on_a_condition_is_marked(choice):
    used = pasted(default_scenario(), f"{choice}\n{SERVE} --max-model-len $N")
    assert used.not_modelled == ("$N (depends on a condition)",)
    assert not pasted(default_scenario(), f"{choice}\n{SERVE}").not_modelled


def test_a_script_that_writes_a_unit_keeps_its_model():
    unit = '[Service]\nEnvironment="OLLAMA_CONTEXT_LENGTH=6144"'
    scenario = pasted(default_scenario(), f"tee o.conf <<'EOF'\n{unit}\nEOF\nollama run qwen3:8b").scenario
    assert "Qwen3" in scenario.model.name
    assert scenario.workload.context == 6144


def test_a_variable_that_sed_puts_in_a_unit_is_marked():
    script = """sed -i '/Service/a Environment="OLLAMA_NUM_PARALLEL=3"' ollama.service\nollama run qwen3:8b"""
    assert pasted(default_scenario(), script).not_modelled == ("Environment= (written by a command)",)


@pytest.mark.parametrize(
    ("written", "word"),
    [("'it''s'", "it's"), ("'''a'''", "'a'"), ("''", ""), (r"'it'\''s'", "it's"), ("''\"'\"'a'", "'a")],
)
def test_an_apostrophe_is_kept_as_powershell_and_sh_write_it(written, word):
    assert launches(f"run {written} last")[0].words == ("run", word, "last")


@pytest.mark.parametrize(
    "text",
    [
        "mirror:\n  repository: lmcache/vllm-openai\n  tag: latest",
        "title: Nightly\nwatched:\n- lmcache/vllm-openai weekly",
        f"name: notes\nhint: try {SERVE} first",
    ],
)
def test_other_yaml_that_mentions_a_server_is_refused(text):
    with pytest.raises(InputError, match="not a launch command"):
        read(text)


@pytest.mark.parametrize("above", ["name: job\nrun: |\n  ", "example:\n  ", "Note: mine\nRun: "])
def test_a_command_under_a_key_or_a_heading_is_read(above):
    assert read(f"{above}{SERVE} --max-model-len 6144").scenario.workload.context == 6144


def test_images_named_after_an_engine_are_offered_and_marked():
    text = f"""services:
  chat: {{image: me/llama-cpp-arm:1, command: -m {GGUF} -c 6144}}
  router: {{image: me/vllm-router, command: --port 80}}
  front: {{image: me/ollama-webui, environment: [OLLAMA_BASE_URL=x]}}
  pool: {{image: me/ollama-arm, environment: [OLLAMA_NUM_PARALLEL=2]}}
"""
    with pytest.raises(SeveralServers) as caught:
        read(text)
    assert caught.value.names == ("chat", "pool")
    got = pasted(default_scenario(), text, server="chat")
    assert (got.scenario.engine, got.scenario.workload.context) == ("llama.cpp", 6144)
    assert got.not_modelled == ("image (taken for llama.cpp by its name)",)
