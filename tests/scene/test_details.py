import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from omforge.model.record import Rewrite, RewriteRecord
from omforge.scene.details import node_details
from omforge.views.scene import Family, Graph, port_id
from tests.support.scenes import model_of

SIGNATURE = "g (float[N,4] x) => (float[N,4] y)"
SMALL = numpy_helper.from_array(np.array([[1, 2], [3, 4]], "i8"))


def entries(model, name, title, record=None):
    sections = {section.title: section.entries for section in node_details(model, name, record).sections}
    return {entry.label: entry for entry in sections[title]}


def targets(entry):
    return [link.target for link in entry.links]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (3, "3"),
        (1e-5, "1e-05"),
        ("<b>缩放", "'<b>缩放'"),
        ([1, -1], "[1, -1]"),
        ([0.1, 2.0], "[0.1, 2.0]"),
        (["a", "b"], "['a', 'b']"),
        (SMALL, "int64 2×2\n[[1, 2], [3, 4]]"),
        ([SMALL, SMALL], "int64 2×2\n[[1, 2], [3, 4]]\nint64 2×2\n[[1, 2], [3, 4]]"),
        (helper.make_tensor("", onnx.TensorProto.STRING, [1], [b"hi"]), "string 1\n['hi']"),
        (numpy_helper.from_array(np.zeros(5000, "f")), "float32 5000\n20.0 kB"),
        (helper.make_tensor_type_proto(10, ["N", 2]), "float16 N×2"),
        (
            [helper.make_sequence_type_proto(helper.make_tensor_type_proto(7, []))],
            "[sequence of int64 scalar]",
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_kind_of_attribute_is_text_without_reading_the_file(value, text, tmp_path):
    def add(proto):
        proto.graph.node[0].attribute.append(helper.make_attribute("it", value))

    model = model_of(f"{SIGNATURE} {{ [a] y = acme.Mystery(x) }}", tmp_path, add)
    (tmp_path / "model.onnx").unlink()
    assert entries(model, "a", "Attributes")["it"].value == text


def test_a_standard_operator_has_its_documentation_defaults_and_port_names(tmp_path):
    body = """[k] top = Constant<value_float=6.0>() [a] t = LeakyRelu(x)
        [b] u = Clip(t, , top) [c] y = Cast<to=1>(u)"""
    model = model_of(f"{SIGNATURE} {{ {body} }}", tmp_path)
    alpha = entries(model, "a", "Attributes")["alpha"]
    assert (alpha.value, alpha.note) == ("0.01", "default")
    assert "LeakyRelu takes" in entries(model, "a", "About the operator")[""].note
    assert entries(model, "c", "Attributes")["to"].note == "float32"
    inputs = entries(model, "b", "Inputs")
    assert (inputs["input"].value, targets(inputs["input"])) == ("float32 N×4", ["a"])
    assert inputs["min"].note == "not given"
    assert (inputs["max"].value, targets(inputs["max"])) == ("float32 scalar\n6.0", ["k"])
    assert targets(entries(model, "c", "Outputs")["output"]) == [port_id(Family.OUTPUT, "y")]
    assert targets(entries(model, port_id(Family.INPUT, "x"), "Tensor")[""]) == ["a"]


def test_subgraphs_and_functions_list_their_nodes(tmp_path):
    model = model_of(
        """g (bool flag, float[4] x) => (float[4] y) {
            [if] t = If<then_branch=p () => (r) { [neg] r = Neg(x) },
                        else_branch=q () => (s) { s = Abs(x) }>(flag)
            [call] y = acme.Twice(t)
        }
        <domain: "acme", opset_import: ["" : 18]> Twice (p) => (q) { q = Add(p, p) }""",
        tmp_path,
    )
    assert targets(entries(model, "if", "Attributes")["then_branch"]) == ["neg"]
    assert entries(model, "if", "Inputs")["captured"].name == "x"
    assert targets(entries(model, "neg", "Inside")[""]) == ["if"]
    assert entries(model, "call", "Function")["Twice"].value == "q = Add(p, p)"


def test_history_links_to_the_other_graph(tmp_path):
    model = model_of(f"{SIGNATURE} {{ [a] t = Relu(x) [b] y = Identity(t) }}", tmp_path)
    record = RewriteRecord(["a", "b"])
    record.add(Rewrite("swap", ("a",), ("new",)))
    record.add(Rewrite("drop", ("b",), ()))
    swapped, dropped = (entries(model, name, "What the passes did", record) for name in "ab")
    assert swapped["Rules"].value == "swap"
    assert [(link.target, link.graph) for link in swapped["In Prepared"].links] == [("new", Graph.PREPARED)]
    assert (dropped["Rules"].value, dropped["In Prepared"].links) == ("drop", ())


def test_what_is_missing_is_said(tmp_path):
    model = model_of(f"{SIGNATURE} {{ [a] y = Add(x, lost) }}", tmp_path)
    assert entries(model, "a", "Inputs")["B"].note == "nothing produces this"
    assert targets(entries(model, port_id(Family.MISSING, "lost"), "Tensor")[""]) == ["a"]
    assert node_details(model, "gone", None).title == "Not in this graph"
