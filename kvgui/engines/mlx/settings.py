"""The flags of `mlx_lm.generate` and `mlx_lm.server` that move memory."""

from typing import Annotated, ClassVar, Literal

from kvgui.domain.inputs import MAX_BYTES, MAX_SEQUENCES, MAX_TOKENS, Quantity, declare
from kvgui.domain.settings import Release, Settings, UnmodelledFlags

RELEASES = ("0.32",)


class MlxSettings(Settings, frozen=True, kw_only=True):
    engine: ClassVar = "mlx"
    release: Release = RELEASES[-1]
    program: Annotated[
        Literal["auto", "generate", "server"],
        declare("Program", "Automatic is mlx_lm.generate for one sequence, and mlx_lm.server for several."),
    ] = "auto"
    kv_bits: Annotated[
        Literal["off", "8", "6", "5", "4", "3", "2"],
        declare(
            "Cache bits", "Quantizes the cache. The server then runs one request at a time.", "--kv-bits"
        ),
    ] = "off"
    kv_group_size: Annotated[
        Literal["32", "64", "128"],
        declare("Cache group size", "Elements of a quantized cache that share a scale.", "--kv-group-size"),
    ] = "64"
    quantized_kv_start: Annotated[
        int,
        declare(
            "Quantize from token",
            "A cache is quantized once it has this many tokens.",
            "--quantized-kv-start",
            between=(0, MAX_TOKENS),
        ),
    ] = 5000
    prefill_step_size: Annotated[
        int,
        declare(
            "Tokens per step",
            "Tokens of the prompt that are read at once.",
            "--prefill-step-size",
            between=(1, MAX_TOKENS),
            quantity=Quantity.TOKENS,
        ),
    ] = 2048
    max_kv_size: (
        Annotated[
            int,
            declare(
                "Most tokens kept",
                "mlx_lm.generate forgets older tokens, unless the family builds its own cache.",
                "--max-kv-size",
                between=(1, MAX_TOKENS),
                quantity=Quantity.TOKENS,
                unset="whole context",
            ),
        ]
        | None
    ) = None
    decode_concurrency: (
        Annotated[
            int,
            declare(
                "Running requests",
                "The most requests that the server runs at once.",
                "--decode-concurrency",
                between=(1, MAX_SEQUENCES),
                unset="same as Batch",
            ),
        ]
        | None
    ) = None
    prompt_cache_size: Annotated[
        int,
        declare(
            "Kept prompts",
            "Finished requests whose caches the server keeps; without the flag it keeps 10.",
            "--prompt-cache-size",
            between=(0, MAX_SEQUENCES),
        ),
    ] = 1
    prompt_cache_bytes: (
        Annotated[
            int,
            declare(
                "Cache limit",
                "A batching server drops kept prompts once all its caches pass this size.",
                "--prompt-cache-bytes",
                between=(0, MAX_BYTES),
                quantity=Quantity.BYTES,
                unset="no limit",
            ),
        ]
        | None
    ) = None
    unmodelled_flags: UnmodelledFlags = ""

    def serves(self, batch: int) -> bool:
        """Whether the program is the server, which has no --max-kv-size."""
        if self.program == "auto":
            return batch > 1 and not self.max_kv_size
        return self.program == "server"
