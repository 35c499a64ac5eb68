"""Layouts, conversions and fusions, seen in the kernels that run."""

import numpy as np
import pytest

from omforge.plan.layouts import Layout, padded_shape
from tests.support.plans import case_of, ops, text_model, verdicts

CONV = "Conv<kernel_shape=[1,1]>"
WEIGHTS = {
    "w": (32, 32, 1, 1),
    "w64": (32, 64, 1, 1),
    "m": (32, 32),
    "b": (32,),
    "one": np.float32(1),
    "half": np.float32(0.5),
    "root": np.float32(2**0.5),
    "flat": np.array([1, 32]),
    "tall": np.array([1, 32, 1, 1]),
    "uneven": np.array([8, 24]),
}
WEIGHTS = {name: np.ones(w, np.float16) if isinstance(w, tuple) else w for name, w in WEIGHTS.items()}
WEIGHTS |= {name: WEIGHTS[name].astype(np.float16) for name in ("one", "half", "root")}


def planned(body, chip="310P3", shape="1,32,8,8", **options):
    model = text_model(f"g (float16[{shape}] x) => (float16[] y) {{ {body} }}", **WEIGHTS)
    return case_of(model, f"Ascend{chip}", **options)


def inside(case):
    """The kernels between the first and the last, which convert the input and the output."""
    assert ops(case)[0] == ops(case)[-1] == "TransData"
    return " ".join("+".join(kernel.fused) for kernel in case.kernels[1:-1])


@pytest.mark.parametrize(
    ("shape", "layout", "expected"),
    [
        ((1, 3, 224, 224), Layout("NC1HWC0", 16), (1, 1, 224, 224, 16)),
        ((1, 23, 1804), Layout("NC1HWC0", 16), (1, 2, 1, 1804, 16)),
        ((2, 40, 4, 5, 6), Layout("NDC1HWC0", 32), (2, 4, 2, 5, 6, 32)),
        ((64, 3, 7, 7), Layout("FRACTAL_Z", 16), (49, 4, 16, 16)),
        ((32, 1, 3, 3), Layout("FRACTAL_Z", 16, 32), (18, 1, 16, 16)),
        ((64, 3, 7, 7), Layout("FRACTAL_Z_C04", 16), (13, 4, 16, 16)),
        ((20, 17, 3, 3, 3), Layout("FRACTAL_Z_3D", 16), (54, 2, 16, 16)),
        ((8, 197, 768), Layout("FRACTAL_NZ", 16), (8, 48, 13, 16, 16)),
        ((40,), Layout("FRACTAL_NZ", 16), (3, 1, 16, 16)),
        ((None, 40, 2, None), Layout("NC1HWC0", 16), (None, 3, 2, None, 16)),
    ],
)
def test_padded_shapes(shape, layout, expected):
    assert padded_shape(shape, layout) == expected


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("y = Relu(c)", "Conv2D+Relu"),
        ("s = Add(c, x)  y = Relu(s)", "Conv2D+Add+Relu"),
        ("s = Sigmoid(c)  g = Mul(c, s)  y = Add(g, x)", "Conv2D+Sigmoid+Mul Add"),
        ("s = HardSigmoid(c)  y = Mul(c, s)", "Conv2D HardSigmoid+Mul"),
        ("y = BatchNormalization(c, b, b, b, b)", "Conv2D"),
        ("r = Relu(c)  y = Sub(r, c)", "Conv2D Relu+Sub"),
        (f"d = {CONV}(x, w)  j = Concat<axis=1>(c, d)  y = {CONV}(j, w64)", "Conv2D Conv2D Conv2D"),
        (f"j = Concat<axis=1>(c, c)  y = {CONV}(j, w64)", "Conv2D ConcatD Conv2D"),
        (f"p, q = Split<axis=1>(c)  j = Concat<axis=1>(q, p)  y = {CONV}(j, w)", "Conv2D ConcatD Conv2D"),
        (
            f"p, q = Split<axis=1>(c, uneven)  j = Concat<axis=1>(q, p)  y = {CONV}(j, w)",
            "Conv2D TransData ConcatD TransData Conv2D",
        ),
        (
            f"g = GlobalAveragePool(c)  e = {CONV}(g, w)  y = Mul(c, e)",
            "Conv2D ReduceMeanD FullyConnection Mul",
        ),
        (
            "g = GlobalAveragePool(c)  f = Reshape(g, flat)  e = Gemm(f, m)"
            "  t = Reshape(e, tall)  y = Mul(c, t)",
            "Conv2D ReduceMeanD TransData TransData MatMulV2 TransData TransData Mul",
        ),
        (f"k = Relu(w)  y = {CONV}(c, k)", "Conv2D Conv2D"),
        (
            f"p, q = Split<axis=1>(c)  r = Relu(q)  a = Abs(p)  j = Concat<axis=1>(c, r, a)"
            f"  y = {CONV}(j, w64)",
            "Conv2D Relu Abs ConcatD Conv2D",
        ),
        (
            f"d = {CONV}(x, w)  j = Concat<axis=1>(c, d)  p, q = Split<axis=1>(j)  y = Sub(p, q)",
            "Conv2D Conv2D SplitVD Sub",
        ),
        (f"f = Cast<to=1>(c)  s = Tanh(f)  h = Cast<to=10>(s)  y = {CONV}(h, w)", "Conv2D+Tanh Conv2D"),
        ("t = ConvTranspose<kernel_shape=[1,1]>(c, w)  y = Relu(t)", "Conv2D Conv2DTransposeD+Relu"),
        ("t = ConvTranspose<kernel_shape=[1,1]>(c, w)  y = Sigmoid(t)", "Conv2D Conv2DTransposeD Sigmoid"),
    ],
)
def test_what_follows_a_convolution(after, expected):
    assert inside(planned(f"c = {CONV}(x, w)  {after}")) == expected


