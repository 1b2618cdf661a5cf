"""“My log says X; you say Y.”"""

from PySide6.QtWidgets import QApplication, QLabel, QToolButton

from kvgui.domain.units import GIB
from kvgui.planning.estimate import Estimate
from kvgui.profiles.files import load_profile, save_profile
from kvgui.views.log_dialog import LogDialog
from tests.readers import logs


def dialog_of(qtbot, window):
    qtbot.waitUntil(lambda: window.findChild(LogDialog) is not None)
    return window.findChild(LogDialog)


def texts(dialog):
    return [label.text() for label in dialog.table.widget().findChildren(QLabel)]


def test_a_pasted_log_is_compared_used_saved_and_dropped(qtbot, window, tmp_path):
    document, forget = window.document, window.findChild(QToolButton, "forget_measured")
    QApplication.clipboard().setText(logs.OLD_MOE)
    window.files.paste_command()
    dialog = dialog_of(qtbot, window)
    assert {"Weights", "56.93 GiB", "8.68 GiB", "94,784", "15.43×"} <= set(texts(dialog))
    assert "The log is of Qwen3-30B-A3B-Instruct-2507" in dialog.warnings.text()
    assert not forget.isVisible()

    dialog.use_button.click()
    assert document.estimate.plan.available_bytes == round(8.68 * GIB)
    assert forget.isVisible()
    save_profile(path := tmp_path / "a.kvprofile", document.profile)
    assert Estimate(load_profile(path).scenario).plan.measured == document.scenario.measured
    assert "secret" not in path.read_text(encoding="utf-8")

    window.files.open_text("vllm serve Qwen/Qwen3-8B")
    assert document.scenario.measured is None
    qtbot.waitUntil(lambda: "measurements are dropped" in window.strip.label.text())
    assert "Took the settings" in window.strip.label.text()
    document.undo()
    assert document.estimate.plan.measured
    forget.click()
    assert document.scenario.measured is None


def test_a_log_of_any_name_opens_and_the_wrong_card_cannot_be_used(qtbot, window, tmp_path):
    (path := tmp_path / "server.1").write_text(logs.FOUR_RANKS, encoding="utf-16")
    window.files.open(path)
    dialog = dialog_of(qtbot, window)
    dialog.cards.setCurrentText("L4")
    assert not dialog.use_button.isEnabled()
    assert "choose the card" in dialog.warnings.text()
    dialog.settings_button.click()
    scenario = window.document.scenario
    assert (scenario.hardware.label, scenario.measured) == ("4 × L4", None)


def test_enter_takes_no_measurements_from_the_log_of_an_unknown_model(qtbot, window):
    window.files.open_text(logs.OLD_MOE)
    dialog = dialog_of(qtbot, window)
    assert dialog.use_button.isDefault()
    dialog.use_button.click()
    qtbot.waitUntil(lambda: window.findChild(LogDialog) is None)
    window.files.open_text(logs.OLD_MOE.replace("Qwen3-30B-A3B", "Unheard-Of"))
    dialog = dialog_of(qtbot, window)
    assert dialog.use_button.isEnabled() and dialog.settings_button.isDefault()


def test_an_opened_trace_goes_to_the_traffic_tab(qtbot, window, tmp_path):
    (path := tmp_path / "day.csv").write_text("prompt_tokens,output_tokens\n100,20\n300,40\n")
    window.files.open(path)
    qtbot.waitUntil(lambda: window.document.profile.traffic.trace is not None)
    assert window.document.profile.traffic.trace.prompt_tokens == (100, 300)
    assert window.results.tabs.tabText(window.results.tabs.currentIndex()) == "Traffic"
    window.document.undo()
    assert window.document.profile.traffic.trace is None
