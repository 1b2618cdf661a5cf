"""The flags and variables that kvgui passes over, and those that it keeps. One that is not listed is marked.

The flags are chosen from resources/sglang-flags.json, and a test checks that each is in some release.
"""

import re

from kvgui.engines.kept_flags import ADDRESS, NAMES, NUMBER, SWITCH, WITHHELD, WORD, Keepable

# They take no GPU memory: the server, its logs, the tokenizer, the order of requests, the network.
HARMLESS_FLAGS = frozenset(
    "--" + name
    for name in """
    abort-on-priority-when-disabled admin-api-key allow-auto-truncate allow-local-media-files
    allow-private-media-hosts allowed-local-media-paths allowed-media-domains api-key base-gpu-id
    batch-notify-size bucket-e2e-request-latency bucket-inter-token-latency bucket-time-to-first-token
    chat-template completion-template constrained-json-disable-any-whitespace
    constrained-json-max-whitespace-cnt constrained-json-whitespace-pattern crash-dump-folder
    decode-log-interval default-chat-template-kwargs default-priority-value delete-ckpt-after-loading
    detokenizer-worker-num disable-fast-image-processor disable-outlines-disk-cache
    disable-priority-preemption disable-tokenizer-batch-decode dist-init-addr dist-timeout download-dir
    dynamic-batch-tokenizer-batch-size dynamic-batch-tokenizer-batch-timeout enable-cache-report
    enable-custom-logit-processor enable-dynamic-batch-tokenizer enable-forward-pass-metrics enable-http2
    enable-layerwise-nvtx-marker enable-metrics enable-metrics-for-all-schedulers enable-mfu-metrics
    enable-p2p-check enable-priority-scheduling enable-request-time-stats-logging enable-response-store
    enable-ssl-refresh enable-strict-thinking enable-tokenizer-batch-encode enable-trace
    export-metrics-to-file export-metrics-to-file-dir extra-metric-labels fastapi-root-path
    file-storage-path gc-threshold gc-warning-threshold-secs generation-tokens-buckets gpu-id-step
    grammar-backend grpc-mode grpc-port hf-chat-template-name host incremental-streaming-output
    kv-events-config load-balance-method log-level log-level-http log-requests log-requests-format
    log-requests-level log-requests-target max-queued-requests media-url-max-file-size-mb media-url-timeout
    model-checksum model-loader-extra-config nccl-port node-rank num-continuous-decode-steps numa-node
    otlp-service-name otlp-traces-endpoint port preferred-sampling-params
    priority-scheduling-preemption-threshold prompt-tokens-buckets radix-eviction-policy random-seed
    reasoning-parser retraction-policy revision sampling-backend sampling-defaults
    schedule-conservativeness schedule-low-priority-values-first schedule-policy scheduler-recv-interval
    served-model-name show-time-cost skip-server-warmup skip-tokenizer-init sleep-on-idle
    soft-watchdog-timeout speculative-accept-threshold-acc speculative-accept-threshold-single
    speculative-draft-model-revision ssl-ca-certs ssl-certfile ssl-keyfile ssl-keyfile-password
    stream-interval stream-response-default-include-usage tokenizer-backend tokenizer-mode tokenizer-path
    tokenizer-worker-num tool-call-parser tool-server triton-attention-reduce-in-fp32 trust-remote-code
    trust-request-chat-template uvicorn-access-log-exclude-prefixes warmups watchdog-timeout
    weight-loader-disable-mmap weight-loader-drop-cache-after-load weight-loader-prefetch-checkpoints
    weight-loader-prefetch-num-threads weight-version
    """.split()  # noqa: SIM905
)
HARMLESS_VARIABLES = (
    *("SGLANG_USE_MODELSCOPE", "SGLANG_SET_CPU_AFFINITY", "SGLANG_TORCH_PROFILER_DIR", "SGLANG_HOST_IP"),
    *("SGLANG_LOGGING_CONFIG_PATH", "SGLANG_HEALTH_CHECK_TIMEOUT", "SGLANG_CACHE_DIR"),
    "SGLANG_ENABLE_SPEC_V2",  # neither release reads it
    *("SGLANG_USE_AITER", "SGLANG_ROCM_FUSED_DECODE_MLA"),  # only for AMD cards, which are marked anyway
)
# These take no more memory than the default does, but only with these values.
HARMLESS_VALUES = {
    "--device": ("cuda",),
    "--load-format": ("auto", "safetensors", "pt", "dummy", "fastsafetensors", "runai_streamer"),
    "--model-impl": ("auto", "sglang"),
    "--model-type": ("auto", "llm"),
    "--moe-a2a-backend": ("none",),
    "--moe-runner-backend": ("auto",),
    "--disaggregation-mode": ("null",),
}

_HOST_AND_PORT = re.compile(r"\w[\w.-]{0,99}:[0-9]{1,5}", re.ASCII)
_NAME_OR_FILE = re.compile(r"[a-z][a-z0-9_-]{0,23}|[\w./][\w./-]{0,199}\.(jinja2?|json)", re.ASCII)
NODE_FLAGS = ("--nnodes", "--node-rank", "--dist-init-addr")
KEEPABLE = Keepable.of(
    {
        SWITCH: """
            --trust-remote-code --enable-metrics --enable-cache-report --enable-custom-logit-processor
            --log-requests --allow-auto-truncate --skip-server-warmup --sleep-on-idle --enable-p2p-check
        """,
        NUMBER: """
            --port --nnodes --node-rank --random-seed --watchdog-timeout --dist-timeout --stream-interval
            --tokenizer-worker-num --schedule-conservativeness --max-queued-requests --decode-log-interval
        """,
        WORD: """
            --tool-call-parser --reasoning-parser --tokenizer-mode --log-level --schedule-policy
            --grammar-backend --sampling-backend --sampling-defaults --load-balance-method
        """,
        NAMES: "--served-model-name --tokenizer-path --revision",
        ADDRESS: "--host",
        _HOST_AND_PORT: "--dist-init-addr",
        _NAME_OR_FILE: "--chat-template",
        WITHHELD: "--api-key --admin-api-key",
    }
)
