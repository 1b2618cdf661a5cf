import json
import random
import subprocess
import sys

import pytest

from kvgui.domain.base import InputError
from kvgui.recipes.deployments import is_deployment, launches_in

COMPOSE = """
x-base: &base
  image: vllm/vllm-openai:${TAG:-v0.27.1}
  environment: {VLLM_USE_V1: 1, HF_TOKEN: }
  command: overridden
services:
  chat:
    <<: *base
    command: >
      --model acme/chat \\
      --max-model-len ${LEN:-${FALLBACK:-4096}} -cc '${CC:-{"mode":0}}' $$HOME ${EAGER:+--enforce-eager}
    deploy: {resources: {reservations: {devices: [{device_ids: ["0", "3"]}]}}}
  local:
    image: ollama/ollama
    env_file: .env
    environment: [OLLAMA_NUM_PARALLEL=2, OLLAMA_CONTEXT_LENGTH]
    gpus: all
  second:
    extends: {service: local}
    environment: {OLLAMA_NUM_PARALLEL: 3}
"""
KUBERNETES = """
kind: ConfigMap
metadata: {name: settings}
data: {length: "8192"}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: chat}
spec:
  template:
    spec:
      initContainers: [{name: fetch, image: vllm/vllm-openai, command: [hf, download]}]
      containers:
      - name: server
        image: vllm/vllm-openai
        args: [--max-model-len, $(LEN), $$(LEN), $(OTHER)]
        envFrom: [{secretRef: {name: keys}}]
        env:
        - {name: LEN, valueFrom: {configMapKeyRef: {name: settings, key: length}}}
        - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: api}}}
        resources: {limits: {nvidia.com/gpu: 4}}
"""
HELM = """
servingEngineSpec:
  modelSpec:
  - {name: a, modelURL: acme/a, requestGPU: 2, vllmConfig: {tensorParallelSize: 2}}
  - {name: b, modelURL: acme/b, repository: vllm/vllm-openai, tag: v0.27.1, vllmConfig: {extraArgs: [-O0]}}
"""
CONFIG = (
    "model: acme/a\nenforce-eager: true\ntrust-remote-code: false\nspeculative-config: {method: mtp, n: 2}\n"
)
SWAP = """
macros: {length: 1024, server: 'C:\\bin\\llama-server.exe -c ${length}'}
models:
  small:
    macros: {length: 2048}
    env: ["CUDA_VISIBLE_DEVICES=0,1"]
    cmd: |
      ${server}
      # it's off: -np 8
      -m "my models/${MODEL_ID}.gguf"
"""
DOCKERFILE = """
ARG TAG=v0.27.1
FROM vllm/vllm-openai:${TAG} AS base
ENV MODEL="acme/a" \\
    # a remark
    LEN=4096
CMD ["--forgotten"]
FROM base
ENV NOTE two words $LEN
ENTRYPOINT ["vllm", "serve"]
"""
SAMPLES = [COMPOSE, KUBERNETES, HELM, CONFIG, SWAP, DOCKERFILE]


def test_compose():
    chat, local, second = launches_in(COMPOSE)
    assert chat.words == ("--model", "acme/chat", "--max-model-len", "4096", "-cc", '{"mode":0}', "$HOME")
    assert (chat.image, chat.gpus, chat.doubts) == ("vllm/vllm-openai:v0.27.1", 2, ())
    assert chat.variables == {"VLLM_USE_V1": "1", "HF_TOKEN": "${HF_TOKEN}"}
    assert local.variables == {
        "OLLAMA_NUM_PARALLEL": "2",
        "OLLAMA_CONTEXT_LENGTH": "${OLLAMA_CONTEXT_LENGTH}",
    }
    assert local.gpus is None
    assert "env_file" in local.doubts[0]
    assert (second.image, second.variables["OLLAMA_NUM_PARALLEL"]) == ("ollama/ollama", "3")


def test_kubernetes():
    [chat] = launches_in(KUBERNETES)
    assert chat.words == ("--max-model-len", "8192", "$(LEN)", "$(OTHER)")
    assert (chat.name, chat.gpus, chat.variables["KEY"]) == ("chat", 4, "${KEY}")
    assert "envFrom" in chat.doubts[0]


def test_a_leader_has_its_workers_gpus_in_a_json_list():
    container = {
        "image": "vllm",
        "args": ["$(LWS_GROUP_SIZE)"],
        "resources": {"limits": {"nvidia.com/gpu": 8}},
    }
    pod = {"spec": {"containers": [container]}}
    group = {"size": 2, "leaderTemplate": pod, "workerTemplate": pod}
    items = [{"kind": "LeaderWorkerSet", "spec": {"leaderWorkerTemplate": group}}]
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent="\t")
    assert is_deployment(text)
    [leader] = launches_in(text)
    assert (leader.words, leader.gpus) == (("2",), 16)


def test_kserve_on_a_part_of_a_gpu():
    [launch] = launches_in("""
kind: InferenceService
spec:
  predictor:
    model:
      modelFormat: {name: huggingface}
      storageUri: hf://acme/a
      args: [--model_name=chat]
      resources: {limits: {nvidia.com/mig-1g.10gb: 1}}
""")
    assert launch.words == ("vllm", "serve", "--model", "acme/a", "--served-model-name=chat")
    assert "part of a GPU" in launch.doubts[0]


def test_helm_values():
    first, second = launches_in(HELM)
    assert " ".join(first.words) == "vllm serve acme/a --tensor-parallel-size 2 --no-enable-prefix-caching"
    assert second.words[2:] == ("acme/b", "--no-enable-prefix-caching", "-O0")
    assert (first.gpus, second.image) == (2, "vllm/vllm-openai:v0.27.1")
    assert "kvCacheDtype" in launches_in("modelSpec: [{vllmConfig: {kvCacheDtype: fp8}}]")[0].doubts[0]
    [plain] = launches_in("image: {repository: vllm, tag: v1, command: [vllm, serve]}\nextraArgs: [acme/a]")
    assert (plain.image, plain.words) == ("vllm:v1", ("vllm", "serve", "acme/a"))


