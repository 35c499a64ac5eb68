"""The result of a call on constants is remembered, so calls that differ in anything must not share one."""

import numpy as np
import pytest

from tests.support.models import convert, convert_checked, operators, parse_model


def sum_of(first, second):
    body = f"a = {first}  b = {second}  p = Mul (x, a)  y = Sub (p, b)"
    weights = {"k": np.array([[1, 2], [3, 5]], np.float32), "m": np.array([[7, 1], [2, 9]], np.float32)}
    return parse_model(f"g (float[2,2] x) => (float[2,2] y) {{ {body} }}", **weights)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Exp (k)", "Exp (k)"),
        ("Exp (k)", "Exp (m)"),
        ("Exp (k)", "Sqrt (k)"),
        ("Div (k, m)", "Div (m, k)"),
        ("Softmax <axis = 0> (k)", "Softmax <axis = 1> (k)"),
    ],
)
def test_each_call_keeps_its_own_result(first, second):
    assert operators(convert_checked(sum_of(first, second))[1]) == ["Mul", "Sub"]


def test_a_pinned_node_does_not_take_its_twins_result():
    assert "Exp" in operators(convert(sum_of("Exp (k)", "Exp (k)"), keep_nodes=["Exp_1"])[1])
