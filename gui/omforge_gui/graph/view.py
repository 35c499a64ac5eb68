"""One graph: its canvas, find bar and zoom buttons, or a sentence on why there is no graph yet."""

from collections.abc import Iterable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QFrame, QHBoxLayout, QStackedLayout, QVBoxLayout, QWidget

from omforge.diagnostics import Diagnostic
from omforge.views.scene import Changes, Scene
from omforge_gui import theme
from omforge_gui.graph.canvas import Canvas
from omforge_gui.graph.find_bar import FindBar, tool_button
from omforge_gui.graph.marks import marks_of


class GraphView(QWidget):
    selected = Signal(str)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.scene: Scene | None = None
        self._problems: tuple[Diagnostic, ...] = ()
        self._changes = Changes()
        self.canvas = Canvas()
        self.canvas.selected.connect(self.selected)
        self.find_bar = FindBar(self.canvas)
        self.placeholder = theme.Label(tone=theme.Tone.MUTED, wrap=True)
        self.placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.placeholder.setMargin(theme.WIDE)
        self.placeholder.setBackgroundRole(QPalette.ColorRole.Base)
        self.placeholder.setForegroundRole(QPalette.ColorRole.WindowText)
        self.placeholder.setAutoFillBackground(True)

        self._drawing = QWidget()
        column = QVBoxLayout(self._drawing)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.find_bar)
        column.addWidget(self.canvas)
        corner = QVBoxLayout(self.canvas.viewport())
        corner.setContentsMargins(*[theme.SNUG] * 4)
        corner.addWidget(self._buttons(), 0, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.placeholder)
        self._pages.addWidget(self._drawing)
        self.setFocusProxy(self.canvas)

    def _buttons(self) -> QWidget:
        frame = QFrame()
        frame.setFrameShape(QFrame.Shape.StyledPanel)
        frame.setBackgroundRole(QPalette.ColorRole.Window)
        frame.setAutoFillBackground(True)
        row = QHBoxLayout(frame)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(0)
        row.addWidget(tool_button("magnify", "Find", self.open_find))
        row.addWidget(tool_button("minus", "Zoom out (-)", self.zoom_out))
        row.addWidget(tool_button("plus", "Zoom in (+)", self.zoom_in))
        row.addWidget(tool_button("numeric-1-box-outline", "Actual size (0)", self.actual_size))
        row.addWidget(tool_button("fit-to-screen-outline", "Fit the whole graph (F)", self.zoom_to_fit))
        return frame

    @property
    def selection(self) -> str:
        return self.canvas.selection

    def show_scene(self, scene: Scene) -> None:
        self.scene = scene
        self._pages.setCurrentWidget(self._drawing)
        self.canvas.set_scene(scene)
        self.find_bar.search()
        self._mark()

    def show_placeholder(self, text: str) -> None:
        """The next scene opens afresh."""
        self.scene = None
        self.placeholder.setText(text)
        self._pages.setCurrentWidget(self.placeholder)
        self.canvas.set_scene(Scene())

    def show_problems(self, problems: Iterable[Diagnostic]) -> None:
        self._problems = tuple(problems)
        self._mark()

    def show_changes(self, changes: Changes) -> None:
        self._changes = changes
        self._mark()

    def select(self, name: str) -> bool:
        """Go to a node, even one that is folded into another's box, or to a model's input or output."""
        found = self.canvas.atlas.resolve(name)
        if found:
            self.canvas.reveal(found[1])
            self.canvas.choose(*found)
        return found is not None

    def open_find(self) -> None:
        if self.scene is not None:
            self.find_bar.open()

    def zoom_in(self) -> None:
        self.canvas.zoom_in()

    def zoom_out(self) -> None:
        self.canvas.zoom_out()

    def actual_size(self) -> None:
        self.canvas.zoom_to(1)

    def zoom_to_fit(self) -> None:
        self.canvas.fit()

    def _mark(self) -> None:
        self.canvas.set_marks(marks_of(self.canvas.atlas, self._problems, self._changes))
