"""The stand-in judges every bundle, so it is itself held to what the real atc refuses."""

import json
import platform
import sys
from pathlib import Path

import onnx
import pytest

from tests.standin import atc
from tests.standin.flags import VALUES, check_flags, parse_flags
from tests.standin.operators import PLUGINS
from tests.standin.refusal import Refusal

SHARED = Path(__file__).parents[3] / "shared"
BASE = "--framework=5 --model=m.onnx --output=m --soc_version=Ascend310P3"
RELU = "g (float[N,3,H,W] x) => (float[N,3,H,W] y) { [relu] y = Relu(x) }"
STATIC = "--input_shape=x:1,3,8,8"
AIPP = "aipp_op { aipp_mode: static input_format: RGB888_U8 %s }"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the vendor's tables are not here")


def parse(graph, opset=13):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> {graph}')


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(arguments, model=None):
        Path("m.onnx").write_bytes((model or parse(RELU)).SerializeToString())
        monkeypatch.setattr(sys, "argv", ["atc", *f"{BASE} {arguments}".split()])
        status = atc.main()
        said = "".join(capsys.readouterr())
        assert (status, "ATC run success" in said) in ((0, True), (255, False))
        return said

    return run


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("-input-shape x:1,3,8,8 --out_node=relu:0 --output_type=relu:0:FP16", "success"),
        ("--input_shape=x:-1,3,8,8 --dynamic_batch_size=1,2,", "success"),
        ("--input_shape=x:1,3,-1,-1 --dynamic_image_size=8,8;9,9", "success"),
        ("--input_shape=x:-1,3,-1,8 --dynamic_dims=1,8;2,9 --input_format=ND", "success"),
        (f"{STATIC} --colour=red", "unknown command line flag"),
        (f"{STATIC} --dynamic=1", "unknown command line flag"),
        (f"{STATIC} --log", "missing its argument"),
        (f"{STATIC} stray", "Non-option parameter"),
        (f"{STATIC} --precision_mode=enforce_fp32", "E10001"),
        (f"{STATIC} --precision_mode=allow_fp32_to_bf16", "E10001"),
        (f"{STATIC} --precision_mode=force_fp16 --precision_mode_v2=fp16", "E10056"),
        (f"{STATIC} --auto_tune_mode=RL", "E10001"),
        (f"{STATIC} --soc_version=Ascend310P", "E10001"),
        (f"{STATIC} --output=m(1)", "The path can only contain"),
        (f"{STATIC} --output=out/", "E10022"),
        (f"{STATIC} --keep_dtype=absent", "E10410"),
        (f"{STATIC} --out_nodes=gone:0", "E10016"),
        (f"{STATIC} --out_nodes=relu:0;y", "E10001"),
        (f"{STATIC} --output_type=relu:0:FP16", "E10001"),
        ("", "contain -1"),
        ("--input_shape=x:[1,3,8,8]", "E10002"),
        ("--input_shape=x:0,3,8,8", "E10011"),
        ("--input_shape=z:1", "E10016"),
        ("--input_shape=x:1,3", "E10049"),
        ("--input_shape=x:1~4,4,8,8", "E10050"),
        ("--input_shape=x:1~4,3,8,8 --soc_version=Ascend310B4", "E10001"),
        ("--input_shape=x:-1,3,8,8 --dynamic_batch_size=1", "E10035"),
        ("--input_shape=x:-1,3,8,8 --dynamic_batch_size=2,2", "E10039"),
        ("--input_shape=x:1,3,-1,8 --dynamic_batch_size=1,2", "E10018"),
        ("--input_shape=x:-1,3,1~8,8 --dynamic_batch_size=1,2", "E10040"),
        ("--input_shape=x:-1,3,8,8 --dynamic_batch_size=1,2 --dynamic_dims=1;2", "E10009"),
    ],
)
def test_command_lines(run, arguments, expected):
    assert expected in run(arguments)


