"""Offers to pick up a build that was left running on another host."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QWidget

from omforge.diagnostics import OmforgeError, Severity
from omforge.settings.hosts import Host, load_hosts
from omforge.settings.pending_builds import pending_builds
from omforge_gui import theme
from omforge_gui.panels.status_icon import StatusIcon


class PickUpBar(QWidget):
    """Shows one build at a time. `chosen` carries its bundle's folder and its host."""

    chosen = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self._builds: list[tuple[Path, Host]] = []
        self._put_off: set[Path] = set()
        self.text = theme.ElidedLabel()
        self.pick_up = QPushButton(theme.icon("download-network-outline"), "Pick Up")
        self.pick_up.setToolTip("Follow it to its end, and collect the .om. It can then be cancelled too.")
        self.pick_up.clicked.connect(self._choose)
        self.later = QPushButton("Later")
        self.later.clicked.connect(self._skip)
        row = QHBoxLayout(self)
        row.setContentsMargins(theme.NORMAL, theme.TIGHT, theme.SNUG, theme.TIGHT)
        row.setSpacing(theme.SNUG)
        row.addWidget(StatusIcon(Severity.NOTE))
        row.addWidget(self.text, 1)
        row.addWidget(self.pick_up)
        row.addWidget(self.later)
        self.refresh()

    def refresh(self) -> None:
        self._builds = []
        with suppress(OmforgeError):
            hosts = load_hosts()
            found = (
                (Path(build.folder), hosts[build.host]) for build in pending_builds() if build.host in hosts
            )
            self._builds = [build for build in found if build[0] not in self._put_off]
        if not self._builds:
            self.hide()
            return
        folder, host = self._builds[0]
        more = f" There are {len(self._builds) - 1} more." if len(self._builds) > 1 else ""
        self.text.setText(f"The build of {folder} was left running on {host.title}.{more}")
        if self.parentWidget():  # without one, it would open as a window
            self.show()

    def _choose(self) -> None:
        self.hide()
        self.chosen.emit(*self._builds[0])

    def _skip(self) -> None:
        self._put_off.add(self._builds[0][0])
        self.refresh()
