"""One graph's side of the talk with the worker: one look at a time, each made from the answer to the last."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

from omforge.views.scene import Graph
from omforge.views.viewer import Look, Move, Sight, Stop, ViewerQuery

Changes = dict[str, Any]


class Asking:
    """`look` is what is on show. Changes to it count only once they are answered, so they can be given up."""

    def __init__(
        self, graph: Graph, send: Callable[[ViewerQuery], None], landmarks: Callable[[Changes], Changes]
    ):
        self.look = Look(graph)
        self._send, self._landmarks = send, landmarks
        self._serials = count(1)
        self._serial = 0
        self._published = False
        self._queue: list[Changes] = []

    @property
    def busy(self) -> bool:
        return self._published and bool(self._queue)

    def ask(self, **changes: Any) -> None:
        waiting = self._queue[bool(self._serial) :]
        # A move starts from where the last one ended. Anything else is superseded.
        if waiting and waiting[-1].get("move", Move.STAY) in (Move.STAY, Move.MATCH):
            waiting[-1].update(changes)
        else:
            self._queue.append(changes)
        self._next()

    def published(self) -> None:
        """What is unanswered is asked again, as it may have gone to a worker that has died."""
        self._published, self._serial = True, 0
        self._queue = self._queue or [{}]
        self._next()

    def awaits(self, serial: int) -> bool:
        return serial == self._serial

    def answered(self, sight: Sight | None, show: Callable[[], None]) -> None:
        """With no sight, the look has failed. `show` runs before the next is made."""
        self._queue.pop(0)
        if sight:
            self.look = replace(sight.look, move=Move.STAY, named_in=None, landmarks=(), landmarks_in=None)
        self._serial = 0
        show()
        self._next()

    def give_up(self) -> None:
        if self._serial:
            self._send(Stop(self.look.graph))
        self._serial = 0
        # What is said of the graph still has to be shown.
        kept: Changes = {
            name: own[name]
            for own in self._queue
            for name in ("problems", "colouring", "comparing")
            if name in own
        }
        self._queue = [kept] if kept else []
        self._next()

    def start_afresh(self) -> None:
        self._published, self._serial, self._queue = False, 0, []
        self.look = Look(self.look.graph)

    def _next(self) -> None:
        if self.busy and not self._serial:
            self._serial, changes = next(self._serials), self._queue[0]
            self._send(replace(self.look, serial=self._serial, **changes | self._landmarks(changes)))
