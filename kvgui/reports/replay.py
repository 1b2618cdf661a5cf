"""A replay's figures, for programs and for a terminal."""

from kvgui.domain.scenario import Profile
from kvgui.domain.traffic import Trace
from kvgui.domain.units import Units
from kvgui.planning.traffic import replay_of
from kvgui.reports.summary import printable
from kvgui.reports.trace import rows_taken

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


def replayed(profile: Profile, with_limits: bool) -> tuple[dict[str, int], list[str]]:
    """The figures, and any reasons to doubt them."""
    replay = replay_of(profile.scenario, profile.traffic.requests(), profile.traffic.users)
    tally = replay.run()
    figures = {key: getattr(tally, key) for key in _LABELS if hasattr(tally, key)}
    figures["pool_blocks"] = replay.pool_blocks
    if with_limits:
        figures["highest_safe_max_num_seqs"] = replay.highest_safe_seats()
        figures["needed_cache_bytes"] = replay.needed_bytes()
    return figures, replay.doubts(tally)


def replay_lines(figures: dict[str, int], units: Units, trace: Trace | None = None) -> list[str]:
    values = {
        key: units.size(value) if key.endswith("_bytes") else f"{value:,}" for key, value in figures.items()
    }
    rows = [f"  {label:<41}{values[key]:>12}" for key, label in _LABELS.items() if key in values]
    source = [f"  {printable(rows_taken(trace))}"] if trace else []
    return ["", "Replay at saturation", *source, *rows]
