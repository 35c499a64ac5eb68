"""What the plan believes of a custom operator's results."""

import onnx_ir as ir
import pytest

from omforge.plan.planner import make_plan
from tests.support.models import convert, parse_model


@pytest.mark.parametrize(
    ("inputs", "declared", "shape", "expected"),
    [
        ("1,8", "1,4", "", (1, 4)),
        ("batch,8", "batch,4", "x:6,8", (6, 4)),
        ("1,8", "1,4", "x:6,8", (None, None)),
        ("1,8", "1,boxes", "", (None, None)),
    ],
)
def test_declared_sizes_count_only_at_the_inputs_of_the_file(inputs, declared, shape, expected):
    model = parse_model(
        f"g (float[{inputs}] x) => (float[?,?] y) <float[{declared}] b> {{ b = mine.Blur(x)  y = Exp(b) }}",
        domains={"mine": 1},
    )
    prepared, _ = convert(model, input_shape=shape)
    parts = (prepared.model, prepared.settings, prepared.shapes, prepared.record)
    case = make_plan(*parts, source=ir.from_proto(model)).largest
    (exp,) = (kernel for kernel in case.kernels if kernel.op == "Exp")
    assert (exp.outputs[0].shape, exp.time is None) == (expected, None in expected)
    assert prepared.model.graph.outputs[0].shape.is_dynamic()
