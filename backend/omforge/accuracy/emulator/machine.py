"""The emulator as its child holds it. Like nodes share a session, and a new precision loads nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from omforge.accuracy.emulator.program import Outcome, Precision, Program
from omforge.accuracy.emulator.run import Arrays, Run, State


@dataclass(frozen=True)
class _Checkpoint:
    """The tensors alive before step `at` of a run whose steps were rounded as `roundings` say."""

    roundings: list[object]
    at: int
    state: State


class Machine:
    """A search changes one node after another, so a quick run starts where the last one began to differ."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._sessions: dict[bytes, Any] = {}
        self._checkpoint: _Checkpoint | None = None

    def __call__(
        self,
        open_session: Callable[[bytes, str], Any],
        precision: Precision,
        feeds: Arrays,
        chip_feeds: Arrays,
        expected: Arrays | None,
    ) -> Outcome:
        """Given the `expected` outputs, the run is quick: it measures only those."""

        def apply(model: bytes, inputs: dict[str, Any]) -> list[Any]:
            if model not in self._sessions:
                self._sessions[model] = open_session(model, self._program.weights_root)
            return list(self._sessions[model].run(None, inputs))

        run = Run(self._program, apply, precision, expected)
        run.feed(feeds, chip_feeds)
        start = 0 if expected is None else self._catch_up(run, self._roundings(precision, chip_feeds))
        run.advance(start, len(self._program.steps))
        return run.finish()

    def _roundings(self, precision: Precision, feeds: Arrays) -> list[object]:
        """For each step, all that can make it differ between runs. The first also answers for the inputs."""
        stored = precision.stored
        fed = [
            (array.shape, array.tolist() if array.dtype.hasobject else array.tobytes(), stored.get(name))
            for name, array in feeds.items()
        ]
        whole_run = fed, precision.saturates, precision.clips_weights, precision.settles_comparisons
        return [
            (
                precision.reads.get(step.node),
                precision.bodies.get(step.node),
                [stored.get(name) for name in step.outputs],
                None if at else whole_run,
            )
            for at, step in enumerate(self._program.steps)
        ]

    def _catch_up(self, run: Run, roundings: list[object]) -> int:
        last, start = self._checkpoint, 0
        pairs = zip(roundings, last.roundings if last else (), strict=False)
        alike = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        if last and 0 < last.at <= alike:
            run.state, start = last.state, last.at
        self._checkpoint = None
        run.advance(start, alike)
        self._checkpoint = _Checkpoint(roundings, alike, run.state.copy())
        return alike
