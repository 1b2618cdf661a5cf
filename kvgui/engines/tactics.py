"""The tactics of a plain engine: one computer, whole layers on each GPU, and a 16-bit cache."""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from kvgui.domain.generations import runs_fp4, runs_fp8
from kvgui.domain.hardware import Cards, Gpu, Hardware
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.domain.stores import KeyValue
from kvgui.engines.trial import Layout, Remedy, Trial

NODE_GPUS = 8
CLUSTER_GPUS = 128


class Fitter(Struct, frozen=True):
    """A setting whose best value the form can search for."""

    setting: str
    help: str
    search: Callable[[Scenario], Scenario | None]
    applies: Callable[[Scenario], bool]


class Tactics:
    most_gpus: ClassVar[int] = 16
    tunings: ClassVar[tuple[Remedy, ...]] = ()  # settings that were left larger than the workload needs
    searches: ClassVar[tuple[Remedy, ...]] = ()  # remedies that find their own size
    fitters: ClassVar[tuple[Fitter, ...]] = ()
    offloads: ClassVar[bool] = False  # it can keep weights in the host's RAM
    caveat: ClassVar[str] = ""  # about its layouts
    # Whether a layout takes at least as much of a smaller card as of a larger one of the same kind.
    smaller_cards_need_no_less: ClassVar[bool] = False

    def cache_precisions(self, gpu: Gpu) -> Sequence[str]:
        """Those worth suggesting on this card, widest first."""
        return ["fp16"]

    def weight_precisions(self, gpu: Gpu) -> Sequence[str]:
        four_bits = ["nvfp4", "int4"] if runs_fp4(gpu) else ["int4"]
        return ["fp16", "fp8" if runs_fp8(gpu) else "int8", *four_bits]

    def with_cache(self, scenario: Scenario, precision: str) -> Scenario:
        return replace(scenario, cache_precision=precision)

    def layouts(self, scenario: Scenario, model: Model, most_gpus: int) -> Iterator[Layout]:
        """Smallest first."""
        return (Layout(stages=count) for count in range(1, most_gpus + 1))

    def laid_out(self, scenario: Scenario, layout: Layout) -> Scenario:
        return replace(scenario, hardware=scenario.hardware.with_count(layout.count), measured=None)

    def replicated(self, layout: Layout, times: int) -> Layout | None:
        """The layout so many times over, each with its share of the users, if one launch can do that."""
        return None

    def on_endless_card(self, scenario: Scenario) -> Scenario:
        """Set to start on a card of endless memory, by which the GPU finder bounds its search."""
        return scenario

    def layout_name(self, layout: Layout) -> str:
        """Empty where the number of GPUs says it all."""
        return ""

    def for_batch(self, trial: Trial) -> Scenario | None:
        """With the engine's limit on running requests set to what the workload needs, if that differs."""
        return None

    def batch_limit_words(self, before: Scenario, after: Scenario) -> str:
        """The setting that `for_batch` changed, with its value; empty if it changed none."""
        return ""

    def with_longest(self, scenario: Scenario, tokens: int) -> Scenario:
        """Set to take requests of up to `tokens`."""
        return replace(scenario, workload=scenario.workload.with_context(tokens))

    def longest(self, scenario: Scenario) -> int:
        return scenario.workload.context

    def with_draft(self, scenario: Scenario, draft: Model | None) -> Scenario:
        return replace(scenario, draft=draft)

    def offloaded(self, scenario: Scenario) -> Scenario | None:
        """With as little in the host's RAM as it takes. The last fitter is the mildest."""
        fitters = (fitter for fitter in reversed(self.fitters) if fitter.applies(scenario))
        return next(filter(None, (fitter.search(scenario) for fitter in fitters)), None)

    def offloading_words(self, trial: Trial) -> str:
        """What lies in the host's RAM; empty if nothing."""
        return trial.usage.in_ram

    def unfitted(self, scenario: Scenario) -> tuple[Scenario, dict[str, object]]:
        """The scenario without what suits one machine only, and by name whether each such thing was set."""
        hardware = scenario.hardware
        found: dict[str, object] = {
            "typed VRAM": hardware.card_bytes != hardware.gpu.memory_bytes,
            "cache-only budget": hardware.cache_budget_bytes,
            "log’s measurements": scenario.measured,
        }
        bare = Hardware((Cards(hardware.gpu),), hardware.host)
        return replace(scenario, hardware=bare, measured=None), found


def cache_heads(model: Model) -> int:
    """A latent cache counts as one."""
    return max((store.heads for store in model.store_counts if isinstance(store, KeyValue)), default=1)


def replicated_layouts(scenario: Scenario, model: Model, most_gpus: int) -> Iterator[Layout]:
    """Replicas share only the experts. They pay where tensor parallelism would copy the cache."""
    counts = (2**power for power in range(1, most_gpus.bit_length()))
    useful = (count for count in counts if cache_heads(model) < count <= scenario.workload.batch)
    return (Layout(replicas=count) for count in useful if model.experts > 1)


def can_offload(hardware: Hardware) -> bool:
    return not (hardware.gpu.unified_ram_bytes or hardware.cache_budget_bytes)
