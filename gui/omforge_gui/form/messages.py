"""What there is to say about one row. It has a line of its own, so that news moves nothing."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from omforge.diagnostics import Diagnostic
from omforge.settings.audience import for_window, without_option_names
from omforge.settings.options import OPTIONS
from omforge_gui import theme
from omforge_gui.form.widgets import Caption, empty_layout
from omforge_gui.panels.status_icon import StatusIcon
from omforge_gui.widgets.buttons import IconButton
from omforge_gui.widgets.paragraphs import Paragraphs

MAX_SHOWN = 3


class Messages(QWidget):
    """The worst problem, or else why the control is disabled. `more` unfolds the whole."""

    remedy_chosen = Signal(object)  # changes, for Settings.updated

    def __init__(self, label: str) -> None:
        super().__init__()
        self._problems: list[Diagnostic] = []
        self._reason = ""
        self._icon = StatusIcon()
        self.line = theme.ElidedLabel()
        self.line.elide_mode = Qt.TextElideMode.ElideRight
        self.fix, self.more = IconButton("auto-fix", "Fix"), IconButton("chevron-down", f"Details: {label}")
        self.fix.clicked.connect(lambda: self._apply(next(iter(self._problems))))
        self.more.setCheckable(True)
        self.more.toggled.connect(self._draw)
        line = QHBoxLayout()
        line.setSpacing(theme.TIGHT // 2)
        line.addStrut(self._icon.height())
        for widget in (self._icon, self.line, self.fix, self.more):
            widget.setFixedHeight(self._icon.height())
            line.addWidget(widget, stretch=int(widget is self.line))
        self._details = QVBoxLayout()
        self._details.setSpacing(theme.TIGHT)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, theme.SNUG)  # nearer to its own field than to the next
        column.setSpacing(0)
        column.addLayout(line)
        column.addLayout(self._details)
        self._draw()

    def show_problems(self, problems: Sequence[Diagnostic]) -> None:
        if (worded := list(map(for_window, problems))) != self._problems:
            self._problems = worded
            self._draw()

    def show_reason(self, reason: str) -> None:
        if reason != self._reason:
            self._reason = reason
            self._draw()

    def _draw(self) -> None:
        worst = self._problems[0] if self._problems else None
        self._icon.setVisible(worst is not None)
        self._icon.show_state(worst.severity if worst else None)
        self.line.setText(_summary(worst) if worst else without_option_names(self._reason))
        self.line.set_tone(worst.severity if worst else theme.Tone.MUTED)
        self.fix.setVisible(bool(worst and worst.remedy))
        if worst:
            self.line.setToolTip(theme.tooltip(f"{_heading(worst)}\n{_advice(worst)}".strip()))
        if worst and worst.remedy:
            self.fix.setAccessibleName(worst.remedy.label)
            self.fix.setToolTip(theme.tooltip(worst.remedy.label))
        self.more.setVisible(worst is not None)
        if not worst:
            self.more.setChecked(False)
        empty_layout(self._details)
        if self.more.isChecked():
            self._unfold()

    def _unfold(self) -> None:
        for problem in self._problems[:MAX_SHOWN]:
            text = Paragraphs(_heading(problem), [(_advice(problem), theme.Tone.MUTED)])
            text.viewport().setAutoFillBackground(False)
            self._details.addWidget(text)
            if problem.remedy:
                label = self.fontMetrics().elidedText(problem.remedy.label, Qt.TextElideMode.ElideMiddle, 220)
                button = QPushButton(theme.plain_caption(label))
                button.setToolTip(theme.tooltip(problem.remedy.label))
                button.clicked.connect(lambda _, problem=problem: self._apply(problem))
                self._details.addWidget(button, alignment=Qt.AlignmentFlag.AlignLeft)
        if len(self._problems) > MAX_SHOWN:
            self._details.addWidget(Caption(f"{len(self._problems) - MAX_SHOWN} more under Problems."))
        self._details.addSpacing(theme.SNUG)

    def _apply(self, problem: Diagnostic) -> None:
        if problem.remedy:
            self.remedy_chosen.emit(problem.remedy.changes)


def _summary(problem: Diagnostic) -> str:
    return problem.summary.removeprefix(f"{OPTIONS[str(problem.option)].label}: ")


def _heading(problem: Diagnostic) -> str:
    return f"{problem.severity.capitalize()}: {_summary(problem)}"


def _advice(problem: Diagnostic) -> str:
    return f"{problem.cause} {problem.fix}".strip()
