"""The fields of one build host."""

import shlex
from dataclasses import dataclass

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QLabel, QLineEdit, QSpinBox, QWidget

from omforge.diagnostics import Diagnostic, SettingsError
from omforge.settings.hosts import MOST_WORKERS, THIS_COMPUTER, Host, HostKind, make_host
from omforge_gui import theme

_KINDS = {
    HostKind.SSH: "Another machine, over SSH",
    HostKind.DOCKER: "A Docker container",
    HostKind.PODMAN: "A Podman container",
    HostKind.LOCAL: "A CANN on this computer",
}
# The label of the address, and an example of it and of the options.
_SSH_HINTS = ("&Destination", "user@machine, or a name from your SSH config", "For ssh, such as -p 2222")
_CONTAINER_HINTS = ("&Image", "An image with CANN, or a running container", "For run, such as --device=…")


@dataclass
class Draft:
    """A host as it is typed, right or wrong."""

    name: str
    kind: HostKind = HostKind.SSH
    address: str = ""
    options: str = ""
    cann: str = ""
    workers: int = 0
    built_in: bool = False

    @classmethod
    def of(cls, host: Host) -> "Draft":
        options, built_in = shlex.join(host.options), host.name == THIS_COMPUTER.name
        return cls(host.name, host.kind, host.address, options, host.cann, host.workers or 0, built_in)

    def host(self) -> Host:
        """Raises SettingsError."""
        if self.kind is HostKind.LOCAL:
            return make_host(name=self.name, kind=self.kind, cann=self.cann, workers=self.workers or None)
        words = shlex.shlex(self.options, posix=True)
        words.whitespace_split = True
        words.commenters = words.escape = ""  # Windows paths have backslashes
        try:
            options = tuple(words)
        except ValueError as error:
            summary = "A quotation mark in the options is not closed."
            raise SettingsError(Diagnostic(code="host.invalid", summary=summary)) from error
        given = {"name": self.name, "kind": self.kind, "address": self.address, "cann": self.cann}
        return make_host(**given, options=options, workers=self.workers or None)


class HostForm(QWidget):
    """Edits the draft that it shows, in place."""

    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._draft = Draft("")
        self.name, self.address, self.options = QLineEdit(), QLineEdit(), QLineEdit()
        self.cann = QLineEdit(placeholderText="Found by itself. Or its folder, or a script that sets it up")
        self.kind = QComboBox()
        self.kind.addItems(list(_KINDS.values()))
        self.workers = QSpinBox(maximum=MOST_WORKERS)
        self.workers.setSpecialValueText("As its cores and memory allow")
        self.workers.setToolTip("How many kernels atc compiles at once. Fewer need less memory.")
        self._address_label = QLabel()
        self._address_label.setBuddy(self.address)
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setSpacing(theme.SNUG)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._rows.addRow("&Name", self.name)
        self._rows.addRow("&Kind", self.kind)
        self._rows.addRow(self._address_label, self.address)
        self._rows.addRow("&Options", self.options)
        self._rows.addRow("CANN's &place", self.cann)
        self._rows.addRow("Kernel &workers", self.workers)
        for field in (self.name, self.address, self.options, self.cann):
            field.textEdited.connect(self._store)
        self.kind.activated.connect(self._store)
        self.workers.valueChanged.connect(self._store)

    def show_draft(self, draft: Draft) -> None:
        self._draft = draft
        self.name.setText(draft.name)
        self.kind.setCurrentText(_KINDS[draft.kind])
        self.address.setText(draft.address)
        self.options.setText(draft.options)
        self.cann.setText(draft.cann)
        with QSignalBlocker(self.workers):
            self.workers.setValue(draft.workers)
        self._show_fields()

    def _store(self) -> None:
        draft = self._draft
        draft.name, draft.kind = self.name.text(), list(_KINDS)[self.kind.currentIndex()]
        draft.address, draft.options = self.address.text(), self.options.text()
        draft.cann, draft.workers = self.cann.text(), self.workers.value()
        self._show_fields()
        self.edited.emit()

    def _show_fields(self) -> None:
        label, address, options = _SSH_HINTS if self._draft.kind is HostKind.SSH else _CONTAINER_HINTS
        self._address_label.setText(label)
        self.address.setPlaceholderText(address)
        self.options.setPlaceholderText(options)
        for field in (self.address, self.options):
            self._rows.setRowVisible(field, self._draft.kind is not HostKind.LOCAL)
        for fixed in (self.name, self.kind):
            self._rows.setRowVisible(fixed, not self._draft.built_in)
