"""The flags of llama.cpp's parser (`common/arg.cpp`) that move no memory which kvgui counts.

Each stands without its dashes and without "no-". Whatever is neither here nor read is marked.
"""

_GROUPS = {
    "serving": """
        host port reuse-port path static-path api-prefix api-key api-key-file ssl-key-file ssl-cert-file
        a alias tags to timeout metrics props slots endpoint-metrics endpoint-props endpoint-slots
        slot-save-path sps slot-prompt-similarity media-path sleep-idle-seconds cb nocb cont-batching
        context-shift warmup tools ui webui ui-config webui-config ui-config-file webui-config-file
        ui-mcp-proxy webui-mcp-proxy cors-origins cors-methods cors-headers cors-credentials
    """,
    "loading": """
        hft hf-token offline mmap mlock lm load-mode dio ndio direct-io numa nr repack check-tensors
    """,
    "threads": """
        t threads tb threads-batch threads-http C cpu-mask Cr cpu-range cpu-strict prio poll
        Cb cpu-mask-batch Crb cpu-range-batch cpu-strict-batch prio-batch poll-batch
        td threads-draft spec-draft-threads tbd threads-batch-draft spec-draft-threads-batch
    """,
    "sampling": """
        s seed n predict n-predict keep samplers sampler-seq sampling-seq ignore-eos temp temperature
        top-k top-p min-p top-nsigma top-n-sigma xtc-probability xtc-threshold typical typical-p
        repeat-last-n repeat-penalty presence-penalty frequency-penalty dry-multiplier dry-base
        dry-allowed-length dry-penalty-last-n dry-sequence-breaker adaptive-target adaptive-decay
        dynatemp-range dynatemp-exp mirostat mirostat-lr mirostat-ent l logit-bias grammar grammar-file
        j json-schema jf json-schema-file spec-draft-n-min draft-min draft-n-min
        spec-draft-p-min draft-p-min spec-draft-p-split draft-p-split
    """,
    "chat": """
        jinja chat-template chat-template-file chat-template-kwargs skip-chat-parsing prefill-assistant
        rea reasoning reasoning-format reasoning-budget reasoning-budget-message think think-budget
        think-budget-message p prompt f file sys system-prompt r reverse-prompt e escape sp special
        spm-infill i interactive cnv no-cnv conversation st single-turn co color
    """,
    "positions": """
        rope-scaling rope-scaling-type rope-scale rope-freq-base rope-freq-scale
        yarn-orig-ctx yarn-ext-factor yarn-attn-factor yarn-beta-slow yarn-beta-fast
    """,
    "logging": """
        v verbose log-verbose lv verbosity log-verbosity log-disable log-file log-colors log-prefix
        log-timestamps perf
    """,
    "prompt cache, in the host's RAM": """
        cache-prompt cache-reuse cram cache-ram cache-idle-slots ctxcp ctx-checkpoints swa-checkpoints
        cpent checkpoint-every-n-tokens checkpoint-every-nt dt defrag-thold
    """,
}

HARMLESS = frozenset(name for names in _GROUPS.values() for name in names.split())
