from hypothesis import given
from msgspec.structs import replace

from kvgui.domain.units import Units
from kvgui.domain.usage import GPU, Verdict
from kvgui.engines.llama_cpp.fitting import with_fewest_cpu_experts, with_most_layers
from kvgui.engines.llama_cpp.settings import LlamaCppSettings
from kvgui.engines.registry import with_settings
from kvgui.planning.advice import advise
from kvgui.planning.estimate import Estimate
from kvgui.reports.quantizations import quantization_rows
from tests.scenarios import scenario, scenarios


def fits(found, **changes):
    usage = Estimate(with_settings(found, **changes)).usage
    return usage.fits and all(
        device.verdict is Verdict.FITS for device in usage.devices if device.kind == GPU
    )


@given(scenarios(["llama.cpp"]))
def test_the_most_layers_fit_and_one_more_does_not(start):
    if found := with_most_layers(replace(start, weight_precision="Q4_K_M")):
        layers = found.settings_of(LlamaCppSettings).n_gpu_layers
        assert fits(found) and (layers is None or not fits(found, n_gpu_layers=layers + 1))


def test_the_fewest_experts_on_the_cpu():
    start = scenario("qwen3-30b-a3b", gpu="rtx 4060", engine="llama.cpp", weight_precision="Q4_K_M")
    found = with_fewest_cpu_experts(start)
    assert fits(found) and not fits(found, n_cpu_moe=found.settings_of(LlamaCppSettings).n_cpu_moe - 1)


def test_smaller_files_leave_room_for_longer_contexts():
    start = scenario("llama-3.1-8b", gpu="rtx 3060 12gb", engine="llama.cpp")
    rows = [Estimate(row.scenario) for row in quantization_rows(start, Units.BINARY)]
    sizes = [row.model.weights_bytes for row in rows]
    assert sizes == sorted(sizes, reverse=True)
    assert 0 < rows[0].max_context < rows[3].max_context < rows[-1].max_context


def test_a_type_that_the_card_cannot_hold_is_offered_with_experts_in_ram():
    start = scenario("qwen3-30b-a3b", gpu="rtx 3060 12gb", engine="llama.cpp")
    [row] = [
        row for row in quantization_rows(start, Units.BINARY) if row.scenario.weight_precision == "Q4_K_M"
    ]
    assert row.scenario.settings_of(LlamaCppSettings).n_cpu_moe and Estimate(row.scenario).usage.fits


def test_at_home_a_smaller_file_or_the_ram_comes_before_more_cards():
    advice = advise(scenario("qwen3.6-35b-a3b", gpu="rtx 4080", engine="llama.cpp"))
    assert advice[0].scenario.hardware.count == 1
