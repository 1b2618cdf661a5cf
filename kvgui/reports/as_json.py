"""An estimate for programs. docs/command-line.md lists the keys."""

from typing import Any

from kvgui.domain.stores import KV_PARTS, Part
from kvgui.domain.usage import GPU, Device
from kvgui.launch import command_for
from kvgui.planning.estimate import Estimate


def as_json(estimate: Estimate) -> dict[str, Any]:
    usage = estimate.usage
    return {
        "model": estimate.model.name,
        "verdict": usage.verdict,
        "fits": usage.fits,
        "will_not_start": usage.will_not_start,
        "unverified": estimate.unverified,
        "remarks": estimate.remarks,
        "kv_bytes": estimate.kv_bytes,
        "state_bytes": estimate.state_bytes,
        "parameters": estimate.model.parameters,
        "weights_bytes": estimate.model.weights_bytes,
        "max_sequences": estimate.max_sequences,
        "max_context": estimate.max_context,
        "command": command_for(estimate.scenario),
        "devices": [card for device in usage.devices for card in _cards(device)],
        "engine": {"name": estimate.scenario.engine} | {fact.key: fact.value for fact in estimate.facts},
    }


def _cards(device: Device) -> list[dict[str, Any]]:
    sizes = {
        "budget_bytes": device.budget_bytes,
        "weights_bytes": device.bytes_of({Part.WEIGHTS}),
        "kv_bytes": device.bytes_of(KV_PARTS),
        "state_bytes": device.bytes_of({Part.STATE}),
        "overhead_bytes": device.bytes_of({Part.RUNTIME}),
    }
    if device.kind != GPU:
        return [{"name": device.kind} | sizes]
    return [{"name": f"GPU {index}"} | sizes for index in range(device.first, device.first + device.count)]
