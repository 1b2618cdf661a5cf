"""Stock widgets, set up the one way that the whole window uses them."""

from PySide6.QtWidgets import QComboBox, QFrame, QProgressBar, QPushButton, QTableView

from kvgui.planning.limits import Axis


def axis_selector() -> QComboBox:
    selector = QComboBox()
    selector.setAccessibleName("Horizontal axis")
    selector.addItems(list(Axis))
    return selector


def look_up_button() -> QPushButton:
    button = QPushButton("Look it up on Hugging Face")
    button.setObjectName("look_up")
    button.setToolTip("Ask Hugging Face for this repository’s config and the sizes of its weights.")
    return button


def slim_progress_bar(name: str, width: int) -> QProgressBar:
    bar = QProgressBar(textVisible=False, value=0)
    bar.setAccessibleName(name)
    bar.setFixedSize(width, 8)
    return bar


def make_plain(table: QTableView, name: str) -> None:
    """To be read and clicked: no frame, grid, selection or editing, and Tab leaves it."""
    table.setAccessibleName(name)
    table.setFrameShape(QFrame.Shape.NoFrame)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.setSelectionMode(QTableView.SelectionMode.NoSelection)
    table.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
    table.horizontalHeader().setHighlightSections(False)
