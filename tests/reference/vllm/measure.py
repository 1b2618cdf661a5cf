"""Ask an installed vLLM how it would lay out its KV cache, without a GPU.

    python measure.py MODELS_DIR REQUESTS.jsonl CASES.jsonl

Each request is {"id", "model", "settings"} and optionally "gpu"; MODELS_DIR/<model>/
holds a config.json. Settings are `vllm serve` flags; null leaves one at its default. An
earlier CASES.jsonl is a valid REQUESTS.jsonl. Ids already in the output are skipped.
Needs Linux, a C compiler, the ordinary CUDA wheel of vLLM and, for Gemma 3n, timm.

vLLM's own code runs from the command-line parser through the CUDA platform, attention
back-end choice, GPU worker, model runner, KV planning and KV allocation. Replaced are:
the CUDA driver (it reports a chosen card), device memory (torch's meta device: shapes,
no data), NCCL (torch's fake process group; tensor-parallel rank 0 of each pipeline
stage is built) and every forward pass, so memory profiling cannot be measured here.
"""

from __future__ import annotations

import argparse
import contextlib
import copy
import ctypes
import functools
import gc
import importlib
import json
import logging
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

Json = dict[str, Any]
MIB = 1 << 20
FORK = multiprocessing.get_context("fork")
WARM_PACKAGES = ("vllm.", "torch.", "transformers.", "flashinfer.", "triton_kernels")
STAGE_IMPORTS: list[str] = []
METHOD = (
    "vLLM's CLI parser, CUDA platform, GPU worker, model runner and "
    "EngineCore._initialize_kv_caches on the meta device with a simulated {gpu}; "
    "no forward pass, KV bytes given"
)


@dataclass(frozen=True)
class Gpu:
    name: str
    capability: tuple[int, int]
    memory_mib: int
    multiprocessors: int


GPUS = {
    "h100": Gpu("NVIDIA H100 80GB HBM3", (9, 0), 81559, 132),
    "a100": Gpu("NVIDIA A100-SXM4-80GB", (8, 0), 81920, 108),
    "l40s": Gpu("NVIDIA L40S", (8, 9), 46068, 142),
    "l4": Gpu("NVIDIA L4", (8, 9), 23034, 58),
    "rtx4090": Gpu("NVIDIA GeForce RTX 4090", (8, 9), 24564, 128),
    "b200": Gpu("NVIDIA B200", (10, 0), 183359, 148),
    "rtx5090": Gpu("NVIDIA GeForce RTX 5090", (12, 0), 32607, 170),
}

ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "HF_HUB_OFFLINE": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_HAS_FLASHINFER_CUBIN": "1",  # else vLLM asks an NVIDIA server which kernels it may use
    "FLASHINFER_NO_DOWNLOAD": "1",
    "FLASHINFER_DISABLE_JIT": "1",
    "HUMMING_DISABLE_PARALLEL_BUILD": "1",
    "OMP_NUM_THREADS": "1",
    "CUDA_VISIBLE_DEVICES": "",  # vLLM then keeps Triton, which its default runner needs
}

DRIVER_SYMBOLS = [
    "cuInit",
    "cuCtxGetCurrent",
    "cuCtxSetCurrent",
    "cuDeviceGetAttribute",
    "cuDeviceGetCount",
    "cuDevicePrimaryCtxRetain",
    "cuDriverGetVersion",
    "cuGetErrorString",
    "cuGetProcAddress_v2",
    "cuMemAddressFree",
    "cuMemAddressReserve",
    "cuMemCreate",
    "cuMemGetAllocationGranularity",
    "cuMemMap",
    "cuMemRelease",
    "cuMemSetAccess",
    "cuMemUnmap",
    "cuPointerGetAttribute",
    "cuTensorMapEncodeTiled",
]

