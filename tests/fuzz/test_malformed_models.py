import random

import onnx
import pytest

from omforge.cli.app import main
from tests.fuzz.malformed import spoiled
from tests.fuzz.targets import CHIP, feed, onnx_seeds
from tests.support.models import parse_model, save

BRANCH = "b () => (float[2] r) { r = Neg (x) }"
SCAN = "body = b (float s) => (float r) { r = Neg (s) }"


def converted(model, folder, capsys):
    status = main(["convert", str(save(model, folder)), "--soc-version", CHIP, "-o", str(folder / "out")])
    return status, capsys.readouterr().err


def model_of(nodes):
    return parse_model(f"g (float[2] x, bool c) => (float[2] y) {{ [culprit] {nodes} }}")


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ("y = Add (x)", "1 input, and opset 17 asks for at least 2"),
        ("y = Relu (x, x)", "at most 1"),
        ("y, z = Relu (x)", "2 outputs"),
        ('y = Add ("", x)', "input 0 is required"),
        ("y = Cast (x)", "lacks the attribute 'to'"),
        ("y = Softmax <axis = 0.5> (x)", "FLOAT, and must be INT"),
        ("y = Softmax <axis = 4294967296> (x)", "an axis that no tensor has"),
        ("y = Softmax <axis: int = @a> (x)", "in no function"),
        ("y = Constant ()", "one attribute"),
        ("y = If (c)", "lacks the attribute"),
        (f"y, z = If (c) <then_branch = {BRANCH}, else_branch = {BRANCH}>", "needs 0 and 2"),
        (f'y = Loop ("", c) <body = {BRANCH}>', "needs 2 and 2"),
        (f"y = Scan (x) <num_scan_inputs = 3, {SCAN}>", "cannot scan 3"),
    ],
)
def test_a_malformed_node_is_named(tmp_path, capsys, nodes, cause):
    status, said = converted(model_of(nodes), tmp_path, capsys)
    assert status == 1
    assert cause in said
    assert "culprit" in said


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda graph: graph.node[0].ClearField("op_type"), "names no operator"),
        (lambda graph: graph.node[0].attribute[0].ClearField("type"), "has no type"),
        (lambda graph: graph.initializer.add(name="s", data_type=8, dims=[3]), "model.damaged"),
        (lambda graph: graph.initializer.add(name="s", data_type=14, int64_data=[1]), "another type"),
        (lambda graph: graph.initializer.add(name="s", data_type=1, int32_data=[1]), "another type"),
        (lambda graph: graph.input[1].ClearField("name"), "has no name"),
        (lambda graph: graph.input.append(graph.input[0]), "lists 'x' more than once"),
        (lambda graph: setattr(graph.input[0].type.tensor_type, "elem_type", 99), "99"),
    ],
)
def test_a_missing_name_or_type_is_refused(tmp_path, capsys, harm, cause):
    harm((model := model_of("y = Elu <alpha = 2.0> (x)")).graph)
    status, said = converted(model, tmp_path, capsys)
    assert status == 1
    assert cause in said


@pytest.mark.parametrize(
    "nodes",
    [
        "y = DFT (x)",
        "s = Constant <value = float[1,1] {2}> ()  y = Resize (x, , s)",
    ],
)
def test_operands_of_the_wrong_rank_are_no_surprise(tmp_path, capsys, nodes):
    status, said = converted(model_of(nodes), tmp_path, capsys)
    assert status in (0, 2, 3)
    assert "model.unexpected" not in said


@pytest.mark.parametrize(
    ("opset", "port", "nodes"),
    [
        (
            17,
            "float[1,1,5,5]",
            "w = Constant <value = float[1] {1}> ()  y = Conv <kernel_shape = [1, 1]> (x, w)",
        ),
        (9, "float[2]", "y = LessOrEqual (x)"),
        (9, "float[2]", "y, z = CastLike (x, x)"),
        (22, "float[2]", "y = Attention (x)"),
        (23, "float[1,1,2,2]", "y = Attention <qk_matmul_output_mode = 7> (x, x, x)"),
        (23, "string[1,1,2,2]", "y = Attention (x, x, x)"),
        (
            19,
            "float[1,1,1,4]",
            """s = Constant <value = float[1,4] {1, 1, 1, 0.6}> ()
            y = Resize <coordinate_transformation_mode = "half_pixel_symmetric"> (x, , s)""",
        ),
    ],
)
def test_odd_operands_and_operators_ahead_of_their_opset(tmp_path, capsys, opset, port, nodes):
    _, said = converted(parse_model(f"g ({port} x) => (y) {{ {nodes} }}", opset), tmp_path, capsys)
    assert "model.unexpected" not in said


def test_a_fault_that_no_check_foresaw_names_its_node(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("omforge.passes.engine.is_dead", lambda editor, node: node.inputs[9])
    status, said = converted(model_of("y = Relu (x)"), tmp_path, capsys)
    assert status == 1
    assert "'culprit'. [model.unexpected]" in said


def test_a_spoiled_model_is_prepared_or_refused(tmp_path):
    chance, models = random.Random(0), list(map(onnx.ModelProto.FromString, onnx_seeds()))
    harmed = (spoiled(chance.choice(models), chance).SerializeToString() for _ in range(300))
    assert {feed("onnx", data, tmp_path) for data in harmed} == {True, False}
