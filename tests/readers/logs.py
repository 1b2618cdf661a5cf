"""Short logs in the engines' formats. The figures are those of public start-ups."""


def vllm(
    version, arguments, *lines, prefix="\x1b[1;36m(EngineCore pid=71)\x1b[0;0m INFO 03-04 10:00:01 [a.py:1] "
):
    config = f"Initializing a V1 LLM engine (v{version}) with config: model={arguments['model']!r}, seed=0"
    bar = "Loading shards:   0% | 0/4\rLoading shards: 100% | 4/4"
    return "".join(f"{prefix}{line}\n" for line in (f"non-default args: {arguments!r}", config, bar, *lines))


def vllm_figures(weights, available, tokens, length, concurrency):
    return (
        f"Model loading took {weights} GiB memory and 9.1 seconds",
        f"Available KV cache memory: {available} GiB",
        f"GPU KV cache size: {tokens:,} tokens",
        f"Maximum concurrency for {length:,} tokens per request: {concurrency}x",
    )


def llama_cpp(build, file, device, context, *lines):
    names = ("n_seq_max", "n_ctx", "n_ubatch", "flash_attn", "kv_unified")
    start = [
        f"build: {build} (abc1234) with cc for x86_64",
        *([f"llama_model_load_from_file_impl: using device {device} - 9000 MiB free"] if device else []),
        f"llama_model_loader: loaded meta data with 300 tensors from {file} (version GGUF V3)",
        "print_info: file type   = Q4_K - Medium",
        *(f"llama_context: {name:13} = {value}" for name, value in zip(names, context, strict=True)),
    ]
    return "".join(f"0.00.120.002 I {line}\n" for line in (*start, *lines))


def buffers(device, model=None, kv=(), state=None, compute=None):
    sizes = [("load_tensors", "model", model), *(("llama_kv_cache", "KV", size) for size in kv)]
    sizes += [("llama_memory_recurrent", "RS", state), ("sched_reserve", "compute", compute)]
    return [
        f"{who}: {device:>12} {kind} buffer size = {mib:8.2f} MiB"
        for who, kind, mib in sizes
        if mib is not None
    ]


OLD_MOE = vllm(
    "0.10.2",
    {
        "model": "/home/ada/models/Qwen3-30B-A3B-Instruct-2507/",
        "api_key": ["sk-secret"],
        "max_model_len": 6144,
    },
    *vllm_figures(56.9342, 8.68, 94_784, 6144, 15.43),
    "Graph capturing finished in 7 secs, took 0.69 GiB",
    "Free memory on device (78.57/79.18 GiB) on startup. Actual usage is 56.93 GiB for weight, "
    "5.58 GiB for peak activation, 0.07 GiB for non-torch memory, and 0.69 GiB for CUDAGraph memory.",
)
NEW_MOE = vllm(
    "0.26.1rc1",
    {"model": "Qwen/Qwen3-30B-A3B", "gpu_memory_utilization": 0.9, "max_num_seqs": 16},
    "No config at configs/E=128,N=768,device_name=NVIDIA_A100-SXM4-80GB.json",
    "Estimated CUDA graph memory: 0.15 GiB total",
    *vllm_figures(56.93, 13.84, 151_216, 131_072, 1.15),
    "Actual usage is 57.26 GiB for consumed memory (weights + non-torch), 0.23 GiB for peak activation",
)
FOUR_RANKS = vllm(
    "0.19.0",
    {"model": "meta-llama/Llama-3.1-8B-Instruct", "tensor_parallel_size": 4, "gpu_memory_utilization": 0.95},
    *vllm_figures(3.77, 67.44, 2_209_792, 8192, 269.75) * 4,
)
SLIDING_ON_ROCM = vllm(
    "0.13.0rc2",
    {
        "model": "openai/gpt-oss-20b",
        "tensor_parallel_size": 2,
        "gpu_memory_utilization": 0.98,
        "max_num_seqs": 64,
    },
    "[rocm.py:3] Using Triton",
    *vllm_figures(7.4551, 22.75, 993_760, 32_768, 56.85),
    "RuntimeError: CUDA out of memory occurred when warming up sampler with 64 dummy requests.",
)
TOO_LONG = vllm(
    "0.25.1",
    {"model": "acme/Unheard-Of", "max_model_len": 262_144, "gpu_memory_utilization": 0.89},
    "Model loading took 95.46 GiB memory and 99.5 seconds",
    "ValueError: To serve at least one request with the model's max seq len (262144), (18.35 GiB KV cache "
    "is needed, which is larger than the available KV cache memory (8.72 GiB).",
)
GEMMA_ON_T4 = llama_cpp(
    8854,
    "/home/ada/gemma-4-26B-A4B-it-UD-IQ4_NL.gguf",
    "CUDA0 (Tesla T4) (0000:00:04.0)",
    (2, 32_768, 512, "enabled", "false"),
    *buffers("CUDA0", 12782.11, (640, 600), compute=532.62),
    *buffers("CUDA_Host", 748, compute=46.02),
    "llama_context:  CUDA_Host  output buffer size =     2.00 MiB",
)
HYBRID_ON_GB10 = llama_cpp(
    8999,
    "NVIDIA-Nemotron-3-Nano-30B-A3B-Q4_K_M.gguf",
    "CUDA0 (NVIDIA GB10) (000f:01:00.0)",
    (4, 16_384, 512, "auto", "true"),
    *buffers("CUDA0", 22454.03, (96,), 190.47, 271.75),
    "alloc_compute_meta:      CUDA0 compute buffer size =    35.24 MiB",
)
OLD_METAL = llama_cpp(
    6050,
    "Mistral-Nemo-Instruct-2407.gguf",
    "Metal (Apple M2 Pro)",
    (1, 4096, 512, 0, "true"),
    "ggml_metal_init: recommendedMaxWorkingSetSize  = 12713.12 MB",
    *buffers("Metal_Mapped", 7875.8),
    *buffers("Metal", kv=(640,), compute=312),
)
MIXED_ON_CPU = llama_cpp(
    1,
    "gemma-3-1b.gguf",
    None,
    (2, 12_800, 1024, "enabled", "false"),
    "llama_kv_cache_iswa: using full-size SWA cache",
    "llama_kv_cache: size =   38.28 MiB (6400 cells, 4 layers), K (q8_0): 13.28 MiB, V (f16): 25 MiB",
    *buffers("CPU", 762.49, (38.28, 210.55), compute=1033),
)
UNNAMED_FILE_ON_CPU = llama_cpp(
    1,
    "m.gguf",
    None,
    (4, 32_768, 512, "auto", "true"),
    "print_info: general.name          = gemma-3-1b",
    *buffers("CPU_Mapped", 690.51),
    *buffers("CPU_REPACK", 71.98),
    *buffers("CPU", kv=(128, 55), compute=86.82),
)
TWO_DEVICES = llama_cpp(
    1,
    "qwen3.6-35b-a3b.gguf",
    None,
    (1, 8192, 512, "enabled", "false"),
    *buffers("RPC0", 474.43, (80,), 33.5, 88),
    *buffers("RPC1", 5610.47, (80,), 29.31, 80.03),
)
LLAMA_CPP = (GEMMA_ON_T4, HYBRID_ON_GB10, OLD_METAL, MIXED_ON_CPU, UNNAMED_FILE_ON_CPU, TWO_DEVICES)
ALL = (OLD_MOE, NEW_MOE, FOUR_RANKS, SLIDING_ON_ROCM, TOO_LONG, *LLAMA_CPP)