# vLLM's wording of a refusal -> ours. Any other exception is a harness error, not a case.
REFUSALS = {
    r"must be divisible by tensor parallel size": "attention heads do not divide by TP",
    r"To serve at least one request": "not enough KV memory for one request",
    r"No available memory for the cache blocks": "no KV memory beyond the null block",
    r"exceeds available Mamba cache blocks": "max_num_seqs exceeds the number of blocks",
    r"No valid attention backend": "no attention back end supports these settings",
    r"greater than the derived max_model_len": "max_model_len exceeds the model's limit",
    r"parallelism for GQA/MQA requires": "decode context parallel needs TP > KV heads",
    r"exceeds the maximum supported value": "decode context parallel size > TP / KV heads",
    r"Pipeline parallelism is not supported": "this model has no pipeline parallelism",
    r"are not supported for now|was supported in vLLM until": "architecture not supported",
    r"DCP for FlashMLA sparse requires": "sparse MLA needs an fp8 cache for context parallel",
    r"FlashAttention does not support fp8": "the chosen FlashAttention version has no fp8 cache",
    r"FP8 KV cache is not supported by the Triton": "the Triton back ends have no fp8 cache on this card",
    r"Failed to promote local KV cache specs": "these layers need the hybrid cache manager",
    r"No common block size": "no back end takes this block size",
    r"make_empty_intermediate_tensors|requires pipeline_parallel_size=1": "no pipeline parallelism",
    r"KV sharing target layer": "a layer that shares a cache is in another stage than its owner",
    r"does not support context parallelism": "this model has no context parallelism",
    r"does not divide num_groups": "Mamba groups do not divide by TP",
    r"is not supported for quantization method": "quantized weights cannot run in this dtype",
    r"KDA recurrent state supports only": "no KDA state of this dtype",
    r"weight quantization block|not aligned with the quantized": "TP cuts through a quantization group",
    r"\d+ is not divisible by \d+$": "a matrix does not divide by TP",
    r"does not support float16": "this family does not run in float16",
    r"Sliding window for some but all layers": "this family has no window in only some layers",
    r"Workers disagree on supported KV cache layouts": "a pipeline stage has no attention layer",
    r"DCP not support sliding window": "decode context parallel with a sliding window",
}


# --- A GPU that is not there ---------------------------------------------------------


def load_empty_driver() -> None:
    """Let vLLM's kernel libraries import: back-end choice depends on which ones do."""
    source = "".join(f"int {name}(void) {{ return 100; }}\n" for name in DRIVER_SYMBOLS)
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "libcuda.so.1")
        command = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-xc", "-", "-o"]
        subprocess.run([*command, str(library)], input=source, text=True, check=True)
        ctypes.CDLL(str(library), mode=ctypes.RTLD_GLOBAL)


def stay_offline(event: str, args: tuple[Any, ...]) -> None:
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("this script uses no network")


def returning(value: Any) -> Callable[..., Any]:
    return lambda *args, **kwargs: value


class Inert:
    """Stands in for a CUDA stream or event."""

    cuda_stream = 0

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("__"):
            raise AttributeError(name)
        return returning(None)


