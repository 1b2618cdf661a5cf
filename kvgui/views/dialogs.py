"""Message boxes and file choosers. Their text is always plain, since it quotes the user's files."""

import os
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from kvgui import __version__
from kvgui.profiles.files import SUFFIX
from kvgui.viewmodels.importing import DEPLOYMENT_NAMES

Button = QMessageBox.StandardButton

_SAVED_KINDS = {SUFFIX: "Profiles", ".png": "PNG files", ".svg": "SVG files", ".csv": "CSV files"}
_KINDS = {
    "Profiles": f"*{SUFFIX}",
    "Models": "*.json *.gguf *.safetensors",
    "Deployments": " ".join(("*.json", *DEPLOYMENT_NAMES)),
    "Start-up logs": "*.log *.txt",
    "Request traces": "*.csv *.tsv *.jsonl *.gz",
}
_FILTERS = {"Everything kvgui opens": " ".join(_KINDS.values()), **_KINDS, "All files": "*"}
OPENABLE = ";;".join(f"{kind} ({patterns})" for kind, patterns in _FILTERS.items())


def message_box(parent: QWidget, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    box = QMessageBox(icon, "kvgui", "", Button.Ok, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.finished.connect(box.deleteLater)
    return box


def show_error(parent: QWidget, text: str) -> None:
    message_box(parent, QMessageBox.Icon.Warning, text).open()


def show_details(parent: QWidget, text: str) -> None:
    message_box(parent, QMessageBox.Icon.NoIcon, text).open()


def show_about(parent: QWidget) -> None:
    text = (
        f"kvgui {__version__}\n\nHow much GPU memory an LLM’s KV cache needs, and whether a workload fits. "
        "It works offline and never runs code from a model folder.\n\n"
        "Built with Qt for Python and pyqtgraph. In an installed copy, the licences of these and its other "
        "parts stand beside the executable, in:\nTHIRD-PARTY-NOTICES.txt"
    )
    box = message_box(parent, QMessageBox.Icon.NoIcon, text)
    box.setWindowTitle("About kvgui")
    box.setIconPixmap(parent.windowIcon().pixmap(64))
    box.open()


def ask(parent: QWidget, text: str, default: Button, others: Button) -> Button:
    box = message_box(parent, QMessageBox.Icon.Question, text)
    box.setStandardButtons(default | others)
    box.setDefaultButton(default)
    return Button(box.exec())


def choose_file(parent: QWidget, folder: Path) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, "Open", str(folder), OPENABLE)
    return Path(name) if name else None


def choose_folder(parent: QWidget, folder: Path) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, "Open Model Folder", str(folder))
    return Path(name) if name else None


def choose_save_path(parent: QWidget, title: str, suggestion: Path, suffix: str) -> Path | None:
    """A path that ends in `suffix`, and that the user has agreed to replace if it exists."""
    name, _ = QFileDialog.getSaveFileName(
        parent, title, str(suggestion), f"{_SAVED_KINDS[suffix]} (*{suffix})"
    )
    if not name:
        return None
    if name.lower().endswith(suffix):
        return Path(name)
    # Qt's own default suffix would pass over a name with a dot in it, such as llama-3.1.
    path = Path(name + suffix)
    question = f"{path.name} already exists. Replace it?"  # the chooser asked only about the name as typed
    if os.path.lexists(path) and ask(parent, question, Button.No, Button.Yes) != Button.Yes:
        return None
    return path
