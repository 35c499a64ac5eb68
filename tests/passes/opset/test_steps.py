import numpy as np
import onnx
import pytest

from omforge.passes.opset.convert import KNOWN_STEPS
from omforge.passes.opset.history import PLAIN_STEPS
from tests.support.models import convert, convert_checked, run
from tests.support.opsets import (
    assert_matches_reference,
    errors,
    floats,
    ints,
    model_of,
    open_sizes,
    opset_of,
    own_operators,
)

X, IMAGE, WHOLE = "float[N,3,4] x", "float[1,2,5,6] x", "int64[N,3] x, int64[N,3] z"
NORM = "float[2,3,4] x, float[3,4] s, float[3,4] b, float[3,4] m, float[3,4] v"
BOX = floats(r=[0.5, 1, 4, 3]) + ints(s=[1, 4], i=[0]) + " boxes = Reshape(r, s)"
CEILED = "kernel_shape = [2,3], strides = [2,2], pads = [1,1,1,1], ceil_mode = 1"
CELL = "float[2,3,4] x, float[1,6,4] w, float[1,6,2] r, float[2,1,2] h"

# Inputs, body, the model's opset, the highest allowed, and an operator that the result must hold.
CASES = [
    (X, "y = Softmax(x)", 9, 18, "Softmax"),
    (X, "y = Clip<min = -1.0>(x)", 7, 18, "Clip"),
    ("float16[4] x", "y = Clip<min = -1.0, max = 3.4e38>(x)", 9, 18, "Clip"),
    (X, "y = Pad<pads = [0,1,0,0,2,1], value = 2.0>(x)", 8, 18, "Pad"),
    (X, "y = Slice<starts = [1,0], ends = [9,-1], axes = [1,2]>(x)", 9, 18, "Slice"),
    (X, "y, y1 = TopK<k = 2>(x)", 9, 18, "TopK"),
    (IMAGE, "y = Upsample<scales = [1.0,1.0,1.5,2.5]>(x)", 7, 18, "Resize"),
    (IMAGE, floats(s=[1, 1, 2, 3]) + ' y = Upsample<mode = "linear">(x, s)', 9, 18, "Resize"),
    (IMAGE, floats(s=[1, 1, 0.6, 0.7]) + " y = Resize(x, s)", 10, 18, "Resize"),
    (IMAGE, floats(s=[1, 1, 0.6, 1.7]) + " y = Resize(x, s)", 10, 18, "Resize"),
    ("float[3] x, float[2] u", ints(i=[2, 0]) + " y = Scatter(x, i, u)", 9, 18, "ScatterElements"),
    (NORM, "w = Abs(v) y = BatchNormalization<spatial = 0>(x, s, b, m, w)", 7, 18, "BatchNormalization"),
    (X, "y = Softmax<axis = 1>(x)", 13, 12, "Transpose"),
    (X, "y = LogSoftmax(x)", 13, 11, "LogSoftmax"),
    (X, "y = Hardmax<axis = 0>(x)", 13, 11, "Transpose"),
    (WHOLE, "y = ArgMax<axis = 0, select_last_index = 1>(x)", 13, 11, "ArgMax"),
    (WHOLE, "y = Max(x, z)", 13, 11, "Greater"),
    (WHOLE, ints(a=1, b=1) + " y = Clip(x, a, b)", 13, 11, "Less"),
    ("int32[4] x", "n = Neg(x) y = Relu(n)", 14, 11, "Where"),
    ("uint8[9] x, uint8[9] z", "y = Sub(x, z)", 14, 13, "Cast"),
    ("bool[N,3] x", ints(a=[1]) + " y = ReduceMax(x, a)", 20, 18, "Cast"),
    (X, ints(e=3) + " y = Pow(x, e)", 15, 11, "Pow"),
    ("float[3] x, int64[3] e", "y = Pow(x, e)", 15, 11, "Cast"),
    (X, "y, y1 = Dropout(x)", 13, 11, "Expand"),
    (X, ints(a=[-1]) + " y = ReduceL2<keepdims = 0>(x, a)", 18, 17, "ReduceL2"),
    (X, "y = ReduceSumSquare<noop_with_empty_axes = 1>(x)", 18, 13, "ReduceSumSquare"),
    (X, ints(a=[0, -1]) + " u = Unsqueeze(x, a) y = ReduceSum(u, a)", 13, 11, "Unsqueeze"),
    ("float[2,7] x", "y, y1, y2 = Split<axis = 1, num_outputs = 3>(x)", 18, 11, "Split"),
    ("float[N] x", "y, y1 = Split<num_outputs = 2>(x)", 18, 13, "Split"),
    ("float[N] x", "y, y1 = Split<num_outputs = 2>(x)", 18, 11, "Slice"),
    (X, ints(s=[-1, 6]) + " y = Reshape<allowzero = 1>(x, s)", 21, 13, "Reshape"),
    (X, "y = Shape<start = -3, end = -1>(x)", 15, 14, "Shape"),
    (X, ints(p=[1, 0, 2, 3], a=[-1, 0]) + " y = Pad(x, p, , a)", 18, 17, "Pad"),
    (X, ints(p=[0, 1, 2, 1, 2, 0]) + ' y = Pad<mode = "wrap">(x, p)', 19, 18, "Concat"),
    (X, ints(p=[0, 0, 0, 5, 0, 0]) + ' y = Pad<mode = "wrap">(x, p)', 19, 18, "Gather"),
    (IMAGE, floats(s=[2, 3]) + " y = Resize<axes = [3, 2]>(x, , s)", 18, 11, "Resize"),
    (X, ints(s=[7]) + " y = Resize<axes = [-1]>(x, , , s)", 19, 13, "Resize"),
    (
        IMAGE,
        floats(s=[1, 1, 2, 1.5])
        + ' y = Resize<mode = "linear", coordinate_transformation_mode = "half_pixel_symmetric">(x, , s)',
        19,
        18,
        "Resize",
    ),
    (IMAGE, "y = AveragePool<kernel_shape = [2,2], dilations = [1,1]>(x)", 19, 18, "AveragePool"),
    (IMAGE, "y = AveragePool<kernel_shape = [2,2], dilations = [2,1]>(x)", 19, 18, "Conv"),
    (IMAGE, "y = MaxPool<kernel_shape = [1,1], strides = [2,2], ceil_mode = 1>(x)", 22, 18, "MaxPool"),
    (IMAGE, "y = MaxPool<kernel_shape = [2,1], strides = [2,2], ceil_mode = 1>(x)", 22, 18, "Slice"),
    (IMAGE, f"y = AveragePool<{CEILED}, count_include_pad = 1>(x)", 22, 18, "AveragePool"),
    (IMAGE + ", float[1,2,2,2] g", 'y = GridSample<mode = "cubic">(x, g)', 22, 18, "GridSample"),
    (
        IMAGE,
        BOX + ' y = RoiAlign<coordinate_transformation_mode = "output_half_pixel">(x, boxes, i)',
        16,
        15,
        "RoiAlign",
    ),
    (X, "y = Cast<to = 10, saturate = 1>(x)", 21, 18, "Cast"),
]


