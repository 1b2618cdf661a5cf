"""The menu bar."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar, get_args

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QTabWidget, QToolButton

from kvgui.domain.units import Units
from kvgui.planning.compare import pin, why_not_pin
from kvgui.storage.settings import Theme
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.preferences import Preferences
from kvgui.viewmodels.profile_file import examples
from kvgui.views import dialogs
from kvgui.views.file_actions import FileActions
from kvgui.views.intake import Intake
from kvgui.views.recovery_bar import RecoveryBar
from kvgui.views.results.share_button import SHARE_MENU
from kvgui.views.theme import apply_theme

if TYPE_CHECKING:
    from kvgui.views.exports import Exports

Key = QKeySequence.StandardKey
T = TypeVar("T")

UNIT_TITLES = {Units.BINARY: "GiB (powers of 1,024)", Units.DECIMAL: "GB (powers of 1,000)"}


class Menus(QObject):
    def __init__(
        self,
        window: QMainWindow,
        document: Document,
        preferences: Preferences,
        files: FileActions,
        recovery: RecoveryBar | None,
        intake: Intake,
        pages: QTabWidget,
        notify: Callable[[str], None],
    ) -> None:
        super().__init__(window)
        self._document, self._preferences, self._files = document, preferences, files
        self._window, self._notify = window, notify
        self.file, self.edit, self.view, self.share, self.help = (
            window.menuBar().addMenu(title) for title in ("&File", "&Edit", "&View", "&Share", "&Help")
        )

        add_action(self.file, "&New", files.new, Key.New)
        openers = [
            add_action(self.file, "&Open…", files.choose_file, Key.Open),
            add_action(self.file, "Open Model &Folder…", files.choose_folder, "Ctrl+Shift+O"),
            add_action(self.file, "&Models on This Computer…", files.choose_local_model, "Ctrl+L"),
        ]
        for button in window.findChildren(QToolButton, "open"):  # the form's
            button.setMenu(menu := QMenu(button))
            button.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
            menu.addActions(openers)
        self.recent = self.file.addMenu("Open &Recent")
        self.recent.aboutToShow.connect(self._list_recent)
        if recovery:
            add_action(self.file, "Reco&vered Edits…", recovery.review)
        self.examples = self.file.addMenu("&Examples")
        self.examples.aboutToShow.connect(self._list_examples)
        self.file.addSeparator()
        add_action(self.file, "&Save", files.save, Key.Save)
        add_action(self.file, "Save &As…", files.save_as, "Ctrl+Shift+S")
        self.file.addSeparator()
        add_action(self.file, "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

        self._undo = add_action(self.edit, "&Undo", document.undo, Key.Undo)
        self._redo = add_action(self.edit, "&Redo", document.redo, Key.Redo)
        self.edit.addSeparator()
        add_action(self.edit, "&Paste", intake.paste, Key.Paste)
        self.edit.addSeparator()
        self._pin_action = add_action(self.edit, "Pin for &Comparison", self._pin, "Ctrl+D")

        for index in range(pages.count()):
            add_action(
                self.view, pages.tabText(index), partial(pages.setCurrentIndex, index), f"Ctrl+{index + 1}"
            )
        self.view.addSeparator()
        _add_choice(self.view, UNIT_TITLES, document.units, self._set_units)
        self.view.addSeparator()
        theme_titles = {theme: theme.title() for theme in get_args(Theme)}
        _add_choice(self.view.addMenu("&Theme"), theme_titles, preferences.settings.theme, self._set_theme)

        self.share.setObjectName(SHARE_MENU)
        add_action(
            self.share, "Copy &Summary as Markdown", lambda: self._exports.copy_summary(), "Ctrl+Shift+C"
        )
        self.share.addSeparator()
        add_action(self.share, "Copy &Chart", lambda: self._exports.copy_chart())
        add_action(self.share, "Save Chart as &PNG…", lambda: self._exports.save_chart())
        add_action(self.share, "Save Chart as SV&G…", lambda: self._exports.save_svg())
        self.share.addSeparator()
        add_action(self.share, "Copy Chart &Data", lambda: self._exports.copy_data())
        add_action(self.share, "Save Chart Data as CS&V…", lambda: self._exports.save_data())

        add_action(self.help, "kvgui &Help", partial(_show_help, window), "F1")
        about = add_action(self.help, "&About kvgui", partial(dialogs.show_about, window))
        about.setMenuRole(QAction.MenuRole.AboutRole)
        document.changed.connect(self._enable_actions)
        self._enable_actions()

    @cached_property
    def _exports(self) -> "Exports":
        from kvgui.views.exports import Exports  # late, to keep start-up short

        return Exports(self._window, self._document, self._notify)

    def _pin(self) -> None:
        profile = self._document.profile
        if not (obstacle := why_not_pin(profile, profile.scenario)):
            self._document.commit(pin(profile, profile.scenario))
        self._notify(obstacle or "Pinned. Change anything, and the Compare page shows the difference.")

    def _enable_actions(self) -> None:
        self._undo.setEnabled(self._document.can_undo)
        self._redo.setEnabled(self._document.can_redo)
        for action in (self._pin_action, *self.share.actions()):  # an unknown model has no answer to pass on
            action.setEnabled(not self._document.unknown)

    def _list_recent(self) -> None:
        paths, open_path = self._preferences.recent, self._files.open
        _fill(self.recent, {f"{path.name}  –  {path.parent}": partial(open_path, path) for path in paths})
        if paths:
            self.recent.addSeparator()
            add_action(self.recent, "&Clear", partial(self._preferences.update, recent=()))

    def _list_examples(self) -> None:
        open_example = self._files.open_example
        _fill(self.examples, {title: partial(open_example, path) for title, path in examples().items()})

    def _set_units(self, units: Units) -> None:
        self._document.set_units(units)
        self._preferences.update(units=units)

    def _set_theme(self, theme: Theme) -> None:
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        apply_theme(app, theme)
        self._preferences.update(theme=theme)


def add_action(menu: QMenu, text: str, act: Callable[[], object], keys: Key | str = "") -> QAction:
    action = menu.addAction(text)
    action.triggered.connect(lambda: act())
    if isinstance(keys, Key):
        action.setShortcuts(keys)
    else:
        action.setShortcut(keys)
    return action


def _show_help(window: QMainWindow) -> None:
    from kvgui.views.help_window import show_help  # late, so that it costs nothing at start-up

    show_help(window)


def _add_choice(menu: QMenu, titles: dict[T, str], chosen: T, choose: Callable[[T], None]) -> None:
    group = QActionGroup(menu)
    for value, title in titles.items():
        action = group.addAction(add_action(menu, title, partial(choose, value)))
        action.setCheckable(True)
        action.setChecked(value == chosen)


def _fill(menu: QMenu, entries: dict[str, partial[None]]) -> None:
    menu.clear()
    for title, act in entries.items():
        add_action(menu, title.replace("&", "&&"), act)
    if not entries:
        menu.addAction("None").setEnabled(False)