def pretend_gpu(gpu: Gpu) -> None:
    """Make torch describe `gpu` and make vLLM select its unmodified CUDA platform."""
    os.environ.update(ENVIRONMENT)
    sys.addaudithook(stay_offline)
    major, minor = gpu.capability
    os.environ["FLASHINFER_CUDA_ARCH_LIST"] = f"{major}.{minor}" + "a" * (major >= 9)
    load_empty_driver()
    import torch
    import torch._dynamo

    torch.compiler.set_stance("force_eager")
    total = gpu.memory_mib * MIB
    properties = SimpleNamespace(
        name=gpu.name,
        major=major,
        minor=minor,
        total_memory=total,
        multi_processor_count=gpu.multiprocessors,
        is_integrated=False,
        shared_memory_per_block_optin=232448 if major in (9, 10) else 101376,
        max_threads_per_multi_processor=2048,
        warp_size=32,
    )
    answers = {
        "get_device_capability": gpu.capability,
        "get_device_name": gpu.name,
        "get_device_properties": properties,
        "device_count": 64,
        "current_device": 0,
        "current_device_index": 0,
        "current_stream": Inert(),
        "mem_get_info": (total, total),
        "get_memory_info": (total, total),
        "memory_stats": {},
        "max_memory_allocated": 0,
        "memory_allocated": 0,
        "memory_reserved": 0,
        "is_current_stream_capturing": False,
        "graph_pool_handle": (0, 1),
    }
    silent = "set_device set_device_index set_stream synchronize empty_cache"
    answers |= dict.fromkeys([*silent.split(), "reset_peak_memory_stats"])
    for module in (torch.cuda, torch.accelerator):
        for name, value in answers.items():
            if hasattr(module, name):
                setattr(module, name, returning(value))
    for name in ("Stream", "Event"):
        setattr(torch.cuda, name, Inert)
        setattr(torch, name, Inert)

    import vllm.platforms

    plugins = vllm.platforms.builtin_platform_plugins
    plugins["cuda"] = returning("vllm.platforms.cuda.CudaPlatform")
    assert vllm.platforms.current_platform.is_cuda()
    type(vllm.platforms.current_platform).device_count = returning(64)
    type(vllm.platforms.current_platform).is_pin_memory_available = returning(False)

    import triton.runtime
    from triton.backends.compiler import GPUTarget
    from vllm.model_executor.models import registry
    from vllm.triton_utils import HAS_TRITON

    assert HAS_TRITON
    del os.environ["CUDA_VISIBLE_DEVICES"]
    driver = mock.MagicMock()
    driver.get_current_target.return_value = GPUTarget("cuda", major * 10 + minor, 32)
    driver.utils.get_device_properties.return_value = {
        "max_shared_mem": properties.shared_memory_per_block_optin,
        "multiprocessor_count": gpu.multiprocessors,
    }
    triton.runtime.driver.set_active(driver)
    triton.runtime.JITFunction.run = returning(None)
    registry._run_in_subprocess = lambda function: function()
    for name in ("engine.arg_utils", "v1.engine.core", "v1.worker.gpu_worker"):
        importlib.import_module(f"vllm.{name}")
    importlib.import_module("vllm.v1.worker.gpu.model_runner")
    importlib.import_module("vllm.v1.attention.backends.flash_attn")
    importlib.import_module("vllm.v1.attention.backends.flashinfer")


