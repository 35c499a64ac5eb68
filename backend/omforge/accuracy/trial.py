"""One prepared model against its reference, on every shape case."""

from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np

from omforge.accuracy.bench import Bench
from omforge.accuracy.cases import require_room_for_inputs, smaller_case
from omforge.accuracy.compare import Deviation, deviation
from omforge.accuracy.emulator.measure import is_float
from omforge.accuracy.inputs import InputSampler, Style, require_plain_types
from omforge.accuracy.pair import Pair, open_pair
from omforge.accuracy.stepwise import WrongTensor, first_wrong_tensor
from omforge.memory import collector_paused
from omforge.model.run import Arrays, InputsRefusedError, OutOfMemoryError, RunError
from omforge.model.summary import real_inputs
from omforge.passes.prepare import Prepared
from omforge.settings.input_shapes import ShapeCase
from omforge.settings.options import Settings

_DRAWS_TO_MOVE_AN_OUTPUT = 4


@dataclass(frozen=True)
class Fault:
    description: str
    tensor: WrongTensor | None = None


@dataclass
class Findings:
    """Cases go by their labels. `lowered` maps one that was too large to what was run in its place."""

    fault: Fault | None = None
    compared: list[str] = field(default_factory=list)
    unverified: dict[str, str] = field(default_factory=dict)
    lowered: dict[str, str] = field(default_factory=dict)
    ignores_inputs: bool = False
    runs_on_nothing: bool = False
    inner_tensors: int = 0
    tolerance: float = 0.0
    drifted: bool = False
    output_changes: dict[str, Deviation] = field(default_factory=dict)


@collector_paused()
def run_trial(bench: Bench, prepared: Prepared, settings: Settings, *, judge: bool = True) -> Findings:
    """Without `judge`, differences are only measured, and the one fault is not to run."""
    if fault := _changed_interface(prepared, types_may_change=bool(settings.enabled_rules)):
        return Findings(fault)
    with open_pair(bench, prepared, inner=judge) as pair:
        return _Trial(pair, prepared, settings, judge).run()


def _changed_interface(prepared: Prepared, types_may_change: bool) -> Fault | None:
    for kind, before, after in (
        ("inputs", real_inputs(prepared.reference.graph), real_inputs(prepared.model.graph)),
        ("outputs", list(prepared.reference.graph.outputs), list(prepared.model.graph.outputs)),
    ):
        if [value.name for value in before] != [value.name for value in after]:
            return Fault(f"The prepared model's {kind} are not the source's, by name or in order.")
        for old, new in zip(before, after, strict=True):
            if old.dtype and new.dtype and old.dtype != new.dtype and not types_may_change:
                return Fault(f"'{old.name}' is {new.dtype.numpy()} where the source has {old.dtype.numpy()}.")
    return None


@dataclass(frozen=True)
class _Started:
    """`again` is the source on the next draw, while it is not known that its outputs move."""

    style: Style
    feeds: Arrays
    expected: Arrays
    actual: Future[Arrays]
    again: Future[Arrays] | None


