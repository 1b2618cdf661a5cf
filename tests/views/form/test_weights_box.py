from PySide6.QtWidgets import QMenu

from kvgui.views.form.weights_box import WeightsBox


def test_a_rare_type_is_chosen_from_the_menu_and_then_listed(window, qtbot):
    window.document.edit(engine="llama.cpp")
    box = window.findChild(WeightsBox)
    assert box.count() < 20
    assert box.findData("UD-Q4_K_XL") < 0
    box.setCurrentIndex(box.findText("More types…"))
    assert box.currentText() == "As published"
    menu = box.findChild(QMenu)
    group = next(group for group in menu.findChildren(QMenu) if group.title() == "4-bit")
    next(action for action in group.actions() if action.text() == "UD-Q4_K_XL").trigger()
    menu.close()
    assert window.document.scenario.weight_precision == "UD-Q4_K_XL"
    qtbot.waitUntil(lambda: box.currentText() == "GGUF UD-Q4_K_XL")
