"""One decode step of a workload along a route, at the hardware's nominal rates."""

from collections import Counter
from math import log2

from msgspec import Struct

from kvgui.domain.model import Model
from kvgui.domain.stores import Recurrent
from kvgui.domain.weights import EXPERT_ROLES
from kvgui.domain.workload import Workload
from kvgui.engines.speed.reads import is_read, woken_share
from kvgui.engines.speed.route import Route, Stop

_ALL_REDUCES_PER_LAYER, _ACTIVATION_BYTES = 2, 2


class Load(Struct):
    """Bytes or operations, and the time that they take."""

    amount: float = 0
    seconds: float = 0

    def add(self, amount: float, per_s: float) -> None:
        self.amount += amount
        self.seconds += amount / per_s


class Anatomy(Struct, frozen=True):
    """What the timing needs of a model, whatever the route."""

    layers: int
    expert_layers: int
    active_experts: int
    recurrent_layers: int
    dense_flops_per_byte: float  # for one token
    experts_flops_per_byte: float

    @classmethod
    def of(cls, model: Model) -> "Anatomy":
        def flops_per_byte(of_experts: bool) -> float:
            weights = [
                (weight, count)
                for weight, count in model.weight_counts.items()
                if is_read(weight.role, model) and (weight.role in EXPERT_ROLES) == of_experts
            ]
            size_bytes = sum(weight.stored_bytes * count for weight, count in weights)
            return 2 * sum(weight.parameters * count for weight, count in weights) / max(1, size_bytes)

        layers = Counter(model.layers).items()
        return cls(
            len(model.layers),
            sum(n for layer, n in layers if any(weight.role in EXPERT_ROLES for weight in layer.weights)),
            model.active_experts,
            sum(n for layer, n in layers if any(isinstance(store, Recurrent) for store in layer.stores)),
            flops_per_byte(of_experts=False),
            flops_per_byte(of_experts=True),
        )


class Work(Struct, frozen=True, kw_only=True):
    anatomy: Anatomy
    running: int
    batch: float  # the sequences that one GPU works on at once
    woken_share: float
    weights: Load
    experts: Load
    cache: Load
    ram: Load
    compute: Load
    idle_row: Load  # one more row through every matrix that is read
    attention: Load
    link: Load
    prefill: Load  # one prompt, spread over the tokens of its response
    prefill_link: Load
    prompts: float  # the sequences whose prompts pass through the same GPUs
    handovers: int
    exchanges: float


def work_of(model: Model, anatomy: Anatomy, route: Route, workload: Workload) -> Work:
    """The mean over the response; without one, the step at the full context."""
    running, response = workload.batch, workload.response_tokens or 0
    prompts = max(1, running / route.replicas)
    batch = max(1, prompts / route.stages)
    woken = woken_share(model, min(running, batch * route.expert_replicas))
    link_bytes = _link_bytes(model, route.tensor_gpus)
    weights, experts, cache, ram = Load(), Load(), Load(), Load()
    compute, idle_row, attention = Load(), Load(), Load()
    link, prefill, prefill_link = Load(), Load(), Load()
    for stop in route.stops:
        rates = stop.rates
        dense_flops = stop.dense_bytes * anatomy.dense_flops_per_byte
        experts_flops = stop.experts_bytes * anatomy.experts_flops_per_byte
        token_flops = dense_flops + experts_flops * woken_share(model, 1) * route.expert_replicas
        (ram if rates.is_ram else weights).add(stop.dense_bytes, rates.bytes_per_s)
        (ram if rates.is_ram else experts).add(stop.experts_bytes * woken, rates.bytes_per_s)
        compute.add(batch * token_flops, rates.weights_flops)
        idle_row.add(dense_flops + experts_flops * woken, rates.weights_flops)
        for group in workload.lengths:
            generated, share = min(response, group.tokens), group.count / running
            size_bytes, flops = _attended(stop, group.tokens - generated / 2)
            (ram if rates.is_ram else cache).add(batch * share * size_bytes, rates.bytes_per_s)
            attention.add(batch * share * flops, rates.flops)
            if route.is_server and generated:
                prompt = group.tokens - generated
                tokens = share * prompt / generated / route.stages
                prefill.add(tokens * token_flops, rates.weights_flops)
                prefill.add(tokens * _attended(stop, prompt / 2)[1], rates.flops)
                prefill_link.add(tokens * link_bytes, rates.link_bytes_per_s)
    link.add(batch * link_bytes, route.stops[0].rates.link_bytes_per_s)
    return Work(
        anatomy=anatomy,
        running=running,
        batch=batch,
        woken_share=woken,
        weights=weights,
        experts=experts,
        cache=cache,
        ram=ram,
        compute=compute,
        idle_row=idle_row,
        attention=attention,
        link=link,
        prefill=prefill,
        prefill_link=prefill_link,
        prompts=prompts,
        handovers=route.handovers,
        exchanges=anatomy.layers * log2(route.tensor_gpus),
    )


def _attended(stop: Stop, tokens: float) -> tuple[float, float]:
    """The bytes and operations for one token that follows so many."""
    size_bytes = flops = 0.0
    for read in stop.caches:
        rows = read.rows(tokens)
        size_bytes += rows * read.row_bytes
        flops += rows * read.row_flops
    return size_bytes, flops


def _link_bytes(model: Model, gpus: int) -> float:
    """What each GPU sends for one token, in a ring."""
    each_bytes = model.hidden_size * _ACTIVATION_BYTES * 2 * (gpus - 1) / gpus
    return len(model.layers) * _ALL_REDUCES_PER_LAYER * each_bytes