def test_vllm_config():
    [launch] = launches_in(CONFIG)
    assert launch.words[2:-1] == ("--model", "acme/a", "--enforce-eager", "--speculative-config")
    assert json.loads(launch.words[-1]) == {"method": "mtp", "n": 2}


def test_llama_swap():
    [small] = launches_in(SWAP)
    assert small.words == ("C:\\bin\\llama-server.exe", "-c", "2048", "-m", "my models/small.gguf")
    assert small.variables == {"CUDA_VISIBLE_DEVICES": "0,1"}
    assert not small.doubts
    assert "other models" in launches_in(SWAP + "groups: {both: {swap: false}}")[0].doubts[0]


def test_dockerfile():
    [launch] = launches_in(DOCKERFILE)
    assert (launch.image, launch.words) == ("vllm/vllm-openai:v0.27.1", ("vllm", "serve"))
    assert launch.variables == {"MODEL": "acme/a", "LEN": "4096", "NOTE": "two words 4096"}
    assert launches_in("FROM a\nENV M=acme/a\nCMD vllm serve $M")[0].words == ("vllm", "serve", "acme/a")


def test_a_script_with_branches_is_one_marked_server():
    script = 'if a; then\nexec vllm serve m "${MORE[@]}"\nelse\nexec vllm serve m -O0\nfi'
    text = json.dumps({"containers": [{"command": ["sh", "-c", script]}]})
    [server] = [launch for launch in launches_in(text) if "vllm" in launch.words]
    assert server.words == ("vllm", "serve", "m")
    assert "several ways" in server.doubts[0]
    assert "MORE" in server.doubts[1]


def test_a_shell_entry_point_passes_its_arguments_on():
    server, other = launches_in("""
services:
  chat:
    entrypoint: [bash, -c, 'exec vllm serve "$$@"', --]
    command: [acme/a, -cc, '{"mode": 0}']
  other:
    command: [sh, -c, "echo it's"]
""")
    assert (server.name, server.words) == ("chat", ("vllm", "serve", "acme/a", "-cc", '{"mode": 0}'))
    assert other.doubts == ("its script (could not be read)",)


@pytest.mark.parametrize("text", SAMPLES)
def test_wrapping_changes_nothing(text):
    for wrapped in (
        "# a remark\n" * 2000 + text,
        f"```yaml\n{text}```",
        "\ufeff" + text.replace("\n", "\r\n"),
    ):
        assert is_deployment(wrapped)
        assert launches_in(wrapped) == launches_in(text)


def test_a_manifest_given_to_kubectl():
    assert launches_in(f"kubectl apply -f - <<EOF{KUBERNETES}EOF\n") == launches_in(KUBERNETES)


@pytest.mark.parametrize(
    "text",
    ["vllm serve a", "FROM llama3\nPARAMETER num_ctx 8", '{"model_type": "llama"}', "load: 3 tensors", ""],
)
def test_other_text_is_no_deployment(text):
    assert not is_deployment(text)


def doubling(line):
    return "".join(line.format(this=level + 1, last=level) for level in range(60))


REFUSED = {
    "aliases written out": "a0: &a0 [x]\n" + doubling("a{this}: &a{this} [*a{last}, *a{last}]\n"),
    "100,000 values": "a0: &a0 {x: y}\n"
    + doubling("a{this}: &a{this} {{<<: *a{last}, k{this}: *a{last}}}\n"),
    "64 levels": "services: " + "[" * 100 + "]" * 100,
    "nest": "services: " + "[" * 500_000,
    "no finished anchor": "services: &a [*a]",
    "1,000,000 characters": "#" * 1_000_001,
    "variables expand": "FROM a\nENV A0=x\n" + doubling("ENV A{this}=$A{last}$A{last}\n"),
    "250,000": "a: &a {command: [" + "x" * 100_000 + "]}\nservices: {a: *a, b: *a, c: *a}",
    "limit of 1,000": "services:\n" + "".join(f"  s{number}: {{}}\n" for number in range(1001)),
    "limit of 16": "services: {a: {image: '" + "${A:-" * 50 + "'}}",
    "helm template": "apiVersion: v1\nmetadata:\n  name: {{ .Release.Name }}",
    "not been rendered": "image: {{ image }}",
    "line 2": "services:\n\ta: b",
    "not closed": "services: {a: {command: 'say \"hi'}}",
    "put it in quotes": "services: {a: {command: [{a: b}]}}",
    "not text": "services: \0",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_their_cause(cause):
    with pytest.raises(InputError, match=cause):
        launches_in(REFUSED[cause])


@pytest.mark.parametrize("text", SAMPLES)
def test_damage_gives_launches_or_one_sentence(text):
    chance = random.Random(1)
    insertions = [
        *"[]{}:-\"'\\$&*!|>#\n\t\0\ud800",
        "",
        "${",
        "<<: ",
        "---\n",
        ": ~",
        "!!python/name:os.system ",
    ]
    for _ in range(300):
        damaged = text
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(damaged))
            damaged = damaged[:start] + chance.choice(insertions) + damaged[start + chance.randrange(9) :]
        is_deployment(damaged)
        try:
            launches = launches_in(damaged)
        except InputError as error:
            assert str(error).endswith(".")
        else:
            assert all(isinstance(word, str) for launch in launches for word in launch.words)


def test_the_parser_is_loaded_on_first_use():
    program = "import sys, kvgui.recipes.deployments; sys.exit('yaml' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
