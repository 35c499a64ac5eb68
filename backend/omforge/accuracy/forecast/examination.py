"""The samples, what the exact model makes of them, and how near to that is near enough."""

import math
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap

from omforge.accuracy.compare import deviation
from omforge.accuracy.emulator.measure import FLOAT16_MAX, Measure
from omforge.accuracy.emulator.program import Kind, Outcome, Precision
from omforge.accuracy.forecast.emulation import Emulation
from omforge.accuracy.forecast.first_runs import FirstRuns
from omforge.accuracy.forecast.precision import with_rounded_weights
from omforge.accuracy.forecast.ranges import Ranges
from omforge.accuracy.limits import Limits
from omforge.accuracy.pair import TOLERANCE
from omforge.accuracy.samples.ports import Sample
from omforge.model.run import Arrays, RunError
from omforge.settings.options import OPTIONS, Settings

_USUAL_TOLERANCE = OPTIONS["tolerance"].default


@dataclass
class Result:
    """The run of the worst sample with the peaks of all, and each output at its worst over all."""

    worst: Outcome
    outputs: dict[str, Measure]


class Examination:
    """Making one runs the model as planned. Raises RunError if the exact model cannot be run.

    `overflowing` are the nodes with an overflow that nothing undoes. It ruins some tokens or pixels, however
    few, so if the examination `is_strict` a mend leaves none, even where the outputs would pass.
    """

    def __init__(self, emulation: Emulation, settings: Settings) -> None:
        self.emulation = emulation
        self.limits = Limits(settings.tolerance)
        self.synthetic = settings.samples is None
        self.is_strict = settings.tolerance >= _USUAL_TOLERANCE
        self.samples: list[Sample] = []
        self.expected: list[Arrays] = []
        self.runs = 0
        self._settings = settings
        self._likeliest_to_fail = 0
        first = FirstRuns(emulation, settings)
        self.planned = self._merged(starmap(self._kept, first.made_up() if self.synthetic else first.given()))
        self.samples_found = first.samples_found
        self.overflowing = self.nodes_past(FLOAT16_MAX, self.planned.worst.peaks)
        if not self.passed(self.planned):
            self._try_following_comparisons()
        if not self.passed(self.planned) and not self.overflowing:
            self.limits = self.allowing_for_noise().limits

    @property
    def takes_tokens(self) -> bool:
        return any(array.dtype.kind in "iu" and array.size > 1 for array in self.samples[0].feeds.values())

    @cached_property
    def reach(self) -> dict[str, float]:
        """The peaks to make room for. Some texts give numbers a thousand times those of others, and any
        tokens are valid, so made-up ones count beside the samples."""
        peaks = dict(self.planned.worst.peaks)
        if self.takes_tokens and not self.synthetic:
            with suppress(RunError):
                for _, outcome in FirstRuns(self.emulation, self._settings).made_up():
                    _raise_peaks(peaks, outcome)
        return peaks

    def nodes_past(self, size: float, peaks: dict[str, float]) -> list[str]:
        return Ranges(self.emulation.model.graph, peaks, size).nodes_in_float16(self.emulation.numerics)

    def repeated_on(self, emulation: Emulation) -> "Examination | None":
        """With the same samples, on a rewritten model. None if its exact results are not this one's."""
        repeated = copy(self)
        vars(repeated).pop("reach", None)
        repeated.emulation = emulation
        outcomes = [emulation.run(emulation.precision(), sample) for sample in self.samples]
        for expected, outcome in zip(self.expected, outcomes, strict=True):
            changes = (deviation(expected[name], outcome.expected[name]) for name in expected)
            if not all(change.within(TOLERANCE) for change in changes):
                return None
        repeated.runs, repeated.planned = self.runs + 1, self._merged(outcomes)
        repeated.overflowing = repeated.nodes_past(FLOAT16_MAX, repeated.planned.worst.peaks)
        return repeated

    def allowing_for_noise(self) -> "Examination":
        """Some models magnify any noise on made-up inputs. That says nothing of real ones."""
        if not self.synthetic or self.limits.noise or self.limits.tolerance != _USUAL_TOLERANCE:
            return self
        self.emulation.place.announce("measuring how the model bears noise")
        control = with_rounded_weights(self.emulation.model, self.emulation.precision())
        noise: dict[str, float] = {}
        for sample, expected in zip(self.samples, self.expected, strict=True):
            for name, found in self.emulation.run(control, sample, expected).outputs.items():
                if math.isfinite(found.error):
                    noise[name] = max(found.error, noise.get(name, 0.0))
        lenient = copy(self)
        lenient.limits = Limits(self.limits.tolerance, noise)
        return lenient

    def passed(self, result: Result) -> bool:
        return self.limits.excess(result.worst) <= 1

    def result(self, precision: Precision) -> Result:
        self.runs += 1
        return self._merged(self.emulation.run(precision, sample) for sample in self.samples)

    def passes(self, precision: Precision, emulation: Emulation | None = None) -> bool:
        """Quicker than `result`. Another `emulation` must be of an equivalent model."""
        self.runs += 1
        for at in sorted(range(len(self.samples)), key=lambda at: at != self._likeliest_to_fail):
            outcome = (emulation or self.emulation).run(precision, self.samples[at], self.expected[at])
            if self.limits.excess(outcome) > 1:
                self._likeliest_to_fail = at
                return False
        return True

    def _merged(self, outcomes: Iterable[Outcome]) -> Result:
        worst: Outcome | None = None
        outputs: dict[str, Measure] = {}
        peaks: dict[str, float] = {}
        for outcome in outcomes:
            _raise_peaks(peaks, outcome)
            if worst is None or self.limits.excess(outcome) > self.limits.excess(worst):
                worst = outcome
            for name, found in outcome.outputs.items():
                outputs[name] = max(
                    found, outputs.get(name, found), key=lambda m: m.error / self.limits.of(m)
                )
        assert worst
        return Result(replace(worst, peaks=peaks), outputs)

    def _kept(self, sample: Sample, outcome: Outcome) -> Outcome:
        self.samples.append(sample)
        self.expected.append(outcome.expected)
        return outcome

    def _try_following_comparisons(self) -> None:
        """A spline that is handed the exact run's piece, with numbers from just outside it, can go wild."""
        emulation, ties = self.emulation, set(self.planned.worst.ties)
        if any(step.kind is Kind.COMPARES and step.node in ties for step in emulation.program.steps):
            emulation.settles_comparisons = False
            followed = self.result(emulation.precision())
            if 2 * self.limits.excess(followed.worst) < self.limits.excess(self.planned.worst):
                self.planned = followed
            else:
                emulation.settles_comparisons = True


def _raise_peaks(peaks: dict[str, float], outcome: Outcome) -> None:
    peaks |= {name: max(peak, peaks.get(name, 0.0)) for name, peak in outcome.peaks.items()}