def cuda_as_meta() -> Any:
    """A torch mode in which whatever is placed on a CUDA device lands on `meta`."""
    import torch

    def move(value: Any) -> Any:
        is_device = isinstance(value, (str, torch.device))
        on_cuda = is_device and re.fullmatch(r"cuda(:\d+)?", str(value))
        return torch.device("meta") if on_cuda else value

    class Mode(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            kwargs = {k: move(v) for k, v in (kwargs or {}).items() if k != "pin_memory"}
            if isinstance(kwargs.get("device"), int):
                kwargs["device"] = "meta"
            if func is torch.Tensor.cuda:
                return args[0].to("meta")
            if func is torch.Tensor.pin_memory:
                return args[0]
            reads_value = func in (torch.Tensor.tolist, torch.Tensor.item)
            if reads_value and args[0].is_meta and args[0].is_floating_point():
                # Constants such as ALiBi slopes; their values size nothing.
                return func(torch.ones(args[0].shape, dtype=args[0].dtype, device="cpu"))
            if func is torch.Tensor.to:
                args = tuple(move(value) for value in args)
            return func(*args, **kwargs)

    return Mode()


def join_fake_cluster(config: Any, rank: int) -> None:
    """Create vLLM's real parallel groups over a process group that never communicates."""
    import torch.distributed as dist
    from torch.testing._internal.distributed.fake_pg import FakeStore
    from vllm.distributed import parallel_state
    from vllm.v1.worker.gpu_worker import init_worker_distributed_environment

    world_size = config.parallel_config.world_size_across_dp
    dist.init_process_group("fake", rank=rank, world_size=world_size, store=FakeStore())
    new_group = dist.new_group
    dist.new_group = lambda ranks=None, **kwargs: new_group(ranks, backend="fake")
    coordinator = parallel_state.GroupCoordinator
    real_init = coordinator.__init__

    def init(self: Any, **kwargs: Any) -> None:
        kwargs.update(use_device_communicator=False, use_message_queue_broadcaster=False)
        real_init(self, **kwargs)

    coordinator.__init__ = init
    parallel_state._node_count = returning(1)
    init_worker_distributed_environment(config, rank, None, 0, "fake")


def storage_bytes(tensors: Any) -> int:
    """Bytes behind the device tensors given, counting shared storage once."""
    storages = [tensor.untyped_storage() for tensor in tensors if tensor.is_meta]
    return sum({storage._cdata: storage.nbytes() for storage in storages}.values())


def live_device_bytes(*_: Any) -> int:
    """Stands in for the CUDA allocator's total, without its rounding."""
    import torch

    gc.collect()
    return storage_bytes(o for o in gc.get_objects() if issubclass(type(o), torch.Tensor))


class Stage:
    """vLLM's GPU worker for tensor-parallel rank 0 of one pipeline stage."""

    def __init__(self, config: Any, rank: int) -> None:
        import torch
        from vllm.config import set_current_vllm_config
        from vllm.model_executor.model_loader import base_loader, dummy_loader
        from vllm.platforms import current_platform
        from vllm.v1.worker.gpu_worker import Worker

        self.config = config
        self.facts: Json = {}
        dummy_loader.DummyModelLoader.load_weights = returning(None)
        base_loader.process_weights_after_loading = functools.partial(
            self.weigh, base_loader.process_weights_after_loading
        )
        base_loader.gc = SimpleNamespace(collect=returning(0))
        type(current_platform).get_current_memory_usage = live_device_bytes
        config.load_config.device = "meta"
        with cuda_as_meta(), set_current_vllm_config(config):
            self.worker = Worker(config, 0, rank, "", is_driver_worker=True)
            self.worker.device = torch.device("meta")
            self.worker.init_snapshot = SimpleNamespace(free_memory=0)
            join_fake_cluster(config, rank)
            self.worker._init_workspace_and_model_runner()
            self.worker.model_runner.profile_run = returning(None)
            self.worker.model_runner.load_model()
        with cuda_as_meta():
            current_platform.update_block_size_for_backend(config)
        # On the meta device a repacked weight's original stays alive and would count twice.
        if self.facts["repacking"] == "same size" and config.model_config.quantization is None:
            self.facts["model_loading_bytes"] = self.worker.model_runner.model_memory_usage
        self.facts["attention_block_size"] = config.cache_config.block_size

    def weigh(self, post_process: Callable[..., None], model: Any, *args: Any) -> None:
        """Record the main model's parameter bytes around vLLM's post-load repacking."""
        built = storage_bytes(model.parameters())
        self.facts.setdefault("parameter_bytes_as_built", built)
        self.facts.setdefault("buffer_bytes", storage_bytes(model.buffers()))
        try:
            post_process(model, *args)
        except Exception:  # it needs real values or a real kernel; the KV plan does not
            self.facts["repacking"] = "not simulated"
        else:
            changed = storage_bytes(model.parameters()) != built
            self.facts.setdefault("repacking", "simulated" if changed else "same size")

    def call(self, method: str, args: tuple[Any, ...]) -> Any:
        from vllm.config import set_current_vllm_config

        if method == "describe":
            return self.describe()
        if method == "initialize_from_config":
            with cuda_as_meta(), set_current_vllm_config(self.config):
                self.worker.model_runner._init_kv_zero_meta = returning(None)
                return self.worker.initialize_from_config(*args)
        with cuda_as_meta():
            return getattr(self.worker, method)(*args)

    def describe(self) -> Json:
        from vllm.config import get_layers_from_vllm_config
        from vllm.model_executor.layers.attention_layer_base import AttentionLayerBase

        layers = get_layers_from_vllm_config(self.config, AttentionLayerBase).values()
        cache = self.config.cache_config
        return self.facts | {
            "kv_allocated_bytes": storage_bytes(self.worker.model_runner.kv_caches),
            "backends": sorted({layer.get_attn_backend().get_name() for layer in layers}),
            "kv_cache_dtype": cache.cache_dtype,
        }


# --- Processes -----------------------------------------------------------------------


class Failure(Exception):
    """An exception from another process, with its traceback as text."""


def outcome(function: Callable[..., Any], *args: Any) -> Any:
    """The function's result, or its exception as a Failure that can cross a pipe."""
    try:
        return function(*args)
    except Failure as failure:
        return failure
    except Exception as error:
        return Failure(str(error), traceback.format_exc())


def serve_stage(config: Any, rank: int, pipe: Connection) -> None:
    try:
        stage = Stage(config, rank)
        pipe.send(list(sys.modules))
        while True:
            pipe.send(stage.call(*pipe.recv()))
    except Exception as error:
        pipe.send(Failure(str(error), traceback.format_exc()))


class RemoteStage:
    """A Stage with its own copy of the config, as in vLLM's multi-process executor."""

    def __init__(self, config: Any, rank: int) -> None:
        self.pipe, far_end = FORK.Pipe()
        self.process = FORK.Process(target=serve_stage, args=(config, rank, far_end))
        self.process.start()
        far_end.close()
        STAGE_IMPORTS.extend(self.receive())

    def receive(self) -> Any:
        answer = self.pipe.recv()
        if isinstance(answer, Failure):
            raise answer
        return answer

    def call(self, method: str, args: tuple[Any, ...]) -> Any:
        self.pipe.send((method, args))
        return self.receive()


def isolated(function: Callable[..., Any], *args: Any) -> Any:
    """Run `function` in a forked child: vLLM keeps much global state."""

    def child() -> None:
        far_end.send(outcome(function, *args))
        for process in multiprocessing.active_children():
            process.kill()
        os._exit(0)

    pipe, far_end = FORK.Pipe()
    process = FORK.Process(target=child)
    process.start()
    far_end.close()
    try:
        return pipe.recv()
    except EOFError:
        return Failure("the child process died", "")
    finally:
        process.join()


def meta_executor() -> Any:
    from vllm.v1.executor import Executor

    class MetaExecutor(Executor):  # type: ignore[misc]
        supports_pp = True

        def _init_executor(self) -> None:
            config, parallel = self.vllm_config, self.parallel_config
            kind = Stage if parallel.world_size == 1 else RemoteStage
            step = parallel.world_size // parallel.pipeline_parallel_size
            self.stages = [kind(config, r) for r in range(0, parallel.world_size, step)]

        def collective_rpc(
            self, method: str, timeout: Any = None, args: Any = (), kwargs: Any = None
        ) -> list[Any]:
            return [stage.call(method, args) for stage in self.stages]

        def initialize_from_config(self, plans: list[Any]) -> None:
            self.plans = plans
            for stage, plan in zip(self.stages, plans, strict=True):
                stage.call("initialize_from_config", (plan,))

        def compile_or_warm_up_model(self) -> None:
            pass

        def check_health(self) -> None:
            pass

    return MetaExecutor


# --- One case ------------------------------------------------------------------------


def command_line(settings: Json) -> list[str]:
    """The `vllm serve` flags for `settings`; null means vLLM's default."""
    words = []
    for name, value in settings.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, dict):
            words += [f"--{flag}", json.dumps(value)]
        elif isinstance(value, list):
            words += [f"--{flag}", *map(str, value)]
        elif value is not None:
            words.append(f"--{flag}={value}")
    return words


