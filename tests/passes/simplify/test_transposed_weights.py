import numpy as np
import onnx
import pytest

from tests.support.models import convert, operators, parse_model


def scaled_product(weight):
    body = "t = Transpose (w)  p = MatMul (x, t)  y = Mul (p, half)"
    graph = f"g (float[2,{weight.shape[1]}] x) => (y) <float half = {{0.5}}> {{ {body} }}"
    return convert(parse_model(graph, w=weight))[1]


@pytest.mark.parametrize("shape", [(1, 1500), (1500, 1), (64, 32), (65, 33), (200, 7)])
def test_a_transposed_weight_is_written_whole(shape):
    weight = np.random.default_rng(0).random(shape, np.float32)
    written = max(map(onnx.numpy_helper.to_array, scaled_product(weight).graph.initializer), key=np.size)
    np.testing.assert_array_equal(written, weight.T * 0.5)


@pytest.mark.parametrize(("peak", "expected"), [(1, ["MatMul"]), (1e6, ["MatMul", "Mul"])])
def test_a_scale_is_folded_only_if_the_transposed_weight_then_fits_fp16(peak, expected):
    weight = np.full((65, 33), 0.5, np.float32)
    weight[-1, 0] = peak
    assert operators(scaled_product(weight)) == expected
