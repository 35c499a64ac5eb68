"""The way from a quantised model back to float.

Each integer operator becomes DequantizeLinear, its float twin and QuantizeLinear. Then each DequantizeLinear
moves up until it meets a weight or a QuantizeLinear, and goes.
"""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.facts import is_integer
from omforge.model.analysis.operators import RESHAPING
from omforge.model.graphs import attribute, given_inputs, optional_input
from omforge.model.tensors import Array
from omforge.passes import build
from omforge.passes.common.sizes import along
from omforge.passes.editor import Editor
from omforge.passes.rule import Declined, Outcome, rule
from omforge.settings.rules.model import DEQUANTISE

MICROSOFT = "com.microsoft"
QUANTISE_OP, DEQUANTISE_OP = "QuantizeLinear", "DequantizeLinear"
_NEWEST_FORM = 21  # these nodes live only until the next rule, so they may use every feature
# Operators that commute with a rising function of each element.
_PICKING = (
    *RESHAPING,
    "DepthToSpace",
    "Expand",
    "Gather",
    "Identity",
    "MaxPool",
    "Slice",
    "Tile",
    "Transpose",
)

Operand = Sequence[ir.Value | None]  # a tensor, its scale and its zero point


def dequantised(editor: Editor, operand: Operand, axis: int | None = None) -> ir.Value:
    return editor.add_node(DEQUANTISE_OP, operand, {"axis": axis}, version=_NEWEST_FORM).outputs[0]


def quantised(editor: Editor, operand: Operand, axis: int | None = None) -> ir.Value:
    return editor.add_node(QUANTISE_OP, operand, {"axis": axis}, version=_NEWEST_FORM).outputs[0]


@rule(DEQUANTISE, DEQUANTISE_OP, lossy=True)
def dequantise(node: ir.Node, editor: Editor) -> Outcome:
    """Turns a quantised model back into a float one: float weights, and activations that are not rounded."""
    data, *parameters = given_inputs(node)
    if all(value.const_value is not None for value in given_inputs(node)):
        return _float_weight(node, editor)
    if source := editor.producer(data, QUANTISE_OP):
        same_axis = attribute(source, "axis", 1) == attribute(node, "axis", 1)
        if given_inputs(source)[1:] == parameters and (same_axis or editor.facts(parameters[0]).size == 1):
            return _saturated(source, editor)
    mover = editor.producer(data, *_PICKING, "Split")
    if mover is not None and editor.facts(parameters[0]).size == 1 and _from_floats(editor, mover):
        (earlier,) = editor.rebuild(node, [mover.inputs[0], *parameters])
        return editor.rebuild(mover, [earlier, *mover.inputs[1:]])[data.index() or 0]
    return None


def _from_floats(editor: Editor, mover: ir.Node) -> bool:
    """Whether moving up ends at a weight or a QuantizeLinear, where there is something to gain."""
    while earlier := editor.producer(mover.inputs[0], *_PICKING, "Split"):
        mover = earlier
    data = given_inputs(mover)[0]
    return data.const_value is not None or editor.producer(data, QUANTISE_OP) is not None


def _float_weight(node: ir.Node, editor: Editor) -> ir.Value:
    data, scale, *zero = given_inputs(node)
    shape = editor.facts(data).static_shape or ()
    axis, block = attribute(node, "axis", 1) % max(len(shape), 1), attribute(node, "block_size", 0)

    def spread(parameter: Array) -> Array:
        parameter = parameter.astype(np.float32)
        if parameter.size == 1:
            return parameter.reshape(())
        if block:
            return parameter.repeat(block, axis).take(range(shape[axis]), axis)
        return parameter.reshape(along(axis, len(shape), -1))

    def compute(scale: Array, data: Array, *zero: Array) -> Array:
        return np.asarray((data.astype(np.float32) - sum(map(spread, zero))) * spread(scale))

    weight = editor.derived(compute, [scale, data, *zero], shape)
    return build.cast(editor, weight, editor.facts(node.outputs[0]).dtype or ir.DataType.FLOAT)


def _saturated(node: ir.Node, editor: Editor) -> Outcome:
    """A quantiser drops a Relu or Clip that the range already does, so the range has to stay."""
    data, dtype = given_inputs(node)[0], editor.facts(node.outputs[0]).dtype
    if dtype is None or (parameters := _parameters(node, editor, editor.facts(data).dtype)) is None:
        return None
    scale, zero = parameters
    least, most = (
        editor.add("Mul", editor.add("Sub", build.scalar_like(editor, float(end), scale), zero), scale)
        for end in (dtype.min, dtype.max)
    )
    if editor.facts(scale).rank == 0:
        return _since_11(editor, "Clip", data, least, most)
    return editor.add("Min", editor.add("Max", data, least), most)


def _since_11(editor: Editor, op_type: str, *inputs: ir.Value) -> ir.Value:
    """Quantised models begin at opset 10, which the opset stage will raise."""
    return editor.add_node(op_type, inputs, version=max(editor.opset, 11)).outputs[0]


def _parameters(node: ir.Node, editor: Editor, dtype: ir.DataType | None) -> tuple[ir.Value, ir.Value] | None:
    """The scale and the zero point as floats that broadcast against the data."""
    scale, zero = given_inputs(node)[1], optional_input(node, 2)
    dtype, rank = dtype or editor.facts(scale).dtype, editor.facts(node.inputs[0]).rank
    if dtype is None or attribute(node, "block_size") or not (editor.facts(scale).size == 1 or rank):
        return None
    shape = (
        along(attribute(node, "axis", 1) % rank, rank, -1) if rank and editor.facts(scale).size != 1 else []
    )

    def spread(value: ir.Value) -> ir.Value:
        if (array := editor.facts(value).array) is not None:
            return editor.constant(array.astype(np.float32).reshape(shape), dtype)
        return build.reshape(editor, build.cast(editor, value, dtype), shape)

    return spread(scale), editor.constant(0, dtype) if zero is None else spread(zero)


@rule(DEQUANTISE, QUANTISE_OP, DEQUANTISE_OP, lossy=True)
def spell_out(node: ir.Node, editor: Editor) -> Outcome:
    """Writes as arithmetic what is left where the model itself takes or gives integers."""
    data, result = given_inputs(node)[0], editor.facts(node.outputs[0]).dtype
    integers, floats = editor.facts(data).dtype, result
    if node.op_type == QUANTISE_OP:
        integers, floats = floats, integers
    parameters = _parameters(node, editor, floats)
    if (
        integers is None
        or not is_integer(integers)
        or integers.bitwidth < 8
        or floats is None
        or not parameters
    ):
        return Declined(
            "Outside of weights, only whole bytes with a scale for the tensor or an axis are undone."
        )
    scale, zero = parameters
    if node.op_type == DEQUANTISE_OP:
        return editor.add("Mul", editor.add("Sub", build.cast(editor, data, floats), zero), scale)
    steps = editor.add("Add", _since_11(editor, "Round", editor.add("Div", data, scale)), zero)
    ends = (editor.constant(end, floats) for end in (integers.min, integers.max))
    return build.cast(editor, _since_11(editor, "Clip", steps, *ends), integers)