class _Trial:
    def __init__(self, pair: Pair, prepared: Prepared, settings: Settings, judge: bool) -> None:
        self._pair = pair
        self._bench = pair.bench
        self._shapes = prepared.shapes
        self._judge = judge
        self._sampler = InputSampler(prepared.reference, prepared.model, settings.input_ranges)
        self._outputs_move = not judge or not real_inputs(prepared.reference.graph)
        self._loaded = True
        self._findings = Findings(
            inner_tensors=len(set(pair.watched) - set(pair.outputs)),
            tolerance=max(map(pair.tolerance, pair.outputs)),
        )

    def run(self) -> Findings:
        findings = self._findings
        for done, case in enumerate(self._shapes.cases):
            self._bench.announce(case.label, done, len(self._shapes.cases))
            try:
                self._run_largest(case)
            except RunError as error:
                findings.unverified[case.label] = f"The source model cannot be run: {error}."
                findings.runs_on_nothing = not isinstance(error, InputsRefusedError)
                self._bench.prepared.abandon()
            if findings.fault:
                break
        findings.ignores_inputs = not self._outputs_move
        return findings

    def _run_largest(self, wanted: ShapeCase) -> None:
        case = wanted
        while True:
            try:
                for draw in range(2 if self._sampler.has_switch(case.shapes) else 1):
                    self._run_case(case, draw)
                break
            except OutOfMemoryError:
                self._bench.prepared.abandon()
                if (smaller := smaller_case(self._shapes, case)) is None:
                    raise
                case = smaller
        if case is not wanted:
            self._findings.lowered[wanted.label] = case.label
        if case.label not in self._findings.unverified:
            self._findings.compared.append(case.label)

    def _run_case(self, case: ShapeCase, draw: int) -> None:
        """Raises RunError if the source cannot run. If only the prepared model cannot, that is a fault."""
        if self._findings.fault:
            return
        started = self._start(case, draw)
        where = f" for {case.label}" if len(self._shapes.cases) > 1 else ""
        try:
            actual = self._bench.prepared.result(started.actual)
        except RunError as error:
            if isinstance(error, OutOfMemoryError) and smaller_case(self._shapes, case):
                raise
            self._findings.fault = Fault(f"The source runs{where}, but the prepared model does not: {error}.")
            return
        differing = self._compare(started.expected, actual)
        if differing and self._judge:
            self._findings.fault = self._find_fault(started, differing, where)
        if started.again:  # it has been running meanwhile
            self._outputs_move = self._moves(case, started, started.again, draw + 1)
        if name := self._output_with_nan(started.expected):
            self._findings.unverified[case.label] = (
                f"The source's output '{name}' holds NaN for every kind of input tried."
            )

    def _start(self, case: ShapeCase, draw: int) -> _Started:
        """Runs both sides on the first style of input that suits the source."""
        require_room_for_inputs(self._sampler.byte_size(case.shapes), self._bench.memory_limit)
        if not self._loaded:
            self._pair.load(self._pair.prepared)
            self._loaded = True
        refusals, runs_to_nan = [], []
        for style in Style:
            try:
                started = self._start_style(case, style, draw)
                if not self._output_with_nan(started.expected):
                    return started
                runs_to_nan.append(style)
            except InputsRefusedError as error:
                refusals.append(error)
            self._bench.prepared.abandon()
        if runs_to_nan:  # whatever is not NaN can still show a fault
            return self._start_style(case, runs_to_nan[0], draw)
        raise refusals[0]

    def _start_style(self, case: ShapeCase, style: Style, draw: int) -> _Started:
        feeds = self._sampler.sample(case.shapes, style, draw)
        require_plain_types(feeds)
        expected = self._bench.reference.run(feeds)
        actual = self._bench.prepared.run(self._pair.for_prepared(feeds))
        again = None if self._outputs_move else self._draw_again(case, style, draw + 1)
        return _Started(style, feeds, self._bench.reference.result(expected), actual, again)

    def _compare(self, expected: Arrays, actual: Arrays) -> list[str]:
        """Nothing if all match. Else also those that barely do, as the model may have magnified one."""
        pair, changes = self._pair, self._findings.output_changes
        found = {}
        for name in pair.watched:
            self._bench.tick()
            found[name] = pair.deviation(name, expected, actual)
        for name in pair.outputs:
            changes[name] = max(found[name], changes.get(name, Deviation()), key=lambda item: item.worst)
        if all(found[name].within(pair.tolerance(name)) for name in found):
            return []
        return [name for name in found if not found[name].within(pair.step_tolerance(name))]

    def _find_fault(self, started: _Started, differing: list[str], where: str) -> Fault | None:
        self._bench.announce("looking into a difference")
        self._loaded = False
        try:
            wrong = first_wrong_tensor(self._pair, started.feeds, started.expected, differing)
        except RunError as error:
            return Fault(f"'{differing[0]}' differs{where}, and its step could not be run alone: {error}.")
        if wrong is None:
            self._findings.drifted = True
            return None
        if wrong.shapes[0] != wrong.shapes[1]:
            how = f"has shape {list(wrong.shapes[1])} where the source has {list(wrong.shapes[0])}"
        elif np.isinf(wrong.deviation.worst):
            how = "differs from the source's in a NaN or an infinity"
        else:
            how = f"differs from the source's by up to {wrong.deviation.largest_difference:.3g}"
        return Fault(f"Tensor '{wrong.name}' {how}{',' + where if where else ''}.", wrong)

    def _draw_again(self, case: ShapeCase, style: Style, draw: int) -> Future[Arrays]:
        return self._bench.reference.run(self._sampler.sample(case.shapes, style, draw), self._pair.outputs)

    def _moves(self, case: ShapeCase, started: _Started, pending: Future[Arrays], draw: int) -> bool:
        for next_draw in range(draw + 1, draw + 1 + _DRAWS_TO_MOVE_AN_OUTPUT):
            try:
                outputs = self._bench.reference.result(pending)
                if any(deviation(started.expected[name], outputs[name]).worst for name in outputs):
                    return True
            except InputsRefusedError:
                pass
            if next_draw < draw + _DRAWS_TO_MOVE_AN_OUTPUT:
                pending = self._draw_again(case, started.style, next_draw)
        return False

    def _output_with_nan(self, results: Arrays) -> str | None:
        floats = (name for name in self._pair.outputs if is_float(results[name]))
        return next((name for name in floats if np.isnan(results[name]).any()), None)
