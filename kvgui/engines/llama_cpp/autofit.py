"""What `--fit` chooses (common/fit.cpp): experts go to RAM first, then whole layers.

llama.cpp keeps back the experts of the last layers, and can part one layer. Here they are those of the first
layers, whole, so that --n-cpu-moe can pin the choice; the bytes differ by less than one layer's experts.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from kvgui.domain.bisection import largest
from kvgui.engines.llama_cpp.settings import LlamaCppSettings


def fitted(
    settings: LlamaCppSettings,
    slot_bytes: Sequence[int],
    experts_bytes: Sequence[int],
    room_bytes: Sequence[int],
) -> LlamaCppSettings:
    """Given each slot's bytes without its experts, its experts' bytes, and the room on each GPU."""
    slots = len(slot_bytes)
    expert_end = max((index + 1 for index, size in enumerate(experts_bytes) if size), default=0)

    def filled(n_cpu_moe: int) -> list[int]:
        """How many slots each GPU takes, from the last GPU and the last slot backwards."""
        counts, index = [], slots - 1
        for left_bytes in reversed(room_bytes):
            start = index
            while index >= 0:
                left_bytes -= slot_bytes[index] + (experts_bytes[index] if index >= n_cpu_moe else 0)
                if left_bytes < 0:
                    break
                index -= 1
            counts.append(start - index)
        return counts[::-1]

    whole = largest(lambda count: sum(filled(expert_end - count)) == slots, expert_end)
    counts = filled(n_cpu_moe := expert_end - whole)
    offloaded = sum(counts)
    return replace(
        settings,
        n_gpu_layers=None if offloaded == slots else offloaded,
        n_cpu_moe=n_cpu_moe,
        tensor_split=",".join(map(str, counts)) if len(counts) > 1 and offloaded else "",
    )
