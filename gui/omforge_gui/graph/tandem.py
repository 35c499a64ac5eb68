"""Two views that move together. The one in use leads, and the other shows the counterpart of its middle."""

from functools import partial

from PySide6.QtCore import QObject, QPointF, QTimer

from omforge.views.scene import GRAPH_TITLES
from omforge_gui.graph.view import GraphView

_MILLISECONDS_AT_REST = 120


class Tandem(QObject):
    def __init__(self, first: GraphView, second: GraphView) -> None:
        super().__init__(first)
        self.leader: GraphView | None = None
        self._others = {first: second, second: first}
        self._centre = QPointF()
        self._resting = QTimer(self, singleShot=True, interval=_MILLISECONDS_AT_REST)
        self._resting.timeout.connect(self._align)
        for view, other in self._others.items():
            other.guide = view.canvas
            view.canvas.moved.connect(partial(self._carry, view))
            view.seen.connect(partial(self._seen, view))

    def lead(self, view: GraphView | None) -> None:
        """With None, they part."""
        joined, self.leader = self.leader is None, view
        for own in self._others:
            own.buttons.setVisible(view in (None, own))
            own.canvas.heading = GRAPH_TITLES[own.graph] if view else ""
        if view:
            self._centre = view.canvas.area().center()
            if joined:
                self._align()

    def _carry(self, view: GraphView) -> None:
        """By as much at once. The two differ in length, so they are aligned when the leader comes to rest."""
        if view is self.leader:
            canvas, centre = self._others[view].canvas, view.canvas.area().center()
            target = canvas.area().center() + centre - self._centre
            canvas.zoom, self._centre = view.canvas.zoom, centre
            canvas.place(target, canvas.middle())
            self._resting.start()

    def _seen(self, view: GraphView) -> None:
        if view is self.leader:
            self._align()

    def _align(self) -> None:
        self._resting.stop()
        if (view := self.leader) and view.sight:
            look = view.asking.look
            self._others[view].ask(
                folding=look.folding,
                selection=look.selection,
                trace=look.trace,
                named_in=view.graph,
                landmarks_in=view.graph,
            )
