"""How far each stage of a run has come, and how long it took."""

import time
from dataclasses import dataclass, replace
from enum import StrEnum

from omforge.views.progress import ProgressEvent, Stage


class State(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Step:
    event: ProgressEvent
    state: State = State.RUNNING
    seconds: float = 0.0


class Timeline:
    """A stage that comes round again, as drawing does, adds to its own time."""

    def __init__(self) -> None:
        self._steps: dict[Stage, Step] = {}
        self._running: Stage | None = None
        self._latest = Stage.READ
        self._since = 0.0

    @property
    def stage(self) -> Stage:
        """The one last heard of."""
        return self._latest

    @property
    def steps(self) -> tuple[Step, ...]:
        elapsed = time.monotonic() - self._since
        return tuple(
            replace(step, seconds=round(step.seconds + elapsed, 1)) if stage is self._running else step
            for stage, step in self._steps.items()
        )

    def add(self, event: ProgressEvent) -> None:
        self.end(State.DONE)
        earlier = self._steps.get(event.stage, Step(event))
        if not event.message and (event.total or not earlier.event.total):  # it may be a count's unit
            event = replace(event, message=earlier.event.message)
        self._steps[event.stage] = Step(event, State.RUNNING, earlier.seconds)
        self._running = self._latest = event.stage
        self._since = time.monotonic()
        if event.finished:
            self.end(State.DONE)

    def end(self, state: State) -> None:
        if self._running:
            step = self._steps[self._running]
            self._steps[self._running] = Step(
                step.event, state, step.seconds + time.monotonic() - self._since
            )
            self._running = None
