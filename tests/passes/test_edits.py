"""Cuts, overrides and fixed inputs, and names that keep their meaning through the passes."""

import numpy as np
import onnx
import pytest

from omforge import api
from omforge.diagnostics import SettingsError
from omforge.settings.options import Settings
from tests.support.atc import build_bundle, recorded_call
from tests.support.models import assert_same_arrays, convert, operators, parse_model, run, save

X = {"x": np.random.default_rng(0).normal(size=(1, 2, 4, 4)).astype(np.float32)}


@pytest.fixture
def model():
    return parse_model(
        """g (float[n,2,4,4] x) => (float[n,2,4,4] y) {
            ["onnx::conv"] c = Conv<kernel_shape=[1,1]>(x, w)  [norm] b = BatchNormalization(c, k, k, k, k)
            [idle] i = Identity(b)  [act] r = LeakyRelu<alpha=0.1>(i)  [head] y = Sigmoid(r) }""",
        w=(2, 2, 1, 1),
        k=(2,),
    )


def tensors(model, *names):
    exposed = onnx.ModelProto.FromString(model.SerializeToString())
    del exposed.graph.output[:]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return run(exposed, X)


@pytest.mark.parametrize(
    ("out_nodes", "wanted", "left"),
    [
        ("norm:0", ["b"], ["Conv"]),
        ("idle:0", ["i"], ["Conv"]),
        ("r;c", ["r", "c"], ["Conv", "BatchNormalization", "LeakyRelu"]),
    ],
)
def test_out_nodes_cut_the_model_at_the_same_tensors(model, tmp_path, out_nodes, wanted, left):
    settings = Settings(soc_version="Ascend310P3", out_nodes=out_nodes)
    api.convert(save(model, tmp_path), tmp_path / "out", settings, compile="never")
    converted = onnx.load(next((tmp_path / "out").glob("*.onnx")))
    assert operators(converted) == left
    assert_same_arrays(run(converted, X), tensors(model, *wanted))
    flag = recorded_call(build_bundle(tmp_path / "out"))["flags"]["out_nodes"]
    assert flag == ("onnx__conv:0" if ":" in out_nodes else out_nodes)


def test_an_output_type_follows_its_node(model):
    prepared, _ = convert(model, out_nodes="norm:0", output_type="norm:0:FP16")
    assert prepared.settings.output_type == "onnx__conv:0:FP16"


def test_keep_dtype_follows_a_node_into_the_one_that_absorbed_it(model, tmp_path):
    (tmp_path / "keep.cfg").write_text("norm\nidle\nhead\n", encoding="utf-8")
    settings = Settings(soc_version="Ascend310P3", keep_dtype=tmp_path / "keep.cfg")
    report = api.convert(save(model, tmp_path), tmp_path / "out", settings, compile="never")
    kept = next((tmp_path / "out").glob("*keep_dtype*")).read_text(encoding="utf-8")
    assert kept.split() == ["onnx__conv", "head"]
    assert [p.nodes for p in report.problems if p.code == "graph.named-node-removed"] == [("idle",)]
    build_bundle(tmp_path / "out")


def test_a_node_with_types_of_its_own_is_not_fused(model, tmp_path):
    (tmp_path / "types.cfg").write_text("norm::OutputDtype:float16\n", encoding="utf-8")
    assert "BatchNormalization" in operators(convert(model, customize_dtypes=tmp_path / "types.cfg")[1])


def test_a_cut_input_takes_its_shape_from_the_model(model):
    prepared, converted = convert(model, cut_inputs="b", input_shape="x:1,2,4,4")
    assert operators(converted) == ["LeakyRelu", "Sigmoid"]
    assert prepared.settings.input_shape == {"b": (1, 2, 4, 4)}
    assert_same_arrays(run(converted, {"b": tensors(model, "b")[0]}), run(model, X))


def test_an_override_changes_the_result(model):
    _, converted = convert(model, node_attributes={"act": {"alpha": "0.5"}})
    model.graph.node[3].attribute[0].f = 0.5
    assert_same_arrays(run(converted, X), run(model, X))


def test_a_fixed_input_is_folded_away():
    model = parse_model("g (float[2] x, float[2] s) => (float[2] y) { t = Neg(s) y = Mul(x, t) }")
    _, converted = convert(model, input_values={"s": (2, 3)})
    assert ([port.name for port in converted.graph.input], operators(converted)) == (["x"], ["Mul"])
    assert run(converted, {"x": np.ones(2, np.float32)})[0].tolist() == [-2, -3]


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("out_nodes", "nrom:0", "'norm'"),
        ("out_nodes", "norm:1", "no output 1"),
        ("out_nodes", "norm:0;b", "same tensor"),
        ("out_nodes", "norm", "'norm:0'"),
        ("cut_inputs", "y", "both an input and an output"),
        ("cut_inputs", "c;b", "No output depends"),
        ("keep_nodes", "heads", "'head'"),
        ("disabled_rules", "fold-constant", "'fold-constants'"),
        ("node_attributes", {"act": {"alfa": "1"}}, "It has: alpha"),
        ("node_attributes", {"act": {"alpha": "steep"}}, "Enter a number"),
    ],
)
def test_a_wrong_name_or_value_is_explained(model, option, value, words):
    with pytest.raises(SettingsError, match=words) as caught:
        convert(model, **{option: value})
    assert caught.value.problems[0].option == option


def test_precision_pins_join_the_users_own_side_files(model, tmp_path):
    (tmp_path / "keep.cfg").write_text("OpType::Exp\n", encoding="utf-8")
    pins = {"fp32_nodes": "norm", "fp16_nodes": "head;onnx::conv", "keep_dtype": tmp_path / "keep.cfg"}
    api.convert(
        save(model, tmp_path), tmp_path / "out", Settings(soc_version="Ascend910B3", **pins), compile="never"
    )
    flags = recorded_call(build_bundle(tmp_path / "out"))["flags"]
    kept, typed = (
        (tmp_path / "out" / flags[f]).read_text("utf-8") for f in ("keep_dtype", "customize_dtypes")
    )
    assert kept.split() == ["onnx__conv", "OpType::Exp"]
    assert typed == "head::InputDtype:float16,OutputDtype:float16\n"
