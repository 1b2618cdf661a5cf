"""What a start-up log says, beside what kvgui predicted."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from kvgui.domain.base import InputError
from kvgui.domain.usage import Verdict
from kvgui.engines.gaps import Gap
from kvgui.storage.catalogue import listings
from kvgui.storage.gpus import catalogue
from kvgui.viewmodels.log_review import LogReview
from kvgui.views.labels import ElidedLabel, heading, plain_label, plain_tooltip, scaled, tint
from kvgui.views.theme import HAIRLINE, verdict_colour

Align, Role = Qt.AlignmentFlag, QDialogButtonBox.ButtonRole
COLUMNS = ("", "Predicted", "Logged", "Gap", "Likely cause")
CAUSE = len(COLUMNS) - 1
WIDTH = 860


class LogDialog(QDialog):
    chosen = Signal(object, str)  # the scenario, and a notice of what was taken

    def __init__(self, parent: QWidget, review: LogReview) -> None:
        super().__init__(parent)
        self.setWindowTitle("Predicted and Logged")
        self.review = review
        title = ElidedLabel(review.title)
        title.setFont(scaled(title.font(), 1.25, bold=True))
        self._model, gpu = review.scenario.model, review.scenario.hardware.gpu
        self._listings = [listing for listing in listings().values() if not listing.is_draft]
        self._gpus = list(dict.fromkeys((gpu, *catalogue())))
        self.models = _choice(
            "Model", [self._model.name, *(_label(each.repository) for each in self._listings)]
        )
        self.cards = _choice("GPU", [gpu.short_name for gpu in self._gpus])
        self.warnings = plain_label(wrap=True)
        self.table = QScrollArea(widgetResizable=True)
        self.table.setAccessibleName("Predicted and logged figures")
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.table.setFrameShape(QFrame.Shape.NoFrame)

        buttons = QDialogButtonBox()
        self.use_button = buttons.addButton("&Use these measurements", Role.AcceptRole)
        self.use_button.setToolTip(plain_tooltip("Take the settings, and the logged weights and overhead."))
        self.settings_button = buttons.addButton("Take the &settings only", Role.AcceptRole)
        buttons.addButton("Cancel", Role.RejectRole)
        self.use_button.clicked.connect(self._use_measurements)
        self.settings_button.clicked.connect(self._use_settings)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.finished.connect(self.deleteLater)

        choices, footer, layout = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        for box in (self.models, self.cards):
            label = plain_label(f"&{box.accessibleName()}")
            label.setBuddy(box)
            choices.addWidget(label)
            choices.addWidget(box, 1)
            choices.addSpacing(12)
            box.currentIndexChanged.connect(self._choose)
        choices.addStretch(1)
        footer.addWidget(ElidedLabel("The log’s text is never kept.", muted=True), 1)
        footer.addWidget(buttons)
        layout.setContentsMargins(20, 16, 20, 16)
        layout.setSpacing(10)
        layout.addWidget(title)
        layout.addLayout(choices)
        layout.addWidget(self.warnings)
        layout.addWidget(self.table, 1)
        layout.addLayout(footer)
        self._show()
        self._fit_to_rows(
            title.sizeHint().height() + choices.sizeHint().height() + footer.sizeHint().height()
        )

    def _fit_to_rows(self, others_height: int) -> None:
        room, rows = self.screen().availableSize() * 0.92, self.table.widget()
        assert rows
        width = min(WIDTH, room.width())
        wrapped = sum(max(0, widget.heightForWidth(width - 40)) for widget in (rows, self.warnings))
        self.resize(width, min(others_height + wrapped + 84, room.height()))

    def _choose(self) -> None:
        index = self.models.currentIndex()
        model = self._listings[index - 1].model() if index else self._model
        try:
            self.review.choose(model, self._gpus[self.cards.currentIndex()])
        except InputError as error:
            self.warnings.setText(f"⚠ {error}")
            self.warnings.show()
        else:
            self._show()

    def _show(self) -> None:
        self.warnings.setText("\n".join(f"⚠ {warning}" for warning in self.review.warnings))
        self.warnings.setVisible(bool(self.review.warnings))
        tint(self.warnings, verdict_colour(Verdict.TIGHT, self.palette()))
        self.use_button.setEnabled(self.review.measured is not None)
        trusted = self.review.measured and self.review.is_of_this_model
        (self.use_button if trusted else self.settings_button).setDefault(True)
        self.table.setWidget(_Rows(self.review))

    def _use_measurements(self) -> None:
        notice = f"Took the settings, weights and overhead from the {self.review.log.source} log."
        self.chosen.emit(self.review.measured, notice)

    def _use_settings(self) -> None:
        self.chosen.emit(self.review.scenario, f"Took the settings from the {self.review.log.source} log.")


class _Rows(QFrame):
    def __init__(self, review: LogReview) -> None:
        super().__init__()
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self._grid = grid = QGridLayout(self)
        grid.setContentsMargins(14, 10, 14, 10)
        grid.setHorizontalSpacing(22)
        grid.setVerticalSpacing(6)
        grid.setColumnStretch(CAUSE, 1)
        self._add([plain_label(title, muted=True) for title in COLUMNS])
        device = ""
        for gap in review.gaps:
            if not gap.is_part:
                self._add_rule()
            if gap.device not in ("", device):
                grid.addWidget(heading(device := gap.device), grid.rowCount(), 0)
            self._add(_labels(gap, gap.cells(review.units)))
        grid.setRowStretch(grid.rowCount(), 1)

    def _add(self, labels: list[QLabel]) -> None:
        row = self._grid.rowCount()
        for column, label in enumerate(labels):
            label.setAlignment(Align.AlignTop | (Align.AlignRight if 0 < column < CAUSE else Align.AlignLeft))
            self._grid.addWidget(label, row, column)

    def _add_rule(self) -> None:
        rule = QWidget(autoFillBackground=True)
        rule.setBackgroundRole(HAIRLINE)
        rule.setFixedHeight(1)
        self._grid.addWidget(rule, self._grid.rowCount(), 0, 1, len(COLUMNS))


def _labels(gap: Gap, figures: tuple[str, str, str]) -> list[QLabel]:
    labels = [plain_label(text, muted=gap.is_part) for text in (gap.label, *figures)]
    labels[0].setContentsMargins(14 if gap.is_part else 0, 0, 0, 0)
    cause = plain_label("✓ Agrees" if gap.agrees else gap.cause, muted=not gap.agrees, wrap=True)
    if gap.agrees:
        tint(cause, verdict_colour(Verdict.FITS, cause.palette()))
    return [*labels, cause]


def _label(repository: str) -> str:
    """The name comes first, since typing in the list finds an entry by its start."""
    owner, _, name = repository.rpartition("/")
    return f"{name}  ·  {owner}"


def _choice(name: str, texts: list[str]) -> QComboBox:
    box = QComboBox(minimumContentsLength=26, maxVisibleItems=20)
    box.setAccessibleName(name)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.addItems(texts)
    return box
