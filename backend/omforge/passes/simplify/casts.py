"""Casts that change nothing."""

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.facts import fits, is_integer
from omforge.model.graphs import given_inputs
from omforge.passes.editor import Editor
from omforge.passes.rule import Outcome, rule

_FLOAT_DIGITS = {
    ir.DataType.FLOAT16: 11,
    ir.DataType.BFLOAT16: 8,
    ir.DataType.FLOAT: 24,
    ir.DataType.DOUBLE: 53,
}


@rule("drop-cast", "Cast", "CastLike")
def drop_cast(node: ir.Node, editor: Editor) -> Outcome:
    """Drops a Cast to the type that the tensor has, and turns CastLike into Cast."""
    dtype = editor.facts(node.outputs[0]).dtype
    if dtype is not None and editor.facts(node.inputs[0]).dtype == dtype:
        return node.inputs[0]
    if dtype is not None and node.op_type == "CastLike":
        return editor.add_node(
            "Cast", node.inputs[:1], {**node.attributes, "to": dtype.value}, version=node.version
        ).outputs
    return None


@rule("merge-casts", "Cast")
def merge_casts(node: ir.Node, editor: Editor) -> Outcome:
    """Skips the first of two Casts where it loses nothing."""
    inner = editor.producer(node.inputs[0], "Cast")
    if inner is None:
        return None
    data = given_inputs(inner)[0]
    source, middle, target = (editor.facts(v).dtype for v in (data, inner.outputs[0], node.outputs[0]))
    if (
        source is None
        or middle is None
        or target is None
        or not all(map(_is_plain, (source, middle, target)))
    ):
        return None
    if source in _FLOAT_DIGITS:
        widened = middle in _FLOAT_DIGITS and middle.bitwidth > source.bitwidth
        return editor.rebuild(node, [data]) if widened else None
    least, most = editor.value_range(data)
    if middle not in _FLOAT_DIGITS:
        return editor.rebuild(node, [data]) if fits((least, most), middle) else None
    # An integer that is too large for its target wraps, whereas a float does as the hardware likes.
    exact = max(-least, most) <= 2 ** _FLOAT_DIGITS[middle]
    return (
        editor.rebuild(node, [data])
        if exact and (not is_integer(target) or fits((least, most), target))
        else None
    )


def _is_plain(dtype: ir.DataType) -> bool:
    return dtype in _FLOAT_DIGITS or np.dtype(dtype.numpy()).kind in "iub"
