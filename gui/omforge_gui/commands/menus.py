"""The menu bar: an action for each command of the table, the recent files and the themes."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu

from omforge_gui import preferences, theme
from omforge_gui.commands.table import Command, command_table

if TYPE_CHECKING:
    from omforge_gui.main_window import MainWindow


def fill_menus(window: "MainWindow") -> dict[str, QAction]:
    actions, menus = {}, {}
    for title, groups in command_table(window).items():
        menu = menus[title] = window.menuBar().addMenu(title)
        for group in groups:
            for command in group:
                actions[command.name] = _action(window, command)
                menu.addAction(actions[command.name])
            menu.addSeparator()
    menus["&File"].insertMenu(actions["example"], _recent_menu(window))
    return actions | dict(_theme_actions(menus["&View"].addMenu("&Theme")))


def _action(window: "MainWindow", command: Command) -> QAction:
    action = QAction(command.title, window)
    action.triggered.connect(lambda: command.run())
    if isinstance(command.key, str):
        action.setShortcut(command.key)
    else:
        action.setShortcuts(command.key)
    if command.icon:
        action.setIcon(theme.icon(command.icon))
    name = command.title.replace("&", "")
    action.setIconText(command.label or name)
    key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)

    def show(reason: str) -> None:
        action.setEnabled(not reason)
        action.setToolTip(reason or name.removesuffix("…") + (f" ({key})" if key else ""))
        action.setStatusTip(reason)

    window.mirror.bind(command.why_not, show)
    return action


def _recent_menu(window: "MainWindow") -> QMenu:
    menu = QMenu("Open &Recent", window)

    def fill() -> None:
        menu.clear()
        for path in (recent := preferences.recent_files()):
            menu.addAction(theme.plain_caption(str(path), 90), partial(window.files.open_paths, [path]))
        menu.addSeparator()
        menu.addAction("&Clear" if recent else "No Recent Files", clear).setEnabled(bool(recent))

    def clear() -> None:
        preferences.forget_files()
        window.welcome.show_recent(())

    menu.aboutToShow.connect(fill)
    return menu


def _theme_actions(menu: QMenu) -> Iterator[tuple[str, QAction]]:
    group = QActionGroup(menu)
    for scheme in theme.Scheme:
        action = group.addAction(f"&{scheme.title()}")
        action.setCheckable(True)
        action.setChecked(scheme is preferences.scheme())
        action.triggered.connect(partial(_choose_scheme, scheme))
        menu.addAction(action)
        yield scheme, action


def _choose_scheme(scheme: theme.Scheme) -> None:
    preferences.remember_scheme(scheme)
    theme.apply_scheme(scheme)
