"""Attention masks that fp16 can hold."""

import math

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.operators import BROADCASTING, RESHAPING, UNARY
from omforge.model.graphs import attribute
from omforge.model.tensors import Array, tensor_of
from omforge.passes.common.fp16 import FP16_MAX
from omforge.passes.editor import Editor
from omforge.passes.rule import Outcome, rule

_HIDDEN = -30000  # two masks and a score can be added to each other and stay finite
_CARRYING = {
    *BROADCASTING,
    *RESHAPING,
    *UNARY,
    *("Concat", "ConstantOfShape", "Expand", "Gather", "Identity", "Pad", "ReduceMax", "ReduceMin"),
    *("ScatterND", "Slice", "Tile", "Transpose", "Trilu"),
}
_MAX_SEARCH = 256


@rule("clamp-mask-constants", *_CARRYING, lossy=True)
def clamp_mask_constants(node: ir.Node, editor: Editor) -> Outcome:
    """Raises constants below fp16's range to -30000 on their way to a Softmax, so that no NaN results."""
    fill = attribute(node, "value") if node.op_type == "ConstantOfShape" else None
    fills = fill is not None and fill.dtype == ir.DataType.FLOAT and fill.numpy().min() < -FP16_MAX
    masks = {value for value in node.inputs if value is not None and _is_mask(editor, value)}
    if not (fills or masks) or not _reaches_softmax(node):
        return None
    if fill is not None:
        return editor.rebuild(node, value=tensor_of(_clamped(fill.numpy()), fill.dtype))
    inputs = [
        editor.derived(_clamped, [value], editor.facts(value).static_shape or ()) if value in masks else value
        for value in node.inputs
    ]
    return editor.rebuild(node, inputs)


def _clamped(array: Array) -> Array:
    return np.where(array < -FP16_MAX, _HIDDEN, array)


def _is_mask(editor: Editor, value: ir.Value) -> bool:
    if value.const_value is None or value.const_value.dtype != ir.DataType.FLOAT:
        return False
    least, most = editor.value_range(value)
    return least < -FP16_MAX and most < math.inf  # a constant too large to scan has no upper bound either


def _reaches_softmax(node: ir.Node) -> bool:
    found = [node]
    for step in found:
        readers = [reader for value in step.outputs for reader in value.consumers()]
        if any(reader.op_type in ("Softmax", "LogSoftmax") for reader in readers):
            return True
        if len(found) < _MAX_SEARCH:
            found += [reader for reader in readers if reader.op_type in _CARRYING and reader not in found]
    return False