def test_a_split_runs_if_a_view_reads_a_piece():
    body = "r = Relu(x)  p, q = Split<axis=1>(r)  v = {}(p)  y = Add(v, q)"
    assert "SplitVD" not in ops(planned(body.format("Abs")))
    assert "SplitVD" in ops(planned(body.format("Squeeze")))


def test_only_one_image_concatenates_in_place():
    body = f"c = {CONV}(x, w)  d = {CONV}(x, w)  j = Concat<axis=1>(c, d)  y = {CONV}(j, w64)"
    case = planned(body)
    assert (verdicts(case)["j"].engine, case.kernels[3].after, case.views["j"]) == (
        "free",
        (1, 2),
        ("c", "d"),
    )
    assert "ConcatD" in ops(planned(body, shape="2,32,8,8"))


@pytest.mark.parametrize(
    ("chip", "expected"),
    [
        ("310P3", "TransData|MatMulV2 Gelu|TransData"),
        ("310B4", "TransData MatMulV2 Gelu TransData"),
        ("910B1", "MatMulV2|Gelu"),
    ],
)
def test_a_linear_layer_with_a_decomposed_gelu(chip, expected):
    body = """p = MatMul(x, m)  h = Add(p, b)  d = Div(h, root)  e = Erf(d)  a = Add(e, one)
        g = Mul(h, a)  y = Mul(g, half)"""
    assert "|".join(" ".join(kernel.fused) for kernel in planned(body, chip, "16,32").kernels) == expected


def test_chains_end_at_five_and_take_in_a_reduction():
    chain = "a = Abs(x)  b1 = Exp(a)  c = Abs(b1)  d = Exp(c)  e = Abs(d)  y = Exp(e)"
    assert [len(kernel.fused) for kernel in planned(chain).kernels] == [1, 5]
    (kernel,) = planned("s = Sub(x, one)  q = Mul(s, s)  y = ReduceMean<axes=[1]>(q)").kernels
    assert kernel.nodes == ("s", "q", "y")


@pytest.mark.parametrize(
    ("switches", "options", "expected"),
    [
        ("TbeConv2DEltwisePass:off", {}, "Conv2D Relu"),
        ("ConvBatchnormFusionPass:off", {}, "Conv2D BNInferenceD Relu"),
        ('{"Switch": {"UBFusion": {"ALL": "off"}}}', {}, "Conv2D Relu"),
        ('{"Switch": {"UBFusion": {"ALL": "off", "TbeConv2DEltwisePass": "on"}}}', {}, "Conv2D+Relu"),
        ("TbeConv2DEltwisePass:off", {"optimization_switch": "TbeConv2DEltwisePass:on"}, "Conv2D+Relu"),
        ("TbeEltwiseFusionPass:on", {"oo_level": "O1"}, "Conv2D BNInferenceD Relu"),
    ],
)
def test_fusion_switches(tmp_path, switches, options, expected):
    (tmp_path / "switches.cfg").write_text(switches, encoding="utf-8")
    body = f"c = {CONV}(x, w)  n = BatchNormalization(c, b, b, b, b)  y = Relu(n)"
    assert (
        inside(planned(body, fusion_switch_config_file_path=tmp_path / "switches.cfg", **options)) == expected
    )


