import numpy as np
import pytest

from omforge.plan.planner import Planner
from omforge.views.plan import Engine
from tests.support.models import convert, parse_model
from tests.support.plans import case_of, ops, planner_of, text_model, verdicts

SHORT = {"float16": "16", "float32": "32", "bfloat16": "b16"}
# Conv is on the white list, Relu and Abs are gray, and Pow is black.
CHAIN = """g (float[1,16,8,8] x) => (float[] y) {
    c = Conv<kernel_shape=[3,3]>(x, w)  r = Relu(c)  p = Pow(r, three)  y = Abs(p) }"""
WEIGHTS = {"w": (16, 16, 3, 3), "three": np.float32(3)}


def written(chip, **options):
    found = verdicts(case_of(text_model(CHAIN, **WEIGHTS), f"Ascend{chip}", **options))
    return " ".join(SHORT[found[name].dtype] for name in "crpy")


@pytest.mark.parametrize(
    ("chip", "v1", "v2", "expected"),
    [
        ("310P3", "force_fp16", "fp16", "16 16 16 16"),
        ("310P3", "allow_fp32_to_fp16", None, "16 32 32 32"),
        ("310P3", "force_fp32", "cube_fp16in_fp32out", "16 32 32 32"),
        ("910B1", "force_fp32", "cube_fp16in_fp32out", "32 32 32 32"),
        ("910B1", "must_keep_origin_dtype", "origin", "32 32 32 32"),
        ("910A", "allow_mix_precision", "mixed_float16", "16 16 32 32"),
        ("910B1", "allow_mix_precision_bf16", "mixed_bfloat16", "b16 b16 32 32"),
        ("910B1", "allow_fp32_to_bf16", None, "32 32 32 32"),
    ],
)
def test_modes(chip, v1, v2, expected):
    assert written(chip, precision_mode=v1) == expected
    assert v2 is None or written(chip, precision_mode_v2=v2) == expected


@pytest.mark.parametrize(
    ("option", "text", "mode", "expected"),
    [
        ("keep_dtype", "r\n", None, "16 32 16 16"),
        ("keep_dtype", "OpType::Pow\n", None, "16 16 32 16"),
        ("customize_dtypes", "y:InputDtype:float,OutputDtype:float\n", None, "16 16 16 32"),
        ("customize_dtypes", "OpType::Relu:InputDtype:float16\n", "force_fp32", "16 16 32 32"),
        ("modify_mixlist", '{"black-list": {"to-remove": ["Pow"]}}', "allow_mix_precision", "16 16 16 16"),
        ("modify_mixlist", '{"white-list": {"to-add": ["Abs"]}}', "allow_mix_precision", "16 16 32 16"),
        ("modify_mixlist", '{"black-list": {"to-add": ["Abs"]}}', None, "16 16 16 16"),
    ],
)
def test_side_files(tmp_path, option, text, mode, expected):
    (tmp_path / "file").write_text(text, encoding="utf-8")
    assert written("910A", precision_mode=mode, **{option: tmp_path / "file"}) == expected


def test_pins():
    assert written("310P3", fp32_nodes=["p"]) == "16 16 32 16"
    assert written("310P3", fp16_nodes=["p"], precision_mode="force_fp32") == "16 32 16 32"


def test_side_files_name_the_source_nodes(tmp_path):
    model = parse_model(
        "g (float[4,8] x) => (float[] y) { m = MatMul(x, w)  y = Add(m, b) }", w=(8, 8), b=(8,)
    )
    model.graph.node[0].name, model.graph.node[1].name = "product", "bias"
    (tmp_path / "keep.cfg").write_text("bias\n", encoding="utf-8")
    prepared, _ = convert(model, soc_version="Ascend910B1", keep_dtype=tmp_path / "keep.cfg")
    (kernel,) = (
        Planner(prepared.model, prepared.settings, prepared.shapes, prepared.record).plan().largest.kernels
    )
    assert (set(kernel.source_nodes), kernel.outputs[0].dtype) == ({"product", "bias"}, "float32")


def test_a_convolution_that_may_not_narrow_is_rejected_where_it_has_no_float32_kernel():
    case = case_of(text_model(CHAIN, **WEIGHTS), precision_mode_v2="origin")
    assert verdicts(case)["c"].engine is Engine.REJECTED


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "Cast Relu Cast"),
        ({"input_fp16_nodes": ["x"]}, "Relu Cast"),
        ({"output_type": "FP16"}, "Cast Relu"),
        ({"output_type": "y:0:FP16", "out_nodes": ["y:0"]}, "Cast Relu"),
    ],
)
def test_casts_at_the_edges(options, expected):
    assert (
        ops(case_of(text_model("g (float[8] x) => (float[] y) { y = Relu(x) }"), **options))
        == expected.split()
    )


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        ("(float16[8] x) => (float16[] y) { w = Cast<to=1>(x)  r = Relu(w)  y = Cast<to=10>(r) }", "Relu"),
        ("(int32[8] x) => (float[] y) { w = Cast<to=1>(x)  y = Relu(w) }", "Cast Cast Relu Cast"),
        ("(float16[8] x) => (float16[] v, int64[] i) { v, i = TopK(x, k) }", "TopKD Cast"),
    ],
)
def test_casts_cancel_only_between_floats(graph, expected):
    assert ops(case_of(text_model(f"g {graph}", k=np.array([2])), "Ascend310B4")) == expected.split()


def test_a_trial_set_in_float32_takes_longer():
    planner = planner_of(text_model(CHAIN, **WEIGHTS))
    assert planner.plan(keep={"p"}).largest.time.point > planner.plan().largest.time.point
