"""Set up build hosts, and check them."""

from collections.abc import Sequence
from itertools import count

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFormLayout,
    QHBoxLayout,
    QListWidget,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from omforge.diagnostics import Diagnostic, OmforgeError, SettingsError, Severity, errors_in
from omforge.protocol import CheckHost, HostChecked, Reply
from omforge.settings.hosts import THIS_COMPUTER, Host, load_hosts, save_hosts
from omforge.settings.typed_text import counted, quote
from omforge.views.builds import HostCheck
from omforge_gui import theme
from omforge_gui.dialogs import Dialog, resize_within_screen
from omforge_gui.hosts.errand import Errand
from omforge_gui.hosts.host_form import Draft, HostForm
from omforge_gui.panels.problems import ProblemList
from omforge_gui.panels.status_icon import StatusIcon

_UNCHECKED = "Check finds CANN, its chips and NPU, and fetches its tables for the plan."


class HostsDialog(Dialog):
    """Nothing is saved before Save, but a host can be checked as it stands in the form."""

    def __init__(self, parent: QWidget, worker_command: tuple[str, ...], name: str) -> None:
        super().__init__(parent, "Build Hosts", "Save")
        resize_within_screen(self, 860, 620)
        self.has_checked = False
        self._errand = Errand(self, worker_command)
        self._errand.replied.connect(self._hear)
        self._errand.ended.connect(self._check_ended)
        self._lay_out()
        self._unreadable: Sequence[Diagnostic] = ()
        try:
            hosts = list(load_hosts().values())
        except OmforgeError as error:
            hosts, self._unreadable = [THIS_COMPUTER], error.problems
        self._drafts = [Draft.of(host) for host in hosts]
        self.hosts.addItems([host.title for host in hosts])
        self.hosts.setCurrentRow(next((row for row, host in enumerate(hosts) if host.name == name), 0))
        # Saving would put an empty list in the place of a file that only needs mending.
        for button in (self.confirm, self.add):
            button.setEnabled(not self._unreadable)

    @property
    def chosen(self) -> str:
        return self._draft.name.strip()

    @property
    def _draft(self) -> Draft:
        return self._drafts[self.hosts.currentRow()]

    def accept(self) -> None:
        hosts: dict[str, Host] = {}
        try:
            for row, draft in enumerate(self._drafts):
                try:
                    host = draft.host()
                    if hosts.setdefault(host.name, host) is not host:
                        summary = f"Two hosts are called {quote(host.name)}."
                        raise SettingsError(Diagnostic(code="host.invalid", summary=summary))
                except SettingsError:
                    self.hosts.setCurrentRow(row)
                    raise
            save_hosts(hosts.values())
        except OmforgeError as error:
            self._show("Not saved.", error.problems)
        else:
            super().accept()

    def done(self, result: int) -> None:
        self._errand.leave()
        super().done(result)

    def _lay_out(self) -> None:
        self.hosts = QListWidget()
        self.hosts.setAccessibleName("Hosts")
        self.hosts.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.hosts.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.hosts.currentRowChanged.connect(self._select)
        self.add = QPushButton(theme.icon("plus"), "&Add", autoDefault=False)
        self.add.clicked.connect(self._add)
        self.remove = QPushButton(theme.icon("minus"), "&Remove", autoDefault=False)
        self.remove.clicked.connect(self._remove)
        self.form = HostForm()
        self.form.edited.connect(self._edited)
        self.check = QPushButton(theme.icon("stethoscope"), "&Check", autoDefault=False)
        self.check.clicked.connect(self._check)
        self._icon, self.verdict = StatusIcon(), theme.ElidedLabel()
        self.facts = QFormLayout()
        self.facts.setHorizontalSpacing(theme.LOOSE)
        self.facts.setVerticalSpacing(theme.TIGHT)
        self.problems = ProblemList("Faults, each with its fix, appear here.", linked=False)

        list_buttons, checking, sides = QHBoxLayout(), QHBoxLayout(), QHBoxLayout()
        left, right = QVBoxLayout(), QVBoxLayout()
        list_buttons.addWidget(self.add)
        list_buttons.addWidget(self.remove)
        left.addWidget(self.hosts)
        left.addLayout(list_buttons)
        left.setSpacing(theme.SNUG)
        checking.addWidget(self.check)
        checking.addWidget(self._icon)
        checking.addWidget(self.verdict, 1)
        checking.setSpacing(theme.SNUG)
        right.addWidget(self.form)
        right.addLayout(checking)
        right.addLayout(self.facts)
        right.addWidget(self.problems, 1)
        right.setSpacing(theme.NORMAL)
        sides.addLayout(left, 1)
        sides.addLayout(right, 3)
        sides.setSpacing(theme.LOOSE)
        self.body.addLayout(sides)
        self.hosts.setFocus()

    def _select(self) -> None:
        self.form.show_draft(self._draft)
        self.remove.setEnabled(not self._draft.built_in)
        self.remove.setToolTip("This computer is always there." if self._draft.built_in else "")
        self._forget_check()

    def _edited(self) -> None:
        if not self._draft.built_in:
            self.hosts.currentItem().setText(self._draft.name)
        self._forget_check()

    def _forget_check(self) -> None:
        self._errand.leave()
        self.check.setEnabled(True)
        self._show(_UNCHECKED, self._unreadable)

    def _add(self) -> None:
        taken = {draft.name for draft in self._drafts}
        name = next(name for number in count(1) if (name := f"host {number}") not in taken)
        self._drafts.append(Draft(name))
        self.hosts.addItem(name)
        self.hosts.setCurrentRow(len(self._drafts) - 1)
        self.form.name.setFocus()
        self.form.name.selectAll()

    def _remove(self) -> None:
        row = self.hosts.currentRow()
        self.hosts.setCurrentRow(row - 1)
        self.hosts.takeItem(row)
        del self._drafts[row]

    def _check(self) -> None:
        try:
            host = self._draft.host()
        except SettingsError as error:
            self._show("Not checked.", error.problems)
            return
        self.has_checked = True
        self.check.setEnabled(False)
        slow = "" if host.kind in ("ssh", "local") else " An image that is new here is downloaded first."
        self._show(f"Checking…{slow}", busy=True)
        self._errand.start(CheckHost(0, host))

    def _hear(self, reply: Reply) -> None:
        if isinstance(reply, HostChecked):
            self._show(_verdict(reply.check), reply.check.problems, reply.check.rows())

    def _check_ended(self, problems: Sequence[Diagnostic]) -> None:
        self.check.setEnabled(True)
        if problems:
            self._show("The check did not finish.", problems)

    def _show(
        self,
        verdict: str,
        problems: Sequence[Diagnostic] = (),
        facts: Sequence[tuple[str, str]] = (),
        *,
        busy: bool = False,
    ) -> None:
        severities = {problem.severity for problem in problems} - {Severity.NOTE}
        self._icon.show_state(min(severities, key=lambda severity: severity.rank, default=None), busy=busy)
        self._icon.setVisible(bool(problems or facts or busy))
        self.verdict.setText(verdict)
        self.verdict.set_tone(theme.Tone.MUTED if verdict == _UNCHECKED else theme.Tone.TEXT)
        while self.facts.rowCount():
            self.facts.removeRow(0)
        for label, text in facts:
            self.facts.addRow(theme.Label(label, theme.Tone.MUTED), theme.ElidedLabel(text))
        self.problems.show_problems(problems)


def _verdict(check: HostCheck) -> str:
    if errors_in(check.problems):
        return "This host cannot build yet."
    warnings = sum(problem.severity is Severity.WARNING for problem in check.problems)
    return f"atc starts, with {counted(warnings, 'warning')}." if warnings else "Ready to build."
