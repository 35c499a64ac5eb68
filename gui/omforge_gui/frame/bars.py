"""The toolbar and the status line."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLabel, QSizePolicy, QStatusBar, QToolBar

from omforge_gui import preferences, theme
from omforge_gui.form.chip_picker import ChipPicker
from omforge_gui.hosts.picker import HostPicker
from omforge_gui.mirror import Mirror
from omforge_gui.panels.status_icon import StatusIcon
from omforge_gui.session.session import Session
from omforge_gui.session.status import Status, node_counts, status_of
from omforge_gui.widgets.buttons import ActionButton, ButtonWhileEnabled, PrimaryButton


class Toolbar(QToolBar):
    def __init__(
        self,
        session: Session,
        mirror: Mirror,
        actions: Mapping[str, QAction],
        worker_command: tuple[str, ...],
    ) -> None:
        super().__init__("Toolbar", movable=False, iconSize=QSize(18, 18))
        self.toggleViewAction().setVisible(False)
        if layout := self.layout():
            layout.setSpacing(theme.SNUG)
        self.setContentsMargins(theme.TIGHT, 0, theme.TIGHT, 0)
        self.model_name = theme.ElidedLabel()
        self.model_name.setFont(theme.heading_font())
        self.model_name.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.chip = ChipPicker()
        self.host = HostPicker(worker_command)

        self.addWidget(ActionButton(actions["open"]))
        self.addWidget(self.model_name)
        self.addActions([actions["undo"], actions["redo"]])
        self.addSeparator()
        for text, picker in (("&Target", self.chip), ("Build &on", self.host)):
            self.addWidget(label := QLabel(text))
            self.addWidget(picker)
            label.setBuddy(picker)
        self.addSeparator()
        self.addWidget(PrimaryButton(actions["export"], "package-variant-closed"))
        self.addWidget(ActionButton(actions["compile"]))

        self.chip.chosen.connect(lambda chip: session.edit(session.settings.updated({"soc_version": chip})))
        self.chip.chosen.connect(preferences.remember_chip)
        session.host = self.host.host
        self.host.changed.connect(lambda: session.build_on(self.host.host))
        mirror.bind(lambda: session.settings.soc_version, self.chip.set_chip)
        mirror.bind(lambda: session.subject, self._show_model)

    def choose_chip(self) -> None:
        self.chip.setFocus()
        self.chip.showPopup()

    def _show_model(self, model: Path | None) -> None:
        self.model_name.setText(model.name if model else "")
        self.model_name.setToolTip(theme.tooltip(str(model or "")))


class StatusLine(QStatusBar):
    def __init__(self, session: Session, mirror: Mirror, actions: Mapping[str, QAction]) -> None:
        super().__init__(sizeGripEnabled=False)
        self.setContentsMargins(theme.SNUG, 0, theme.TIGHT, 0)
        self._icon = StatusIcon()
        self.text = theme.Label()
        self._detail = theme.ElidedLabel(tone=theme.Tone.MUTED)
        counts = theme.Label(tone=theme.Tone.MUTED)
        self.addPermanentWidget(counts)
        for name in ("cancel", "cancel_compile"):
            button = ButtonWhileEnabled(actions[name])
            button.setAutoRaise(True)
            self.addPermanentWidget(button)
            self.text.setMinimumHeight(button.sizeHint().height())  # the line keeps its height without it
        self.addWidget(self._icon)
        self.addWidget(self.text)
        self.addWidget(self._detail, 1)
        mirror.bind(lambda: node_counts(session), counts.setText)
        mirror.bind(lambda: status_of(session), self._show)

    def _show(self, status: Status) -> None:
        self._icon.show_state(status.severity, busy=status.busy)
        self.text.setText(status.text)
        self._detail.setText(status.detail)
