"""The flags and variables that kvgui passes over or only records. One that is not listed is marked.

They are chosen from resources/vllm-flags.json, and a test checks that each is in some release.
"""


def _names(prefix: str, words: str) -> frozenset[str]:
    return frozenset(prefix + word for word in words.split())


# They take no GPU memory: the server, its logs, the tokenizer, the order of requests, the network.
HARMLESS_FLAGS = _names(
    "--",
    """
    aggregate-engine-logging all2all-timeout-seconds allow-credentials allow-deprecated-quantization
    allowed-headers allowed-local-media-path allowed-media-domains allowed-methods allowed-origins
    anthropic-disabled-thinking-effort api-key api-server-count calculate-kv-scales chat-template
    chat-template-content-format code-revision cohere-format cohere-is-reasoning-model
    collect-detailed-traces config-format cpu-distributed-timeout-seconds cudagraph-metrics
    custom-histogram-buckets data-parallel-address data-parallel-backend
    data-parallel-coordinator-startup-timeout-seconds data-parallel-external-lb data-parallel-hybrid-lb
    data-parallel-multi-port-external-lb data-parallel-rank data-parallel-rpc-port
    data-parallel-size-local data-parallel-start-rank data-parallel-supervisor-port
    default-chat-template-kwargs device-ids disable-access-log-for-endpoints disable-cascade-attn
    disable-custom-all-reduce disable-fastapi-docs disable-frontend-multiprocessing disable-log-requests
    disable-log-stats disable-mm-preprocessor-cache disable-nccl-for-dp-synchronization
    disable-uvicorn-access-log distributed-executor-backend distributed-timeout-seconds download-dir
    dp-supervisor-probe-failure-threshold dp-supervisor-probe-interval-s dp-supervisor-probe-timeout-s
    enable-auto-tool-choice enable-chunked-prefill enable-force-include-usage enable-log-deltas
    enable-log-outputs enable-log-requests enable-logging-iteration-details enable-mfu-metrics
    enable-offline-docs enable-per-request-metrics enable-prompt-tokens-details
    enable-request-id-headers enable-server-load-tracking enable-sleep-mode enable-ssl-refresh
    enable-tokenizer-info-endpoint endpoint-plugin-stop-timeout exclude-tools-when-tool-choice-none
    fail-on-environ-validation fingerprint-mode fingerprint-value generation-config grpc grpc-port
    h11-max-header-count h11-max-incomplete-event-size headless headless-client-handshake-address
    hf-token host ignore-patterns interleave-mm-strings io-processor-plugin jit-monitor-mode
    jit-monitor-verbose kv-cache-metrics kv-cache-metrics-sample kv-events-config log-config-file
    log-error-stack log-level logging-config logits-processor-pattern logits-processors logprobs-mode
    long-prefill-token-threshold lora-modules master-addr master-port max-cpu-loras max-log-len
    max-logprobs max-long-partial-prefills max-num-partial-prefills max-num-queued-reqs
    max-num-queued-tokens max-parallel-loading-workers max-tokenize-tokens middleware
    mm-hasher-algorithm mm-processor-cache-gb mm-processor-cache-type mm-shm-cache-buffer-name
    mm-shm-cache-max-object-size-mb nnodes node-rank numa-bind numa-bind-cpus numa-bind-nodes
    otlp-traces-endpoint override-generation-config override-pooler-config
    per-request-spec-decode-metrics pooler-config port prefix-caching-hash-algo reasoning-config
    reasoning-effort-map reasoning-parser reasoning-parser-plugin release-weight-page-cache
    renderer-num-workers response-role return-tokens-as-token-ids revision root-path rope-theta
    safetensors-load-strategy safetensors-prefetch-block-size safetensors-prefetch-num-threads
    scheduling-policy seed served-model-name show-hidden-metrics-for-version shuffle-safetensors-files
    shutdown-timeout skip-tokenizer-init sse-keep-alive-interval ssl-ca-certs ssl-cert-reqs ssl-certfile
    ssl-ciphers ssl-keyfile stream-interval structured-outputs-config swap-space tokenizer
    tokenizer-mode tokenizer-revision tokens-only tool-call-parser tool-parser-plugin tool-server
    tool-strict-level trust-remote-code trust-request-chat-template trust-request-mm-kwargs uds
    use-tqdm-on-load uvicorn-log-level watchdog-config
    """,
)
HARMLESS_SHORT_FLAGS = _names("-", "asc dpa dpb dpe dph dpl dpm dpn dpp dpr n r")
HARMLESS_VARIABLES = _names(
    "VLLM_",
    """
    ALLOW_INSECURE_SERIALIZATION ALLOW_RUNTIME_LORA_UPDATING API_KEY ASSETS_CACHE AUDIO_FETCH_TIMEOUT
    CACHE_ROOT CONFIGURE_LOGGING CONFIG_ROOT DEBUG_LOG_API_SERVER_RESPONSE DISABLE_LOG_LOGO DO_NOT_TRACK
    DP_MASTER_IP DP_MASTER_PORT ENABLE_CUDA_COMPATIBILITY ENABLE_RESPONSES_API_STORE
    ENFORCE_STRICT_TOOL_CALLING ENGINE_ITERATION_TIMEOUT_S ENGINE_READY_TIMEOUT_S
    EXECUTE_MODEL_TIMEOUT_SECONDS HOST_IP HTTP_TIMEOUT_KEEP_ALIVE IMAGE_FETCH_TIMEOUT LOGGING_COLOR
    LOGGING_CONFIG_PATH LOGGING_LEVEL LOGGING_PREFIX LOGGING_STREAM LOG_STATS_INTERVAL LOOPBACK_IP
    MAX_AUDIO_CLIP_FILESIZE_MB MEDIA_LOADING_THREAD_COUNT MOONCAKE_BOOTSTRAP_PORT NCCL_SO_PATH
    NIXL_SIDE_CHANNEL_HOST NIXL_SIDE_CHANNEL_PORT NO_USAGE_STATS PORT RPC_BASE_PATH RPC_TIMEOUT
    SERVER_DEV_MODE SKIP_P2P_CHECK SLEEP_WHEN_IDLE TUNED_CONFIG_FOLDER USAGE_SOURCE USE_FASTOKENS
    USE_MODELSCOPE USE_RUST_FRONTEND VIDEO_FETCH_TIMEOUT VIDEO_LOADER_BACKEND WORKER_MULTIPROC_METHOD
    XGRAMMAR_CACHE_MB
    """,
)

