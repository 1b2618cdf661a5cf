"""What can this machine run? For each model, the widest type of weights that fits, offloaded if need be."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from kvgui.domain.base import InputError
from kvgui.domain.hardware import CPU
from kvgui.domain.model import Model
from kvgui.domain.quantization import PUBLISHED, nominal_bits
from kvgui.domain.scenario import Scenario
from kvgui.domain.weights import LINEAR_ROLES
from kvgui.engines.registry import engine_of, tactics_for
from kvgui.engines.tactics import can_offload
from kvgui.engines.trial import Trial
from kvgui.planning.limits import Axis, limit
from kvgui.planning.model_candidates import Candidate

USABLE_TOKENS_PER_S = 10  # somewhat faster than people read
TOO_LARGE = "Too large"
_MOST_OFFLOADED_BITS = 5  # RAM is slow, so nothing wider than the 4-bit types is put there
_LEAST_LINEAR_SHARE = 0.5  # of a model that is large enough to be ruled out unread
_WORTHWHILE_SHRINK = 0.8  # a conversion that saves less is the same width under another name


class _Type(NamedTuple):
    name: str
    bits: float
    least_bytes: float  # the weights that belong on the GPUs take at least this


class Found:
    """A model, and either how it runs or why it does not."""

    def __init__(self, candidate: Candidate, trial: Trial | None = None, obstacle: str = "") -> None:
        self.candidate, self.trial, self.obstacle = candidate, trial, obstacle
        self.speed = trial.speed if trial else None
        self.in_ram = tactics_for(trial.scenario).offloading_words(trial) if trial else ""

    @cached_property
    def max_context(self) -> int:
        """It takes longer than all the rest, so it is left until the row is shown."""
        return limit(self.trial.plan, self.trial.scenario.workload, Axis.CONTEXT) if self.trial else 0

    @property
    def is_usable(self) -> bool:
        """Where the speed is unknown or only a ceiling, the GPUs must hold it whole."""
        if self.speed and not (self.speed.is_ceiling and self.in_ram):
            return self.speed.tokens_per_s >= USABLE_TOKENS_PER_S
        return self.trial is not None and not self.in_ram

    @property
    def rank(self) -> tuple[bool, bool, int]:
        """The largest at a usable speed come first."""
        return self.trial is None, not self.is_usable, -self.candidate.parameters

    def reaches(self, least_tokens_per_s: float) -> bool:
        return (self.speed.tokens_per_s if self.speed else 0) >= least_tokens_per_s


def question(scenario: Scenario, model: Model) -> Scenario:
    """The machine, engine and workload, without what was chosen to fit one model onto them."""
    bare, _set_aside = tactics_for(scenario).unfitted(scenario)
    return replace(bare.with_model(model), hardware=scenario.hardware, weight_precision=PUBLISHED)


class ModelFinder:
    def __init__(self, scenario: Scenario, with_model: Callable[[Model], Scenario] | None = None) -> None:
        """`with_model` sets the scenario up for a model, if that takes more than putting it in."""
        self._with_model = with_model or scenario.with_model
        self._engine, self._tactics = engine_of(scenario), tactics_for(scenario)
        hardware, self._context = scenario.hardware, scenario.workload.context
        precisions = self._engine.file_types or self._tactics.weight_precisions(hardware.gpu)
        self._bits = dict(
            sorted(((name, nominal_bits(name)) for name in precisions), key=lambda pair: -pair[1])
        )
        self._offloads = can_offload(hardware) and self._tactics.offloads
        self._gpu_bytes: float = sum(cards.card_bytes * cards.count for cards in hardware.cards)
        if hardware.cache_budget_bytes is not None:
            self._gpu_bytes = float("inf")
        elif hardware.gpu.architecture == CPU:
            self._gpu_bytes = hardware.host_bytes
        self._all_bytes = self._gpu_bytes + (hardware.host_bytes if self._offloads else 0)

    def find_all(self, candidates: Iterable[Candidate]) -> Iterator[Found]:
        """In their order, but for those that can only run slowly: their search is long, so they come last."""
        postponed = []
        for candidate in candidates:
            try:
                yield self.find(candidate, postpones=True)
            except _SurelySlow:
                postponed.append(candidate)
        yield from map(self.find, postponed)

    def find(self, candidate: Candidate, postpones: bool = False) -> Found:
        narrowest_bytes = min(candidate.weights_bytes, candidate.parameters * min(self._bits.values()) / 8)
        if narrowest_bytes * _LEAST_LINEAR_SHARE > self._all_bytes:
            return Found(candidate, obstacle=TOO_LARGE)
        model = candidate.load()
        if model.gguf_type and not self._engine.loads_gguf:
            return Found(candidate, obstacle="Needs an engine that loads GGUF")
        if model.max_context and model.max_context < self._context:
            return Found(candidate, obstacle=f"Takes at most {model.max_context:,} tokens")
        try:
            return self._best(candidate, self._with_model(model), postpones)
        except InputError as error:
            return Found(candidate, obstacle=str(error))

    def _best(self, candidate: Candidate, scenario: Scenario, postpones: bool) -> Found:
        """Whole on the GPUs if any type allows it, else partly in RAM, else tight."""
        types, tried = list(self._types(scenario)), {}
        for name, _, least_bytes in types:
            if least_bytes <= self._gpu_bytes:
                tried[name] = trial = self._trial(replace(scenario, weight_precision=name))
                if trial.safe and trial.held_by_gpus:
                    return Found(candidate, trial)
        narrow = [each for each in types if each.bits <= _MOST_OFFLOADED_BITS] or types[-1:]
        for name, _, least_bytes in narrow if self._offloads else ():
            if least_bytes <= self._all_bytes:
                tried[name] = trial = tried.get(name) or self._trial(replace(scenario, weight_precision=name))
                if offloaded := self._offloaded(trial, postpones, may_be_tight=name == narrow[-1].name):
                    return Found(candidate, offloaded)
        for trial in reversed(tried.values()):
            if trial.usage.fits:
                return Found(candidate, trial)
        refusals = [trial.usage.will_not_start or trial.usage.held_back for trial in tried.values()]
        return Found(candidate, obstacle=next(filter(None, reversed(refusals)), TOO_LARGE))

    def _trial(self, scenario: Scenario) -> Trial:
        trial = Trial(scenario)
        if scenario.workload.batch > trial.plan.sequence_limit and (raised := self._tactics.for_batch(trial)):
            return Trial(raised)
        return trial

    def _offloaded(self, trial: Trial, postpones: bool, may_be_tight: bool) -> Trial | None:
        if trial.safe:  # the engine has offloaded by itself
            return trial
        needed_bytes = sum(
            device.count * (term.size_bytes if may_be_tight else term.size_bytes + term.above_bytes)
            for device in trial.usage.devices
            for term in device.terms
        )
        if needed_bytes > self._all_bytes:
            return None
        if postpones and _is_surely_slow(trial):
            raise _SurelySlow
        scenario = self._tactics.offloaded(trial.scenario)
        offloaded = Trial(scenario) if scenario else None
        return offloaded if offloaded and offloaded.usage.fits else None

    def _types(self, scenario: Scenario) -> Iterator[_Type]:
        """Widest first."""
        model = scenario.model
        linear = [
            (weight, count) for weight, count in model.weight_counts.items() if weight.role in LINEAR_ROLES
        ]
        parameters = sum(weight.parameters * count for weight, count in linear)
        stored_bytes = sum(weight.stored_bytes * count for weight, count in linear)
        stored_bits = 8 * stored_bytes / max(parameters, 1)
        if self._is_final(scenario):
            yield _Type(PUBLISHED, stored_bits, stored_bytes)
            return
        if not self._engine.file_types:
            yield _Type(PUBLISHED, stored_bits, min(stored_bytes, 2 * parameters))  # FP32 may load as 16 bits
        for name, bits in self._bits.items():
            if self._engine.file_types or bits < stored_bits * _WORTHWHILE_SHRINK:
                yield _Type(name, bits, min(stored_bytes, parameters * bits / 8))

    def _is_final(self, scenario: Scenario) -> bool:
        """A converted file is run as it is, and so are experts that were trained in MXFP4."""
        if scenario.model.gguf_type or scenario.model.quantization.startswith("MXFP4"):
            return True
        widest = replace(scenario, weight_precision=next(iter(self._bits)))
        return self._engine.starting_weights(widest) == PUBLISHED


class _SurelySlow(Exception):
    """Breaks off the search for a model, to be done after the others."""


def _is_surely_slow(trial: Trial) -> bool:
    """Each token must read its share of what overflows the cards from RAM."""
    model, hardware = trial.plan.model, trial.scenario.hardware
    overflow_bytes = -sum(card.free_bytes * card.count for card in trial.usage.cards)
    share = model.active_experts / model.experts if model.experts else 1
    return overflow_bytes * share * USABLE_TOKENS_PER_S > hardware.host_bandwidth_gb_s * 1e9
