import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from omforge.views.scene import Family, Graph, port_id
from tests.support.scenes import look, viewer_of

SIGNATURE = "g (float[N,4] x) => (float[N,4] y)"
SMALL = numpy_helper.from_array(np.array([[1, 2], [3, 4]], "i8"))


def entries(viewer, name, title):
    sections = {section.title: section.entries for section in look(viewer, selection=name).details.sections}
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

    viewer = viewer_of(f"{SIGNATURE} {{ [a] y = acme.Mystery(x) }}", tmp_path, add)
    (tmp_path / "model.onnx").unlink()
    assert entries(viewer, "a", "Attributes")["it"].value == text


def test_a_standard_operator_has_its_documentation_defaults_and_port_names(tmp_path):
    body = """[k] top = Constant<value_float=6.0>() [a] t = LeakyRelu(x)
        [b] u = Clip(t, , top) [c] y = Cast<to=1>(u)"""
    viewer = viewer_of(f"{SIGNATURE} {{ {body} }}", tmp_path)
    alpha = entries(viewer, "a", "Attributes")["alpha"]
    assert (alpha.value, alpha.note) == ("0.01", "default")
    assert "LeakyRelu takes" in entries(viewer, "a", "About the operator")[""].note
    assert entries(viewer, "c", "Attributes")["to"].note == "float32"
    inputs = entries(viewer, "b", "Inputs")
    assert (inputs["input"].value, targets(inputs["input"])) == ("float32 N×4", ["a"])
    assert inputs["min"].note == "not given"
    assert (inputs["max"].value, targets(inputs["max"])) == ("float32 scalar\n6.0", ["k"])
    assert targets(entries(viewer, "c", "Outputs")["output"]) == [port_id(Family.OUTPUT, "y")]
    assert targets(entries(viewer, port_id(Family.INPUT, "x"), "Tensor")[""]) == ["a"]


def test_subgraphs_and_functions_list_their_nodes(tmp_path):
    viewer = viewer_of(
        """g (bool flag, float[4] x) => (float[4] y) {
            [if] t = If<then_branch=p () => (r) { [neg] r = Neg(x) },
                        else_branch=q () => (s) { s = Abs(x) }>(flag)
            [call] y = acme.Twice(t)
        }
        <domain: "acme", opset_import: ["" : 18]> Twice (p) => (q) { q = Add(p, p) }""",
        tmp_path,
    )
    assert targets(entries(viewer, "if", "Attributes")["then_branch"]) == ["neg"]
    assert entries(viewer, "if", "Inputs")["captured"].name == "x"
    assert targets(entries(viewer, "call/Add", "Outputs")["C"]) == []
    assert look(viewer, selection="call").details.subtitle == "acme, local function"


def test_history_links_to_the_other_graph(tmp_path):
    body = "[a] t = Relu(x) [b] u = Identity(t) [c] y = Neg(u)"
    viewer = viewer_of(f"{SIGNATURE} {{ {body} }}", tmp_path, soc_version="Ascend310P3")
    (link,) = entries(viewer, "a", "In other graphs")["Prepared"].links
    assert (link.target, link.graph) == ("a", Graph.PREPARED)
    assert "No rule" in entries(viewer, "a", "What the passes did")[""].note
    assert all(entries(viewer, "b", "What the passes did"))
    assert entries(viewer, "b", "In other graphs")["Prepared"].note == "no node"


def test_with_nothing_selected_it_describes_the_model(tmp_path):
    viewer = viewer_of(f"{SIGNATURE} {{ t = Relu(x) y = Relu(t) }}", tmp_path)
    assert entries(viewer, "", "Operators")["Relu"].value == "2"
    assert entries(viewer, "", "Inputs")["x"].value == "float32 N×4"


def test_metadata_of_the_model_and_of_a_node_is_shown(tmp_path):
    def describe(proto):
        proto.doc_string = "Finds <b>cats"
        proto.metadata_props.add(key="names", value="x" * 9000)
        proto.graph.node[0].metadata_props.add(key="line", value="net.py:7")

    viewer = viewer_of("g (float[2] x) => (y) { [a] y = Relu(x) }", tmp_path, describe)
    description, names = look(viewer).details.sections[3].entries
    assert (description.note, names.label, len(names.note)) == ("Finds <b>cats", "names", 4001)
    section = look(viewer, selection="a").details.sections[-2]
    assert (section.title, section.entries[0].note) == ("Metadata", "net.py:7")


def test_what_is_missing_is_said(tmp_path):
    viewer = viewer_of(f"{SIGNATURE} {{ [a] y = Add(x, lost) }}", tmp_path)
    assert entries(viewer, "a", "Inputs")["B"].note == "nothing produces this"
    assert targets(entries(viewer, port_id(Family.MISSING, "lost"), "Tensor")[""]) == ["a"]
    assert look(viewer, selection="gone").details.title == "Model"
