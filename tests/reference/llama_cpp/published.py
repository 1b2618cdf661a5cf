"""The sizes of GGUF files on Hugging Face, beside the shapes that kvgui reads from their models' configs.

The sizes are as Jan's model catalogue lists them (github.com/janhq/model-catalog); most are rounded.
"""

from functools import cache
from typing import NamedTuple

import msgspec

from kvgui.domain.model import Model
from tests.reference.records import records


class PublishedFile(NamedTuple):
    model: Model
    repository: str
    mix: str
    size_bytes: int


@cache
def published_files():
    files = []
    for record in records("llama_cpp/published.jsonl"):
        model = msgspec.convert(record["shape"], Model)
        for repository, sizes in record["file_bytes"].items():
            files += [PublishedFile(model, repository, mix, size) for mix, size in sizes.items()]
    return files
