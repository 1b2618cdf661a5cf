"""An estimate for programs. Its attributes are the keys of the JSON, which docs/command-line.md explains."""

from typing import Any

from msgspec import Struct, to_builtins

from kvgui.domain.speed import Speed
from kvgui.domain.stores import KV_PARTS, Part
from kvgui.domain.traffic import LeftOut, Trace
from kvgui.domain.usage import GPU, Device, Verdict
from kvgui.engines.registry import command_for
from kvgui.planning.cost import Cost
from kvgui.planning.estimate import Estimate


class DeviceMemory(Struct, frozen=True):
    name: str  # "GPU 0", "GPU 1", … or "host"
    budget_bytes: int
    weights_bytes: int
    kv_bytes: int
    state_bytes: int
    overhead_bytes: int


class TokenRates(Struct, frozen=True):
    tokens_per_s: float  # for one running user
    low: float
    high: float
    total_tokens_per_s: float
    running: int
    is_ceiling: bool
    is_rescaled: bool


class TraceRows(Struct, frozen=True):
    name: str
    requests: int
    left_out: list[LeftOut]


class Answer(Struct, frozen=True, kw_only=True, omit_defaults=True):
    model: str
    repository: str | None
    gpus: int
    context: int
    batch: int
    verdict: Verdict
    fits: bool
    will_not_start: str | None
    in_ram: str | None  # what is left in the host's RAM for want of room on the GPUs
    unverified: list[str]  # reasons to doubt the figures; check that it is empty before trusting them
    remarks: list[str]
    kv_bytes: int
    state_bytes: int
    parameters: int
    weights_bytes: int
    max_sequences: int
    max_context: int
    speed: TokenRates | None
    command: str | None
    devices: list[DeviceMemory]
    engine: dict[str, Any]  # its name, its release and its own figures
    cost: Cost | None = None
    replay: dict[str, int] | None = None
    trace: TraceRows | None = None

    def as_dict(self) -> dict[str, Any]:
        """Plain data, as `kvgui estimate --json` prints it."""
        plain: dict[str, Any] = to_builtins(self)
        return plain


def answer_of(estimate: Estimate, replay: dict[str, int] | None = None, trace: Trace | None = None) -> Answer:
    usage, scenario = estimate.usage, estimate.scenario
    engine = {"name": scenario.engine, "release": estimate.plan.release or None}
    return Answer(
        model=estimate.model.name,
        repository=estimate.model.repository,
        gpus=scenario.hardware.count,
        context=estimate.workload.context,
        batch=estimate.workload.batch,
        verdict=usage.verdict,
        fits=usage.fits,
        will_not_start=usage.will_not_start,
        in_ram=usage.in_ram or None,
        unverified=estimate.unverified,
        remarks=estimate.remarks,
        kv_bytes=estimate.kv_bytes,
        state_bytes=estimate.state_bytes,
        parameters=estimate.model.parameters,
        weights_bytes=estimate.model.weights_bytes,
        max_sequences=estimate.max_sequences,
        max_context=estimate.max_context,
        speed=_token_rates(estimate.speed) if estimate.speed else None,
        command=command_for(scenario),
        devices=[card for device in usage.devices for card in _cards(device)],
        engine=engine | {fact.key: fact.value for fact in estimate.facts},
        replay=replay,
        trace=TraceRows(trace.name, len(trace.prompt_tokens), list(trace.left_out)) if trace else None,
    )


def _token_rates(speed: Speed) -> TokenRates:
    rates = speed.tokens_per_s, speed.low, speed.high, speed.total_tokens_per_s
    one, low, high, total = (round(rate, 3) for rate in rates)
    return TokenRates(one, low, high, total, speed.running, speed.is_ceiling, speed.is_rescaled)


def _cards(device: Device) -> list[DeviceMemory]:
    sizes = {
        "budget_bytes": device.budget_bytes,
        "weights_bytes": device.bytes_of({Part.WEIGHTS}),
        "kv_bytes": device.bytes_of(KV_PARTS),
        "state_bytes": device.bytes_of({Part.STATE}),
        "overhead_bytes": device.bytes_of({Part.RUNTIME, Part.IDLE}),
    }
    if device.kind != GPU:
        return [DeviceMemory(device.kind, **sizes)]
    return [DeviceMemory(f"GPU {device.first + offset}", **sizes) for offset in range(device.count)]
