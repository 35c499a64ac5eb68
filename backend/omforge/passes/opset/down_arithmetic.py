"""Older forms of the operators that compute element by element or change a type."""

import math
from functools import reduce

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.facts import is_float, is_integer
from omforge.model.limits import require_modest_table
from omforge.passes import build
from omforge.passes.common.substitutes import with_sign_of_divisor
from omforge.passes.editor import Editor, is_used
from omforge.passes.opset.draft import ConversionError, Draft, Step, Steps, Values, steps
from omforge.passes.opset.forms import dtype_of

# Narrower integers are computed as floats, which hold them all.
_WIDE_INTEGERS = (ir.DataType.INT32, ir.DataType.INT64, ir.DataType.UINT32, ir.DataType.UINT64)


def _without(name: str) -> Step:
    """For an attribute that matters only to types that the older version refuses anyway."""

    def step(draft: Draft) -> None:
        draft.take(name)

    return step


def _refusing(name: str, *values: str) -> Step:
    def step(draft: Draft) -> None:
        if draft.get(name) in values:
            raise ConversionError(f"It has {name}={draft.get(name)}, which older opsets lack.")

    return step


def _extreme(editor: Editor, op_type: str, one: ir.Value, other: ir.Value) -> ir.Value:
    return editor.add("Where", editor.add("Greater" if op_type == "Max" else "Less", one, other), one, other)


def _integer_extreme(draft: Draft) -> Values | None:
    if draft.editor.facts(draft.data).dtype not in _WIDE_INTEGERS:
        return None
    values = filter(None, draft.inputs)
    return [reduce(lambda one, other: _extreme(draft.editor, draft.op_type, one, other), values)]


def _integer_clip(draft: Draft) -> Values | None:
    value = draft.data
    if draft.editor.facts(value).dtype not in _WIDE_INTEGERS:
        return None
    for op_type, bound in (("Max", draft.input(1)), ("Min", draft.input(2))):
        if bound is not None:
            value = _extreme(draft.editor, op_type, value, bound)
    return [value]


def _power(draft: Draft) -> None:
    """Before 12, base and exponent are floats of one type."""
    editor = draft.editor
    base, exponent = filter(None, draft.inputs)
    dtype, fixed = dtype_of(editor, base), editor.facts(exponent).array
    if is_float(dtype) and (
        dtype == editor.facts(exponent).dtype
        or (fixed is not None and np.array_equal(fixed.astype(dtype.numpy()), fixed))
    ):
        draft.inputs[1] = build.cast(editor, exponent, dtype)
    elif dtype != ir.DataType.INT64:
        draft.inputs = [build.cast(editor, value, ir.DataType.DOUBLE) for value in (base, exponent)]
        draft.then(lambda result: build.cast(editor, result, dtype))


def _dropout(draft: Draft) -> Values:
    editor, training = draft.editor, draft.input(2)
    if training is not None and editor.facts(training).ints != (0,):
        raise ConversionError("It may be in training mode.")
    if not any(map(is_used, draft.node.outputs[1:])):
        return [draft.data]
    return [draft.data, editor.add("Expand", editor.constant(True), editor.add("Shape", draft.data))]


def _floored_remainder(draft: Draft) -> None:
    editor, divisor = draft.editor, draft.inputs[1]
    if divisor is not None and not draft.get("fmod") and not is_integer(dtype_of(editor, divisor)):
        draft.set("fmod", 1)
        draft.then(lambda rest: with_sign_of_divisor(editor, rest, divisor))


def _shift(draft: Draft) -> None:
    editor, distance = draft.editor, draft.inputs[1]
    if distance is None or editor.value_range(distance)[1] >= dtype_of(editor, distance).bitwidth:
        raise ConversionError(
            "It may shift by the whole width of its type, which older opsets leave undefined."
        )


def _gemm(draft: Draft) -> None:
    if draft.editor.facts(draft.data).rank != 2:
        raise ConversionError("Its first input is not a matrix.")
    if draft.get("beta") == 0:
        draft.set_input(2, None)


def _quantisation_axis(draft: Draft) -> None:
    if draft.editor.facts(draft.input(1)).size != 1:
        raise ConversionError("It has a scale for each channel.")
    draft.take("axis")


def _quantised_type(draft: Draft) -> None:
    """The zero point used to give the type."""
    editor, dtype = draft.editor, draft.take("output_dtype")
    if dtype and draft.input(2) is None and (shape := editor.facts(draft.input(1)).static_shape) is not None:
        require_modest_table(math.prod(shape), "A QuantizeLinear")
        draft.set_input(2, editor.constant(np.zeros(shape), ir.DataType(dtype)))


ARITHMETIC_STEPS: Steps = {
    **steps(12, "Max Min", _integer_extreme),
    ("Clip", 12): _integer_clip,
    ("Dropout", 12): _dropout,
    ("Pow", 12): _power,
    **steps(13, "DequantizeLinear QuantizeLinear", _quantisation_axis),
    **steps(18, "ScatterElements ScatterND", _refusing("reduction", "max", "min")),
    **steps(19, "Cast CastLike QuantizeLinear", _without("saturate")),
    ("QuantizeLinear", 21): _quantised_type,
    ("DequantizeLinear", 23): _without("output_dtype"),
    **steps(24, "Cast CastLike", _without("round_mode")),
    ("BitShift", 28): _shift,
    ("Mod", 28): _floored_remainder,
    ("Gemm", 29): _gemm,
    **steps(29, "ScatterElements ScatterND", _refusing("reduction", "mean")),
}
