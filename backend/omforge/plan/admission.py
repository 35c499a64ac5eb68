"""Whether an operator can work in a blocked layout at the shapes that it has, and on which ports."""

from functools import lru_cache
from typing import NamedTuple

import onnx_ir as ir

from omforge.chips.registry import FRACTAL_NZ, NC1HWC0, ND, NDC1HWC0, Entry, Layouts
from omforge.model.analysis.operands import int_list, slice_cuts
from omforge.model.analysis.operators import BROADCASTING
from omforge.model.graphs import attribute
from omforge.plan.layouts import BLOCK, element_count, is_blocked
from omforge.plan.precision import CASTS, FLOATS, Choice
from omforge.plan.sizes import Shapes
from omforge.plan.steps import Step, StepGraph
from omforge.views.plan import Sizes, SupportClass

_ELEMENTWISE_PATTERNS = ("agnostic", "broadcast")
_RANKS = {NC1HWC0: range(4, 5), NDC1HWC0: range(5, 6), FRACTAL_NZ: range(2, 9)}


class Ports(NamedTuple):
    """The format of each input, and the one that the outputs share."""

    inputs: tuple[str, ...]
    output: str


def is_elementwise(kind: str, entry: Entry) -> bool:
    return entry.pattern in _ELEMENTWISE_PATTERNS or kind in BROADCASTING or kind in ("PRelu", "Reciprocal")


@lru_cache(maxsize=1024)
def support_class(kind: str | None, choice: Choice) -> SupportClass | None:
    """A conversion that the compiler adds has no `kind`."""
    entry, row = choice.entry, choice.signature
    if entry is None or row is None:
        return None
    if kind is None or is_elementwise(kind, entry):
        return SupportClass.ELEMENTWISE
    formats = {(layouts.inputs[0], layouts.output) for layouts in row.layouts}
    if entry.pattern == "reduce" or (len(formats) > 1 and all(first == last for first, last in formats)):
        return SupportClass.AS_INPUT
    used = {format_ for pair in formats for format_ in pair}
    if not any(map(is_blocked, used)):
        return SupportClass.PLAIN
    return SupportClass.BLOCKED if used <= {NC1HWC0, NDC1HWC0} else SupportClass.FIXED


def row_ports(step: Step, layouts: Layouts) -> Ports:
    further = layouts.inputs[0] if step.kind == "Concat" else ND
    return Ports((*layouts.inputs, *[further] * len(step.inputs))[: len(step.inputs)], layouts.output)


def _aligned(size: int | None) -> bool:
    return size is not None and size % BLOCK == 0


class Admission:
    def __init__(self, graph: StepGraph, shapes: Shapes) -> None:
        self._graph, self._shapes = graph, shapes

    def ports(self, step: Step, choice: Choice, format_: str) -> Ports | None:
        if step.kind in (*CASTS, "Dropout", "Identity"):
            floats = choice.working in FLOATS and choice.result in FLOATS
            fits = floats and len(self._output(step)) in _RANKS.get(format_, ())
            return row_ports(step, Layouts((format_,), format_)) if fits else None
        entry, row = choice.entry, choice.signature
        if entry is None or row is None or not step.outputs or not step.inputs:
            return None
        listed = next((layouts for layouts in row.layouts if layouts.inputs[0] == format_), None)
        if listed is None and (row.layouts or choice.working not in FLOATS or choice.result not in FLOATS):
            return None
        elementwise = is_elementwise(step.kind, entry)
        shape = self._output(step) if elementwise else self._shape(step.inputs[0])
        if len(shape) not in _RANKS.get(format_, ()):
            return None
        if elementwise:
            return self._broadcast(step, entry, format_, shape)
        if entry.pattern == "reduce":
            return self._reduction(step, format_, shape)
        return row_ports(step, listed) if listed and self._keeps_blocks_whole(step, format_, shape) else None

    def _keeps_blocks_whole(self, step: Step, format_: str, shape: Sizes) -> bool:
        match step.kind:
            case "Concat" | "Split":
                return self._joins_whole_blocks(step, format_, shape)
            case "Slice":
                return self._slices_whole_blocks(step, shape)
            case "Pad":
                return self._output(step)[1:2] == shape[1:2]
            case "LayerNormalization":
                return _aligned(shape[-1]) and _aligned(shape[-2])
        return True

    def _shape(self, value: ir.Value | None) -> Sizes:
        return (self._shapes(value) if value else None) or ()

    def _output(self, step: Step) -> Sizes:
        return self._shape(step.outputs[0])

    def _broadcast(self, step: Step, entry: Entry, format_: str, shape: Sizes) -> Ports | None:
        blocked = slice(-2, None) if format_ == FRACTAL_NZ else slice(1, 2)
        # Kernels with a selector of their own have cases for scalars and vectors that the pattern lacks.
        lenient = entry.pattern != "broadcast" or step.kind == "Clip"
        aligned = all(map(_aligned, shape[blocked]))
        formats = []
        for value in step.inputs:
            operand = self._shape(value)
            constant = self._graph.is_constant(value)
            full = (1,) * (len(shape) - len(operand)) + operand
            if element_count(operand) == 1 and operand != shape:
                fits, port = lenient or aligned, ND
            elif format_ == FRACTAL_NZ and full[-2] == 1 != shape[-2]:
                fits, port = lenient and _aligned(full[-1]), ND
            else:
                same_rank = len(operand) == len(shape) or constant or format_ == FRACTAL_NZ
                fits, port = same_rank and full[blocked] == shape[blocked], format_
            if not fits and not (step.kind == "PRelu" and constant):
                return None
            formats.append(port)
        return Ports(tuple(formats), format_)

    def _reduction(self, step: Step, format_: str, shape: Sizes) -> Ports | None:
        rank, axes = len(shape), int_list(step.node, "axes", 1, self._graph.facts)
        if step.kind.startswith("Global"):
            axes = tuple(range(2, rank))
        if axes is None:
            return None
        reduced = {axis % rank for axis in axes or range(rank)}
        inputs = (format_, *[ND] * (len(step.inputs) - 1))
        blocked = {rank - 2, rank - 1} if format_ == FRACTAL_NZ else {1}
        if reduced.isdisjoint(blocked):
            return (
                Ports(inputs, format_) if format_ == FRACTAL_NZ or len(self._output(step)) == rank else None
            )
        return Ports(inputs, ND) if all(_aligned(shape[axis]) for axis in blocked) else None

    def _joins_whole_blocks(self, step: Step, format_: str, shape: Sizes) -> bool:
        axis = attribute(step.node, "axis", 0) % len(shape)
        if axis not in (range(len(shape) - 2, len(shape)) if format_ == FRACTAL_NZ else (1,)):
            return True
        if step.kind == "Split" and format_ == FRACTAL_NZ:
            return False
        pieces = step.inputs[:-1] if step.kind == "Concat" else step.outputs
        return all(_aligned(size) for piece in pieces for size in self._shape(piece)[axis : axis + 1])

    def _slices_whole_blocks(self, step: Step, shape: Sizes) -> bool:
        channels = self._output(step)[1:2]
        if channels == shape[1:2]:
            return True
        cut = (slice_cuts(step.node, self._graph.facts) or {}).get(1)
        start = cut.start if cut and cut.step == 1 and isinstance(cut.start, int) else None
        return _aligned(start) and all(map(_aligned, channels))