@pytest.mark.parametrize(
    ("body", "opset", "expected"),
    [
        ("y = Relu(x)", 19, "E13010"),
        ("y = Gelu(x)", 18, "E13010"),
        ("y = com.microsoft.Gelu(x)", 18, "no responding version"),
        ("[n] t = Relu(x) [n] y = Relu(t)", 18, "E13009"),
        ("[x] y = Relu(x)", 18, "E13009"),
        ("y = Transpose(x)", 18, "E11010"),
        ("y = Clip(x)", 18, "E11010"),
        ("c = Constant<value_float = 1.0>() y = Add(x, c)", 18, "it is empty"),
        ("c = Constant<value = float {1.0}>() y = Add(x, c)", 18, "success"),
        ("y = If(x) <then_branch = a () => (x) {}, else_branch = b () => (x) {}>", 18, "no producer"),
    ],
)
def test_graphs(run, body, opset, expected):
    assert expected in run("", parse(f"g (float[4] x) => (float[4] y) {{ {body} }}", opset))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"length": "4"}, "success"),
        ({"length": "4", "checksum": "ab"}, "E19999"),
        ({"length": "8"}, "E19999"),
    ],
)
def test_external_data(run, keys, expected):
    model = parse(RELU)
    weight = model.graph.initializer.add(name="w", data_type=1, data_location=onnx.TensorProto.EXTERNAL)
    for key, value in {"location": "w.bin", **keys}.items():
        weight.external_data.add(key=key, value=value)
    Path("w.bin").write_bytes(bytes(4))
    assert expected in run(STATIC, model)


@pytest.mark.parametrize(
    ("flag", "text", "expected"),
    [
        ("insert_op_conf", AIPP % "min_chn_0: 0.5", "success"),
        ("insert_op_conf", AIPP % "mean_chn_0: 0.5", "E13005"),
        ("insert_op_conf", AIPP % "related_input_rank: 1", "E10052"),
        ("keep_dtype", "relu\nOpType::Relu\n", "success"),
        ("keep_dtype", "\ufeffrelu\n", "E20003"),
        ("customize_dtypes", "relu::InputDtype:float16,OutputDtype:float16\n", "success"),
        ("customize_dtypes", "relu::InputDtype:float16\n\n", "E20003"),
        ("fusion_switch_file", "# why\nSomePass:off\n", "E20003"),
        ("fusion_switch_file", "", "E21002"),
        ("op_precision_mode", "[ByOpType]\nGelu=high_precision\n", "success"),
    ],
)
def test_side_files(run, flag, text, expected):
    Path("side.cfg").write_bytes(text.encode())
    assert expected in run(f"{STATIC} --{flag}=side.cfg")


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (f"{STATIC} --output=out/m.om", "out/m.om.om"),
        ("--input_shape=x:1~4,3,8,8", f"m_linux_{platform.machine()}.om"),
        ("--input_shape=x:-1,3,8,8 --output=a.omit --host_env_cpu=aarch64", "a_linux_aarch64.omit.om"),
    ],
)
def test_output_naming(run, arguments, name):
    run(arguments)
    assert list(Path().rglob("*.om")) == [Path(name)]


@needs_shared
def test_it_agrees_with_the_vendors_tables():
    flags = json.loads((SHARED / "reference/atc-flags.json").read_bytes())["flags"]
    assert {flag["name"] for flag in flags} == set(VALUES)
    operators = json.loads((SHARED / "reference/onnx-ops.json").read_bytes())["ops"]
    del operators["Constant"]
    assert {key for key in PLUGINS if key.split("::")[2] in operators} == {
        f"ai.onnx::{opset}::{name}"
        for name, facts in operators.items()
        for first, last in facts.get("opsets", ())
        for opset in range(first, last + 1)
    }


def test_a_link_does_not_hide_a_bad_folder(tmp_path):
    (tmp_path / "my models").mkdir()
    (tmp_path / "my models/m.onnx").touch()
    (tmp_path / "m.onnx").symlink_to(tmp_path / "my models/m.onnx")
    with pytest.raises(Refusal, match="The path can only contain"):
        check_flags(parse_flags([*BASE.split(), f"--model={tmp_path / 'm.onnx'}"]))
