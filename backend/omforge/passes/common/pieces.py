"""Slice, Split and Gather as what they often are: unbroken runs of places along one axis."""

from itertools import accumulate
from typing import NamedTuple

import onnx_ir as ir

from omforge.model.analysis.dims import Dim, Shape
from omforge.model.analysis.operands import slice_cuts
from omforge.model.graphs import attribute
from omforge.passes.editor import Editor

CUTTING = ("Gather", "Slice", "Split")


class Piece(NamedTuple):
    """`value` holds `size` places of `axis` from `start` on. A Gather of a scalar index drops the axis."""

    axis: int
    start: Dim
    size: Dim
    value: ir.Value
    node: ir.Node

    @property
    def end(self) -> Dim:
        return self.start + self.size

    @property
    def is_fixed(self) -> bool:
        """Whether it is the same places in every run, and at least one."""
        return isinstance(self.start, int) and isinstance(self.size, int) and self.size > 0


def pieces_of(editor: Editor, node: ir.Node) -> list[Piece]:
    """One for each output of the node, or none."""
    if not node.outputs or editor.producer(node.outputs[0], *CUTTING) is None:
        return []
    if not (shape := editor.facts(node.inputs[0]).shape):
        return []
    if node.op_type == "Slice":
        return _of_slice(editor, node, shape)
    axis = attribute(node, "axis", 0) % len(shape)
    return _of_split(editor, node, axis) if node.op_type == "Split" else _of_gather(editor, node, axis, shape)


def _of_slice(editor: Editor, node: ir.Node, shape: Shape) -> list[Piece]:
    cuts = slice_cuts(node, editor.facts) or {}
    if any(cut.step != 1 for cut in cuts.values()):
        return []
    spans = {axis: cut.resolved(shape[axis]) for axis, cut in cuts.items()}
    partial = [(axis, span) for axis, span in spans.items() if span != (0, shape[axis])]
    return [Piece(axis, *span, node.outputs[0], node) for axis, span in partial if span and len(partial) == 1]


def _of_split(editor: Editor, node: ir.Node, axis: int) -> list[Piece]:
    sizes = [shape[axis] for value in node.outputs if (shape := editor.facts(value).shape)]
    if len(sizes) != len(node.outputs):
        return []
    spans = zip(accumulate(sizes, initial=0), sizes, node.outputs, strict=False)
    return [Piece(axis, start, size, value, node) for start, size, value in spans]


def _of_gather(editor: Editor, node: ir.Node, axis: int, shape: Shape) -> list[Piece]:
    indices = editor.facts(node.inputs[1])
    if indices.rank not in (0, 1) or not (given := indices.ints):
        return []
    places = [index + shape[axis] if index < 0 else index for index in given]
    is_run = all(place == places[0] + offset for offset, place in enumerate(places))
    return [Piece(axis, places[0], len(places), node.outputs[0], node)] if is_run else []
