"""Sizes as values: constants where they are known, and read from the tensor where they are not."""

import onnx_ir as ir

from omforge.passes.editor import Editor
from omforge.passes.rule import Declined

UNKNOWN_RANK = Declined("The rank of its input is not known.")


def axis_size(editor: Editor, value: ir.Value, axis: int) -> ir.Value:
    """An int64 scalar."""
    shape = editor.facts(value).shape
    if shape is not None and isinstance(size := shape[axis], int):
        return editor.constant(size)
    position = axis if shape is None else axis % len(shape)
    return editor.add("Gather", editor.add("Shape", value), editor.constant(position))


def count_up(editor: Editor, limit: ir.Value, step: int = 1) -> ir.Value:
    return editor.add("Range", editor.constant(0), limit, editor.constant(step))


def positions(editor: Editor, value: ir.Value, axis: int) -> ir.Value:
    """0, 1, 2 and so on, along an axis."""
    return count_up(editor, axis_size(editor, value, axis))


def shaped_like(editor: Editor, value: ir.Value, model: ir.Value) -> ir.Value:
    return editor.add("Reshape", value, editor.add("Shape", model))


def along(axis: int, rank: int, *sizes: int) -> list[int]:
    """The shape that makes `sizes` broadcast from `axis` on, in a tensor of this rank."""
    return [*sizes, *[1] * (rank - axis - len(sizes))]
