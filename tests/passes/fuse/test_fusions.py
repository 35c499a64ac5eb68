import pytest

from omforge.settings.groups.graph import FUSIONS
from tests.support.exported import ERF_GELU, SLICED, attention, feed_forward, group_norm, layer_norm

LAYER_NORM = ["Add", "LayerNormalization"]
GATED = ["MatMul", "Add", "NPUGeglu", "MatMul"]
GROUP_NORM = ["NPUGroupNormSilu"]
PRODUCT = "g (float[B,S,8] x, float[8,4] W) => (float[B,S,4] y) { y = MatMul(x, W) }"
WHOLE_GROUP_NORM = """g (float[2,8,5] x, float[8] Gamma, float[8] Beta) => (float[2,8,5] y) {
    z = GroupNormalization<num_groups=4>(x, Gamma, Beta) s = Sigmoid(z) y = Mul(z, s) }"""
ATTENTION_AND_NORM = attention(inputs=", float[16] Gamma").replace(
    "y = MatMul(p, v)", "o = MatMul(p, v) y = LayerNormalization(o, Gamma)"
)


@pytest.mark.parametrize(
    ("names", "text", "options", "expected"),
    [
        ("LayerNormV3", layer_norm(), {}, LAYER_NORM),
        ("All", layer_norm(square="Mul(d, d)", quotient="i = Reciprocal(r) n = Mul(i, d)"), {}, LAYER_NORM),
        ("LayerNormV3", layer_norm(axes="1,2", tail="y = Identity(n)"), {}, LAYER_NORM),
        ("LayerNormV3", layer_norm(tail="y = Mul(n, Rows)"), {}, [*LAYER_NORM, "Mul"]),
        ("AddLayerNorm", layer_norm(outputs=", float[2,8,8] x"), {}, LAYER_NORM),
        ("GeGluV2", feed_forward(), {}, GATED),
        ("GeGluV2", feed_forward("a, b = Split<axis=2>(h)"), {}, GATED),
        (
            "GeGluV2",
            feed_forward("a, b = Split<axis=2, num_outputs=2>(h)", 'gelu = Gelu<approximate="tanh">(b)'),
            {"opset": 20},
            GATED,
        ),
        ("FFN", feed_forward(), {}, GATED),
        ("FFNCust", feed_forward(), {"op_attrs_map": "FFNCust:x_thresh:5,8;FFNCust:w1_thresh:8,32"}, GATED),
        ("GroupNormSilu", group_norm(), {}, GROUP_NORM),
        (
            "GroupNormSilu",
            group_norm("h = Cast<to=10>(z) s = Sigmoid(h) w = Mul(h, s) y = Cast<to=1>(w)"),
            {},
            [*GROUP_NORM, "Cast", "Cast"],
        ),
        (
            "GNSNZ",
            group_norm(batch="B"),
            {"input_shape": "x:-1,8,4,4", "dynamic_batch_size": "1,3"},
            GROUP_NORM,
        ),
        ("GroupNormSilu", WHOLE_GROUP_NORM, {"opset": 21}, GROUP_NORM),
        ("BatchMatmulToMatmul", PRODUCT, {"input_shape": "x:2,3,8"}, ["Reshape", "MatMul", "Reshape"]),
        ("BatchMatmulToMatmul", PRODUCT, {"input_shape": "x:2,1~5,8"}, ["Reshape", "MatMul", "Reshape"]),
    ],
)
def test_a_pattern_is_fused(fuse, names, text, options, expected):
    fused = fuse(text, names, **options)
    assert fused.operators == expected, fused.notes
    assert "was applied in 1 place" in fused.notes


def test_a_product_with_two_open_axes_gets_its_shape_back(fuse):
    graph = fuse(PRODUCT, "BatchMatmulToMatmul", input_shape="x:1~2,1~5,8").prepared.model.graph
    assert [len(node.inputs[0].shape) for node in graph if node.op_type == "MatMul"] == [2]


