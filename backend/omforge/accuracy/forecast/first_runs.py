"""Finds samples that the exact model accepts, the user's or made-up ones, by running them as planned."""

from collections.abc import Iterator

import numpy as np

from omforge.accuracy.cases import require_room_for_inputs, smaller_case
from omforge.accuracy.emulator.measure import FLOAT16_MAX, is_float
from omforge.accuracy.emulator.program import Outcome
from omforge.accuracy.forecast.emulation import Emulation
from omforge.accuracy.inputs import InputSampler, Style, require_plain_types
from omforge.accuracy.limits import Limits
from omforge.accuracy.samples.files import bad_sample
from omforge.accuracy.samples.given import read_samples
from omforge.accuracy.samples.ports import Sample, input_ports
from omforge.accuracy.samples.synthetic import largest_case, synthetic_sample
from omforge.model.run import InputsRefusedError, OutOfMemoryError
from omforge.settings.input_shapes import ShapeCase
from omforge.settings.options import Settings

FirstRun = tuple[Sample, Outcome]
_FEW_ELEMENTS = 16


class FirstRuns:
    """Raises RunError if the exact model cannot be run."""

    def __init__(self, emulation: Emulation, settings: Settings) -> None:
        self._emulation, self._settings = emulation, settings
        self._limits = Limits(settings.tolerance)
        self._ports = input_ports(emulation.prepared)
        self.samples_found = 0

    def given(self) -> Iterator[FirstRun]:
        settings, place, shapes = self._settings, self._emulation.place, self._emulation.prepared.shapes
        assert settings.samples
        samples, self.samples_found = read_samples(
            settings.samples, settings, self._ports, shapes, place.tick
        )
        for done, sample in enumerate(samples):
            place.announce(sample.label, done, len(samples))
            try:
                yield self._run(sample)
            except InputsRefusedError as error:
                self.made_up()  # a model that runs on nothing is no fault of a sample's
                summary = f"The source model cannot be run on the sample '{sample.label}'."
                raise bad_sample(summary, "Check the sample's values.", f"The reason: {error}.") from None

    def made_up(self) -> list[FirstRun]:
        prepared = self._emulation.prepared
        sampler = InputSampler(prepared.reference, prepared.model, self._settings.input_ranges)
        case = largest_case(prepared.shapes)
        while True:
            try:
                return self._draws(sampler, case)
            except OutOfMemoryError:
                if (smaller := smaller_case(prepared.shapes, case)) is None:
                    raise
                case = smaller

    def _draws(self, sampler: InputSampler, case: ShapeCase) -> list[FirstRun]:
        require_room_for_inputs(sampler.byte_size(case.shapes), self._emulation.place.memory_limit)
        self._emulation.place.announce(case.label * (len(self._emulation.prepared.shapes.cases) > 1))
        first = self._draw(sampler, case, 0)
        if sampler.has_switch(case.shapes):
            return [first, self._draw(sampler, case, 1)]
        if self._may_be_chance(first[1]):
            return [min(first, self._draw(sampler, case, 1), key=lambda run: self._limits.excess(run[1]))]
        return [first]

    def _draw(self, sampler: InputSampler, case: ShapeCase, draw: int) -> FirstRun:
        refusals = []
        for style in Style:
            try:
                return self._run(synthetic_sample(sampler, self._ports, case, style, draw))
            except InputsRefusedError as error:
                refusals.append(error)
        raise refusals[0]

    def _run(self, sample: Sample) -> FirstRun:
        require_plain_types(sample.feeds)
        outcome = self._emulation.run(self._emulation.precision(), sample)
        for name, array in outcome.expected.items():
            if is_float(array) and np.isnan(array).any():
                raise InputsRefusedError(f"its output '{name}' holds NaN even without rounding")
        return sample, outcome

    def _may_be_chance(self, outcome: Outcome) -> bool:
        """A lone score that happens to come out near 0 has a large relative error."""
        wrong = [name for name, found in outcome.outputs.items() if found.error > self._limits.of(found)]
        out_of_range = max(outcome.peaks.values(), default=0.0) > FLOAT16_MAX
        return (
            bool(wrong) and not out_of_range and all(outcome.expected[n].size < _FEW_ELEMENTS for n in wrong)
        )