@functools.cache
def parser() -> Any:
    from vllm.engine.arg_utils import EngineArgs
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    return EngineArgs.add_cli_args(FlexibleArgumentParser(allow_abbrev=False))


def engine_args(folder: Path, settings: Json) -> Any:
    from vllm.engine.arg_utils import EngineArgs

    fixed = {"model": str(folder), "load_format": "dummy", "skip_tokenizer_init": True}
    return EngineArgs.from_cli_args(parser().parse_args(command_line(fixed | settings)))


class Fields(dict[str, Any]):
    """A JSON object whose keys also read as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def replace_remote_config_class(folder: Path) -> bool:
    """Where only the model's repository has its config class, read the JSON as it stands."""
    from transformers import CONFIG_MAPPING, AutoConfig, PreTrainedConfig
    from vllm.transformers_utils.config import _CONFIG_REGISTRY

    raw = json.loads((folder / "config.json").read_text())
    kind = raw.get("model_type")
    if "auto_map" not in raw or kind in CONFIG_MAPPING or kind in _CONFIG_REGISTRY:
        return False

    class PlainConfig(PreTrainedConfig):  # type: ignore[misc]
        model_type = kind

        def __init__(self, **fields: Any) -> None:
            blocks = fields.pop("block_configs", None)
            if "max_position_embeddings" in fields:  # the base class reads it early
                self.max_position_embeddings = fields["max_position_embeddings"]
            super().__init__(**fields)
            if blocks:
                self.block_configs = json.loads(json.dumps(blocks), object_hook=Fields)

    AutoConfig.register(kind, PlainConfig)
    return True


