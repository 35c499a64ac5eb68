"""Bounds on a tensor's values, proved from constants, shapes and what the user declares; never from samples.

Floats are followed only through operators that do not round, and their bounds say nothing about NaN.
"""

import math
from collections.abc import Callable

import onnx_ir as ir

from omforge.model.analysis import dims
from omforge.model.analysis.facts import Bounds, Facts, dtype_bounds, fits, is_float
from omforge.model.analysis.operands import Lookup
from omforge.model.analysis.operators import RESHAPING
from omforge.model.graphs import attribute, given_inputs, optional_input
from omforge.model.tensors import numbers_in

_MAX_SCANNED_ELEMENTS = 1 << 22
_ANY: Bounds = (-math.inf, math.inf)
_EXACT_IN_EVERY_FLOAT = 256  # bfloat16 counts exactly this far
_PICKS_FROM_FIRST = RESHAPING | {
    *("Compress", "DepthToSpace", "Expand", "Gather", "GatherElements", "GatherND", "Identity"),
    *("ReverseSequence", "Slice", "SpaceToDepth", "Split", "Tile", "Transpose"),
}
_RangeRule = Callable[[ir.Node, list[Bounds], Lookup], Bounds]


def value_range(value: ir.Value, facts: Lookup) -> Bounds:
    pending = [value]
    while pending:
        known, node = facts(pending[-1]), pending[-1].producer()
        if known.bounds is None:
            known.bounds = _of_contents(known)
        if known.bounds is None and node is not None and (rule := _rule_for(node, pending[-1], known)):
            inputs = given_inputs(node)[:1] if node.op_type in _PICKS_FROM_FIRST else given_inputs(node)
            if missing := [source for source in inputs if facts(source).bounds is None]:
                pending += missing
                continue
            found = rule(node, [facts(source).bounds or _ANY for source in inputs], facts)
            known.bounds = found if found[0] <= found[1] and fits(found, known.dtype) else None
        known.bounds = known.bounds or dtype_bounds(known.dtype)
        pending.pop()
    return facts(value).bounds or _ANY


def _of_contents(known: Facts) -> Bounds | None:
    if known.tensor is not None and 0 < (known.size or 0) <= _MAX_SCANNED_ELEMENTS:
        array = numbers_in(known.tensor)
        if array.dtype.kind in "iubf" and not math.isnan(least := array.min().item()):
            return least, array.max().item()
    if known.elements is not None and known.elements.size:
        bounds = min(map(dims.low, known.elements.flat)), max(map(dims.high, known.elements.flat))
        if fits(bounds, known.dtype) and bounds != dtype_bounds(known.dtype):
            return bounds
    return None


def _rule_for(node: ir.Node, value: ir.Value, known: Facts) -> _RangeRule | None:
    if node.domain or known.dtype is None:
        return None
    if node.op_type == "TopK":
        return _index_on_axis(-1) if value.index() == 1 else None
    if node.op_type in _PICKS_FROM_FIRST:
        return lambda node, inputs, facts: inputs[0]
    return _ANY_TYPE.get(node.op_type) or (None if is_float(known.dtype) else _INTEGERS.get(node.op_type))


def _union(*bounds: Bounds) -> Bounds:
    return min(least for least, _ in bounds), max(most for _, most in bounds)


def _longest(node: ir.Node, facts: Lookup, axis: int | None = None) -> int:
    shape = facts(given_inputs(node)[0]).shape
    if not shape:
        return dims.MAX_SIZE
    return min(dims.MAX_SIZE, max(map(dims.high, shape)) if axis is None else dims.high(shape[axis]))


def _index_on_axis(default: int) -> _RangeRule:
    return lambda node, inputs, facts: (0, _longest(node, facts, attribute(node, "axis", default)) - 1)


def _cast(node: ir.Node, inputs: list[Bounds], facts: Lookup) -> Bounds:
    (least, most), dtype = inputs[0], facts(node.outputs[0]).dtype
    from_float = is_float(facts(given_inputs(node)[0]).dtype)
    if dtype == ir.DataType.BOOL:
        return (1, 1) if least > 0 or most < 0 else (0, int(from_float or (least, most) != (0, 0)))
    if dtype is None or dtype.bitwidth < 8 or not math.isfinite(most - least):
        return _ANY
    if not is_float(dtype):
        return math.trunc(least), math.trunc(most)
    # Rounding never carries a number past a whole number that the type holds exactly.
    exact = dtype.bitwidth >= 16 and max(-least, most) <= (
        _EXACT_IN_EVERY_FLOAT if dtype.bitwidth < 32 else 2**24
    )
    return (math.floor(least), math.ceil(most)) if exact else _ANY


def _clip(node: ir.Node, inputs: list[Bounds], facts: Lookup) -> Bounds:
    def limit(index: int, name: str, default: float) -> Bounds:
        given = optional_input(node, index)
        return (attribute(node, name, default),) * 2 if given is None else facts(given).bounds or _ANY

    floor, ceiling = limit(1, "min", -math.inf), limit(2, "max", math.inf)
    return min(max(inputs[0][0], floor[0]), ceiling[0]), min(max(inputs[0][1], floor[1]), ceiling[1])


