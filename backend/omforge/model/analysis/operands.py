"""Read an operator's parameters, whichever opset spelled them: as attributes, or as inputs."""

from collections.abc import Callable
from typing import NamedTuple

import onnx_ir as ir

from omforge.model.analysis.dims import MAX_SIZE, Dim, ceil_divide, high, low, maximum, minimum
from omforge.model.analysis.facts import Facts
from omforge.model.graphs import attribute, optional_input

TO_THE_END = 2**63 - 1
Lookup = Callable[[ir.Value], Facts]


def int_list(node: ir.Node, name: str, index: int, facts: Lookup) -> tuple[int, ...] | None:
    """The attribute `name` or the input at `index`: empty if there is neither, None if it is not constant."""
    value = optional_input(node, index)
    return tuple(attribute(node, name, ())) if value is None else facts(value).ints


def dim_list(node: ir.Node, name: str, index: int, facts: Lookup) -> tuple[Dim, ...] | None:
    value = optional_input(node, index)
    return tuple(attribute(node, name, ())) if value is None else facts(value).dims


class Cut(NamedTuple):
    """One axis of a Slice, as it is written."""

    start: Dim
    end: Dim
    step: int

    def resolved(self, size: Dim) -> "tuple[Dim, Dim] | None":
        """The first index and the number of elements taken from an axis of this size."""
        ends = []
        for position, least in ((self.start, 0), (self.end, 0 if self.step > 0 else -1)):
            if low(position) < 0 <= high(position):
                return None
            position = position + size if high(position) < 0 else position
            ends.append(minimum(maximum(position, least), size if self.step > 0 else size - 1))
        span = ends[1] - ends[0] if self.step > 0 else ends[0] - ends[1]
        return ends[0], maximum(ceil_divide(span, abs(self.step)), 0)


def slice_cuts(node: ir.Node, facts: Lookup) -> dict[int, Cut] | None:
    """What a Slice does to each axis, counted from the front."""
    data = node.inputs[0]
    rank = None if data is None else facts(data).rank
    starts, ends = dim_list(node, "starts", 1, facts), dim_list(node, "ends", 2, facts)
    axes, steps = int_list(node, "axes", 3, facts), int_list(node, "steps", 4, facts)
    if not rank or starts is None or ends is None or axes is None or steps is None or 0 in steps:
        return None
    columns = (axes or range(len(starts)), starts, ends, steps or [1] * len(starts))
    if len(set(map(len, columns))) != 1:
        return None
    # Going backwards, runtimes take the largest integer to mean "all the way" too.
    return {
        axis % rank: Cut(start, -TO_THE_END if step < 0 and end in (MAX_SIZE, TO_THE_END) else end, step)
        for axis, start, end, step in zip(*columns, strict=True)
    }


def pad_amounts(node: ir.Node, facts: Lookup) -> list[tuple[Dim, Dim]] | None:
    """What a Pad adds before and after each axis."""
    data = node.inputs[0]
    rank = None if data is None else facts(data).rank
    pads, axes = dim_list(node, "pads", 1, facts), int_list(node, "axes", 3, facts)
    if rank is None or pads is None or axes is None or len(pads) != 2 * (len(axes) or rank):
        return None
    amounts: list[tuple[Dim, Dim]] = [(0, 0)] * rank
    for index, axis in enumerate(axes or range(rank)):
        amounts[axis % rank] = (pads[index], pads[index + len(pads) // 2])
    return amounts


def permutation(node: ir.Node, rank: int) -> tuple[int, ...]:
    return tuple(axis % rank for axis in attribute(node, "perm", range(rank - 1, -1, -1)))
