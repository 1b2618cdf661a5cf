"""For every card, the fewest GPUs that hold the open scenario: worked out, worded, sorted and filtered."""

from math import inf

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.hardware import CPU, Gpu
from kvgui.domain.scenario import Scenario
from kvgui.domain.units import Units
from kvgui.domain.usage import Verdict
from kvgui.engines.registry import engine_of, tactics_for
from kvgui.planning.gpu_finder import Finding, find, layout_words, unfitted
from kvgui.readers.files import Progress, unwatched
from kvgui.storage.gpus import shortlist
from kvgui.storage.library import user_gpus

HEADINGS = ("Card", "Usable", "GPUs", "Headroom", "Layout", "Verdict")
CARD, USABLE, COUNT, HEADROOM, LAYOUT, VERDICT = range(len(HEADINGS))
HELP = {
    USABLE: "Memory that a program can really use on each card.",
    COUNT: "The fewest that hold this workload.",
    HEADROOM: "What is left on the fullest GPU.",
    LAYOUT: "TP: tensor parallel. PP: pipeline stages. DP: replicas that share the experts. "
    "DCP: decode context parallel, among the TP GPUs.",
}


class GpuRow(Struct, frozen=True):
    gpu: Gpu
    cells: tuple[str, ...]
    figures: dict[int, int]  # by column
    scenario: Scenario | None = None  # None where no number will do; the layout's cell then says why
    verdict: Verdict = Verdict.DOES_NOT_FIT
    doubts: tuple[str, ...] = ()

    def matches(self, words: str) -> bool:
        text = " ".join((self.gpu.name, self.cells[VERDICT])).casefold()
        return all(word in text or word in text.replace(" ", "") for word in words.casefold().split())


def gpu_rows(scenario: Scenario, units: Units, progress: Progress = unwatched) -> list[GpuRow]:
    gpus, rows = list(dict.fromkeys((*user_gpus(), *shortlist()))), []
    if scenario.hardware.gpu not in gpus and scenario.hardware.gpu.architecture != CPU:
        gpus.append(scenario.hardware.gpu)  # a rarer or detected one, or one that came with the profile
    for done, gpu in enumerate(gpus):
        progress(done / len(gpus))
        rows.append(_row(find(scenario, gpu, units), scenario, units))
    return rows


def ordered(rows: list[GpuRow], column: int, descending: bool) -> list[GpuRow]:
    """Cards that cannot do it come last, except in the orders of name and size."""

    def key(row: GpuRow) -> tuple[float, str]:
        numeric = column in (USABLE, COUNT, HEADROOM)
        return (row.figures.get(column, inf), "") if numeric else (0, row.cells[column].casefold())

    rows = sorted(rows, key=lambda row: (row.figures.get(COUNT, inf), row.gpu.memory_bytes))
    rows.sort(key=key, reverse=descending)
    return rows if column in (CARD, USABLE) else sorted(rows, key=lambda row: row.scenario is None)


def question(scenario: Scenario) -> Scenario:
    """All that the rows depend on: choosing one of them changes nothing here."""
    bare, _ = unfitted(scenario)
    gpu = shortlist()[0] if bare.hardware.gpu in shortlist() else bare.hardware.gpu
    return replace(bare, hardware=bare.hardware.with_gpu(gpu))


def caption(scenario: Scenario) -> str:
    _, set_aside = unfitted(scenario)
    if set_aside:
        return f"Whole cards, without your {' and '.join(set_aside)}; a row clears that."
    if caveat := tactics_for(scenario).caveat:
        return f"Click a row to use it. {caveat}"
    return f"The fewest of each card that {engine_of(scenario).label} needs. Click a row to use it."


def _row(finding: Finding, asked: Scenario, units: Units) -> GpuRow:
    gpu = finding.gpu
    card, figures = (gpu.short_name, units.size(gpu.memory_bytes)), {USABLE: gpu.memory_bytes}
    if not finding.fewest:
        return GpuRow(gpu, (*card, "–", "–", finding.obstacle, ""), figures)
    layout, trial = finding.fewest
    words, verdict, doubts = layout_words(layout, asked), trial.usage.verdict, tuple(trial.plan.unverified)
    if raised := tactics_for(asked).batch_limit_words(asked, trial.scenario):
        words += f", {raised}"
    mark = f"{verdict}; {finding.safe_count} are safe" if finding.safe_count else verdict.value
    if doubts:
        mark += ", unverified"
    free_bytes = trial.fullest.free_bytes
    cells = (*card, str(layout.count), units.size(free_bytes), words, mark)
    return GpuRow(
        gpu, cells, figures | {COUNT: layout.count, HEADROOM: free_bytes}, trial.scenario, verdict, doubts
    )
