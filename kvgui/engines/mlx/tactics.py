"""MLX has one GPU, quantized weights and caches, and a few settings that hold memory."""

from collections.abc import Iterator, Sequence

from kvgui.domain.hardware import Gpu
from kvgui.domain.mlx_weights import MLX_BITS
from kvgui.domain.model import Model
from kvgui.domain.scenario import Scenario
from kvgui.engines.mlx.settings import MlxSettings
from kvgui.engines.registry import with_settings
from kvgui.engines.tactics import Tactics
from kvgui.engines.trial import Change, Layout, Trial

_SMALL_STEP = 512


def _settings(now: Trial) -> MlxSettings:
    return now.scenario.settings_of(MlxSettings)


def _kept_prompts(now: Trial) -> Iterator[Change]:
    settings = _settings(now)
    if settings.serves(now.scenario.workload.batch) and settings.prompt_cache_size:
        changed = with_settings(now.scenario, prompt_cache_size=0)
        yield Change(changed, "No kept prompts", "reading each conversation again", 0.6)


def _prefill_step(now: Trial) -> Iterator[Change]:
    if _settings(now).prefill_step_size > _SMALL_STEP:
        changed = with_settings(now.scenario, prefill_step_size=_SMALL_STEP)
        yield Change(changed, f"{_SMALL_STEP} tokens per step", "time to read long prompts", 0.3)


def _kv_bits(now: Trial) -> Iterator[Change]:
    """Only where mlx-lm would survive it."""
    if _settings(now).kv_bits != "off" and (now.usage.will_not_start or now.usage.held_back):
        yield Change(
            with_settings(now.scenario, kv_bits="off"), "An unquantized cache", "a larger cache", 0.2
        )
        return
    for bits, cost, pain in ((8, "little accuracy", 1.0), (4, "some accuracy", 2.5)):
        changed = with_settings(now.scenario, kv_bits=str(bits), quantized_kv_start=0)
        trial = Trial(changed)
        if trial.plan.cache.bits < now.plan.cache.bits and not trial.usage.held_back:
            yield Change(changed, f"{bits}-bit cache", cost, pain, bits)


def _batching(now: Trial) -> Iterator[Change]:
    changed = with_settings(now.scenario, program="auto", decode_concurrency=None, max_kv_size=None)
    if now.usage.held_back and changed != now.scenario:
        yield Change(changed, "A server for the whole batch", "", 0.2)


class MlxTactics(Tactics):
    most_gpus = 1
    tunings = (_batching, _prefill_step, _kept_prompts, _kv_bits)

    def weight_precisions(self, gpu: Gpu) -> Sequence[str]:
        return list(MLX_BITS)

    def layouts(self, scenario: Scenario, model: Model, most_gpus: int) -> Iterator[Layout]:
        yield Layout()