@pytest.mark.parametrize(("inputs", "body", "opset", "highest", "operator"), CASES)
def test_a_node_means_the_same_in_the_new_opset(inputs, body, opset, highest, operator):
    model = model_of(inputs, body, opset)
    prepared, converted = convert_checked(model, max_opset=highest, **open_sizes(model))
    assert opset_of(converted) == min(max(opset, 11), highest)
    assert operator in own_operators(model, max_opset=highest, **open_sizes(model))
    assert not errors(prepared)


@pytest.mark.parametrize(
    ("inputs", "body"),
    [
        (X, "y = Softmax(x)"),
        ("float[2,3,1] x", "y = LogSoftmax(x)"),
        (X, "y = Hardmax<axis = 0>(x)"),
        (X, "u = Unsqueeze<axes = [1]>(x) n = Sin(u) y = Squeeze<axes = [1]>(n)"),
        (X, "s = ReduceSum<axes = [0]>(x) y = ReduceMean<axes = [-1]>(s)"),
        (X, "y, y1 = Split<axis = 2>(x) y2, y3 = Split<axis = 1, split = [1, 2]>(x)"),
        (IMAGE, BOX + " y = RoiAlign(x, boxes, i)"),
        (IMAGE, floats(e=[]) + ints(s=[1, 2, 7, 9]) + " y = Resize(x, e, e, s)"),
    ],
)
def test_a_node_means_the_same_when_another_raises_the_opset(inputs, body):
    """atc knows the LayerNormalization that onnxruntime writes into old opsets only from 17 on."""
    model = model_of(f"{inputs}, float[2,4] t, float[4] g", f"{body} y9 = LayerNormalization(t, g)", 11)
    _, converted = convert_checked(model, **open_sizes(model))
    assert opset_of(converted) == 17


@pytest.mark.parametrize(
    ("inputs", "body", "opset", "highest"),
    [
        (CELL, "y, y1 = GRU<hidden_size = 2, layout = 1>(x, w, r, , , h)", 14, 13),
        ("float[9] x, float[9] z", "y = Mod(x, z)", 28, 18),
        ("float[2,3,4] x, float[4,2] w", "y = Gemm<alpha = 2.0>(x, w)", 29, 18),
        ("float[1,2,4,4] x", 'y = SpaceToDepth<blocksize = 2, mode = "CRD">(x)', 28, 18),
        ("float[5] x", "y = Expm1(x)", 29, 18),
        ("float[5] x", "a = Abs(x) y = Log1p(a)", 29, 11),
    ],
)
def test_forms_that_only_the_reference_evaluator_runs(inputs, body, opset, highest):
    assert_matches_reference(model_of(inputs, body, opset), max_opset=highest)


def test_types_that_an_old_version_lacks_are_computed_in_a_wider_one():
    model = model_of("float[4] x", "h = Cast<to = 16>(x) s = Sin(h) y = Cast<to = 1>(s)", 22)
    _, converted = convert(model)
    onnx.checker.check_model(converted, full_check=True)
    [result] = run(converted, {"x": np.arange(4, dtype=np.float32)})
    assert result.tolist() == [0, 0.83984375, 0.91015625, 0.1416015625]


def test_every_step_in_the_history_has_been_classified():
    """Those left out are expanded at their own version instead."""
    schemas = [schema for schema in onnx.defs.get_all_schemas_with_history() if not schema.domain]
    history = {(schema.name, schema.since_version) for schema in schemas}
    steps = {(op, version) for op, version in history if 7 < version <= 29 and onnx.defs.has(op, version - 1)}
    assert history >= KNOWN_STEPS
    assert {op for op, _ in steps - KNOWN_STEPS} == {
        *("Attention", "CausalConvWithState", "GroupNormalization", "HammingWindow", "LinearAttention"),
        *("MeanVarianceNormalization", "Scan"),
    }


def test_a_plain_step_keeps_every_attribute_and_its_default():
    for op_type, version in PLAIN_STEPS:
        old, new = (onnx.defs.get_schema(op_type, v).attributes for v in (version - 1, version))
        assert all(new[name].default_value == old[name].default_value for name in old), (op_type, version)
