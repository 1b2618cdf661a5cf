"""How fast each card of the catalogue is, and whom it is sold to."""

from enum import StrEnum
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.hardware import Gpu
from kvgui.domain.macs import APPLE, chip_of
from kvgui.storage.gpus import table_rows


class Market(StrEnum):
    DATA_CENTRE = "data centre"
    WORKSTATION = "workstation"
    CONSUMER = "consumer"


class Specs(Struct, frozen=True):
    """Nominal figures for one card; None where the card lacks the thing, or no source gives it."""

    bandwidth_gb_s: float
    bf16_tflops: float | None = None
    fp8_tflops: float | None = None
    fp4_tflops: float | None = None
    nvlink_gb_s: float | None = None
    market: Market | None = None


def specs_of(gpu: Gpu) -> Specs | None:
    """By name, so that a card in an old profile has them too. A typed bandwidth comes first."""
    specs = _specs_by_name().get(gpu.name)
    if specs is None and gpu.architecture == APPLE:
        specs = _specs_by_name().get(chip_of(gpu))
    if gpu.bandwidth_gb_s is None:
        return specs
    return replace(specs, bandwidth_gb_s=gpu.bandwidth_gb_s) if specs else Specs(gpu.bandwidth_gb_s)


@cache
def _specs_by_name() -> dict[str, Specs]:
    optional = ("bf16_tflops", "fp8_tflops", "fp4_tflops", "nvlink_gb_s")
    return {
        row["name"]: Specs(
            float(row["bandwidth_gb_s"]),
            market=Market(row["market"]),
            **{column: float(row[column]) for column in optional if row[column]},
        )
        for row in table_rows("gpu_specs.tsv")
    }
