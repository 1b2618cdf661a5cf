"""SGLang parts its budget among pools by fixed ratios, so a workload often fits once they are set for it."""

from collections.abc import Iterator, Sequence
from heapq import merge

from msgspec.structs import replace

from kvgui.domain.generations import stores_fp8
from kvgui.domain.hardware import Gpu
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import GIB, ceil_div, counted
from kvgui.engines.registry import with_settings
from kvgui.engines.sglang.settings import SglangSettings
from kvgui.engines.tactics import CLUSTER_GPUS, NODE_GPUS, Tactics, cache_heads, replicated_layouts
from kvgui.engines.trial import Change, Layout, Trial

# Activations and graphs live in what the share leaves, and SGLang does not measure them.
HIGHEST_SHARE_PERCENT, LEAST_LEFT_BYTES = 92, 3 * GIB
_SLIDING_RATIOS = (0.5, 0.25, 0.1, 0.05, 1.0)  # mildest first
_STATE_RATIOS = (0.5, 2.0, 0.25, 0.1)
_SLOTS_PER_REQUEST = (1, 3, 4, 5)  # by the way that states are kept for prefixes


def _settings(scenario: Scenario) -> SglangSettings:
    return scenario.settings_of(SglangSettings)


def _facts(trial: Trial) -> dict[str, float]:
    return {fact.key: fact.value for fact in trial.plan.facts(trial.scenario.workload)}


def _requests(scenario: Scenario) -> int:
    """What the workload needs of each replica. Its attention groups get equal parts, rounded down."""
    settings = _settings(scenario)
    groups = settings.attn_dp_size
    return ceil_div(scenario.workload.batch, settings.dp_size * groups) * groups


def _has_state(now: Trial) -> bool:
    return "mamba_slots" in _facts(now)


def _running_requests(now: Trial) -> Iterator[Change]:
    if changed := SglangTactics().for_batch(now):
        yield Change(changed, f"max-running-requests {_requests(changed):,}", "", 0.2)


def _request_table(now: Trial) -> Iterator[Change]:
    """The table has a row of the longest length for each request."""
    context = now.scenario.workload.context
    if context != (_settings(now.scenario).context_length or now.scenario.model.max_context):
        changed = with_settings(now.scenario, context_length=context)
        yield Change(changed, f"context-length {context:,}", f"requests beyond {context:,} tokens", 0.2)


def _sliding_pool(now: Trial) -> Iterator[Change]:
    if not _facts(now).get("swa_tokens") and not _settings(now.scenario).swa_full_tokens_ratio:
        return
    for ratio in _SLIDING_RATIOS:
        changed = with_settings(now.scenario, swa_full_tokens_ratio=ratio)
        cost = "some reuse of prefixes" if ratio < 1 else "room for long requests"
        yield Change(changed, f"swa-full-tokens-ratio {ratio:g}", cost, 0.3)


def _state_pool(now: Trial) -> Iterator[Change]:
    """Another ratio, or else just the slots that the requests take."""
    if not _has_state(now):
        return
    for ratio in _STATE_RATIOS:
        changed = with_settings(now.scenario, mamba_full_memory_ratio=ratio, max_mamba_cache_size=None)
        cost = "some reuse of prefixes" if ratio < 1 else "room for long requests"
        yield Change(changed, f"mamba-full-memory-ratio {ratio:g}", cost, 0.3)
    for slots in (each * _requests(now.scenario) for each in _SLOTS_PER_REQUEST):
        changed = with_settings(now.scenario, max_mamba_cache_size=slots)
        yield Change(changed, f"max-mamba-cache-size {slots:,}", "some reuse of prefixes", 0.4)


def _radix_cache(now: Trial) -> Iterator[Change]:
    """Without it, and given the number of requests, sliding and state pools hold only what those need."""
    if _settings(now.scenario).disable_radix_cache or not (_has_state(now) or "swa_tokens" in _facts(now)):
        return
    requests = _requests(now.scenario)
    changed = with_settings(
        now.scenario, disable_radix_cache=True, max_running_requests=requests, max_mamba_cache_size=None
    )
    yield Change(changed, f"No radix cache, {counted(requests, 'request')}", "all reuse of prefixes", 0.9)


