"""Problems, each with its cause, its fix and the way to where it is."""

from collections.abc import Sequence
from itertools import cycle

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from omforge.diagnostics import Diagnostic
from omforge.settings.audience import for_window
from omforge.settings.options import OPTIONS
from omforge_gui import theme
from omforge_gui.panels.status_icon import StatusIcon
from omforge_gui.widgets.paragraphs import Paragraphs

# Each row is several widgets, and nobody reads further.
_MOST_ROWS = 100


class ProblemList(QScrollArea):
    """Without `linked`, the problems are about some text, and there is nowhere to go."""

    option_chosen = Signal(str)
    node_chosen = Signal(str)
    remedy_chosen = Signal(object)

    def __init__(self, empty_text: str, *, linked: bool = True) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        if linked:  # in the window it fills a pane
            self.setFrameShape(QFrame.Shape.NoFrame)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Problems")
        self.linked = linked
        self.rows: list[ProblemRow] = []
        self.empty = theme.Label(empty_text, theme.Tone.MUTED, wrap=True)
        self.show_problems(())

    def show_problems(self, problems: Sequence[Diagnostic]) -> None:
        place = self.verticalScrollBar().value()
        worst = self.rows[0].problem if self.rows else None
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(theme.NORMAL, theme.SNUG, theme.NORMAL, theme.SNUG)
        column.setSpacing(theme.NORMAL)
        self.rows = [ProblemRow(for_window(problem), self) for problem in problems[:_MOST_ROWS]]
        for row in self.rows:
            column.addWidget(row)
        column.addWidget(self.empty)
        self.empty.setVisible(not problems)
        if len(problems) > _MOST_ROWS:
            rest = f"{len(problems) - _MOST_ROWS:,} more are listed once these are settled."
            column.addWidget(theme.Label(rest, theme.Tone.MUTED))
        column.addStretch(1)
        if self.isAncestorOf(QApplication.focusWidget() or page):
            self.setFocus()  # or it would pass to some other pane, as its button goes
        # The click that led here may have come from the old page, so it must outlive this call.
        if old := self.takeWidget():
            old.setParent(self)
            old.hide()
            old.deleteLater()
        self.setWidget(page)
        # Later stages add their problems while the user reads, and a new worst one must be seen.
        if self.rows and self.rows[0].problem == worst:
            self.verticalScrollBar().setValue(place)


class ProblemRow(QWidget):
    def __init__(self, problem: Diagnostic, owner: ProblemList) -> None:
        super().__init__()
        self.problem = problem
        self._owner = owner
        self._nodes = cycle(problem.nodes)
        self.words = Paragraphs(
            f"{problem.severity.title()}: {problem.summary}",
            [(problem.cause, theme.Tone.MUTED), (problem.fix, theme.Tone.TEXT)],
        )
        self.words.clicked.connect(self._go)
        text = QVBoxLayout()
        text.setSpacing(theme.TIGHT)
        text.addWidget(self.words)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(theme.SNUG)
        row.addWidget(StatusIcon(problem.severity), alignment=Qt.AlignmentFlag.AlignTop)
        row.addLayout(text, 1)
        if owner.linked and problem.remedy:
            remedy = QPushButton(theme.icon("auto-fix"), theme.plain_caption(problem.remedy.label))
            remedy.setToolTip(theme.tooltip(problem.remedy.label))
            remedy.clicked.connect(lambda: owner.remedy_chosen.emit(problem.remedy))
            text.addWidget(remedy, alignment=Qt.AlignmentFlag.AlignLeft)
        if owner.linked and (problem.nodes or problem.option in OPTIONS):
            show = QPushButton("Show")
            show.setToolTip(theme.tooltip(_destination(problem)))
            show.clicked.connect(self._go)
            row.addWidget(show, alignment=Qt.AlignmentFlag.AlignTop)

    def _go(self) -> None:
        if self.problem.nodes:
            self._owner.node_chosen.emit(next(self._nodes))
        if self.problem.option:
            self._owner.option_chosen.emit(self.problem.option)


def _destination(problem: Diagnostic) -> str:
    if len(problem.nodes) > 1:
        return f"Go to the next of its {len(problem.nodes):,} nodes"
    if problem.nodes:
        return f"Go to the node {problem.nodes[0]}"
    return f"Go to the setting '{OPTIONS[str(problem.option)].label}'"
