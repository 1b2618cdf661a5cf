"""The offline help: one Markdown file, with its sections listed beside it."""

from PySide6.QtCore import QEvent
from PySide6.QtGui import QFont, QPalette, QTextBlock, QTextCursor, QTextFormat, QTextLength, QTextTable
from PySide6.QtWidgets import QDialog, QFrame, QHBoxLayout, QListWidget, QTextBrowser, QWidget

from kvgui.storage.bundled import RESOURCES
from kvgui.views.labels import scaled
from kvgui.views.theme import HAIRLINE

HELP_FILE = RESOURCES / "help.md"
_SECTION_LEVEL = 2
_HEADING_SCALES = {1: 1.75, 2: 1.35}
_LINE_PERCENT = 115


class HelpWindow(QDialog):
    def __init__(self, parent: QWidget) -> None:
        self.text = QTextBrowser(openLinks=False)
        super().__init__(parent)
        self.setWindowTitle("kvgui Help")
        self.text.setAccessibleName("Help text")
        self.text.setFont(scaled(self.font(), 1.1))
        self.text.document().setDocumentMargin(28)
        self.text.setMarkdown(HELP_FILE.read_text(encoding="utf-8"))
        self._sections: list[QTextBlock] = []
        self._set_text()
        self._set_tables()
        self.contents = QListWidget()
        self.contents.setSpacing(4)
        self.contents.setAccessibleName("Contents")
        self.contents.viewport().setBackgroundRole(QPalette.ColorRole.Window)
        self.contents.addItems([block.text() for block in self._sections])
        self.contents.setFixedWidth(self.contents.sizeHintForColumn(0) + 24)
        self.contents.currentRowChanged.connect(self._scroll_to)
        self.contents.clicked.connect(lambda index: self._scroll_to(index.row()))
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 0, 0, 0)
        row.setSpacing(4)
        for view in (self.contents, self.text):
            view.setFrameShape(QFrame.Shape.NoFrame)
            row.addWidget(view)
        self.contents.setViewportMargins(0, 24, 0, 0)
        self.text.setFocus()
        self.setMinimumSize(600, 360)
        self.resize(min(860, parent.width()), min(680, parent.height()))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.PaletteChange:
            self._set_tables()

    def _scroll_to(self, section: int) -> None:
        top = self.text.document().documentLayout().blockBoundingRect(self._sections[section]).top()
        self.text.verticalScrollBar().setValue(int(top) - 16)

    def _set_text(self) -> None:
        """Qt applies no style sheet to Markdown, so the spacing is set block by block."""
        block = self.text.document().begin()
        while block.isValid():
            cursor, shape = QTextCursor(block), block.blockFormat()
            level = shape.headingLevel()
            if not cursor.currentTable():
                shape.setTopMargin(26 if level == _SECTION_LEVEL else 0)
                shape.setBottomMargin(8)
                shape.setLineHeight(_LINE_PERCENT, shape.LineHeightTypes.ProportionalHeight.value)
                cursor.setBlockFormat(shape)
            if level:
                cursor.movePosition(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
                letters = cursor.charFormat()
                letters.clearProperty(QTextFormat.Property.FontSizeAdjustment)
                letters.setFontPointSize(self.text.font().pointSizeF() * _HEADING_SCALES[level])
                letters.setFontWeight(QFont.Weight.DemiBold)
                cursor.setCharFormat(letters)
            if level == _SECTION_LEVEL:
                self._sections.append(block)
            block = block.next()

    def _set_tables(self) -> None:
        for table in self.text.document().findChildren(QTextTable):
            shape = table.format()
            shape.setBorder(1)
            shape.setBorderStyle(shape.BorderStyle.BorderStyle_Solid)
            shape.setBorderCollapse(True)
            shape.setBorderBrush(self.palette().color(HAIRLINE))
            shape.setCellPadding(6)
            shape.setTopMargin(8)
            shape.setBottomMargin(12)
            shares = (QTextLength(QTextLength.Type.PercentageLength, percent) for percent in (27, 73))
            shape.setColumnWidthConstraints(list(shares))
            table.setFormat(shape)


def show_help(parent: QWidget) -> None:
    window = parent.findChild(HelpWindow) or HelpWindow(parent)
    window.show()
    window.raise_()
    window.activateWindow()
