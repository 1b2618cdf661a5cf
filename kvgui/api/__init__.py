"""kvgui for Python programs. It imports no Qt. docs/python.md is its manual."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from kvgui.api.options import Options
from kvgui.api.result import result_of
from kvgui.domain.base import InputError
from kvgui.domain.usage import Verdict
from kvgui.reports.answer import Answer, DeviceMemory
from kvgui.reports.model_row import ModelRow

if TYPE_CHECKING:
    from kvgui.api.renting import Rental

__all__ = ["Answer", "DeviceMemory", "InputError", "ModelRow", "Verdict", "estimate", "gpus", "models"]

Count = int | str  # 4096 or "4k"
Size = int | str  # bytes, or "24GiB"
File = str | PathLike[str]


def estimate(
    model: File | None = None,
    *,
    online: bool = False,
    layers: Count | None = None,
    kv_heads: Count | None = None,
    head_dim: Count | None = None,
    context: Count | None = None,
    batch: Count | None = None,
    lengths: str | Sequence[int] | None = None,
    response: Count | None = None,
    prefix: Count | None = None,
    precision: str | None = None,
    weight_precision: str | None = None,
    weights: Size | None = None,
    gpu: str | Sequence[str] | None = None,
    gpus: Count | None = None,
    vram: Size | None = None,
    host_ram: Size | None = None,
    host_bandwidth: float | str | None = None,
    cache_budget: Size | None = None,
    layout: str | None = None,
    price: float | str | None = None,
    reserve: Size | None = None,
    engine: str | None = None,
    release: str | None = None,
    launch: File | None = None,
    server: str | None = None,
    log: File | None = None,
    measured_speed: float | None = None,
    trace: File | None = None,
    replay: bool = False,
    users: Count | None = None,
    save: File | None = None,
    flags: str | Sequence[str] = (),
) -> Answer:
    """How much memory a workload needs, and whether it fits.

    `model` is a preset, a repository, an Ollama tag, or the path of a model or a profile; only with
    `online` is it looked up on Hugging Face. The keywords are the options of
    `kvgui estimate`, and `flags` are the engine's own, which follow `--` there. Input that cannot be
    used raises `InputError`, with one sentence that names the cause.
    """
    return result_of(Options.parsed(locals())).answer


def models(
    matching: str = "",
    *,
    least_speed: float = 0,
    top: int | None = None,
    context: Count | None = None,
    batch: Count | None = None,
    lengths: str | Sequence[int] | None = None,
    precision: str | None = None,
    gpu: str | Sequence[str] | None = None,
    gpus: Count | None = None,
    vram: Size | None = None,
    host_ram: Size | None = None,
    host_bandwidth: float | str | None = None,
    reserve: Size | None = None,
    engine: str | None = None,
    release: str | None = None,
    flags: str | Sequence[str] = (),
) -> list[ModelRow]:
    """The models that this hardware, engine and workload can run, the largest at a usable speed first.

    The keywords are the options of `kvgui models`. Without `top`, every model that runs is listed.
    """
    given = dict(locals())
    from kvgui.api.model_search import model_rows, search_from  # late, so that `estimate` does not pay for it

    return model_rows(search_from(given))


def gpus(model: File | None = None, **options: Any) -> "list[Rental]":
    """For each card, the fewest GPUs that serve a workload, with their speed and cost; the fewest first.

    The keywords are the options of `kvgui gpus`: most of those of `estimate`, `least_speed` and `market`.
    """
    from kvgui.api.renting import compared

    return compared({"model": model, **options}).rentals
