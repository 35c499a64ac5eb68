"""A group of the form. It folds away, and builds a row only when that is first shown."""

from collections.abc import Sequence

from PySide6.QtCore import QSettings, Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QFrame, QHBoxLayout, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.declaration import Group
from omforge.settings.typed_text import listing
from omforge_gui import theme
from omforge_gui.form.catalogue import Entry, entries
from omforge_gui.form.control import Context
from omforge_gui.form.row import Row, is_changed
from omforge_gui.form.widgets import Caption
from omforge_gui.panels.status_icon import StatusIcon


class Section(QWidget):
    row_built = Signal(object)

    def __init__(self, group: Group) -> None:
        super().__init__()
        self.entries = entries(group)
        self.rows: dict[Entry, Row] = {}
        self._topics: dict[str, QWidget] = {}
        self._query, self._changed = "", ""
        self._preference = f"form/open/{group.name.lower()}"
        self.header = QToolButton(autoRaise=True, toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.header.setText(group)
        self.header.setFont(theme.heading_font())
        self.header.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.header.clicked.connect(self._toggle)
        self.is_open = bool(QSettings().value(self._preference, group is Group.INPUTS, bool))
        self.summary, self._worst = Caption(), StatusIcon()
        self.summary.setContentsMargins(theme.WIDE, 0, 0, theme.TIGHT)
        self._body = QWidget()
        self._rows_column = QVBoxLayout(self._body)
        self._rows_column.setContentsMargins(theme.TIGHT, 0, 0, 0)
        self._rows_column.setSpacing(0)
        self._lay_out()

    def _lay_out(self) -> None:
        line = QFrame(frameShape=QFrame.Shape.HLine, frameShadow=QFrame.Shadow.Plain)
        line.setForegroundRole(QPalette.ColorRole.Mid)
        heading = QHBoxLayout()
        heading.addWidget(self.header)
        heading.addWidget(self._worst)
        self._worst.hide()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(theme.TIGHT)
        column.addLayout(heading)
        for widget in (self.summary, self._body, line):
            column.addWidget(widget)

    def set_open(self, is_open: bool) -> None:
        self.is_open = is_open
        self.show_matches(self._query)

    def show_matches(self, query: str) -> bool:
        """A search shows its hits even in a folded group. Returns whether there are any."""
        self._query = query
        matches = [entry for entry in self.entries if entry.matches(query)] if query else self.entries
        shown = matches if query or self.is_open else []
        for entry in shown:
            if entry not in self.rows:
                self._build(entry)
        for entry, row in self.rows.items():
            row.setVisible(entry in shown)
        for topic, heading in self._topics.items():
            heading.setVisible(any(entry.option.topic == topic for entry in shown))
        self._body.setVisible(bool(shown))
        self.header.setIcon(theme.icon("chevron-down" if shown else "chevron-right"))
        self.header.setAccessibleDescription("Open" if shown else "Folded")
        self.summary.setText("" if shown else self._changed)
        self.setHidden(not matches)
        return bool(matches)

    def follow(self, context: Context) -> None:
        changed = [entry.label for entry in self.entries if is_changed(entry, context)]
        self._changed = f"Changed: {listing(changed, 6)}" if changed else ""
        self.summary.setText(self._changed if self._body.isHidden() else "")

    def show_problems(self, problems: Sequence[Diagnostic]) -> None:
        names = {name for entry in self.entries for name in entry.names}
        found = {problem.severity for problem in problems if problem.option in names}
        worst = next((severity for severity in (Severity.ERROR, Severity.WARNING) if severity in found), None)
        self._worst.show_state(worst)
        self._worst.setToolTip(f"This group has {'an' if worst is Severity.ERROR else 'a'} {worst}.")
        self._worst.setVisible(worst is not None)

    def _toggle(self) -> None:
        self.set_open(not self.is_open)
        QSettings().setValue(self._preference, self.is_open)

    def _build(self, entry: Entry) -> None:
        topic = entry.option.topic
        if topic and topic not in self._topics:
            self._topics[topic] = heading = theme.Label(topic, theme.Tone.MUTED)
            heading.setFont(theme.heading_font())
            heading.setContentsMargins(0, theme.SNUG, 0, 0)
        self.rows[entry] = row = Row(entry, self._body)
        in_order = (
            widget
            for entry in self.entries
            for widget in (self._topics.get(entry.option.topic), self.rows.get(entry))
        )
        for position, widget in enumerate(filter(None, dict.fromkeys(in_order))):
            if self._rows_column.indexOf(widget) < 0:
                self._rows_column.insertWidget(position, widget)
        self.row_built.emit(row)
