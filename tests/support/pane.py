"""The graph pane with a viewer behind it in this process, which answers only when it is let."""

import threading

from PySide6.QtCore import Qt

from omforge.framing import Decoder, encode
from omforge.scene.viewer import Viewer
from omforge.views.viewer import Look, Stop
from omforge_gui.graph.atlas import head_of
from omforge_gui.graph.pane import GraphPane
from tests.support.scenes import boxes_of, show


class Desk:
    def __init__(self, qtbot):
        self.qtbot, self.pane, self.queries = qtbot, GraphPane(), []
        self.viewer = Viewer(self._deliver)
        self.pane.asked.connect(self.queries.append)
        qtbot.addWidget(self.pane)
        qtbot.addWidget(self.pane.inspector)
        self.pane.resize(900, 640)
        with qtbot.waitExposed(self.pane):
            self.pane.show()

    def show(self, source, **settings):
        show(self.viewer, source, **settings)
        return self.settle()

    def settle(self):
        while self.queries:
            query = _piped(self.queries.pop(0))
            if isinstance(query, Look):
                self._deliver(self.viewer.look(query, threading.Event()))
            elif not isinstance(query, Stop):
                self._deliver(self.viewer.weigh(query))
        return self

    @property
    def view(self):
        return self.pane.view

    @property
    def canvas(self):
        return self.view.canvas

    @property
    def titles(self):
        return [box.title for box in boxes_of(self.view.scene).values()]

    def pixel(self, name, view=None):
        """Of the middle of the box with this id, or else this title."""
        view = view or self.view
        boxes = boxes_of(view.scene)
        box = boxes.get(name) or next(box for box in boxes.values() if box.title == name)
        return view.canvas.to_pixel(head_of(box).center()).toPoint()

    def in_view(self, name):
        return self.canvas.viewport().rect().contains(self.pixel(name))

    def click(self, name):
        self.qtbot.mouseClick(self.canvas.viewport(), Qt.MouseButton.LeftButton, pos=self.pixel(name))
        self.settle()

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(self.canvas, key, modifier)
        return self.settle().view.selection

    def go_to(self, name):
        self.pane.go_to(name, self.pane.graph)
        self.settle()

    def _deliver(self, reply):
        self.pane.receive(_piped(reply))


def _piped(message):
    return Decoder().feed(encode(message))[0]
