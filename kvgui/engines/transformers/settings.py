"""The choices in Hugging Face Transformers that move its peak."""

from typing import Annotated, ClassVar, Literal

from kvgui.domain.inputs import declare
from kvgui.domain.settings import Release, Settings

RELEASES = ("5.27",)


class TransformersSettings(Settings, frozen=True, kw_only=True):
    engine: ClassVar = "transformers"
    release: Release = RELEASES[-1]
    attention: Annotated[
        Literal["auto", "sdpa", "flash_attention_2", "eager"],
        declare(
            "Attention",
            "Eager attention builds a score matrix that grows with the square of the context.",
            "--attn-implementation",
        ),
    ] = "auto"
    all_logits: Annotated[
        bool,
        declare(
            "All logits",
            "A plain forward pass keeps logits for every token; generate() keeps only the last token’s.",
            "--all-logits",
        ),
    ] = False
