"""A model's name, taken apart: a repository or its URL, an Ollama tag, an LM Studio name or a path."""

import re
from urllib.parse import parse_qs, unquote

from msgspec import Struct

from kvgui.domain.model import is_repository

MAX_NAME_CHARACTERS = 1000

_HUB_URL = re.compile(
    r"(?i)(?:hf://|(?:https?://)?(?:www\.)?(?:huggingface\.co|hf\.co|lmstudio\.ai/models)/)"
)
_OLLAMA_URL = re.compile(r"(?i)(?:https?://)?(?:www\.|registry\.)?ollama\.(?:com|ai)/(?:library/)?")
_OLLAMA_PROVIDER = re.compile(r"ollama(?:_chat)?/(?=[^/]+$)")  # LiteLLM's prefix
_COMMUNITY_TAG = re.compile(r"(?i)[\w.-]+/[\w.-]+:e?[0-9.x]+[bm](?:-[\w.-]+)?")
_VARIANT_IN_BITS = re.compile(r"(?i)[\w.-]+/([\w.-]+)[@:]([0-9.]+(?:-?bit|bpw))")  # as in qwen/qwen3-8b@4bit
_HUB_CACHE = re.compile(r"models--([\w.-]+?)--([\w.-]+)/snapshots/\w+")
_SHARD = re.compile(r"-[0-9]{5}-of-[0-9]{5}$")
_BLOCK_TYPE = r"(?:UD-)?[IT]?Q[0-9](?:_[A-Z0-9]{1,3}){1,3}"
_GGUF_TYPE = re.compile(rf"(?i)(?:^|[-._:@])({_BLOCK_TYPE}|B?FP?16|FP?32|MXFP4(?:_MOE)?)$")
_ROUGH_TYPE = re.compile(r"(?i)[-._:@](Q[2-8])$")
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
    text = text.replace("___", ".")  # ModelScope's folders spell a dot so
    if url := _OLLAMA_URL.match(text) or _OLLAMA_PROVIDER.match(text):
        name = text[url.end() :].removesuffix("/tags")
        return _of_tag(name if ":" in name else f"{name}:latest")
    if url := _HUB_URL.match(text):
        return _of_address(text[url.end() :])
    if _COMMUNITY_TAG.fullmatch(text):
        return _of_tag(text)
    if variant := _VARIANT_IN_BITS.fullmatch(text):
        return Spelling(stem=f"{variant[1]}-{variant[2]}")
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


def _of_address(address: str) -> Spelling:
    """A repository's page, a GGUF file's, or that of the folder which holds one type's shards."""
    path, _, query = address.partition("#")[0].partition("?")
    parts = unquote(path).split("/")
    repository, inside = "/".join(parts[:2]), "/".join(parts[4:])  # after "blob" and the revision
    inside = parse_qs(query).get("show_file_info", [inside])[0]
    if _GGUF_MARKS.search(repository) and _GGUF_TYPE.fullmatch(inside):
        return _of_repository(f"{repository}:{inside}", "")
    return _of_repository(repository, inside if inside.lower().endswith(".gguf") else "")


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
    stem = tag.rpartition("/")[2].removesuffix(":latest").replace(":", "-")
    return Spelling(stem=stem, tag=tag, gguf_type=gguf_type, is_gguf=True)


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
    found = _GGUF_TYPE.search(name) or _ROUGH_TYPE.search(name)
    return (name[: found.start()], re.sub("^(B?F)P", r"\1", found[1].upper())) if found else (name, "")
