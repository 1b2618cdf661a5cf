"""Helm values: production-stack's, and those of charts that describe one container at the top."""

import re

from kvgui.recipes.deployments import kubernetes
from kvgui.recipes.deployments.nodes import Fields, Node, at, count_of, listed, mapping, text_of, words_of
from kvgui.recipes.deployments.variables import Budget
from kvgui.recipes.launch import Launch

# The keys of vllmConfig that the chart's deployment-vllm-multi.yaml turns into flags of the same name.
_FLAG_KEYS = (
    *("enableChunkedPrefill", "enablePrefixCaching", "maxModelLen", "dtype", "tensorParallelSize"),
    *("maxNumSeqs", "gpuMemoryUtilization", "maxLoras", "runner", "convert"),
    "pipelineParallelSize",  # in ray-cluster.yaml
)


def production_stack(values: Fields, budget: Budget) -> list[Launch]:
    models = map(mapping, listed(at(values, "servingEngineSpec", "modelSpec") or values.get("modelSpec")))
    return [_model(model, budget) for model in models if model.get("enabled") is not False]


def _model(model: Fields, budget: Budget) -> Launch:
    variables, doubts = kubernetes.environment(model, {}, budget)
    words = ["vllm", "serve", *words_of(model.get("modelURL"), "modelURL")]
    config = mapping(model.get("vllmConfig"))
    if config:  # the chart then turns prefix caching off, unless it is asked for
        config = config | {"enablePrefixCaching": config.get("enablePrefixCaching") or False}
    for key, value in config.items():
        if key in _FLAG_KEYS:
            words += _flag(key, value)
        elif key not in ("extraArgs", "v0", "v1"):
            doubts.append(f"vllmConfig.{key} (not a key that the chart is known to pass on)")
    if model.get("enableLoRA") is True:
        words.append("--enable-lora")
    words += words_of(config.get("extraArgs"), "extraArgs")
    if at(model, "lmcacheConfig", "enabled") is True:
        doubts.append("lmcacheConfig (moves cache out of the GPU and takes buffers of its own)")
    if model.get("envFromSecret"):
        doubts.append("envFromSecret (variables in a Secret)")
    requested: Fields = {text_of(model.get("requestGPUType")) or "gpu": model.get("requestGPU") or "0"}
    gpus, gpu_doubts = kubernetes.gpus_in(model.get("resources") or {"requests": requested})
    if model.get("requestGPUMem") or model.get("requestGPUMemPercentage"):
        doubts.append("requestGPUMem (a part of a GPU, with less memory than the card)")
    if head_gpus := count_of(at(model, "raySpec", "headNode", "requestGPU")):
        gpus = head_gpus + (gpus or 0) * (count_of(model.get("replicaCount")) or 0)
    return Launch(
        words=tuple(kubernetes.expanded(word, variables, budget) for word in words),
        name=text_of(model.get("name")),
        image=_image(model),
        variables=variables,
        gpus=gpus,
        doubts=(*doubts, *gpu_doubts),
    )


def _flag(key: str, value: Node) -> list[str]:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", key).lower().replace("_", "-")
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    return [f"--{name}", text_of(value)] if value else []


def _image(fields: Fields) -> str:
    return ":".join(filter(None, (text_of(fields.get("repository")), text_of(fields.get("tag")))))


def as_container(values: Fields) -> Fields:
    """`helm create` and vLLM's own chart keep the image, and sometimes the command, in a mapping."""
    image = mapping(values.get("image"))
    return {
        "image": _image(image),
        "command": values.get("command") or image.get("command"),
        "args": [*listed(values.get("args") or image.get("args")), *listed(values.get("extraArgs"))],
        "env": values.get("env") or values.get("extraEnv") or image.get("env"),
        "envFrom": values.get("envFrom"),
        "resources": values.get("resources"),
    }
