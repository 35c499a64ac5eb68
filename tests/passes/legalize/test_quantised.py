import numpy as np
import onnx
import pytest
from onnxruntime import quantization

from omforge.diagnostics import errors_in
from tests.support.models import convert, operators, parse_model, run, save
from tests.support.parsed import assert_parsed, convert_parsed, floats

RANDOM = np.random.default_rng(0)
SAMPLES = [{"x": RANDOM.normal(size=(2, 3, 8, 8)).astype(np.float32)} for _ in range(8)]
BACK = {"enabled_rules": ("dequantise",)}


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self.rest = iter(SAMPLES)

    def get_next(self):
        return next(self.rest, None)


def network():
    random = np.random.default_rng(2)
    shapes = {"w": (4, 3, 3, 3), "b": (4,), "v": (4, 4, 1, 1), "m": (8, 40), "g": (5, 40), "c": (5,)}
    return parse_model(
        """g (float[2,3,8,8] x) => (float[2,5] y) {
            a = Conv(x, w, b) r = Relu(a) p = MaxPool<kernel_shape=[2,2], strides=[2,2]>(r)
            d = Conv(p, v) s = Sigmoid(d) e = Mul(d, s) f = Add(e, p) j = Concat<axis=1>(f, p)
            h = GlobalAveragePool(j) k = Flatten(h) l = MatMul(k, m)
            n = Gemm<transB=1>(l, g, c) y = Softmax(n)
        }""",
        13,
        **{name: random.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()},
    )


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("form", "words"), [("QDQ", "QDQ"), ("QOperator", "QOperator"), (None, "dynamically")]
)
def test_onnxruntimes_quantisers(tmp_path, form, words, per_channel):
    source, target = save(network(), tmp_path), tmp_path / "quantised.onnx"
    unsigned = quantization.QuantType.QUInt8
    if form:
        style = quantization.QuantFormat[form]
        quantization.quantize_static(
            source, target, Samples(), style, per_channel=per_channel, activation_type=unsigned
        )
    else:
        quantization.quantize_dynamic(source, target, per_channel=per_channel, weight_type=unsigned)
    model = onnx.load(target)

    (verdict,) = errors_in(convert(model)[0].problems)
    assert (verdict.code, words in verdict.summary) == ("legalize.quantised", True)
    prepared, converted = convert(model, **verdict.remedy.changes)
    assert_parsed(prepared, converted)
    onnx.checker.check_model(converted, full_check=True)
    assert not {"Cast", "Round"} & set(operators(converted))
    np.testing.assert_allclose(run(converted, SAMPLES[0]), run(network(), SAMPLES[0]), atol=0.02)


@pytest.mark.parametrize(
    ("opset", "text", "scale", "zero"),
    [
        (10, "", np.float32(0.5), np.int8(3)),
        (13, "<axis=-1>", RANDOM.random(40, np.float32), RANDOM.integers(-5, 5, 40, np.int8)),
        (13, "<axis=0>", RANDOM.random(40, np.float32), RANDOM.integers(-5, 5, 40, np.int8)),
        (21, "<axis=0, block_size=16>", RANDOM.random((3, 40), np.float32), np.ones((3, 40), np.int8)),
    ],
)
def test_weights_are_undone_exactly(opset, text, scale, zero):
    graph = f"g (float[2,40] x) => (float[2,40] y) {{ w = DequantizeLinear{text}(q, s, z) y = MatMul(x, w) }}"
    model = parse_model(graph, opset, q=RANDOM.integers(-9, 9, (40, 40), np.int8), s=scale, z=zero)
    assert operators(convert_parsed(model, **BACK)[1]) == ["MatMul"]


@pytest.mark.parametrize("zero", [{}, {"z": RANDOM.integers(0, 255, (6, 2), np.uint8)}])
def test_four_bit_weights(zero):
    model = parse_model(
        "g (float[2,48] x) => (float[2,6] y)"
        f"{{ y = com.microsoft.MatMulNBits<K=48, N=6, bits=4, block_size=16>(x, q, s{', z' * len(zero)}) }}",
        domains={"com.microsoft": 1},
        q=RANDOM.integers(0, 255, (6, 3, 8), np.uint8),
        s=(18,),
        **zero,
    )
    assert operators(convert_parsed(model, **BACK)[1]) == ["MatMul"]


@pytest.mark.parametrize("opset", [10, 13, 21])
def test_integer_inputs_and_outputs_keep_their_types(opset):
    model = parse_model(
        (
            "g (uint8[6] x) => (uint8[6] y)"
            "{ a = DequantizeLinear(x, s, z) b = Exp(a) y = QuantizeLinear(b, s, z) }"
        ),
        opset,
        s=np.float32(0.1),
        z=np.uint8(9),
    )
    convert_parsed(model, {"x": np.uint8([0, 9, 20, 30, 41, 255])}, **BACK)


def test_a_range_that_stood_for_a_relu_stays():
    graph = "g (float[3] x) => (float[3] y) { q = QuantizeLinear(x, s) y = DequantizeLinear(q, s) }"
    convert_parsed(parse_model(graph, s=np.float32(0.5)), {"x": floats(-3, 2, 900)}, **BACK)


def test_what_has_no_float_form_is_still_an_error():
    graph = "g (uint8[2,2] x) => (int32[2,2] y) { [product] y = MatMulInteger(x, x) }"
    (problem,) = convert(parse_model(graph), **BACK)[0].problems
    assert (problem.code, problem.nodes, problem.remedy) == ("legalize.quantised", ("product",), None)


def test_amcts_operators_are_fine():
    model = parse_model(
        """g (float[1,2,4] x) => (float[1,2,4] y) {
            q = AscendQuant<scale=2.0, offset=0.0>(x) c = Conv<kernel_shape=[1]>(q, w, b)
            y = AscendDequant(c, s)
        }""",
        11,
        w=np.ones((2, 2, 1), np.int8),
        b=np.ones(2, np.int32),
        s=np.ones(2, np.uint64),
    )
    prepared, converted = convert(model)
    assert_parsed(prepared, converted)
    assert operators(converted) == operators(model)
