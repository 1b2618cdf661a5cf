"""An estimate in words. The window, the terminal and the exports all say the same thing."""

from msgspec import Struct

from kvgui.domain.hardware import CPU
from kvgui.domain.inputs import MAX_SEQUENCES, MAX_TOKENS
from kvgui.domain.model import Grade
from kvgui.domain.stores import CACHE_PARTS, KV_PARTS
from kvgui.domain.units import Units, counted, significant
from kvgui.domain.usage import GPU, HOST, Device, Fact, Term, Usage, Verdict
from kvgui.domain.workload import Workload
from kvgui.planning.estimate import Estimate
from kvgui.planning.textbook import textbook
from kvgui.reports.speed import speed_details, speed_words


class Figure(Struct, frozen=True):
    label: str
    value: str
    detail: str
    brief: str = ""  # the detail, where there is little room

    @property
    def sentence(self) -> str:
        return f"{self.label}: {self.value}. {self.detail}" if self.value else f"{self.label}: {self.detail}"


def printable(text: str) -> str:
    """Names come from other people's files, and must not steer a terminal or break a line."""
    return "".join(character if character.isprintable() else " " for character in text)


def command_lines(command: str) -> list[str]:
    return list(map(printable, command.split("\n")))


def subject(estimate: Estimate) -> str:
    """What was asked, in one line."""
    return f"{estimate.model.name}: {workload_words(estimate.workload)} ({engine_name(estimate)})"


def engine_name(estimate: Estimate) -> str:
    return f"{estimate.plan.engine.label} {estimate.plan.release}".strip()


def log_line(estimate: Estimate) -> str:
    if (lines := estimate.plan.log_lines(estimate.workload)) is None:
        return ""
    silence = "an error instead of starting" if estimate.usage.will_not_start else "no line about its cache"
    return " · ".join(lines) or silence


def instructions(estimate: Estimate) -> tuple[str, str] | None:
    """A heading, and what to set beside the command, which cannot carry it."""
    found = estimate.plan.engine.dialect().instructions(estimate.scenario)
    return (f"In {found.app}", found.text) if found else None


def device_name(estimate: Estimate, device: Device) -> str:
    if device.card_name:
        return f"{device.name} · {device.card_name}"
    if not device.holds_host:
        return device.name
    return "Unified memory" if _has_gpu(estimate) else "Host RAM"


def _has_gpu(estimate: Estimate) -> bool:
    return estimate.scenario.hardware.gpu.architecture != CPU


def device_title(estimate: Estimate, device: Device) -> str:
    name = device_name(estimate, device)
    return f"{name}, each" if device.count > 1 else name


def workload_words(workload: Workload) -> str:
    groups = (f"{counted(g.count, 'sequence')} of {counted(g.tokens, 'token')}" for g in workload.lengths)
    return ", ".join(groups)


def headline(estimate: Estimate) -> str:
    """For example `Fits on 4 × H100`. A card is never credited with memory that it does not have."""
    usage, hardware = estimate.usage, estimate.scenario.hardware
    verdict = "Probably does not fit" if usage.verdict is Verdict.TIGHT and not usage.fits else usage.verdict
    if usage.may_not_start and usage.verdict is Verdict.TIGHT:
        verdict = "May not start"
    if hardware.cache_budget_bytes is not None:
        return f"{verdict} in the cache budget"
    edited = any(cards.card_bytes != cards.gpu.memory_bytes for cards in hardware.cards)
    where = f"{hardware.label} with edited VRAM" if edited else hardware.label
    if not (usage.in_ram and usage.fits):
        return f"{verdict} on {where}"
    return f"{'Runs' if usage.verdict is Verdict.FITS else verdict} on {where}, with {usage.in_ram} in RAM"


def brief_verdict(usage: Usage) -> str:
    """For a table's cell."""
    return f"{usage.verdict}, partly in RAM" if usage.in_ram and usage.fits else usage.verdict.value


