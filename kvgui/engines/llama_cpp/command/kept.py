"""The flags that a pasted command hands on to the printed one."""

from kvgui.engines.kept_flags import ADDRESS, NAMES, NUMBER, SWITCH, TEMPLATE, WITHHELD, WORD, Keepable

KEEPABLE = Keepable.of(
    {
        SWITCH: """
            --jinja --no-jinja --metrics --no-webui --mlock --no-mmap --no-warmup --context-shift
            --no-context-shift --cont-batching -cb
        """,
        NUMBER: """
            --port --threads -t --threads-batch -tb --threads-http --timeout --seed --temp --top-k --top-p
            --min-p --repeat-penalty --presence-penalty --frequency-penalty --n-predict --reasoning-budget
            --cache-reuse --cache-ram --rope-scale --rope-freq-base --rope-freq-scale --yarn-orig-ctx
        """,
        WORD: "--chat-template --reasoning --reasoning-format --rope-scaling --numa",
        NAMES: "--alias -a",
        ADDRESS: "--host",
        TEMPLATE: "--chat-template-file",
        WITHHELD: "--api-key --api-key-file",
    }
)
