"""Operators that keep or write elements by their position."""

import onnx_ir as ir

from omforge.model.graphs import attribute, given_inputs, optional_input
from omforge.passes import build
from omforge.passes.common.sizes import along, axis_size, positions
from omforge.passes.editor import Editor
from omforge.passes.opset.draft import ConversionError
from omforge.passes.opset.expansion import expansion
from omforge.passes.opset.forms import dtype_of, shape_of
from omforge.passes.rule import Outcome


@expansion("expand-trilu", "Trilu")
def expand_trilu(node: ir.Node, editor: Editor) -> Outcome:
    """Writes Trilu below opset 14 as a comparison of row and column numbers."""
    x = given_inputs(node)[0]
    dtype, diagonal = dtype_of(editor, x), build.unsqueeze(editor, positions(editor, x, -2), [1])
    if (offset := optional_input(node, 1)) is not None:
        diagonal = editor.add("Add", diagonal, offset)
    outside = editor.add(
        "Less" if attribute(node, "upper", 1) else "Greater", positions(editor, x, -1), diagonal
    )
    if dtype == ir.DataType.STRING:
        raise ConversionError("It works on strings.")
    if dtype == ir.DataType.BOOL:
        return editor.add("And", editor.add("Not", outside), x)
    return editor.add("Where", outside, editor.constant(0, dtype), x)


@expansion("expand-tensor-scatter", "TensorScatter")
def expand_tensor_scatter(node: ir.Node, editor: Editor) -> Outcome:
    """Writes TensorScatter, the update of a key or value cache, as ScatterElements."""
    cache, update = given_inputs(node)[:2]
    rank = len(shape_of(editor, cache))
    axis = attribute(node, "axis", -2) % rank
    indices = build.reshape(editor, positions(editor, update, axis), along(axis, rank, -1))
    if (starts := optional_input(node, 2)) is not None:
        indices = editor.add("Add", indices, build.reshape(editor, starts, along(0, rank, -1)))
    if attribute(node, "mode") == "circular":
        indices = editor.add("Mod", indices, axis_size(editor, cache, axis))
    indices = editor.add("Expand", indices, editor.add("Shape", update))
    return editor.add("ScatterElements", cache, indices, update, axis=axis)