def reason(estimate: Estimate, units: Units) -> str:
    """The sentence under the headline."""
    usage, hardware = estimate.usage, estimate.scenario.hardware
    if usage.will_not_start:
        return usage.will_not_start
    if (start := usage.may_not_start) and usage.verdict is Verdict.TIGHT:
        if start.is_likely:
            return f"{start.obstacle} It starts only if the runtime takes less than estimated."
        return f"It starts as estimated. At the top of the range: {start.obstacle}"
    device = usage.tightest
    if (
        usage.held_back and device.verdict is not Verdict.DOES_NOT_FIT
    ):  # else lifting that limit would not help
        return usage.held_back
    if device.kind == GPU and hardware.cache_budget_bytes is None and (pool := _pool(estimate)):
        return _pool_reason(estimate, *pool, units)
    digits = 5 if units.size(device.used_bytes) == units.size(device.budget_bytes) else 3
    where = " per GPU" if hardware.count > 1 else ""
    if device.card_name and not estimate.plan.needs_equal_shares:
        where = f" on the {device.card_name}"
    budget = " for the cache" if hardware.cache_budget_bytes and device.kind == GPU else ""
    used = f"{units.size(device.used_bytes, digits)} of {units.size(device.budget_bytes, digits)}"
    host = next((other for other in usage.devices if other.kind == HOST and other is not device), None)
    in_doubt = usage.verdict is Verdict.TIGHT and (not host or device.verdict is Verdict.TIGHT)
    doubt = _doubt(device, ", which is within the estimate’s range") if in_doubt else ""
    assumed = " assumed" if hardware.host.ram_bytes is None else ""
    if device.kind == HOST:
        where = f" of host RAM{assumed}"
        if hardware.gpu.unified_ram_bytes:
            where = f" that {estimate.plan.engine.label}’s share leaves of the unified memory"
    elif assumed and not budget and not _has_gpu(estimate):
        where = assumed
    rest = ""
    if host:
        where = " on the fullest GPU" if hardware.count > 1 else " on the GPU"
        rest = f" Host RAM: {units.size(host.used_bytes)} of {units.size(host.budget_bytes)}{assumed}."
    elif device.holds_host and _has_gpu(estimate) and not budget:
        rest = _beyond_the_gpu(device.budget_bytes, hardware.card_bytes, units)
    weightless = not estimate.model.weights_bytes and hardware.cache_budget_bytes is None
    caveat = ", with no weights counted" if weightless else ""
    split = f" {usage.split.removesuffix('.')}." if usage.split and usage.fits else ""
    return f"{used}{where}{budget}{caveat}: {margin(device, units)}{doubt}.{rest}{split}"


def _beyond_the_gpu(budget_bytes: int, card_bytes: int, units: Units) -> str:
    """Why a budget in unified memory is more than the VRAM that the form shows."""
    if budget_bytes <= card_bytes or units.size(budget_bytes) == units.size(card_bytes):
        return ""
    cpu_bytes = budget_bytes - card_bytes
    return f" The budget is the GPU’s {units.size(card_bytes)} plus {units.size(cpu_bytes)} on the CPU."


def _doubt(device: Device, if_within_budget: str) -> str:
    return if_within_budget if device.free_bytes >= 0 else ", though the low end of the estimate fits"


def _pool(estimate: Estimate) -> tuple[int, int] | None:
    """The bytes of cache needed and preallocated on a card, if the engine takes them at start-up."""
    sizes = {fact.key: int(fact.value) for fact in estimate.facts}
    return (sizes["needed_bytes"], sizes["preallocated_bytes"]) if "preallocated_bytes" in sizes else None


def _pool_reason(estimate: Estimate, needed_bytes: int, pool_bytes: int, units: Units) -> str:
    hardware, device = estimate.scenario.hardware, estimate.usage.tightest
    digits = 5 if units.size(needed_bytes) == units.size(pool_bytes) else 3
    needed, pool = units.size(needed_bytes, digits), units.size(pool_bytes, digits)
    need = f"{needed} of the {pool} of cache" if device.free_bytes >= 0 else f"{needed} of cache; {pool} is"
    card = "each card" if hardware.count > 1 else "the card"
    share = f"in {estimate.plan.engine.label}’s {units.size(device.budget_bytes)} share of"
    where = f"{share if device.budget_bytes < hardware.card_bytes else 'on'} {card}"
    doubt = _doubt(device, ", too close to call") if estimate.usage.verdict is Verdict.TIGHT else ""
    return f"This workload needs {need} preallocated {where}{doubt}."


def margin(device: Device, units: Units, spare: str = "free") -> str:
    return f"{units.size(abs(device.free_bytes))} {spare if device.free_bytes >= 0 else 'over'}"


def budget_words(estimate: Estimate, device: Device, units: Units) -> str:
    """To stand beside a device's total."""
    rest = margin(device, units, spare_word(estimate, device))
    return f"of a budget of {units.size(device.budget_bytes)}: {rest}"


def total_range(device: Device) -> tuple[int, int]:
    """The least and the most bytes that the device may turn out to hold."""
    below_bytes = sum(term.below_bytes for term in device.terms)
    above_bytes = sum(term.above_bytes for term in device.terms)
    return device.used_bytes - below_bytes, device.used_bytes + above_bytes


def range_words(device: Device, units: Units) -> str:
    low, high = map(units.size, total_range(device))
    return f"total may be {low} to {high}" if low != high else ""


