"""Short ways to build scenarios in tests."""

from hypothesis import strategies as st

from kvgui.domain.hardware import Cards, Hardware
from kvgui.domain.scenario import Scenario
from kvgui.domain.workload import Sequences, Workload
from kvgui.engines.registry import ENGINES
from kvgui.planning.estimate import Estimate
from kvgui.storage.gpus import catalogue, find_gpu
from kvgui.storage.presets import preset, preset_names


def scenario(
    model="llama-2-7b",
    context=4096,
    batch=1,
    gpu="rtx 4090",
    gpus=1,
    vram=None,
    budget=None,
    settings=None,
    **fields,
):
    built = Scenario(
        model=preset(model) if isinstance(model, str) else model,
        hardware=Hardware((Cards(find_gpu(gpu), gpus, vram),), cache_budget_bytes=budget),
        **{"workload": Workload.uniform(context, batch)} | fields,
    )
    return built.with_settings(settings) if settings else built


def estimate(*args, **kwargs):
    return Estimate(scenario(*args, **kwargs))


sequences = st.builds(Sequences, st.integers(1, 150_000), st.integers(1, 48))
workloads = st.builds(Workload, st.lists(sequences, min_size=1, max_size=3).map(tuple))


def scenarios(engines=tuple(ENGINES), workload=workloads):
    return st.builds(
        Scenario,
        engine=st.sampled_from(engines),
        model=st.sampled_from(list(preset_names())).map(preset),
        workload=workload,
        hardware=st.builds(
            Hardware.of, st.sampled_from(catalogue()), st.sampled_from([1, 1, 2, 3, 4, 8, 16])
        ),
    )
