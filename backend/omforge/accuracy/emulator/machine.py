"""The emulator as its child holds it. Like nodes share a session, and a new precision loads nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np

from omforge.accuracy.emulator.program import Outcome, Precision, Program, Rounding
from omforge.accuracy.emulator.run import Arrays, Run, State


@dataclass(frozen=True)
class _Checkpoint:
    """The tensors alive before step `at` of a run. `setting` is all else that can make two runs differ."""

    roundings: list[Rounding]
    setting: object
    at: int
    state: State


class Machine:
    """A search changes one node after another, so a quick run starts where the last one began to differ."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._sessions: dict[bytes, Any] = {}
        self._checkpoint: _Checkpoint | None = None

    @np.errstate(all="ignore")  # overflow and NaN are what is looked for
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
        start = (
            0 if expected is None else self._catch_up(run, precision.steps, _setting(precision, chip_feeds))
        )
        run.advance(start, len(self._program.steps))
        return run.finish()

    def _catch_up(self, run: Run, roundings: list[Rounding], setting: object) -> int:
        last, start = self._checkpoint, 0
        earlier = last.roundings if last and last.setting == setting else ()
        alike = sum(takewhile(bool, map(eq, roundings, earlier)))
        if last and 0 < last.at <= alike:
            run.state, start = last.state, last.at
        self._checkpoint = None
        run.advance(start, alike)
        self._checkpoint = _Checkpoint(roundings, setting, alike, run.state.copy())
        return alike


def _setting(precision: Precision, feeds: Arrays) -> object:
    fed = [
        (array.shape, array.tolist() if array.dtype.hasobject else array.tobytes())
        for array in feeds.values()
    ]
    return fed, precision.fed, precision.saturates, precision.clips_weights, precision.settles_comparisons
