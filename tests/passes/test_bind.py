"""What the model itself decides about the sizes that it is tried at, and the constants that it may hold."""

import numpy as np

from tests.support.models import convert, convert_checked, operators, parse_model


def test_an_unbounded_axis_is_probed_at_sizes_that_the_model_can_take():
    model = parse_model("g (float[1,1,n] x) => (y) { y = Conv(x, w) }", w=np.ones((1, 1, 400), np.float32))
    prepared, _ = convert_checked(model, input_shape="x:1,1,-1", disabled_rules=["lift-conv1d"])
    assert [case.shapes["x"][2] for case in prepared.shapes.cases] == [1024, 3072]
    assert "shape.broken-node" not in [problem.code for problem in prepared.problems]


def test_a_constant_that_is_folded_away_gives_its_room_back():
    body = "a = Expand(c, s) b = ReduceMax<axes=[0]>(a) d = Expand(b, s) y = Concat<axis=0>(x, d)"
    model = parse_model(f"g (float[1,6] x) => (y) {{ {body} }}", c=(6,), s=np.array([2000, 6]))
    assert operators(convert_checked(model)[1]) == ["Concat"]


def test_a_pad_with_no_number_to_fill_with_is_not_folded():
    weights = {"w": (40, 40), "p": np.ones(4, np.int64), "c": np.zeros(0, np.float32)}
    model = parse_model("g (float[42,42] x) => (y) { k = Pad(w, p, c) y = Max(x, k) }", **weights)
    assert operators(convert(model)[1]) == ["Pad", "Max"]


def test_open_sizes_are_followed_through_a_pixel_shuffle():
    body = "big = DepthToSpace<blocksize=2>(x) twin = Resize(z, , scales) s = Shape(twin) y = Reshape(big, s)"
    graph = f"g (float[1,4,h,w] x) => (y) {{ z = ReduceMax<axes=[1]>(x) {body} }}"
    model = parse_model(graph, scales=np.array([1, 1, 2, 2], np.float32))
    assert operators(convert_checked(model, input_shape="x:1,4,2~8,2~8")[1]) == ["DepthToSpace"]
