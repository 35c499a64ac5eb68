"""Runs a model node by node, exactly and as the chip would, in step.

Each pair of tensors is compared whole and dropped after its last reader, and a weight is in memory only while
it is used.
"""

import mmap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from omforge.accuracy.emulator.measure import BROKEN, is_float, measure, measure_output, peak_of
from omforge.accuracy.emulator.program import (
    DECIDING,
    Array,
    Events,
    Format,
    Kind,
    Outcome,
    Precision,
    Program,
    Rounding,
    Step,
    Stored,
)
from omforge.accuracy.emulator.rounding import Rounder
from omforge.accuracy.emulator.ties import decide_apart, is_near_tie, settled_step

Arrays = Mapping[str, Array]
_NO_BOUND = 1e30  # a constant this large, such as a Clip's, stands for infinity


@dataclass
class State:
    exact: dict[str, Any]
    chip: dict[str, Any]
    formats: dict[str, Format | None]
    constants: set[str]

    def copy(self) -> "State":
        return State(dict(self.exact), dict(self.chip), dict(self.formats), set(self.constants))


class Run:
    def __init__(
        self,
        program: Program,
        run: Callable[[bytes, dict[str, Any]], list[Any]],
        precision: Precision,
        expected: Arrays | None,
    ) -> None:
        self._program, self._run, self._precision, self._expected = program, run, precision, expected
        self._detailed = expected is None
        self._rounder = Rounder(precision, lambda to, array: run(program.casters[to], {"x": array})[0])
        self._outcome = Outcome()
        self.state = State({}, {}, {}, set(program.weights))

    def feed(self, feeds: Arrays, chip_feeds: Arrays) -> None:
        self.state.exact.update(feeds)
        for name, array in chip_feeds.items():
            self._store(name, array, None, self._precision.fed.get(name), None)

    def advance(self, start: int, end: int) -> None:
        steps = zip(self._program.steps, self._precision.steps, strict=True)
        for step, rounding in islice(steps, start, end):
            self._step(step, rounding)

    def finish(self) -> Outcome:
        for name in self._program.outputs:
            self._return(name)
        return self._outcome

    @cached_property
    def _makers(self) -> dict[str, str]:
        return {name: step.node for step in self._program.steps for name in step.outputs}

    def _step(self, step: Step, rounding: Rounding) -> None:
        weights = self._program.weights
        loaded = {name: _load(weights[name]) for name in step.inputs if name in weights}
        self.state.exact.update(loaded)
        self.state.chip.update(loaded)
        if self._detailed or step.leads_to_decision:
            inputs = [self.state.exact[name] for name in step.inputs]
            self.state.exact.update(zip(step.outputs, self._apply(step, step.model, inputs), strict=True))
        if all(name in self.state.chip for name in step.inputs):
            self._emulate(step, rounding)
        if self._detailed:
            self._measure(step)
        for name in (*loaded, *step.frees):
            self.state.exact.pop(name, None)
            self.state.chip.pop(name, None)

    def _apply(self, step: Step, model: bytes, inputs: list[Any]) -> list[Any]:
        try:
            return self._run(model, dict(zip(step.ports, inputs, strict=True)))
        except Exception as error:  # its model is shared, and so has no name
            raise RuntimeError(f"At '{step.node}': {str(error) or type(error).__name__}") from None

    def _emulate(self, step: Step, rounding: Rounding) -> None:
        events = self._outcome.events.setdefault(step.node, Events()) if self._detailed else None
        planned = rounding.reads
        formats = [planned[slot] if 0 <= slot < len(planned) else None for slot in step.slots]
        # Of a table, only the rows that are read need rounding.
        of_rows = (
            formats[0] if step.kind is Kind.LOOKS_UP and step.inputs[0] in self.state.constants else None
        )
        if of_rows:
            formats[0] = None
        inputs = [self._read(name, to, events) for name, to in zip(step.inputs, formats, strict=True)]
        try:
            results = self._apply(step, rounding.model or step.model, inputs)
        except Exception:  # rounding has put an index or a size out of range
            self._outcome.broken.append(step.node)
            return
        if of_rows and is_float(results[0]):
            results[0] = self._rounder.round(results[0], of_rows, events, weight=True)
        if step.kind in DECIDING and (step.kind is not Kind.COMPARES or self._precision.settles_comparisons):
            results = self._settle_ties(step, inputs, results)
        if not planned and self.state.constants.issuperset(step.inputs):
            self.state.constants.update(step.outputs)  # the compiler folds it into a weight
        held = (
            formats[0] or self.state.formats.get(step.inputs[0]) if step.kind is Kind.REARRANGES else of_rows
        )
        for slot, name, result in zip(step.output_slots, step.outputs, results, strict=True):
            self._store(name, result, held, rounding.writes[slot] if rounding.writes else None, events)

    def _read(self, name: str, to: Format | None, events: Events | None) -> Any:
        value = self.state.chip[name]
        if to is None or to == self.state.formats.get(name) or not is_float(value):
            return value
        return self._rounder.round(value, to, events, weight=name in self.state.constants)

    def _store(
        self, name: str, value: Any, held: Format | None, to: Format | None, events: Events | None
    ) -> None:
        self.state.chip[name], self.state.formats[name] = value, held
        if to and name not in self.state.constants:
            self.state.chip[name], self.state.formats[name] = self._read(name, to, events), to

    def _settle_ties(self, step: Step, inputs: list[Any], results: list[Any]) -> list[Any]:
        exact_inputs = [self.state.exact[name] for name in step.inputs]
        exact = [self.state.exact[name] for name in step.outputs]
        settled = results
        if step.kind is Kind.STEPS:
            settled = [settled_step(exact_inputs[0], inputs[0], exact[0], results[0])]
        elif decide_apart(exact, results) and is_near_tie(exact_inputs, inputs):
            settled = exact
        if settled[-1] is not results[-1]:
            self._outcome.ties.append(step.node)
        return settled

    def _measure(self, step: Step) -> None:
        tensors = self._outcome.tensors
        if step.kind is not Kind.LOOKS_UP:
            self._outcome.elements += sum(getattr(self.state.exact[name], "size", 0) for name in step.inputs)
        for name in step.outputs:
            source = step.inputs[0] if step.kind is Kind.REARRANGES else ""
            if name not in self.state.chip:
                tensors[name] = BROKEN._replace(peak=peak_of(_as_array(self.state.exact[name])))
            elif source in tensors and self.state.formats[name] == self.state.formats.get(source):
                tensors[name] = tensors[source]
            else:
                tensors[name] = measure(_as_array(self.state.exact[name]), _as_array(self.state.chip[name]))
            if tensors[name].peak:
                self._outcome.peaks[name] = tensors[name].peak
        # A weight or an input is not measured, and needs a look only if it overflowed.
        if self._outcome.events.get(step.node, Events()).overflow:
            for name in step.inputs:
                if name not in tensors and (peak := peak_of(_as_array(self.state.exact[name]))) < _NO_BOUND:
                    self._outcome.peaks[name] = peak

    def _return(self, name: str) -> None:
        if name in self._program.weights:
            self.state.exact[name] = self.state.chip[name] = np.array(_load(self._program.weights[name]))
        if self._expected is None:
            self._outcome.expected[name] = _as_array(self.state.exact[name])
        wanted = (self._expected or self._outcome.expected)[name]
        found = BROKEN
        if name in self.state.chip:
            events = self._outcome.events.get(self._makers.get(name, "")) if self._detailed else None
            got = self._read(name, self._precision.returned.get(name), events)
            found = measure_output(wanted, _as_array(got), self._program.floors.get(name, 0.0))
        self._outcome.outputs[name] = found


def _load(weight: Stored | Array) -> Array:
    """A map lasts as long as its array, so the pages of one weight leave with it."""
    if not isinstance(weight, Stored):
        return weight
    start = weight.offset - weight.offset % mmap.ALLOCATIONGRANULARITY
    size = int(np.prod(weight.shape)) * weight.dtype.itemsize + weight.offset - start
    with Path(weight.path).open("rb") as file:
        mapped = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ, offset=start)
    return np.ndarray(weight.shape, weight.dtype, mapped, weight.offset - start)


def _as_array(value: Any) -> Array:
    """A sequence becomes its elements, end to end."""
    if isinstance(value, np.ndarray):
        return value
    return np.concatenate([np.ravel(item) for item in value]) if value else np.empty(0, np.float32)
