"""One graph: its canvas, find bar, map and buttons, or a sentence on why there is no graph yet."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QPoint, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QPalette
from PySide6.QtWidgets import QFrame, QHBoxLayout, QStackedLayout, QVBoxLayout, QWidget

from omforge.views.scene import Box, Graph, Scene
from omforge.views.viewer import Folding, Move, Sight, Trace, Unseen
from omforge_gui import theme
from omforge_gui.graph.asking import Asking, Changes
from omforge_gui.graph.canvas import Canvas
from omforge_gui.graph.find_bar import FindBar, tool_button
from omforge_gui.graph.minimap import Minimap
from omforge_gui.graph.painting import Emphasis

Key, Align = Qt.Key, Qt.AlignmentFlag
_MILLISECONDS_UNNOTICED = 400
_IN_PLACE = (Move.STAY, Move.TOGGLE, Move.TOGGLE_DEEP)


class GraphView(QWidget):
    asked = Signal(object)
    seen = Signal()
    turned = Signal(bool)
    menu_wanted = Signal(QPoint)

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph
        self.sight: Sight | None = None
        self.asking = Asking(graph, self.asked.emit, self._note_landmarks)
        self.guide: Canvas | None = None  # the canvas whose landmarks a look with `landmarks_in` takes
        self._landmarks: dict[str, QPointF] = {}
        self._menu_at: QPoint | None = None
        self._withheld = ""
        self.canvas = Canvas()
        self.canvas.picked.connect(self._pick)
        self.canvas.toggled.connect(self._toggle)
        self.canvas.stepped.connect(lambda move: self.ask(move=move))
        self.canvas.menu_wanted.connect(self._want_menu)
        self.find_bar = FindBar()
        self.find_bar.searched.connect(lambda text, move: self.ask(find=text, move=move))
        self.find_bar.dismissed.connect(self._end_search)
        self.placeholder = theme.Label(tone=theme.Tone.MUTED, wrap=True)
        self.placeholder.setAlignment(Align.AlignCenter)
        self.placeholder.setMargin(theme.WIDE)
        self.placeholder.setBackgroundRole(QPalette.ColorRole.Base)
        self.placeholder.setForegroundRole(QPalette.ColorRole.WindowText)
        self.placeholder.setAutoFillBackground(True)
        self.minimap = Minimap(self.canvas)
        self.status = theme.Label(wrap=True)
        self._notice = _plate(self.status, tool_button("close", "Cancel (Esc)", self.give_up))
        self._notice.hide()
        self._slow = QTimer(self, singleShot=True, interval=_MILLISECONDS_UNNOTICED)
        self._slow.timeout.connect(partial(self._tell, "Laying out…"))
        self.buttons = _plate(
            tool_button("magnify", "Find", self.open_find),
            tool_button("unfold-more-horizontal", "Open every block (E)", partial(self.open_all, True)),
            tool_button("unfold-less-horizontal", "Close every block (C)", partial(self.open_all, False)),
            tool_button("rotate-left", "Turn: vertical or horizontal (H)", self.turn),
            tool_button("minus", "Zoom out (-)", self.zoom_out),
            tool_button("plus", "Zoom in (+)", self.zoom_in),
            tool_button("fit-to-screen-outline", "Fit the whole graph (F)", self.zoom_to_fit),
        )
        self.canvas.covered = self.buttons.sizeHint().width() + theme.SNUG
        self._lay_out()

    def _lay_out(self) -> None:
        self._drawing = QWidget()
        column = QVBoxLayout(self._drawing)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.find_bar)
        column.addWidget(self.canvas)
        over = QVBoxLayout(self.canvas.viewport())
        over.setContentsMargins(*[theme.SNUG] * 4)
        over.addWidget(self.minimap, 0, Align.AlignRight)
        over.addStretch()
        over.addWidget(self._notice, 0, Align.AlignRight)
        over.addWidget(self.buttons, 0, Align.AlignRight)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.placeholder)
        self._pages.addWidget(self._drawing)
        self.setFocusProxy(self.canvas)

    @property
    def scene(self) -> Scene | None:
        return self.canvas.atlas.scene if self._pages.currentWidget() is self._drawing else None

    @property
    def selection(self) -> str:
        return self.asking.look.selection

    def ask(self, **changes: Any) -> None:
        self.asking.ask(**changes)
        self._show_state()

    def select(self, name: str, named_in: Graph | None = None) -> None:
        self.ask(selection=name, named_in=named_in, move=Move.REVEAL)

    def published(self) -> None:
        self.asking.published()
        self._show_state()

    def receive(self, reply: Sight | Unseen) -> None:
        if isinstance(reply, Sight) and self.asking.awaits(reply.look.serial):
            self.asking.answered(reply, partial(self._show, reply))
        elif isinstance(reply, Unseen) and self.asking.awaits(reply.serial):
            self.asking.answered(None, partial(self._fail, reply.reason))

    def set_placeholder(self, text: str) -> None:
        """Shown in place of the graph. With none, the graph comes back as soon as it is up to date."""
        self._withheld = text
        self.placeholder.setText(text or "Drawing…")
        self._show_state()
        self.seen.emit()

    def start_afresh(self) -> None:
        self.find_bar.hide()
        self.asking.start_afresh()
        self.sight = None
        self.canvas.set_scene(Scene(horizontal=self.canvas.horizontal))
        self.canvas.go_home()
        self._show_state()

    def give_up(self) -> None:
        self.asking.give_up()
        self._tell("")
        self._show_state()

    def open_find(self) -> None:
        if self.scene is not None:
            self.find_bar.open()

    def open_all(self, opened: bool, *, side_work: bool = False) -> None:
        self.ask(folding=Folding(every=opened, side_work=side_work))

    def turn(self) -> None:
        self.turned.emit(not self.asking.look.horizontal)

    def trace(self, trace: Trace) -> None:
        """Again to stop."""
        self.ask(trace=Trace.NONE if self.asking.look.trace is trace else trace)

    def zoom_in(self) -> None:
        self.canvas.zoom_in()

    def zoom_out(self) -> None:
        self.canvas.zoom_out()

    def actual_size(self) -> None:
        self.canvas.zoom_to(1)

    def zoom_to_fit(self) -> None:
        self.canvas.fit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        actions: dict[Qt.Key, Callable[[], None]] = {
            Key.Key_E: partial(self.open_all, True, side_work=shifted),
            Key.Key_C: partial(self.open_all, False),
            Key.Key_H: self.turn,
            Key.Key_U: partial(self.trace, Trace.UPSTREAM),
            Key.Key_D: partial(self.trace, Trace.DOWNSTREAM),
            Key.Key_Slash: self.open_find,
            Key.Key_Escape: self.give_up if self._notice.isVisible() else partial(self._pick, None),
        }
        if event.key() in actions and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            actions[Key(event.key())]()
        else:
            super().keyPressEvent(event)

    def _pick(self, box: Box | None) -> None:
        self.canvas.emphasise(Emphasis(box, (), self.canvas.emphasis.shading))
        self.ask(selection=box.id if box else "", named_in=None, **({} if box else {"trace": Trace.NONE}))

    def _toggle(self, box: Box | None, deep: bool) -> None:
        self.ask(move=Move.TOGGLE_DEEP if deep else Move.TOGGLE, **({"selection": box.id} if box else {}))

    def _end_search(self) -> None:
        self.canvas.setFocus()
        self.ask(find="")

    def _want_menu(self, at: QPoint) -> None:
        self._menu_at = at
        self._show_state()

    def _note_landmarks(self, changes: Changes) -> Changes:
        canvas = self.guide if changes.get("landmarks_in") and self.guide else self.canvas
        self._landmarks = {name: canvas.to_drawing(pixel) for name, pixel in canvas.landmarks().items()}
        return {"landmarks": tuple(self._landmarks)}

    def _show(self, sight: Sight) -> None:
        canvas, look = self.canvas, sight.look
        guide = self.guide if look.landmarks_in else None
        # The view may have moved since it asked.
        pixel = (guide or canvas).to_pixel(self._landmarks[sight.landmark[0]]) if sight.landmark else None
        turned = sight.scene is not None and sight.scene.horizontal != canvas.horizontal
        # The source's shapes follow its first paint, and must not move what the user has begun to read.
        relabelled = self.graph is Graph.SOURCE and not turned and self._shows(look.folding)
        untouched, self.sight = canvas.untouched, sight
        if sight.scene is not None:
            canvas.set_scene(sight.scene)
        canvas.emphasise(Emphasis(sight.box, sight.routes, sight.shading))
        if guide:
            canvas.zoom = guide.zoom
        if sight.landmark and pixel and (guide or (sight.scene and (relabelled or not untouched))):
            canvas.hold(sight.landmark[1], canvas.middle() if turned and not guide else pixel)
            canvas.untouched = untouched and not guide
        elif sight.scene is not None:
            canvas.go_home()
        if sight.box and look.move not in _IN_PLACE and (sight.matches or not look.move.endswith("match")):
            canvas.reveal(sight.box)
        self.find_bar.show_count(sight.match, sight.matches)
        self._slow.stop()
        self._tell("")
        self._show_state()
        self.seen.emit()

    def _shows(self, folding: Folding) -> bool:
        return self.scene is not None and self.sight is not None and self.sight.look.folding == folding

    def _fail(self, reason: str) -> None:
        self._tell(reason)
        self.placeholder.setText(self._withheld or reason)
        self._show_state()

    def _tell(self, text: str) -> None:
        self.status.setText(text)
        self._notice.setVisible(bool(text))

    def _show_state(self) -> None:
        busy = self.asking.busy
        if self._withheld or self.sight is None:
            self._pages.setCurrentWidget(self.placeholder)
        elif not busy:
            self._pages.setCurrentWidget(self._drawing)
        if not busy:
            self._slow.stop()
        elif not self._slow.isActive():
            self._slow.start()
        if self._menu_at is not None and not busy:
            at, self._menu_at = self._menu_at, None
            self.menu_wanted.emit(at)


def _plate(*parts: QWidget) -> QFrame:
    frame = QFrame()
    frame.setFrameShape(QFrame.Shape.StyledPanel)
    frame.setBackgroundRole(QPalette.ColorRole.Window)
    frame.setAutoFillBackground(True)
    row = QHBoxLayout(frame)
    row.setContentsMargins(theme.SNUG if isinstance(parts[0], theme.Label) else 0, 0, 0, 0)
    row.setSpacing(0)
    for part in parts:
        row.addWidget(part)
    return frame
