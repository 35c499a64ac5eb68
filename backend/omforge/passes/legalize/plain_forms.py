"""Attributes and operands that atc's parser refuses or drops, each with a short exact substitute."""

import onnx_ir as ir

from omforge.model.analysis.facts import fits, is_integer
from omforge.model.analysis.operands import permutation
from omforge.model.analysis.operators import REDUCING
from omforge.model.graphs import attribute, given_inputs, optional_input
from omforge.model.tensors import ComputedTensor
from omforge.passes import build
from omforge.passes.common.sizes import UNKNOWN_RANK, shaped_like
from omforge.passes.common.substitutes import mirrored_index, reversed_axis, with_sign_of_divisor
from omforge.passes.editor import Editor
from omforge.passes.rule import Declined, Outcome, rule

CONSTANT_TYPES = {*map(ir.DataType, range(ir.DataType.FLOAT, ir.DataType.BFLOAT16 + 1)), ir.DataType.INT4}
# What is left of a reduction over no axis, where that is not the input itself.
_UNREDUCED = {"ReduceL1": "Abs", "ReduceL2": "Abs", "ReduceLogSum": "Log"}


@rule("spell-transpose-perm", "Transpose")
def spell_perm(node: ir.Node, editor: Editor) -> Outcome:
    """Writes out the perm of a Transpose that leaves it to the default."""
    if "perm" in node.attributes:
        return None
    rank = editor.facts(node.inputs[0]).rank
    return UNKNOWN_RANK if rank is None else editor.rebuild(node, perm=permutation(node, rank))


@rule("reverse-for-last-index", "ArgMax", "ArgMin")
def reverse_for_last_index(node: ir.Node, editor: Editor) -> Outcome:
    """Finds the last index of ArgMax or ArgMin as the first one of the reversed axis."""
    if not attribute(node, "select_last_index"):
        return None
    data, axis = given_inputs(node)[0], attribute(node, "axis", 0)
    (found,) = editor.rebuild(node, [reversed_axis(editor, data, axis)], select_last_index=None)
    return mirrored_index(editor, found, data, axis)


@rule("drop-unit-blocks", "DepthToSpace")
def drop_unit_blocks(node: ir.Node, editor: Editor) -> Outcome:
    """Drops a DepthToSpace with blocks of one."""
    return node.inputs[0] if attribute(node, "blocksize") == 1 else None


@rule("resolve-empty-axes", *REDUCING)
def resolve_empty_axes(node: ir.Node, editor: Editor) -> Outcome:
    """Does what noop_with_empty_axes asks for, as atc would reduce over every axis."""
    if not attribute(node, "noop_with_empty_axes"):
        return None
    data, axes = given_inputs(node)[0], optional_input(node, 1)
    count = 0 if axes is None else editor.facts(axes).size
    if count is None:
        return Declined("Whether its axes are empty is known only at run time.")
    if count:
        return editor.rebuild(node, noop_with_empty_axes=None)
    if node.op_type == "ReduceSumSquare":
        return editor.add("Mul", data, data)
    return editor.add(_UNREDUCED[node.op_type], data) if node.op_type in _UNREDUCED else data


def needs_floor(node: ir.Node, editor: Editor) -> bool:
    """Whether this Mod can differ from the chip's, whose remainder has the sign of the dividend."""
    return not attribute(node, "fmod") and any(editor.value_range(v)[0] < 0 for v in given_inputs(node))


@rule("floor-remainder", "Mod")
def floor_remainder(node: ir.Node, editor: Editor) -> Outcome:
    """Corrects the sign of a Mod whose operands may be negative, as atc computes every Mod as fmod."""
    if not needs_floor(node, editor):
        return None
    dividend, divisor = given_inputs(node)
    if (dtype := editor.facts(divisor).dtype) is None:
        return Declined("The type of its operands is not known.")
    if is_integer(dtype) and dtype.bitwidth < 32:  # before opset 14, these cannot be added
        widened = [build.cast(editor, value, ir.DataType.INT32) for value in (dividend, divisor)]
        return build.cast(editor, editor.rebuild(node, widened)[0], dtype)
    return with_sign_of_divisor(editor, editor.rebuild(node, fmod=1)[0], divisor)


@rule("complete-clip", "Clip")
def complete_clip(node: ir.Node, editor: Editor) -> Outcome:
    """Gives a Clip the limits that it leaves out, at the ends of its type, which changes no result."""
    data, limits = given_inputs(node)[0], [optional_input(node, 1), optional_input(node, 2)]
    dtype = editor.facts(data).dtype
    if None not in limits or dtype is None or (node.version or 0) < 11:
        return None
    ends = (dtype.min, dtype.max)
    if is_integer(dtype):
        if limits == [None, None]:
            return data
        # Limits at the ends of int64 would keep the node from being narrowed.
        if all(fits(editor.value_range(value), ir.DataType.INT32) for value in given_inputs(node)):
            ends = (max(ends[0], ir.DataType.INT32.min), min(ends[1], ir.DataType.INT32.max))
    filled = (
        editor.constant(end, dtype) if given is None else given
        for given, end in zip(limits, ends, strict=True)
    )
    return editor.rebuild(node, [data, *filled])


@rule("mend-prelu-slope", "PRelu")
def mend_prelu_slope(node: ir.Node, editor: Editor) -> Outcome:
    """Gives a PRelu one slope or one for each channel, which is all that the chip takes, or spells it out."""
    data, slope = given_inputs(node)
    rank, shape = editor.facts(data).rank, editor.facts(slope).shape
    if rank is None or shape is None or shape == (1,):
        return None
    varying = [axis for axis, size in enumerate(shape, rank - len(shape)) if size != 1]
    if rank and not varying:
        return editor.rebuild(node, [data, build.reshape(editor, slope, [1])])
    if varying == [1]:
        return editor.rebuild(node, [data, build.squeeze(editor, slope, [0])]) if len(shape) == rank else None
    negative = editor.add("Less", data, build.scalar_like(editor, 0, data))
    return editor.add("Where", negative, editor.add("Mul", data, slope), data)


@rule("widen-stored-type", "Cast")
def widen_stored_type(node: ir.Node, editor: Editor) -> Outcome:
    """Stores a weight in the type that it is cast to, where atc cannot read the type that it has."""
    tensor, dtype = given_inputs(node)[0].const_value, editor.facts(node.outputs[0]).dtype
    if tensor is None or tensor.dtype in CONSTANT_TYPES or dtype is None or dtype.numpy().kind not in "iuf":
        return None
    return editor.constant(ComputedTensor(tensor.numpy, dtype, tuple(tensor.shape.numpy())))


@rule("expand-even-lrn", "LRN")
def expand_even_lrn(node: ir.Node, editor: Editor) -> Outcome:
    """Spells out an LRN of even size, with a pool across the channels."""
    size, data = attribute(node, "size"), given_inputs(node)[0]
    if size % 2:
        return None
    squares = build.unsqueeze(editor, editor.add("Mul", data, data), [1])
    means = editor.add(
        "AveragePool",
        build.reshape(editor, squares, [0, 0, 0, -1]),
        kernel_shape=[size, 1],
        pads=[size // 2 - 1, 0, size // 2, 0],
        count_include_pad=1,
    )
    alpha, bias, beta = (
        build.scalar_like(editor, attribute(node, name, default), data)
        for name, default in (("alpha", 1e-4), ("bias", 1.0), ("beta", 0.75))
    )
    spread = shaped_like(editor, means, data)
    base = editor.add("Add", editor.add("Mul", spread, alpha), bias)
    return editor.add("Div", data, editor.add("Pow", base, beta))
