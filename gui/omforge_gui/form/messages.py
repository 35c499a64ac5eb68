"""The problems of one row, each with its fix."""

import re
from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QPushButton, QVBoxLayout, QWidget

from omforge.diagnostics import Diagnostic
from omforge.settings.options import OPTIONS
from omforge.settings.remedies import SHELL_ADVICE
from omforge_gui import theme
from omforge_gui.form.widgets import Caption, empty_layout
from omforge_gui.panels.status_icon import StatusIcon
from omforge_gui.paragraphs import Paragraphs

MAX_SHOWN = 2


def without_field_names(text: str) -> str:
    """Messages name an option twice, for the form and for the shell. Here its label is enough."""
    return re.sub(r" \((\w+)\)", lambda match: "" if match[1] in OPTIONS else match[0], text)


class Messages(QWidget):
    remedy_chosen = Signal(object)  # changes, for Settings.updated

    def __init__(self) -> None:
        super().__init__()
        self.problems: Sequence[Diagnostic] = ()
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, theme.TIGHT, 0, 0)
        self._column.setSpacing(theme.SNUG)
        self.hide()

    def show_problems(self, problems: Sequence[Diagnostic]) -> None:
        if list(problems) == list(self.problems):
            return
        self.problems = problems
        empty_layout(self._column)
        widgets: list[QWidget] = [_Message(problem, self) for problem in problems[:MAX_SHOWN]]
        if len(problems) > MAX_SHOWN:
            widgets.append(Caption(f"{len(problems) - MAX_SHOWN} more under Problems."))
        for widget in widgets:
            self._column.addWidget(widget)
            widget.show()
        self.setVisible(bool(problems))


class _Message(QWidget):
    def __init__(self, problem: Diagnostic, owner: Messages) -> None:
        super().__init__(owner)
        self._problem, self._owner = problem, owner
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(theme.TIGHT)
        grid.setColumnStretch(1, 1)
        summary = without_field_names(problem.summary.removeprefix(f"{problem.option}: "))
        grid.addWidget(StatusIcon(problem.severity), 0, 0, Qt.AlignmentFlag.AlignTop)
        advice = without_field_names(f"{problem.cause} {problem.fix.partition(SHELL_ADVICE)[0]}".strip())
        text = Paragraphs(f"{problem.severity.capitalize()}: {summary}", [(advice, theme.Tone.MUTED)])
        text.viewport().setAutoFillBackground(False)
        grid.addWidget(text, 0, 1)
        if problem.remedy:
            label = self.fontMetrics().elidedText(problem.remedy.label, Qt.TextElideMode.ElideMiddle, 220)
            button = QPushButton(label.replace("&", "&&"))
            button.setToolTip(theme.tooltip(problem.remedy.label))
            button.clicked.connect(self._apply)
            grid.addWidget(button, 1, 1, Qt.AlignmentFlag.AlignLeft)

    def _apply(self) -> None:
        if self._problem.remedy:
            self._owner.remedy_chosen.emit(self._problem.remedy.changes)