@pytest.mark.parametrize(
    ("names", "text", "options", "words"),
    [
        ("LayerNormV3", layer_norm(axes="1"), {}, "over the axes [1]"),
        ("LayerNormV3", layer_norm(), {"max_opset": 16}, "max_opset allows no more than 16"),
        ("LayerNormV3", layer_norm(outputs=", float[2,8,1] m"), {}, "also read from outside"),
        ("LayerNormV3", layer_norm(square="Pow(d, three)"), {}, "found nothing to fuse"),
        ("LayerNormV3", layer_norm(square="Pow(x, two)"), {}, "found nothing to fuse"),
        ("AddLayerNorm", layer_norm().replace("Add(a, b)", "Mul(a, b)"), {}, "found nothing to fuse"),
        ("GeGluV2", feed_forward(gelu=ERF_GELU), {}, "switch geglu-erf-as-tanh on"),
        ("GeGluV2", feed_forward("b, a = Split<axis=2>(h)"), {}, "GELU is on the first half"),
        ("GeGluV2", feed_forward().replace("0.044715", "0.05"), {}, "found nothing to fuse"),
        ("GeGluV2", feed_forward(gelu="gelu = Tanh(b)"), {}, "found nothing to fuse"),
        ("GeGluV2", feed_forward(f"g = Neg(h) {SLICED.replace('h', 'g', 1)}"), {}, "found nothing to fuse"),
        ("GeGluV2", feed_forward(), {"soc_version": "Ascend310B1"}, "Ascend310B1 has no NPUGeglu"),
        ("FFN", feed_forward(), {"disable_custom_fusion_pattern": "FFN:make_y"}, "names one of its nodes"),
        ("FFNCust", feed_forward(), {"op_attrs_map": "FFNCust:w2_thresh:17,8"}, "below w2_thresh"),
        ("GroupNormSilu", group_norm("y = Relu(z)"), {}, "not applied in 1 place. No SiLU follows it"),
        ("GroupNormSilu", group_norm("s = HardSigmoid(z) y = Mul(z, s)"), {}, "No SiLU follows it"),
        ("GroupNormSilu", group_norm(gamma="4,1"), {}, "No SiLU follows it"),
        ("GroupNormSilu", group_norm(), {"soc_version": "Ascend910A"}, "has no NPUGroupNormSilu"),
        ("GNBMM", group_norm(), {}, "atc has no ONNX operator for GNBMM"),
    ],
)
def test_a_refusal_changes_nothing_and_says_why(fuse, names, text, options, words):
    fused = fuse(text, names, **options)
    assert words in fused.notes
    assert fused.operators == fuse(text, "None").operators


@pytest.mark.parametrize("name", FUSIONS)
def test_every_name_reports_what_came_of_it(fuse, name):
    assert name in fuse("g (float[2] x) => (float[2] y) { y = Relu(x) }", name).notes


def test_the_exact_gelu_is_fused_once_its_remedy_is_taken(fuse):
    text = feed_forward(gelu=ERF_GELU)
    (remedy,) = (note.remedy for note in fuse(text, "GeGluV2").prepared.problems if note.remedy)
    assert fuse(text, "GeGluV2", **remedy.changes).operators == GATED


def test_attention_takes_the_opset_from_layer_normalisation_and_says_so(fuse):
    fused = fuse(ATTENTION_AND_NORM, "All", opset=17)
    assert fused.prepared.model.opset_imports == {"": 16}
    assert "NPUPromptFlashAttention" in fused.operators
    assert "LayerNormalization" not in fused.operators
    assert "FlashAttention needs 16 or lower" in fused.notes


@pytest.mark.parametrize(("names", "opset"), [("None", 14), ("GeGluV2", 14), ("All", 17)])
def test_the_opset_moves_only_for_a_fusion_that_applies(fuse, names, opset):
    assert fuse(layer_norm(), names).prepared.model.opset_imports == {"": opset}


def test_a_vendor_operator_in_the_source_has_a_shape(fuse):
    text = "g (float[2,8] x) => (float[A,B] z) { y, gelu = NPUGeglu(x) z = Relu(y) }"
    assert fuse(text, "None").prepared.model.graph.outputs[0].shape.numpy() == (2, 4)
