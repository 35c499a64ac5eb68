"""Follow small integer tensors element by element, so that shape arithmetic yields formulas."""

from collections.abc import Callable
from functools import reduce

import numpy as np
import onnx_ir as ir

from omforge.model.analysis import dims
from omforge.model.analysis.dims import Dim, Sym
from omforge.model.analysis.facts import TRACKED_ELEMENTS, Facts, fits, is_integer
from omforge.model.analysis.kernels import find_kernel
from omforge.model.analysis.operands import Lookup
from omforge.model.analysis.operators import RESHAPING
from omforge.model.graphs import attribute, given_inputs
from omforge.model.tensors import Array

# For each operator whose kernel works on formulas, the inputs that must be plain numbers.
_NEEDS_NUMBERS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys((*RESHAPING, "Add", "Concat", "Expand", "Identity", "Mul", "Neg", "Slice", "Sub"), ()),
    "Gather": (1,),
    "Tile": (1,),
    "Transpose": (),
    "Where": (0,),
}


class _UnknownError(Exception):
    pass


def is_tracked(facts: Facts) -> bool:
    size = facts.size if is_integer(facts.dtype) or facts.dtype == ir.DataType.BOOL else None
    return size is not None and size <= TRACKED_ELEMENTS


def formula_elements(node: ir.Node, facts: Lookup) -> Array | None:
    output = facts(node.outputs[0])
    try:
        elements = np.asarray(_compute(node, facts, output), object).reshape(output.static_shape or ())
    except (_UnknownError, IndexError, ValueError):
        return None
    return elements if all(_holds(element, output.dtype) for element in elements.flat) else None


def _holds(element: Dim, dtype: ir.DataType | None) -> bool:
    """Arithmetic on sizes is taken not to overflow; arithmetic on data must be proved not to."""
    if isinstance(element, Sym) and not element.from_data and dtype in (ir.DataType.INT32, ir.DataType.INT64):
        return True
    return fits((dims.low(element), dims.high(element)), dtype)


def _compute(node: ir.Node, facts: Lookup, output: Facts) -> object:
    op_type, inputs = node.op_type, [facts(value) for value in given_inputs(node)]
    if op_type in ("Shape", "Size"):
        if (shape := inputs[0].shape) is None:
            raise _UnknownError
        return (
            dims.product(shape)
            if op_type == "Size"
            else shape[attribute(node, "start") : attribute(node, "end")]
        )
    if op_type == "Cast":
        data = _elements(inputs[0])
        return _elementwise(_differs, data, 0) if output.dtype == ir.DataType.BOOL else data
    if op_type == "ReduceProd" and output.size == 1:
        return dims.product(_elements(inputs[0]).flat)
    if op_type in _BINARY:
        return reduce(lambda a, b: _elementwise(_BINARY[op_type], a, b), map(_elements, inputs))
    kernel = find_kernel(node, facts, output) if op_type in _NEEDS_NUMBERS else None
    if kernel is None or any(inputs[index].tensor is None for index in _NEEDS_NUMBERS[op_type]):
        raise _UnknownError
    return kernel(*map(_elements, inputs))


def _elements(facts: Facts) -> Array:
    if facts.elements is not None:
        return facts.elements
    if facts.ints is None:
        raise _UnknownError
    return np.array([int(number) for number in facts.ints], object).reshape(facts.static_shape or ())


def _elementwise(function: Callable[[Dim, Dim], Dim], a: Array, b: Array | int) -> Array:
    return np.asarray(np.frompyfunc(function, 2, 1)(a, np.asarray(b, object)), object)


def _less(a: Dim, b: Dim) -> int:
    if not (dims.at_most(a + 1, b) or dims.at_most(b, a)):
        raise _UnknownError
    return int(dims.at_most(a + 1, b))


def _differs(a: Dim, b: Dim) -> int:
    if a != b and not (dims.at_most(a + 1, b) or dims.at_most(b + 1, a)):
        raise _UnknownError
    return int(a != b)


def _divide(a: Dim, b: Dim) -> Dim:
    if dims.low(a) < 0 or dims.low(b) < 1:  # ONNX rounds towards zero, and the formula rounds down
        raise _UnknownError
    return dims.floor_divide(a, b)


_BINARY: dict[str, Callable[[Dim, Dim], Dim]] = {
    "Div": _divide,
    "Equal": lambda a, b: 1 - _differs(a, b),
    "Greater": lambda a, b: _less(b, a),
    "GreaterOrEqual": lambda a, b: 1 - _less(a, b),
    "Less": _less,
    "LessOrEqual": lambda a, b: 1 - _less(b, a),
    "Max": dims.maximum,
    "Min": dims.minimum,
    "Mod": lambda a, b: a - _divide(a, b) * b,
}
