"""The build host, for the toolbar."""

from PySide6.QtCore import QSettings, Signal

from omforge.diagnostics import OmforgeError
from omforge.settings.hosts import THIS_COMPUTER, Host, load_hosts
from omforge_gui import theme
from omforge_gui.form.widgets import ComboBox

_CHOICE = "build_host"


class HostPicker(ComboBox):
    """`changed` is also emitted when a check may have fetched new tables."""

    changed = Signal()

    def __init__(self, worker_command: tuple[str, ...]) -> None:
        super().__init__()
        self.host = THIS_COMPUTER
        self._hosts: dict[str, Host] = {}
        self._worker_command = worker_command
        self.setAccessibleName("Build on")
        self.setToolTip(theme.tooltip("Where atc runs: on this computer, over SSH or in a container."))
        self.setMinimumContentsLength(12)
        self.activated.connect(self._take)
        self._fill(str(QSettings().value(_CHOICE, "")))

    def showPopup(self) -> None:
        self._choose(self.host.name)  # `omforge hosts` may have changed the list
        super().showPopup()

    def manage(self) -> None:
        from omforge_gui.dialogs import run_dialog
        from omforge_gui.hosts.hosts_dialog import HostsDialog

        dialog = HostsDialog(self.window(), self._worker_command, self.host.name)
        saved = run_dialog(dialog)
        self._choose(dialog.chosen if saved else self.host.name, tell=dialog.has_checked)

    def _take(self, index: int) -> None:
        name = self.itemData(index)
        self._choose(name or self.host.name)
        if not name:
            self.manage()

    def _choose(self, name: str, *, tell: bool = False) -> None:
        before = self.host
        self._fill(name)
        QSettings().setValue(_CHOICE, self.host.name)
        if tell or self.host != before:
            self.changed.emit()

    def _fill(self, name: str) -> None:
        try:
            self._hosts = load_hosts()
        except OmforgeError:  # the dialog says what is wrong with the file
            self._hosts = {THIS_COMPUTER.name: THIS_COMPUTER}
        self.host = self._hosts.get(name, self._hosts[THIS_COMPUTER.name])
        self.clear()
        for host in self._hosts.values():
            self.addItem(host.title, host.name)
        self.insertSeparator(self.count())
        self.addItem("Add or Check a Host…", "")
        self.setCurrentIndex(self.findData(self.host.name))