def engine_config(folder: Path, settings: Json) -> Any:
    from vllm.usage.usage_lib import UsageContext

    return engine_args(folder, settings).create_engine_config(UsageContext.OPENAI_API_SERVER)


@contextlib.contextmanager
def captured_log() -> Iterator[list[str]]:
    lines: list[str] = []
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())  # type: ignore[method-assign]
    logging.getLogger("vllm").addHandler(handler)
    try:
        yield lines
    finally:
        logging.getLogger("vllm").removeHandler(handler)


def describe_layer(spec: Any) -> Json:
    layer = {"spec": type(spec).__name__, "page_bytes": spec.page_size_bytes}
    if spec.real_page_size_bytes != spec.page_size_bytes:
        layer["unpadded_page_bytes"] = spec.real_page_size_bytes
    names = """num_kv_heads head_size head_size_v dtype state_content_bytes sliding_window
    attention_chunk_size shapes dtypes num_speculative_blocks num_prefill_checkpoint_blocks"""
    layer |= {name: value for name in names.split() if (value := getattr(spec, name, None))}
    if spec.tokens_per_state not in (1, -1):
        layer["tokens_per_state"] = spec.tokens_per_state
    return layer


def describe_groups(config: Any, plan: Any) -> list[Json]:
    """The plan's groups, with equal groups and equal layers folded into counts."""

    def fold(items: list[Json]) -> list[Json]:
        texts = (json.dumps(item, default=str).replace("torch.", "") for item in items)
        return [{"count": n, **json.loads(text)} for text, n in Counter(texts).items()]

    groups = []
    for group in plan.kv_cache_groups:
        spec = group.kv_cache_spec
        per_layer = getattr(spec, "kv_cache_specs", {})
        layers = [describe_layer(per_layer.get(name, spec)) for name in group.layer_names]
        blocks = -(-spec.max_memory_usage_bytes(config) // spec.page_size_bytes)
        sizes = {"block_size": spec.block_size, "blocks_per_request": blocks}
        groups.append(sizes | {"layers": fold(layers)})
    return fold(groups)


def longest_request(config: Any, plans: list[Any], available: int, limit: int) -> int:
    """The longest request up to `limit` that fits, from the search behind --max-model-len -1."""
    from vllm.v1.core import kv_cache_planning as planning

    config = copy.copy(config)
    config.model_config = copy.copy(config.model_config)
    config.model_config.max_model_len = limit
    builder = planning.DefaultKVCacheConfigBuilder()
    lengths = []
    for groups in (plan.kv_cache_groups for plan in plans):
        usable = available - planning._pool_bytes_per_block(config, groups)
        search = planning._estimate_max_model_len_from_groups
        lengths.append(search(builder, config, groups, usable))
    return int(min(lengths))


def measure(folder: Path, settings: Json) -> Json:
    from vllm.v1.engine.core import EngineCore

    plain_config = replace_remote_config_class(folder)
    config = engine_config(folder, settings)
    core = object.__new__(EngineCore)  # the scheduler would need a tokenizer
    core.vllm_config = config
    core.model_executor = executor = meta_executor()(config)
    with captured_log() as log:
        core._initialize_kv_caches(config)
    cache, scheduler, model = config.cache_config, config.scheduler_config, config.model_config
    stages = executor.collective_rpc("describe")
    expect = {
        "block_size": cache.block_size,
        "num_blocks": cache.num_gpu_blocks,
        "kv_capacity_tokens": cache.kv_cache_size_tokens,
        "max_concurrency": cache.kv_cache_max_concurrency,
        "kv_allocated_bytes_per_gpu": max(s["kv_allocated_bytes"] for s in stages),
    }
    if all(s["repacking"] == "same size" for s in stages) and not config.speculative_config:
        expect["weights_bytes_per_gpu"] = max(s["parameter_bytes_as_built"] for s in stages)
    if settings.get("max_model_len") == -1:
        expect["max_model_len"] = model.max_model_len
    limit = max(model.get_and_verify_max_len(None), model.max_model_len)
    if cache.num_gpu_blocks_override is None:
        available = core.available_gpu_memory_for_kv_cache
        expect["estimated_max_model_len"] = longest_request(config, executor.plans, available, limit)
    defaults = {
        "max_model_len": model.max_model_len,
        "max_num_batched_tokens": scheduler.max_num_batched_tokens,
        "max_num_seqs": scheduler.max_num_seqs,
        "enable_prefix_caching": cache.enable_prefix_caching,
        "async_scheduling": scheduler.async_scheduling,
    }
    return {
        "settings": settings | {k: v for k, v in defaults.items() if settings.get(k) is None},
        "expect": expect,
        "groups": describe_groups(config, executor.plans[0]),
        "resolved": {
            "architecture": model.architecture,
            "dtype": str(model.dtype).removeprefix("torch."),
            "quantization": model.quantization,
            "model_max_len": limit,
            "max_in_flight_tokens": config.max_in_flight_tokens,
            "hybrid_kv_cache_manager": not scheduler.disable_hybrid_kv_cache_manager,
            "mamba_cache_mode": cache.mamba_cache_mode,
            "layout": cache.kv_cache_layout,
            "model_runner": 2 if config.use_v2_model_runner else 1,
            "remote_config_class_replaced": plain_config,
            "stages": stages,
        },
        "log": next((line for line in log if "KV cache size" in line), None),
    }


def as_refusal(failure: Failure) -> Json | None:
    message = failure.args[0]
    for pattern, reason in REFUSALS.items():
        if re.search(pattern, message):
            expect: Json = {"refused": reason}
            if found := re.search(r"estimated maximum model length is (\d+)", message):
                expect["estimated_max_model_len"] = int(found[1])
            return {"expect": expect}
    return None


def attempt(function: Callable[..., Any], *args: Any) -> Any:
    """Like `isolated`, then import what the child imported so the next one starts warm."""
    answer = isolated(lambda: (outcome(function, *args), [*sys.modules, *STAGE_IMPORTS]))
    if isinstance(answer, Failure):
        return answer
    result, modules = answer
    for name in modules:
        if name not in sys.modules and name.startswith(WARM_PACKAGES):
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    gc.freeze()
    return result


def run_gpu(models: Path, requests: list[Json], gpu: str, output: Path) -> None:
    pretend_gpu(GPUS[gpu])
    import vllm

    parser()
    gc.freeze()
    for request in requests:
        result = attempt(measure, models / request["model"], request["settings"])
        if isinstance(result, Failure):
            failure, result = result, as_refusal(result)
            print(f"FAILED {request['id']}", failure.args[1], sep="\n", file=sys.stderr)
            if result is None:
                print(f"ERROR {request['id']}: {failure.args[0][:200]!r}", flush=True)
                continue
        case = {"id": request["id"], "model": request["model"], "engine": "vllm"}
        case |= {"engine_version": vllm.__version__, "gpu": gpu}
        case |= {"settings": request["settings"], **result}
        case["method"] = METHOD.format(gpu=GPUS[gpu].name)
        if result.get("resolved", {}).get("remote_config_class_replaced"):
            case["method"] += "; config.json read without the repository's own config class"
        with output.open("a") as file:
            file.write(json.dumps(case) + "\n")
        print(f"ok {request['id']}: {case['expect']}", flush=True)


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    for name in ("models", "requests", "output"):
        cli.add_argument(name, type=Path)
    args = cli.parse_args()
    os.environ["VLLM_LOGGING_STREAM"] = "ext://sys.stderr"
    done = {case["id"] for case in read_lines(args.output)} if args.output.exists() else set()
    requests = [request for request in read_lines(args.requests) if request["id"] not in done]
    for gpu in GPUS:
        batch = [request for request in requests if request.get("gpu", "h100") == gpu]
        if batch and (failure := isolated(run_gpu, args.models, batch, gpu, args.output)):
            sys.exit(failure.args[1])


if __name__ == "__main__":
    main()
