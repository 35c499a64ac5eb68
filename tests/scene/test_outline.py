import numpy as np
import onnx
import pytest

from omforge.scene.outline import Outline
from omforge.views.scene import Family, shown_name
from omforge.views.viewer import Folding
from tests.support.scenes import assert_clean_scene, boxes_of, labels_of, look, source_of, viewer_of

SIGNATURE = "g (float[N,4] x) => (float[N,4] y)"
FUNCTION = '<domain: "acme", opset_import: ["" : 18, "acme" : 1]>'


def edges(text, folder):
    """Once it is known to draw cleanly."""
    viewer = viewer_of(text, folder)
    for every in (False, True):
        assert_clean_scene(look(viewer, folding=Folding(every)).scene)
    items = Outline(source_of(text, folder).model, None, {}, lambda: None).items
    assert len({item.id for item in items}) == len(items)
    makers = {tensor: item for item in items for tensor in item.makes}
    pairs = ((makers[tensor], item) for item in items for tensor in item.reads)
    return {f"{shown_name(a.id)}>{shown_name(b.id)}" for a, b in pairs if a is not b}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        pytest.param("[a] t = Relu(x) [b] y = Add(t, t)", "x>a a>b b>y", id="read-twice"),
        pytest.param("[k] c = Constant<value_float=2.0>() [a] y = Mul(x, c)", "x>a a>y", id="constant"),
        pytest.param("[k] y = Constant<value_float=2.0>()", "k>y", id="constant-output"),
        pytest.param("[x] y = Relu(x)", "x>x x>y", id="node-named-as-input"),
        pytest.param("[a] y = acme.Mystery(x)", "x>a a>y", id="unknown-operator"),
        pytest.param("[a] y = Add(x, lost)", "x>a lost>a a>y", id="dangling-input"),
        pytest.param("[a] t = Relu(x)", "x>a y>y", id="dangling-output"),
        pytest.param("[a] t = Add(x, y) [b] y = Relu(t)", "x>a a>b b>a b>y", id="cycle"),
        pytest.param("[a] y = Add(x, y)", "x>a a>y", id="self-loop"),
        pytest.param("[a] y = Conv()", "a>y", id="inputs-left-out"),
        pytest.param("[k] c = Constant<value=3>() [a] y = Add(x, c)", "x>a a>y", id="wrong-attribute-kind"),
        pytest.param("[a] p, q = Split<num_outputs=2>(x) [b] y = Add(p, q)", "x>a a>b b>y", id="two-outputs"),
        pytest.param(
            """[a] t = Relu(x) [c] flag = Cast<to=9>(x)
            [if] y = If<then_branch=p () => (r) { [neg] r = Neg(t) },
                        else_branch=q () => (r) { [abs] r = Abs(x) }>(flag)""",
            "x>a x>c c>if a>neg x>abs neg>if abs>if if>y",
            id="branches",
        ),
        pytest.param(
            """[loop] y = Loop<body=b (i, go, v) => (on, w) { [not] on = Not(go) [n] w = Neg(v) }>(, , x)""",
            "x>v go>not v>n not>loop n>loop loop>y",
            id="loop",
        ),
    ],
)
def test_what_is_joined(body, expected, tmp_path):
    assert edges(f"{SIGNATURE} {{ {body} }}", tmp_path) == set(expected.split())


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        pytest.param("q = Neg(p)", "x>a/Neg a/Neg>a a>b/Neg b/Neg>b b>y", id="once-for-each-call"),
        pytest.param("q = acme.F(p)", "x>a/F a/F>a a>b/F b/F>b b>y", id="calls-itself"),
        pytest.param(
            "k = Constant<value_int: int = @n>() q = Add(p, k)",
            "x>a/Add a/Add>a a>b/Add b/Add>b b>y",
            id="attribute-of-the-caller",
        ),
        pytest.param("q = Neg(lost)", "x>a a>b b>y", id="broken"),
    ],
)
def test_functions_open_in_place(function, expected, tmp_path):
    text = f"{SIGNATURE} {{ [a] t = acme.F(x) [b] y = acme.F(t) }} {FUNCTION} F (p) => (q) {{ {function} }}"
    assert edges(text, tmp_path) == set(expected.split())


def test_a_closed_call_is_the_node_itself(tmp_path):
    viewer = viewer_of(
        f"{SIGNATURE} {{ [a] y = acme.F(x) }} {FUNCTION} F (p) => (q) {{ q = Neg(p) }}", tmp_path
    )
    closed = list(boxes_of(look(viewer, folding=Folding(False)).scene).values())[1]
    assert (closed.title, closed.form) == ("F", "closed")
    assert look(viewer, selection=closed.id).details.name == "a"


def test_weights_and_constants_are_lines_of_their_reader(tmp_path):
    def add_weight(proto):
        proto.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((4, 4096), "f"), "w"))

    body = '[k] c = Constant<value_float=0.1>() ["/block.0/fc/Gemm_1"] y = Gemm(x, w, c)'
    gemm = look(viewer_of(f"g (float[N,4] x) => (y) {{ {body} }}", tmp_path, add_weight), selection="k").box
    assert (gemm.caption, *gemm.lines) == ("", "B (4×4096)", "C = 0.1")
    assert gemm.family == Family.LAYER


def test_a_long_name_of_a_size_gives_way_before_the_numbers(tmp_path):
    viewer = viewer_of("g (float[made_up_by_the_exporter_0,3] x) => (y) { y = Relu(x) }", tmp_path)
    assert labels_of(look(viewer).scene) == ["float32 made_up…rter_0×3"]


def test_lines_carry_shapes_that_the_file_does_not_store(tmp_path):
    viewer = viewer_of(f"{SIGNATURE} {{ t = Transpose(x) n = NonZero(t) y = acme.Mystery(n) }}", tmp_path)
    assert labels_of(look(viewer).scene) == ["float32 4×N", "int64 2×?", "float32 N×4"]
