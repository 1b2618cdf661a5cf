"""The pool of recurrent states, as in _handle_max_mamba_cache of SGLang's kv_cache_configurator.py."""

from msgspec import Struct

from kvgui.domain.model import PLAIN_PRECISIONS
from kvgui.domain.precision import FORMATS
from kvgui.domain.stores import Mixer, Recurrent
from kvgui.domain.units import GIB
from kvgui.engines.sglang.releases import Rule
from kvgui.engines.sglang.resolved import Resolved
from kvgui.engines.sharding import copied_channels

_INPUT_BYTES, _FLOAT32_BYTES = 2, 4
_UNBUFFERED_SLOTS = 3  # for each request, with the prefix cache
_DELTA_NET_HEAD_DIM = 128  # of keys and values, in every such model that can draft


class StatePool(Struct, frozen=True):
    slots: int = 0
    slot_bytes: int = 0
    draft_bytes: int = 0  # the states after each guess, for each running request

    @property
    def size_bytes(self) -> int:
        """One slot is never handed out."""
        return (self.slots + 1) * self.slot_bytes + self.draft_bytes


def slots_per_request(config: Resolved) -> int:
    if config.settings.disable_radix_cache:
        return 1
    extra = {"no_buffer": 0, "extra_buffer_lazy": 1, "extra_buffer": 2 if config.overlaps else 1}
    return _UNBUFFERED_SLOTS + extra[_strategy(config)]


def slot_bytes(config: Resolved, layers: range) -> int:
    return sum(
        _state_bytes(config, store) + _inputs_bytes(config, store) for store in _states(config, layers)
    )


def state_pool(config: Resolved, rest_gib: float) -> StatePool:
    """The stage with the largest states decides."""
    layers = max(config.stage_layers, key=lambda layers: slot_bytes(config, layers))
    if not (size_bytes := slot_bytes(config, layers)):
        return StatePool()
    settings, requests, each = config.settings, config.asked_requests, slots_per_request(config)
    row_bytes = _draft_row_bytes(config, layers)
    if settings.max_mamba_cache_size:
        slots = settings.max_mamba_cache_size // config.attention_groups
    elif settings.disable_radix_cache and requests:
        slots = requests
    else:
        ratio = settings.mamba_full_memory_ratio or config.quirk.state_ratio
        slots = _slots_within(config, rest_gib * ratio / (1 + ratio) * GIB, size_bytes, row_bytes)
    slots = max(0, slots)
    return StatePool(slots, size_bytes, (min(requests or 0, slots // each) + 1) * row_bytes)


def _slots_within(config: Resolved, budget_bytes: float, size_bytes: int, row_bytes: int) -> int:
    if not config.speculation:
        return int((budget_bytes - size_bytes) // size_bytes)
    guesses, each, requests = config.speculation.tokens, slots_per_request(config), config.asked_requests or 1
    slots = int((budget_bytes - size_bytes * (1 + guesses)) // (size_bytes * (1 + guesses / each)))
    # Where a row is smaller than a state for each guess, what that saves goes to further requests.
    running = min(requests, slots // each)
    saved_bytes = (running + 1) * (size_bytes * guesses - row_bytes)
    further = min(requests - running, saved_bytes // (each * size_bytes + row_bytes))
    return max(slots, each * (running + further))


def _strategy(config: Resolved) -> str:
    settings, quirk = config.settings, config.quirk
    if settings.mamba_radix_cache_strategy != "auto":
        return settings.mamba_radix_cache_strategy
    if quirk.buffers_lazily and config.overlaps:
        return "extra_buffer_lazy"
    wanted = not settings.disable_overlap_schedule or config.page_tokens > 1
    return "extra_buffer" if wanted and quirk.buffers_states else "no_buffer"


def _states(config: Resolved, layers: range) -> list[Recurrent]:
    stores = (store for index in layers for store in config.model.layers[index].stores)
    return [store for store in stores if isinstance(store, Recurrent) and store.mixer is not Mixer.NGRAM]


def _state_bytes(config: Resolved, store: Recurrent) -> int:
    precision = PLAIN_PRECISIONS.get(config.settings.mamba_ssm_dtype) or config.model.state_precision
    return FORMATS[precision or "fp32"].size_bytes(store.state_elements // config.attention_gpus)


def _inputs_bytes(config: Resolved, store: Recurrent, guesses: int = 1) -> int:
    gpus = config.attention_gpus
    channels = (store.conv_channels + copied_channels(store, gpus)) // gpus
    return channels * (store.conv_kernel - 2 + guesses) * _INPUT_BYTES


def _draft_row_bytes(config: Resolved, layers: range) -> int:
    """A state for each guess; but for a chain of guesses, Gated DeltaNet keeps only each step's inputs."""
    if not (drafts := config.speculation):
        return 0
    keeps_inputs = Mixer.DELTA_NET in config.mixers and Rule.DRAFTS_KEEP_ONLY_INPUTS in config.rules
    if not keeps_inputs or drafts.branches > 1:
        return drafts.tokens * slot_bytes(config, layers)
    size_bytes = 0
    for store in _states(config, layers):
        heads = store.state_elements // _DELTA_NET_HEAD_DIM**2 // config.attention_gpus
        step_bytes = heads * (2 * _DELTA_NET_HEAD_DIM + 1) * _FLOAT32_BYTES
        size_bytes += _inputs_bytes(config, store, drafts.tokens) + drafts.tokens * step_bytes
    return size_bytes
