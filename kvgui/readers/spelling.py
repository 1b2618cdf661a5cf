"""A model's name, taken apart: a repository or its URL, an Ollama tag, an LM Studio name or a path."""

import re
from urllib.parse import unquote

from msgspec import Struct

from kvgui.domain.model import is_repository

MAX_NAME_CHARACTERS = 1000

_HUB_URL = re.compile(
    r"(?i)(?:hf://|(?:https?://)?(?:www\.)?(?:huggingface\.co|hf\.co|lmstudio\.ai/models)/)"
)
_OLLAMA_URL = re.compile(r"(?i)(?:https?://)?(?:www\.|registry\.)?ollama\.(?:com|ai)/(?:library/)?")
_HUB_CACHE = re.compile(r"models--([\w.-]+?)--([\w.-]+)/snapshots/\w+")
_SHARD = re.compile(r"-[0-9]{5}-of-[0-9]{5}$")
_BLOCK_TYPE = r"(?:UD-)?[IT]?Q[0-9](?:_[A-Z0-9]{1,3}){1,3}"
_GGUF_TYPE = re.compile(rf"(?i)(?:^|[-._:@])({_BLOCK_TYPE}|B?FP?16|FP?32|MXFP4(?:_MOE)?)$")
_GGUF_MARKS = re.compile(r"(?i)[-._](?:i1|imatrix|imat|gguf)\b")
_PUBLISHER = re.compile(r"^[A-Za-z][A-Za-z0-9-]*_(?=[A-Za-z][A-Za-z0-9.]*-)")  # as in Qwen_Qwen3-8B


class Spelling(Struct, frozen=True, kw_only=True):
    stem: str  # the model's own name, without owner, folders, tag separator or GGUF type
    repository: str = ""
    file: str = ""  # a GGUF file's name, or its path in the repository
    tag: str = ""  # Ollama's, such as qwen3:8b, without the type
    gguf_type: str = ""
    is_gguf: bool = False


def spelled(text: str) -> Spelling:
    text = text[:MAX_NAME_CHARACTERS].strip().strip("'\"`").replace("\\", "/").rstrip("/")
    if url := _OLLAMA_URL.match(text):
        name = text[url.end() :].removesuffix("/tags")
        return _of_tag(name if ":" in name else f"{name}:latest")
    if url := _HUB_URL.match(text):
        owner_and_name, file = _split_url(unquote(re.split("[?#]", text[url.end() :])[0]))
        return _of_repository(owner_and_name, file)
    last = text.rpartition("/")[2]
    file = last if last.lower().endswith(".gguf") else ""
    if cached := _HUB_CACHE.search(text):
        return _of_repository(f"{cached[1]}/{cached[2]}", file)
    if file:
        folder = text.rpartition("/")[0]
        return (
            _of_repository(folder, file)
            if is_repository(folder) and _GGUF_MARKS.search(folder)
            else _of_name(file)
        )
    if is_repository(re.split("[:@]", text)[0]):
        return _of_repository(text, "")
    return _of_tag(last) if ":" in last else _of_name(last)


def _split_url(path: str) -> tuple[str, str]:
    """The repository, and the GGUF file if the address is that of one."""
    parts = path.split("/")
    file = "/".join(parts[4:])  # after "blob" and the revision
    return "/".join(parts[:2]), file if file.lower().endswith(".gguf") else ""


def _of_repository(text: str, file: str) -> Spelling:
    repository = re.split("[:@]", text)[0]
    name = _of_name(file.rpartition("/")[2] or text.rpartition("/")[2].removesuffix(":latest"))
    stem = _of_name(repository.rpartition("/")[2]).stem if file else name.stem
    return Spelling(
        stem=stem,
        repository=repository if is_repository(repository) else "",
        file=file,
        gguf_type=name.gguf_type,
        is_gguf=name.is_gguf,
    )


def _of_tag(text: str) -> Spelling:
    tag, gguf_type = _without_type(text.lower())
    tag = tag if ":" in tag else f"{tag}:latest"
    return Spelling(
        stem=tag.removesuffix(":latest").replace(":", "-"), tag=tag, gguf_type=gguf_type, is_gguf=True
    )


def _of_name(name: str) -> Spelling:
    """`-BF16` is a GGUF type only where something else says GGUF; `-Q4_K_M` always is."""
    is_file = name.lower().endswith(".gguf")
    bare = _SHARD.sub("", _GGUF_MARKS.sub("", name))
    stem, gguf_type = _without_type(bare)
    if not (bare != name or re.fullmatch(_BLOCK_TYPE, gguf_type) or (gguf_type and re.search("[:@]", name))):
        return Spelling(stem=name)
    return Spelling(
        stem=_PUBLISHER.sub("", stem), file=name if is_file else "", gguf_type=gguf_type, is_gguf=True
    )


def _without_type(name: str) -> tuple[str, str]:
    found = _GGUF_TYPE.search(name)
    return (name[: found.start()], re.sub("^(B?F)P", r"\1", found[1].upper())) if found else (name, "")