def _budget(now: Trial) -> Iterator[Change]:
    scenario, hardware = now.scenario, now.scenario.hardware
    if _settings(scenario).max_total_tokens:
        changed = with_settings(scenario, max_total_tokens=None)
        yield Change(changed, "Let SGLang size the pool", "all of SGLang’s share of the card", 0.2)
    if hardware.gpu.unified_ram_bytes:  # there, the system needs the rest
        return
    present_percent = int(100 * _facts(now).get("mem_fraction_static", 1))
    most_percent = min(HIGHEST_SHARE_PERCENT, 100 - ceil_div(100 * LEAST_LEFT_BYTES, hardware.card_bytes))
    for percent in range(present_percent + 1, most_percent + 1):
        raised = with_settings(scenario, mem_fraction_static=percent / 100)
        yield Change(raised, f"mem-fraction-static {percent / 100}", "room for activations and graphs", 0.6)


class SglangTactics(Tactics):
    most_gpus = CLUSTER_GPUS
    tunings = (_running_requests, _request_table, _sliding_pool, _state_pool, _radix_cache)
    searches = (_budget,)

    def cache_precisions(self, gpu: Gpu) -> Sequence[str]:
        return ["bf16", "fp8"] if stores_fp8(gpu) else ["bf16"]

    def layouts(self, scenario: Scenario, model: Model, most_gpus: int) -> Iterator[Layout]:
        """A layout's replicas are attention groups. Of as many GPUs, one without them comes first."""
        whole, grouped = _split_layouts(model, most_gpus), replicated_layouts(scenario, model, most_gpus)
        return merge(whole, grouped, key=lambda layout: layout.count)

    def laid_out(self, scenario: Scenario, layout: Layout) -> Scenario:
        """With attention groups, the default share leaves room for far more graphs than the batch needs."""
        expert_groups = _settings(scenario).ep_size
        changed = with_settings(
            super().laid_out(scenario, layout),
            pp_size=layout.stages,
            attn_dp_size=layout.replicas,
            dcp_size=layout.context,
            dp_size=layout.copies,
            ep_size=1 if layout.tensor * layout.replicas % expert_groups else expert_groups,
        )
        if layout.replicas == 1:
            return changed
        return with_settings(changed, max_running_requests=_requests(changed))

    def replicated(self, layout: Layout, times: int) -> Layout | None:
        return replace(layout, copies=times)

    def on_endless_card(self, scenario: Scenario) -> Scenario:
        """There the default share rounds to all of the card, which leaves nothing for the request table."""
        return with_settings(scenario, mem_fraction_static=0.5)

    def layout_name(self, layout: Layout) -> str:
        """SGLang's TP counts the GPUs of all attention groups."""
        sizes = {"TP": layout.tensor * layout.replicas, "PP": layout.stages, "DP": layout.copies}
        grid = " × ".join(f"{name} {size}" for name, size in sizes.items() if size > 1)
        return f"{grid}, attention DP {layout.replicas}" if layout.replicas > 1 else grid

    def for_batch(self, trial: Trial) -> Scenario | None:
        requests = _requests(trial.scenario)
        if requests == _settings(trial.scenario).max_running_requests:
            return None
        return with_settings(trial.scenario, max_running_requests=requests)

    def batch_limit_words(self, before: Scenario, after: Scenario) -> str:
        requests = _settings(after).max_running_requests
        return (
            "" if requests == _settings(before).max_running_requests else f"max-running-requests {requests:,}"
        )

    def with_longest(self, scenario: Scenario, tokens: int) -> Scenario:
        """A `--context-length` that is too short grows with the context."""
        if 0 < (_settings(scenario).context_length or 0) < tokens:
            scenario = with_settings(scenario, context_length=tokens)
        return super().with_longest(scenario, tokens)

    def with_draft(self, scenario: Scenario, draft: Model | None) -> Scenario:
        method = (_settings(scenario).speculative_algorithm or "STANDALONE") if draft else ""
        return with_settings(super().with_draft(scenario, draft), speculative_algorithm=method)

    def unfitted(self, scenario: Scenario) -> tuple[Scenario, dict[str, object]]:
        bare, found = super().unfitted(with_settings(scenario, max_total_tokens=None))
        return bare, found | {"pinned pool size": _settings(scenario).max_total_tokens}


def _split_layouts(model: Model, most_gpus: int) -> Iterator[Layout]:
    """Tensor parallel within a node, then pipeline stages. Cache heads are shared out or copied, evenly."""
    heads = cache_heads(model)
    widths = [
        tensor
        for tensor in range(1, min(NODE_GPUS, most_gpus) + 1)
        if model.query_heads % tensor == 0 and (heads % tensor == 0 or tensor % heads == 0)
    ]
    yield from map(Layout, widths)
    most_stages = min(most_gpus // widths[-1], CLUSTER_GPUS // NODE_GPUS, len(model.layers))
    yield from (Layout(widths[-1], stages) for stages in range(2, most_stages + 1))
