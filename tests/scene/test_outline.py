import numpy as np
import onnx
import pytest

from omforge.scene.outline import Outline
from omforge.scene.viewer import Viewer
from omforge.views.progress import ignore_progress
from omforge.views.scene import Family, shown_name
from omforge.views.viewer import Folding
from tests.support.scenes import (
    assert_clean_scene,
    boxes_of,
    labels_of,
    look,
    source_of,
    strokes_of,
    viewer_of,
)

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


@pytest.mark.parametrize(
    ("size", "shown"),
    [
        ("batch_size", "batch_size"),
        ("sequence_length", "seq_len"),
        ("made_up_by_the_exporter_0", "?"),
        ("unk__7", "?"),
        ("123456789012345678", "123456789012345678"),
    ],
)
def test_a_long_name_of_a_size_gives_way_before_the_numbers(size, shown, tmp_path):
    viewer = viewer_of(f"g (float[{size},3] x) => (y) {{ y = Relu(x) }}", tmp_path)
    assert labels_of(look(viewer).scene) == [f"float32 {shown}×3"]


def test_lines_carry_shapes_that_the_file_does_not_store(tmp_path):
    viewer = viewer_of(f"{SIGNATURE} {{ t = Transpose(x) n = NonZero(t) y = acme.Mystery(n) }}", tmp_path)
    assert labels_of(look(viewer).scene) == ["float32 4×N", "int64 2×?", "float32 N×4"]


def test_an_inferred_size_replaces_a_name_that_the_exporter_made_up(tmp_path):
    viewer = viewer_of("g (float[N,4] x) => (float[Reluy_dim_0,4] y) { y = Relu(x) }", tmp_path)
    assert labels_of(look(viewer).scene) == ["float32 N×4"]


def test_shapes_are_followed_through_a_dynamic_reshape_once_the_graph_is_on_show(tmp_path):
    text = """g (float[N,4] x) => (y) <int64[2] two = {2, 2}> {
        n = Shape<end=1>(x) s = Concat<axis=0>(n, two) [r] t = Reshape(x, s) y = Concat<axis=0>(t, t) }"""
    viewer = Viewer((heard := []).append)
    viewer.show_source(source_of(text, tmp_path), ignore_progress)
    assert (len(heard), labels_of(look(viewer).scene)) == (1, [])
    for _ in range(2):
        viewer.infer_shapes(ignore_progress)
    sight = look(viewer, selection="r")
    assert len(heard) == 2
    assert labels_of(sight.scene) == [
        "int64 = [N]",
        "int64 = [N, 2, 2]",
        "float32 N×2×2",
        "float32 (2*N)×2×2",
    ]
    assert sight.details.sections[2].entries[0].value == "float32 N×2×2"


@pytest.mark.parametrize(
    ("node", "lines"),
    [
        ("Conv<strides=[2, 2], dilations=[1, 1], group=1, kernel_shape=[1, 1]>(x, x)", ("strides = [2, 2]",)),
        ("MaxPool<kernel_shape=[3, 3], pads=[1, 1, 1, 1]>(x)", ("kernel_shape = [3, 3]",)),
        ("Softmax<axis=-1>(x)", ()),
        ("Frobnicate(x)", ("unknown operator",)),
        ("acme.Mystery(x)", ("of the domain acme",)),
        ("Concat<axis=0>(x, x)", ("axis = 0",)),
    ],
)
def test_a_box_says_what_is_not_as_usual(node, lines, tmp_path):
    assert look(viewer_of(f"{SIGNATURE} {{ [a] y = {node} }}", tmp_path), selection="a").box.lines == lines


def test_an_identity_of_a_weight_is_that_weight(tmp_path):
    text = f"{SIGNATURE} <float[4] w = {{1, 2, 3, 4}}> {{ [twin] v = Identity(w) [a] y = Add(x, v) }}"
    box = look(viewer_of(text, tmp_path), selection="twin").box
    assert (box.id, box.lines) == ("a", ("B = [1.0, 2.0, 3.0, 4.0]",))


@pytest.mark.parametrize(
    ("node", "side_work"),
    [
        ("Mul(s, s)", True),
        ("Gather(few, s)", True),
        ("Gather(learned, s)", False),
        ("Reshape(x, s)", False),
        ("CastLike(few, x)", True),
        ("RandomUniformLike(few)", False),
        ("acme.Mystery(s)", False),
    ],
)
def test_what_follows_from_shapes_and_constants_alone_is_side_work(node, side_work, tmp_path):
    weights = "<float[2] few = {1, 2}, float[9] learned = {1, 2, 3, 4, 5, 6, 7, 8, 9}>"
    text = f"{SIGNATURE} {weights} {{ s = Shape(x) [a] t = {node} [b] y = Add(x, t) }}"
    viewer = viewer_of(text, tmp_path)
    sight, last = look(viewer, selection="a"), look(viewer, selection="b").box
    assert (sight.box.family == Family.SHAPE) == side_work
    arrivals = [
        s.faint for s in strokes_of(sight.scene) if s.y2 == last.y and last.x < s.x2 < last.x + last.width
    ]
    assert sorted(arrivals) == [False, side_work]