def spare_word(estimate: Estimate, device: Device) -> str:
    """What the rest of a budget is: the idle part of a preallocated cache is not free for anything else."""
    if device.kind != GPU or not (pool := _pool(estimate)):
        return "free"
    needed_bytes, pool_bytes = pool
    beyond_pool_bytes = device.free_bytes - (pool_bytes - needed_bytes)  # as on a lighter pipeline stage
    idle_cache = not estimate.usage.will_not_start and 100 * beyond_pool_bytes < device.budget_bytes
    return "preallocated, unused" if idle_cache else "unused"


def key_figures(estimate: Estimate, units: Units) -> list[Figure]:
    """The four figures that are always on screen."""
    workload, per_token = estimate.workload, units.size(estimate.bytes_per_token)
    kv_bytes, state_bytes = estimate.kv_bytes, estimate.state_bytes
    cache, brief_cache = f"{per_token} per token", f"{per_token}/token"
    if workload.prefix_tokens:  # sharing it brings the figure below the size of any one token
        cache += " on average"
    if state_bytes:
        cache += f", + {units.size(state_bytes)} fixed state"
        brief_cache = f"+ {units.size(state_bytes)} state"
    if not estimate.model.store_counts:
        cache, brief_cache = "this model keeps none", "keeps none"
    elif (gpus := estimate.scenario.hardware.count) > 1:
        on_host = any(device.kind == HOST and device.bytes_of(KV_PARTS) for device in estimate.usage.devices)
        cache += ", on GPUs and host" if on_host else f", over {gpus} GPUs"
    uniform = len(workload.lengths) == 1
    sequences = f"of {counted(workload.context, 'token')}" if uniform else "in this mix of lengths"
    if estimate.max_sequences == estimate.plan.sequence_limit < MAX_SEQUENCES:
        sequences = "the engine’s limit"
    at_limit = estimate.max_context == estimate.plan.context_limit < MAX_TOKENS
    context = "tokens, the limit set" if at_limit else f"tokens, at batch {workload.batch:,}"
    if estimate.max_context == estimate.model.max_context:
        context = "tokens, the model’s limit"
    if estimate.usage.will_not_start:
        sequences = sequences if estimate.max_sequences else "will not start"
        context = context if estimate.max_context else "will not start"
    brief_sequences = sequences.removeprefix("the ").removesuffix(" tokens").removesuffix(" of lengths")
    brief_context = context.removeprefix("tokens, ").removeprefix("the ")
    return [
        Figure("KV cache", units.size(kv_bytes), cache, brief_cache),
        Figure("Most sequences", _limit(estimate.max_sequences, MAX_SEQUENCES), sequences, brief_sequences),
        Figure("Longest context", _limit(estimate.max_context, MAX_TOKENS), context, brief_context),
        Figure("Speed", speed_words(estimate.speed), *speed_details(estimate)),
    ]


def figure_rows(estimate: Estimate, units: Units) -> list[tuple[str, str, str]]:
    """The key figures and then the engine's own, each as label, value and note."""
    cache, *others = key_figures(estimate, units)
    other_units = Units.DECIMAL if units is Units.BINARY else Units.BINARY
    rows = [(cache.label, cache.value, f"{other_units.size(estimate.kv_bytes)}; {cache.detail}")]
    rows += [(figure.label, figure.value, figure.detail) for figure in others]
    return rows + [(fact.label, fact_value(fact, units), fact.help) for fact in estimate.facts]


def textbook_lines(estimate: Estimate, units: Units) -> tuple[str, str]:
    """The textbook formula with its numbers filled in, and how it stands to our figure."""
    if (book := textbook(estimate)) is None:
        return "The textbook formula does not apply.", "This model keeps no keys and values by the token."
    working = f"{book.working} = {units.size(book.size_bytes)}"
    if not book.reason:
        return working, "The textbook formula agrees. Its first 2 stands for a key and a value."
    return working, f"The textbook formula says {units.size(book.size_bytes)}, but {book.reason}"


def grade(estimate: Estimate, term: Term, units: Units) -> str:
    """For example `estimated, 512 MiB to 3 GiB`."""
    if term.grade is Grade.EXACT and term.part in CACHE_PARTS and estimate.unverified:
        return "unverified"
    if not term.below_bytes and not term.above_bytes:
        return term.grade.value
    low_bytes, high_bytes = term.size_bytes - term.below_bytes, term.size_bytes + term.above_bytes
    return f"{term.grade}, {units.size(low_bytes)} to {units.size(high_bytes)}"


def fact_value(fact: Fact, units: Units) -> str:
    if fact.is_share:
        return f"{significant(100 * fact.value)}%"
    if isinstance(fact.value, float):
        return f"{fact.value:,.2f}×"
    return units.size(fact.value, 4).replace("-", "−") if fact.is_size else f"{fact.value:,}"


def _limit(value: int, ceiling: int) -> str:
    return f"{value:,}+" if value == ceiling else f"{value:,}"
