"""The flags that a pasted command hands on to the printed one."""

from kvgui.engines.kept_flags import ADDRESS, NAMES, NUMBER, SWITCH, TEMPLATE, WITHHELD, WORD, Keepable

KEEPABLE = Keepable.of(
    {
        SWITCH: """
            --enable-auto-tool-choice --trust-remote-code --enable-chunked-prefill --enable-sleep-mode
            --disable-log-requests --enable-log-requests --disable-log-stats --disable-uvicorn-access-log
            --disable-custom-all-reduce --disable-cascade-attn --disable-fastapi-docs --calculate-kv-scales
            --enable-prompt-tokens-details --enable-force-include-usage --enable-request-id-headers
            --exclude-tools-when-tool-choice-none
        """,
        NUMBER: """
            --port --seed --swap-space --max-logprobs --max-log-len --api-server-count --stream-interval
            --mm-processor-cache-gb --long-prefill-token-threshold
        """,
        WORD: """
            --tool-call-parser --reasoning-parser --tokenizer-mode --config-format --generation-config
            --chat-template-content-format --distributed-executor-backend --scheduling-policy
            --uvicorn-log-level --mm-processor-cache-type --safetensors-load-strategy
        """,
        NAMES: "--served-model-name --tokenizer --revision",
        ADDRESS: "--host",
        TEMPLATE: "--chat-template",
        WITHHELD: "--api-key",
    }
)