# They choose kernels and graphs, which moves the overhead but not the cache's layout.
TUNING_FLAGS = _names(
    "--",
    """
    attention-backend compilation-config cuda-graph-sizes cudagraph-capture-sizes kernel-config
    linear-backend max-cudagraph-capture-size mm-encoder-attn-backend mm-encoder-tp-mode moe-backend
    optimization-level
    """,
)
TUNING_SWITCHES = _names("--", "disable-chunked-mm-input enable-flashinfer-autotune")
TUNING_VARIABLES = _names(
    "VLLM_",
    """
    ALLREDUCE_USE_FLASHINFER ALLREDUCE_USE_SYMM_MEM BLOCKSCALE_FP8_GEMM_FLASHINFER DEEP_GEMM_WARMUP
    DISABLE_COMPILE_CACHE FLASHINFER_ALLREDUCE_BACKEND FLASHINFER_MOE_BACKEND FLOAT32_MATMUL_PRECISION
    MARLIN_USE_ATOMIC_ADD MOE_USE_DEEP_GEMM MXFP4_USE_MARLIN NVFP4_GEMM_BACKEND
    ROCM_QUICK_REDUCE_CAST_BF16_TO_FP16 ROCM_QUICK_REDUCE_QUANTIZATION
    ROCM_QUICK_REDUCE_QUANTIZATION_MIN_SIZE_KB ROCM_USE_AITER ROCM_USE_AITER_FP4BMM
    ROCM_USE_AITER_FP8BMM ROCM_USE_AITER_FUSION_SHARED_EXPERTS ROCM_USE_AITER_LINEAR ROCM_USE_AITER_MHA
    ROCM_USE_AITER_MOE ROCM_USE_AITER_RMSNORM ROCM_USE_SKINNY_GEMM USE_BREAKABLE_CUDAGRAPH USE_DEEP_GEMM
    USE_FLASHINFER_MOE_FP16 USE_FLASHINFER_MOE_FP4 USE_FLASHINFER_MOE_FP8 USE_FLASHINFER_MOE_MXFP4_MXFP8
    USE_FLASHINFER_SAMPLER USE_OINK_OPS
    """,
)
