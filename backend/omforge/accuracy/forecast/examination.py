"""The samples, what the exact model makes of them, and how near to that is near enough."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from omforge.accuracy.cases import smaller_case
from omforge.accuracy.emulator.measure import FLOAT16_MAX, Measure, is_float
from omforge.accuracy.emulator.program import Kind, Outcome, Precision
from omforge.accuracy.forecast.emulation import Emulation
from omforge.accuracy.forecast.precision import with_rounded_weights
from omforge.accuracy.inputs import InputSampler, Style
from omforge.accuracy.limits import Limits
from omforge.accuracy.samples.files import bad_sample
from omforge.accuracy.samples.given import read_samples
from omforge.accuracy.samples.ports import Sample, input_ports
from omforge.accuracy.samples.synthetic import largest_case, synthetic_sample
from omforge.model.run import Arrays, InputsRefusedError, OutOfMemoryError, RunError
from omforge.settings.input_shapes import ShapeCase
from omforge.settings.options import OPTIONS, Settings

_FEW_ELEMENTS = 16
_INPUT_SHARE_OF_MEMORY = 8


@dataclass
class Result:
    """The run of the worst sample, and each output at its worst over all."""

    worst: Outcome
    outputs: dict[str, Measure]


class Examination:
    """Making one runs the model as planned. Raises RunError if the exact model cannot be run."""

    def __init__(self, emulation: Emulation, settings: Settings) -> None:
        self.emulation = emulation
        self.limits = Limits(settings.tolerance)
        self.synthetic = settings.samples is None
        self.samples: list[Sample] = []
        self.expected: list[Arrays] = []
        self.samples_found = 0
        self.runs = 0
        self._ports = input_ports(emulation.prepared)
        self._planned = emulation.precision()
        self._likeliest_to_fail = 0
        self.planned = self._merged(
            self._synthetic_runs(settings) if self.synthetic else self._runs(settings)
        )
        if not self.passed(self.planned):
            self._try_following_comparisons()
        usual = settings.tolerance == OPTIONS["tolerance"].default
        if self.synthetic and usual and not self.passed(self.planned):
            self._allow_for_noise()

    def passed(self, result: Result) -> bool:
        return self.limits.excess(result.worst) <= 1

    def result(self, precision: Precision) -> Result:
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
        for outcome in outcomes:
            if worst is None or self.limits.excess(outcome) > self.limits.excess(worst):
                worst = outcome
            for name, found in outcome.outputs.items():
                outputs[name] = max(
                    found, outputs.get(name, found), key=lambda m: m.error / self.limits.of(m)
                )
        assert worst
        return Result(worst, outputs)

    def _kept(self, sample: Sample, outcome: Outcome) -> Outcome:
        self.samples.append(sample)
        self.expected.append(outcome.expected)
        return outcome

    def _runs(self, settings: Settings) -> Iterable[Outcome]:
        assert settings.samples
        place, shapes = self.emulation.place, self.emulation.prepared.shapes
        samples, self.samples_found = read_samples(
            settings.samples, settings, self._ports, shapes, place.tick
        )
        for done, sample in enumerate(samples):
            place.announce(sample.label, done, len(samples))
            try:
                outcome = self._run_exactly(sample)
            except InputsRefusedError as error:
                self._require_runnable(settings)
                summary = f"The source model cannot be run on the sample '{sample.label}'."
                raise bad_sample(summary, "Check the sample's values.", f"The reason: {error}.") from None
            yield self._kept(sample, outcome)

    def _require_runnable(self, settings: Settings) -> None:
        """A model that runs on nothing is no fault of a sample's."""
        next(iter(self._synthetic_runs(settings)))

    def _synthetic_runs(self, settings: Settings) -> list[Outcome]:
        prepared = self.emulation.prepared
        sampler = InputSampler(prepared.reference, prepared.model, settings.input_ranges)
        case = largest_case(prepared.shapes)
        while True:
            try:
                return [self._kept(*run) for run in self._draws(sampler, case)]
            except OutOfMemoryError:
                if (smaller := smaller_case(prepared.shapes, case)) is None:
                    raise
                case = smaller

    def _draws(self, sampler: InputSampler, case: ShapeCase) -> list[tuple[Sample, Outcome]]:
        if sampler.byte_size(case.shapes) * _INPUT_SHARE_OF_MEMORY > self.emulation.place.memory_limit:
            raise OutOfMemoryError("its inputs alone would take too much memory")
        self.emulation.place.announce(case.label)
        first = self._draw(sampler, case, 0)
        if sampler.has_switch(case.shapes):
            return [first, self._draw(sampler, case, 1)]
        if self._may_be_chance(first[1]):
            return [min(first, self._draw(sampler, case, 1), key=lambda run: self.limits.excess(run[1]))]
        return [first]

    def _draw(self, sampler: InputSampler, case: ShapeCase, draw: int) -> tuple[Sample, Outcome]:
        refusals = []
        for style in Style:
            sample = synthetic_sample(sampler, self._ports, case, style, draw)
            try:
                return sample, self._run_exactly(sample)
            except InputsRefusedError as error:
                refusals.append(error)
        raise refusals[0]

    def _run_exactly(self, sample: Sample) -> Outcome:
        for name, array in sample.feeds.items():
            if array.dtype.isbuiltin != 1:
                raise RunError(f"onnxruntime cannot be handed the input '{name}', which is {array.dtype}")
        outcome = self.emulation.run(self._planned, sample)
        for name, array in outcome.expected.items():
            if is_float(array) and np.isnan(array).any():
                raise InputsRefusedError(f"its output '{name}' holds NaN even without rounding")
        return outcome

    def _may_be_chance(self, outcome: Outcome) -> bool:
        """A lone score that happens to come out near 0 has a large relative error."""
        wrong = [name for name, found in outcome.outputs.items() if found.error > self.limits.of(found)]
        out_of_range = max(outcome.peaks.values(), default=0.0) > FLOAT16_MAX
        return (
            bool(wrong) and not out_of_range and all(outcome.expected[n].size < _FEW_ELEMENTS for n in wrong)
        )

    def _try_following_comparisons(self) -> None:
        """A spline that is handed the exact run's piece, with numbers from just outside it, can go wild."""
        emulation, ties = self.emulation, set(self.planned.worst.ties)
        if any(step.kind is Kind.COMPARES and step.node in ties for step in emulation.program.steps):
            emulation.settles_comparisons = False
            followed = self.result(self._planned)
            if 2 * self.limits.excess(followed.worst) < self.limits.excess(self.planned.worst):
                self.planned = followed
            else:
                emulation.settles_comparisons = True

    def _allow_for_noise(self) -> None:
        """Some models magnify any noise on made-up inputs. That says nothing of real ones."""
        self.emulation.place.announce("measuring how the model bears noise")
        control = with_rounded_weights(self.emulation.model, self._planned)
        for sample, expected in zip(self.samples, self.expected, strict=True):
            for name, found in self.emulation.run(control, sample, expected).outputs.items():
                if math.isfinite(found.error):
                    self.limits.noise[name] = max(found.error, self.limits.noise.get(name, 0.0))
        if self.passed(self.planned) and any(map(self.planned.worst.overflows, self.emulation.program.steps)):
            self.limits.noise.clear()  # it would hide the overflow
