"""`--trace` and `--replay`: the Traffic tab in a terminal."""

from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.scenario import Profile
from kvgui.domain.units import Units
from kvgui.planning.replay.questions import Replay
from kvgui.readers.traces import read_trace

_LABELS = {
    "steps": "Steps",
    "peak_blocks_used": "Peak blocks in use",
    "pool_blocks": "Blocks in the pool",
    "peak_running": "Peak concurrency",
    "typical_running": "Typical concurrency",
    "preemptions": "Preemptions",
    "tokens_computed": "Tokens computed",
    "recomputed_tokens": "Of them recomputed",
    "too_long": "Requests too long to serve",
    "highest_safe_max_num_seqs": "Highest max_num_seqs without preemption",
    "needed_cache_bytes": "Cache per GPU for all users at once",
}


def with_traffic(profile: Profile, options: Namespace) -> Profile:
    """Where no context was given, a trace's longest request sets it."""
    scenario = profile.scenario
    traffic = replace(profile.traffic, users=options.users or profile.traffic.users)
    if options.trace:
        traffic = replace(traffic, trace=read_trace(Path(options.trace)))
        flagged = any(word.replace("_", "-").startswith("--max-model-len") for word in options.engine_flags)
        if not (options.context or options.lengths or options.log or flagged):
            tokens = min(traffic.longest_tokens, scenario.model.max_context or MAX_TOKENS)
            scenario = replace(scenario, workload=scenario.workload.with_context(tokens))
    return replace(profile, scenario=scenario, traffic=traffic)


def replayed(profile: Profile, with_limits: bool) -> tuple[dict[str, int], list[str]]:
    """The figures, and any reasons to doubt them."""
    replay = Replay.of(profile.scenario, profile.traffic)
    tally = replay.run()
    figures = {key: getattr(tally, key) for key in _LABELS if hasattr(tally, key)}
    figures["pool_blocks"] = replay.pool_blocks
    if with_limits:
        figures["highest_safe_max_num_seqs"] = replay.highest_safe_seats()
        figures["needed_cache_bytes"] = replay.needed_bytes()
    return figures, replay.doubts(tally)


def replay_lines(figures: dict[str, int], units: Units) -> list[str]:
    values = {
        key: units.size(value) if key.endswith("_bytes") else f"{value:,}" for key, value in figures.items()
    }
    rows = [f"  {label:<41}{values[key]:>12}" for key, label in _LABELS.items() if key in values]
    return ["", "Replay at saturation", *rows]
