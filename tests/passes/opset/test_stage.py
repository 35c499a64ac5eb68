import numpy as np
import onnx
import pytest

from omforge.diagnostics import OmforgeError
from omforge.passes.opset import convert as conversion
from tests.support.models import convert, convert_checked, operators, parse_model
from tests.support.opsets import errors, floats, model_of, opset_of

IMAGE = "float[1,1,4,4] x"
SHRINK = floats(s=[1, 1, 0.5, 0.5]) + ' [shrink] y = Resize<mode = "linear", antialias = 1>(x, , s)'
DEFORM = "[bend] y = DeformConv(x, w, o)"
DEFORM_INPUTS = IMAGE + ", float[1,1,1,1] w, float[1,2,4,4] o"


@pytest.mark.parametrize(
    ("opset", "highest", "expected"), [(7, 18, 11), (11, 18, 11), (15, 18, 15), (15, 13, 13), (23, 18, 18)]
)
def test_the_nearest_opset_is_chosen_and_plain_nodes_are_not_rewritten(opset, highest, expected):
    model = model_of(IMAGE, "t = Sin(x) y = Add(t, x)", opset)
    prepared, converted = convert_checked(model, max_opset=highest)
    assert opset_of(converted) == expected
    assert not prepared.record.rewrites


def test_a_vendor_operator_keeps_the_model_where_atc_knows_it():
    _, converted = convert(model_of(IMAGE, "y = NPUPromptFlashAttention(x, x, x)", 21))
    assert opset_of(converted) == 16


@pytest.mark.parametrize(
    ("body", "opset", "expected"),
    [
        (f"{SHRINK} y1 = NPUPromptFlashAttention(x, x, x)", 21, 18),
        (
            floats(e=[], s=[1, 1, 2, 2], g=[1, 1, 1, 1])
            + 'y = Resize<coordinate_transformation_mode = "tf_half_pixel_for_nn">(x, e, s)'
            + "y1 = LayerNormalization(x, g)",
            11,
            12,
        ),
    ],
)
def test_a_preferred_opset_gives_way_to_one_that_holds_every_node(body, opset, expected):
    prepared, converted = convert(model_of(IMAGE, body, opset))
    assert (opset_of(converted), errors(prepared)) == (expected, [])


def test_an_opset_that_onnx_does_not_know_is_refused():
    with pytest.raises(OmforgeError, match="Export the model again"):
        convert(
            parse_model("g (float[2] x) => (float[2] y) { y = Sin(x) }", onnx.defs.onnx_opset_version() + 1)
        )


@pytest.mark.parametrize("flag", [True, False])
def test_branches_are_converted(flag):
    model = parse_model(
        """g (float[2,3,4] x, bool c) => (float[2,3,4] y) {
            y = If<then_branch = a () => (float[2,3,4] p) { p = Softmax<axis = 1>(x) },
                   else_branch = b () => (float[2,3,4] q) { q = Gelu(x) }>(c)
        }""",
        21,
    )
    _, converted = convert_checked(model, feeds={"c": np.array(flag)}, max_opset=11)
    assert opset_of(converted) == 11


def test_a_branch_that_these_shapes_break_is_converted_too():
    model = parse_model(
        """g (float[2,3] x, bool c) => (float[?] y) <int64[1] axes = {0}> {
            y = If<then_branch = a () => (float[?] p) { p = Squeeze(x, axes) },
                   else_branch = b () => (float[?] q) { q = ReduceSum<keepdims = 0>(x, axes) }>(c)
        }""",
        13,
    )
    prepared, converted = convert(model, max_opset=11)
    onnx.checker.check_model(converted)
    assert (opset_of(converted), errors(prepared)) == (11, [])


@pytest.mark.parametrize(
    ("inputs", "body", "opset", "highest", "written", "cause"),
    [
        (IMAGE, SHRINK, 21, 13, 18, "antialias"),
        (DEFORM_INPUTS, DEFORM, 22, 18, 19, "newer"),
        ("float[1,1,2,2,2] x, float[1,1,1,1,3] g", "y = GridSample(x, g)", 22, 18, 20, "2-D"),
        (IMAGE + ", float[1,1,1,2] g", "y = GridSample(x, g)", 22, 11, 16, "newer"),
        ("float[2] x", "h = Cast<to = 17>(x) y = Cast<to = 1>(h)", 21, 18, 19, "float8e4m3fn"),
        (
            "float[1,1] x, int64[1] a",
            "r = ReduceSum(x, a) y = Reshape(r, a)",
            18,
            11,
            13,
            "axes",
        ),
    ],
)
def test_what_cannot_be_converted_is_an_error_and_stays_runnable(
    inputs, body, opset, highest, written, cause
):
    model = model_of(f"{inputs}, float[2,3,4] t", f"{body} y1 = Softmax<axis = 1>(t)", opset)
    prepared, converted = convert_checked(model, feeds={"a": np.array([1])}, max_opset=highest)
    [error] = errors(prepared)
    assert cause in error.cause
    assert opset_of(converted) == written
    assert (error.remedy and error.remedy.changes) == ({"max_opset": written} if written <= 18 else None)


def test_one_error_lists_every_node_with_that_cause():
    body = f"{DEFORM} [twist] y1 = DeformConv(y, w, o) {SHRINK.replace(' y =', ' y2 =')}"
    prepared, _ = convert(model_of(DEFORM_INPUTS, body, 19), max_opset=17)
    assert [error.nodes for error in errors(prepared)] == [("bend", "twist"), ("shrink",)]


def test_nodes_that_did_convert_are_not_blamed():
    model = model_of(DEFORM_INPUTS, f"{DEFORM} y1 = Sin(y)", 22)
    problems = convert(model)[0].problems
    assert [problem.nodes for problem in problems if problem.severity == "error"] == [("bend",)]


def test_a_step_that_nobody_classified_is_not_taken(monkeypatch):
    monkeypatch.setattr(conversion, "KNOWN_STEPS", conversion.KNOWN_STEPS - {("Sin", 22)})
    prepared, converted = convert(model_of(IMAGE, "y = Sin(x)", 22))
    assert "changed in opset 22" in errors(prepared)[0].cause
    assert opset_of(converted) == 22


def test_an_expansion_that_is_switched_off_is_named_as_the_cause():
    off = ["expand-gelu", "expand-by-definition"]
    prepared, converted = convert_checked(model_of(IMAGE, "y = Gelu(x)", 21), disabled_rules=off)
    assert operators(converted) == ["Gelu"]
    assert "expand-gelu" in errors(prepared)[0].cause


def test_with_conversion_off_the_opset_stays():
    _, converted = convert_checked(model_of(IMAGE, "y = Gelu(x)", 21), disabled_rules=["convert-opset"])
    assert (opset_of(converted), operators(converted)) == (21, ["Gelu"])


def test_a_pinned_node_is_respelled_only_as_far_as_it_must_be():
    model = model_of(IMAGE, "t = Gelu(x) [idle] u = Identity(t) [soft] y = Softmax<axis = 2>(u)", 21)
    _, converted = convert_checked(model, max_opset=11, keep_nodes=["idle", "soft"])
    assert {"idle", "soft"} <= {node.name for node in converted.graph.node}
