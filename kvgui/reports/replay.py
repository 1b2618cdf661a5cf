"""What a replay found: figures for programs and a terminal, and words for the window and the summary."""

from msgspec import Struct

from kvgui.domain.scenario import Profile
from kvgui.domain.traffic import Trace, Traffic, classes_of
from kvgui.domain.units import Units, counted
from kvgui.domain.workload import Workload
from kvgui.engines.replay import Replay, Tally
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


class Finding(Struct, frozen=True):
    premise: str  # what was replayed
    figures: dict[str, int]  # under the keys of the JSON answer
    doubts: list[str]
    trace: Trace | None
    held_back: bool  # some request waited for room in the cache

    @property
    def headline(self) -> str:
        count, too_long = self.figures["preemptions"], self.figures["too_long"]
        if not self.figures["steps"]:
            return "Every request is too long to be served"
        found = f"{counted(count, 'preemption') if count else 'No preemption'} at saturation"
        if too_long:
            return f"{found}, {'and' if count else 'but'} {too_long:,} too long to serve"
        return "No preemption, but requests wait for room" if self.held_back and not count else found

    @property
    def peak(self) -> str:
        """Of the cache. Rounded down, so that only a full one reads 100%."""
        used = self.figures["peak_blocks_used"]
        percent = 100 * used // self.figures["pool_blocks"]
        return "under 1%" if used and not percent else f"{percent}%"

    def rows(self, units: Units) -> list[tuple[str, str]]:
        known = ((key, self.figures[key]) for key in _LABELS if key in self.figures)
        return [
            (_LABELS[key], units.size(value) if key.endswith("_bytes") else f"{value:,}")
            for key, value in known
        ]


def finding_of(
    replay: Replay,
    tally: Tally,
    traffic: Traffic,
    workload: Workload,
    safe_seats: int | None = None,
    needed_bytes: int | None = None,
) -> Finding:
    figures = {key: getattr(tally, key) for key in _LABELS if hasattr(tally, key)}
    figures["pool_blocks"] = replay.pool_blocks
    limits = {"highest_safe_max_num_seqs": safe_seats, "needed_cache_bytes": needed_bytes}
    figures |= {key: value for key, value in limits.items() if value is not None}
    return Finding(
        _premise(replay, traffic, workload), figures, replay.doubts(tally), traffic.trace, tally.held_back
    )


def replayed(profile: Profile, with_limits: bool) -> Finding:
    traffic, workload = profile.traffic, profile.scenario.workload
    replay = replay_of(profile.scenario, traffic.requests(workload), traffic.users_of(workload))
    tally = replay.run()
    limits = (replay.highest_safe_seats(), replay.needed_bytes()) if with_limits else (None, None)
    return finding_of(replay, tally, traffic, workload, *limits)


def replay_lines(finding: Finding, units: Units) -> list[str]:
    rows = [f"  {label:<41}{value:>12}" for label, value in finding.rows(units)]
    source = rows_taken(finding.trace) if finding.trace else f"{finding.premise}."
    return ["", "Replay at saturation", f"  {printable(source)}", *rows]


def _premise(replay: Replay, traffic: Traffic, workload: Workload) -> str:
    users = traffic.users_of(workload)
    text = f"{counted(len(replay.requests), 'request')} from "
    text += counted(users, "always-busy user") if users else "an endless queue"
    if traffic.follows_workload and not workload.response_tokens and replay.requests:
        longest = max(kind.response_tokens for kind in classes_of(workload))
        text += f", assuming responses of {counted(longest, 'token')}"
    return text if replay.replicas == 1 else f"{text}; figures are for one of {replay.replicas} replicas"