def _filled(node: ir.Node, inputs: list[Bounds], facts: Lookup) -> Bounds:
    fill = attribute(node, "value")
    return (0, 0) if fill is None else _of_contents(Facts.of_tensor(fill)) or _ANY


def _multiply(node: ir.Node, inputs: list[Bounds], facts: Lookup) -> Bounds:
    ends = [a * b for a in inputs[0] for b in inputs[1]]
    return min(ends), max(ends)


def _divide(node: ir.Node, inputs: list[Bounds], facts: Lookup) -> Bounds:
    (least, most), (divisor, _) = inputs
    return (min(0, least // divisor), max(0, most // divisor)) if divisor >= 1 else _ANY


def _modulo(node: ir.Node, inputs: list[Bounds], facts: Lookup) -> Bounds:
    (least, _), (smallest, largest) = inputs
    signed = least < 0 and attribute(node, "fmod")
    return (1 - largest if signed else 0, largest - 1) if smallest >= 1 else _ANY


def _summed(node: ir.Node, inputs: list[Bounds], facts: Lookup) -> Bounds:
    shape = facts(given_inputs(node)[0]).shape
    if shape is None:
        return _ANY
    count = _longest(node, facts) if node.op_type == "CumSum" else dims.high(dims.product(shape))
    return min(0, inputs[0][0] * count), max(0, inputs[0][1] * count)


def _extreme(node: ir.Node, inputs: list[Bounds], facts: Lookup) -> Bounds:
    shape = facts(given_inputs(node)[0]).shape
    return inputs[0] if shape is not None and all(dims.low(size) > 0 for size in shape) else _ANY


def _scattered(node: ir.Node, inputs: list[Bounds], facts: Lookup) -> Bounds:
    return _union(inputs[0], inputs[2]) if attribute(node, "reduction", "none") == "none" else _ANY


def _padded(node: ir.Node, inputs: list[Bounds], facts: Lookup) -> Bounds:
    fill = optional_input(node, 2)
    return _union(
        inputs[0], (attribute(node, "value", 0),) * 2 if fill is None else facts(fill).bounds or _ANY
    )


def _constant(least: float, most: float) -> _RangeRule:
    return lambda node, inputs, facts: (least, most)


_ANY_TYPE: dict[str, _RangeRule] = {
    **dict.fromkeys(("HardSigmoid", "Hardmax", "Sigmoid", "Softmax"), _constant(0, 1)),
    **dict.fromkeys(("ReduceMax", "ReduceMin"), _extreme),
    **dict.fromkeys(("ScatterElements", "ScatterND"), _scattered),
    **dict.fromkeys(("Sign", "Tanh"), _constant(-1, 1)),
    "Abs": lambda node, x, facts: (max(0, x[0][0], -x[0][1]), max(-x[0][0], x[0][1])),
    "Cast": _cast,
    "Clip": _clip,
    "Concat": lambda node, x, facts: _union(*x),
    "ConstantOfShape": _filled,
    "Max": lambda node, x, facts: (max(least for least, _ in x), max(most for _, most in x)),
    "Min": lambda node, x, facts: (min(least for least, _ in x), min(most for _, most in x)),
    "Neg": lambda node, x, facts: (-x[0][1], -x[0][0]),
    "Pad": _padded,
    "Relu": lambda node, x, facts: (max(0, x[0][0]), max(0, x[0][1])),
    "Trilu": lambda node, x, facts: _union(x[0], (0, 0)),
    "Where": lambda node, x, facts: _union(x[1], x[2]),
}
_INTEGERS: dict[str, _RangeRule] = {
    **dict.fromkeys(("ArgMax", "ArgMin"), _index_on_axis(0)),
    **dict.fromkeys(("CumSum", "ReduceSum"), _summed),
    **dict.fromkeys(("NonMaxSuppression", "Shape"), _constant(0, dims.MAX_SIZE)),
    "Add": lambda node, x, facts: (x[0][0] + x[1][0], x[0][1] + x[1][1]),
    "And": lambda node, x, facts: (min(x[0][0], x[1][0]), min(x[0][1], x[1][1])),
    "Div": _divide,
    "Mod": _modulo,
    "Mul": _multiply,
    "NonZero": lambda node, x, facts: (0, _longest(node, facts) - 1),
    "Not": lambda node, x, facts: (1 - x[0][1], 1 - x[0][0]),
    "Or": lambda node, x, facts: (max(x[0][0], x[1][0]), max(x[0][1], x[1][1])),
    "Range": lambda node, x, facts: (x[0][0], x[1][1] - 1) if x[2][0] > 0 else _union(x[0], x[1]),
    "Sub": lambda node, x, facts: (x[0][0] - x[1][1], x[0][1] - x[1][0]),
}
