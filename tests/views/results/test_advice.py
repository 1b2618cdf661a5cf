import pytest
from PySide6.QtCore import Qt

from kvgui.domain.usage import Verdict
from kvgui.domain.workload import Workload
from tests.scenarios import scenario


def advised(qtbot, window, asked):
    window.document.apply(asked)
    qtbot.waitUntil(lambda: window.results.advice.advisor.current)
    return window.results.advice


def test_it_does_not_fit_what_now(qtbot, window):
    asked = scenario("llama-3.1-70b", 32768, 20, "h100", 4, engine="vllm")
    strip, document = advised(qtbot, window, asked), window.document
    assert document.estimate.usage.verdict is Verdict.DOES_NOT_FIT
    button = next(button for button in strip.buttons if button.text() == "FP8 cache")
    # Half of 320 KiB × 20 × 32,768 tokens over 4 GPUs.
    assert button.isVisible() and button.accessibleDescription().startswith("Saves 25 GiB per GPU")
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    assert document.scenario.cache_precision == "fp8" and document.estimate.usage.verdict is Verdict.FITS
    qtbot.waitUntil(strip.isHidden)
    document.undo()
    assert document.scenario == asked
    qtbot.waitUntil(strip.isVisible)


def test_stale_advice_is_inert_and_a_keystroke_moves_nothing(qtbot, qapp, window):
    strip = advised(qtbot, window, scenario(batch=6))
    qapp.processEvents()
    geometry = window.results.details.geometry()
    for batch in (1, 60):
        window.document.edit(workload=Workload.uniform(4096, batch))
        qtbot.mouseClick(strip.buttons[0], Qt.MouseButton.LeftButton)
        qapp.processEvents()
        assert window.document.scenario == scenario(batch=batch)
        assert window.results.details.geometry() == geometry


def test_it_says_so_when_nothing_helps(qtbot, window):
    strip = advised(qtbot, window, scenario("deepseek-v3", gpu="m1 8gb"))
    assert strip.nothing.isVisible() and not any(button.isVisible() for button in strip.buttons)


@pytest.mark.parametrize("size", [(1280, 720), (900, 560)])
def test_a_new_verdict_moves_nothing_and_the_bar_stays(qtbot, window, size):
    window.resize(*size)
    results, places, verdicts = window.results, set(), set()
    for model, batch in (("llama-3.1-8b", 1), ("llama-3.1-8b", 64), ("llama-3.1-70b", 1)):
        advised(qtbot, window, scenario(model, batch=batch, engine="vllm"))
        qtbot.wait(20)
        verdicts.add(window.document.estimate.usage.verdict)
        places.add(
            tuple(part.geometry().getRect() for part in (results.tiles, results.bars, results.details))
        )
        assert results.bars.isVisible()
    assert len(verdicts) == 3 and len(places) == 1


def test_advice_drops_whole_phrases_in_a_narrow_window(qtbot, window):
    button = advised(qtbot, window, scenario("llama-3.1-70b", 32768, 20, "h100", 4, engine="vllm")).buttons[0]
    qtbot.wait(20)
    wide = button.shown_detail.split(" · ")
    window.resize(900, 560)
    qtbot.wait(20)
    assert len(wide) == 3 and set(button.shown_detail.split(" · ")) < set(wide)
