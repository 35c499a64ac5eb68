"""Formulas for sizes agree with plain arithmetic."""

from hypothesis import given, settings
from hypothesis import strategies as st

from omforge.model.analysis import dims
from omforge.model.analysis.operands import Cut

OPERATIONS = {
    "+": (lambda a, b: a + b,) * 2,
    "-": (lambda a, b: a - b,) * 2,
    "*": (lambda a, b: a * b,) * 2,
    "min": (dims.minimum, min),
    "max": (dims.maximum, max),
    "//": (lambda a, b: dims.floor_divide(a, dims.maximum(b, 1)), lambda a, b: a // max(b, 1)),
}
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b"]) | st.integers(-3, 6),
    lambda inner: st.tuples(st.sampled_from(list(OPERATIONS)), inner, inner),
    max_leaves=6,
)
SYMBOLS = {"a": dims.symbol("a", 1, 6), "b": dims.symbol("b", 0, 4)}
POINTS = [{"a": a, "b": b} for a in range(1, 7) for b in range(5)]


def worked_out(expression, names):
    if isinstance(expression, tuple):
        operation = OPERATIONS[expression[0]][names is not SYMBOLS]
        return operation(worked_out(expression[1], names), worked_out(expression[2], names))
    return names.get(expression, expression)


@settings(max_examples=500, derandomize=True, database=None, deadline=None)
@given(EXPRESSIONS, EXPRESSIONS)
def test_bounds_equality_and_order_hold_at_every_point(first, second):
    one, other = worked_out(first, SYMBOLS), worked_out(second, SYMBOLS)
    for point in POINTS:
        left, right = worked_out(first, point), worked_out(second, point)
        assert dims.low(one) <= left <= dims.high(one)
        assert left == right or one != other
        assert left <= right or not dims.at_most(one, other)


@given(st.integers(1, 6), st.integers(-6, 9), st.integers(-9, 9), st.sampled_from([-2, -1, 1, 2, 3]))
def test_a_slice_takes_what_python_takes(size, start, end, step):
    start = max(start, -size)  # ONNX clamps an earlier start to the first element; Python takes nothing
    first, count = Cut(start, end, step).resolved(size)
    assert [first + step * index for index in range(count)] == list(range(size))[start:end:step]


@given(st.lists(st.tuples(st.integers(-4, 4), st.integers(1, 5)), min_size=2, max_size=5))
def test_a_run_of_strides_is_one_division(layers):
    formula, sizes = dims.symbol("n", 0, 999), range(1000)
    for shift, stride in layers:
        formula = dims.floor_divide(formula + shift, stride)
        sizes = [(size + shift) // stride for size in sizes]
    assert str(formula).count("//") <= 1
    code = compile(str(formula), "formula", "eval")
    assert [eval(code, {"n": n}) for n in range(1000)] == sizes