def test_a_conversion_is_made_once_and_weights_are_stored_converted():
    case = planned(f"c = {CONV}(x, w)  d = {CONV}(x, w)  y = Sub(c, d)")
    assert ops(case) == ["TransData", "Conv2D", "Conv2D", "Sub", "TransData"]
    conv = case.kernels[1]
    assert [(tensor.format, tensor.constant) for tensor in conv.inputs] == [
        ("NC1HWC0", False),
        ("FRACTAL_Z", True),
    ]
    assert (conv.inputs_shape, conv.outputs_shape) == ("5,1,2,8,8,16,4,2,2,16,16,", "5,1,2,8,8,16,")
    assert case.totals.weight_bytes == 2560


def test_a_grouped_filter_that_is_computed_is_converted_twice():
    model = text_model(
        "g (float16[1,32,8,8] x, float16[32,1,3,3] f) => (float16[] y)"
        "{ y = Conv<group=32, strides=[1,1]>(x, f) }"
    )
    formats = [kernel.outputs[0].format for kernel in case_of(model).kernels]
    assert formats == ["NC1HWC0", "FRACTAL_Z", "FRACTAL_Z:32", "NC1HWC0", "NCHW"]


def test_three_spatial_axes():
    graph = "g (float[1,4,8,8,8] x) => (float[] y) { c = Conv<kernel_shape=[3,3,3]>(x, w)  y = Relu(c) }"
    case = case_of(text_model(graph, w=(16, 4, 3, 3, 3)))
    assert ops(case) == ["Cast", "TransData", "Conv3D", "TransData", "Cast"]
    assert [tensor.format for tensor in case.kernels[2].inputs] == ["NDC1HWC0", "FRACTAL_Z_3D"]


@pytest.mark.parametrize(
    ("config", "small", "first", "image"),
    [
        ("aipp_mode: static input_format: RGB888_U8", False, ("Aipp", "Conv2D"), (1, 32, 32, 3)),
        ("aipp_mode: static input_format: YUV420SP_U8", True, ("Aipp", "Conv2D"), (1, 48, 32, 1)),
        ("aipp_mode: dynamic max_src_image_size: 9000", False, ("Aipp",), (1, 9000)),
    ],
)
def test_aipp_replaces_the_conversions_at_the_input(tmp_path, config, small, first, image):
    (tmp_path / "aipp.cfg").write_text(f"aipp_op {{ {config} }}", encoding="utf-8")
    model = text_model(
        "g (float[1,3,32,32] x) => (float[] y) { y = Conv<kernel_shape=[3,3]>(x, w) }", w=(16, 3, 3, 3)
    )
    case = case_of(model, insert_op_config_file_path=tmp_path / "aipp.cfg", enable_small_channel=small)
    assert (case.kernels[0].fused, case.inputs[0].dtype, case.inputs[0].shape) == (first, "uint8", image)
    assert case.kernels[-3].inputs[1].format == ("FRACTAL_Z_C04" if small else "FRACTAL_Z")


def test_a_model_quantised_with_the_vendors_operators():
    graph = """g (float[1,32,56,56] x) => (float[] y) {
        q = AscendQuant<scale=1.0, offset=0.0>(x)  c = Conv<kernel_shape=[3,3]>(q, w, b)
        d = AscendDequant(c, s)  y = Relu(d) }"""
    weights = {"w": np.ones((32, 32, 3, 3), np.int8), "b": np.ones(32, np.int32), "s": np.ones(32, np.uint64)}
    case = case_of(text_model(graph, 11, **weights))
    assert ops(case) == ["Cast", "TransData", "AscendQuant", "Conv2D", "TransData", "Cast"]
    conv = case.kernels[3]
    assert (conv.fused, conv.inputs[0].padded_shape) == (
        ("Conv2D", "AscendDequant", "Relu"),
        (1, 1, 56, 56, 32),
    )
    assert case.outputs[0].shape == (1, 32, 54, 54)
