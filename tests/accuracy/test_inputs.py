import numpy as np
import onnx_ir as ir
import pytest

from omforge.accuracy.inputs import InputSampler

TABLE = "float[5,1] table = {1,2,3,4,5}"


def sample(inputs, constants="", body="", ranges=None, **options):
    text = f'<ir_version: 8, opset_import: ["": 17]> g ({inputs}) => (y) <{constants}> {{ {body} }}'
    model = ir.from_onnx_text(text)
    shapes = {value.name: value.shape.numpy() for value in model.graph.inputs}
    feeds = InputSampler(model, model, ranges or {}).sample(shapes, **options)
    for value in model.graph.inputs:
        if value.name in feeds:
            assert (feeds[value.name].shape, feeds[value.name].dtype) == (
                shapes[value.name],
                value.dtype.numpy(),
            )
    return feeds


@pytest.mark.parametrize(
    ("dtype", "constants", "body", "ranges", "ends"),
    [
        ("int64", TABLE, "y = Gather(table, x)", None, (0, 4)),
        ("int64", TABLE, "y = Gather<axis=1>(table, x)", None, (0, 0)),
        ("int32", TABLE, "c = Cast<to=7>(x) f = Flatten(c) y = Gather(table, f)", None, (0, 4)),
        ("float", TABLE, "c = Cast<to=7>(x) y = Gather(table, c)", None, (0, 4)),
        ("int64", f"{TABLE}, int64 two = {{2}}", "s = Add(x, two) y = Gather(table, s)", None, (0, 2)),
        ("int64", f"{TABLE}, int64 two = {{2}}", "s = Sub(x, two) y = Gather(table, s)", None, (2, 6)),
        ("int64", f"{TABLE}, float[2] b = {{1,2}}", "y = Gather(table, x) z = Gather(b, x)", None, (0, 1)),
        ("int64", "", "t = Constant<value = float[3] {1,2,3}>() y = Gather(t, x)", None, (0, 2)),
        ("int64", "int64 d = {7}, float[2] v = {0,1}", "y = OneHot(x, d, v)", None, (0, 6)),
        ("int64", TABLE, "y = Gather(table, x)", {"x": (1, 3)}, (1, 3)),
        ("int64", TABLE, "y = Gather(table, x)", {"x": (1, 300)}, (1, 4)),
        ("int64", "", "y = Neg(x)", {"x": (-(2**40), 2**40)}, (-(2**40), 2**40)),
        ("uint8", "", "y = Identity(x)", {"x": (-5, 1000)}, (0, 255)),
    ],
)
def test_whole_numbers_reach_both_ends_of_what_is_valid(dtype, constants, body, ranges, ends):
    x = sample(f"{dtype}[2,50] x", constants, body, ranges)["x"]
    assert (x.min(), x.max()) == ends
    assert np.array_equal(x, np.round(x))


def test_the_inputs_of_a_text_model():
    feeds = sample(
        "int64[2,8] ids, int64[2,8] attention_mask, int64[2,8] position_ids",
        TABLE,
        "y = Gather(table, position_ids)",
    )
    assert feeds["attention_mask"].tolist() == [[1] * 6 + [0] * 2, [1] * 5 + [0] * 3]
    assert feeds["position_ids"][1].tolist() == [0, 1, 2, 3, 4, 4, 4, 4]


def test_the_inputs_of_a_voice():
    feeds = sample(
        "int64[2,30] input, int64[2] input_lengths, float[3] scales, int64 sr", body="y = Neg(input)"
    )
    assert feeds["input_lengths"].tolist() == [30, 29]
    assert (feeds["scales"] > 0.5).all()
    assert feeds["sr"] == 16000


@pytest.mark.parametrize(
    ("inputs", "body", "expected"),
    [
        ("float[9,2,4] x, int32[2] n", "y = LSTM<hidden_size=1>(x, x, x, x, n)", [9, 8]),
        ("float[1,3,4,4] x, float[4] n", 'y = Resize(x, "", n)', [1, 1, 2, 2]),
        ("float[3,4] x, int64[2] n", "y = Reshape(x, n)", [1, 12]),
    ],
)
def test_lengths_and_shapes_fit_their_data(inputs, body, expected):
    assert sample(inputs, body=body)["n"].tolist() == expected


def test_an_image_size_is_that_of_the_image():
    feeds = sample("float[1,3,20,30] image, int64[1,2] orig_target_sizes", body="y = Neg(image)")
    assert feeds["orig_target_sizes"].tolist() == [[20, 30]]


@pytest.mark.parametrize(
    ("body", "ranges", "low", "high"),
    [("y = Log(x)", None, 0.1, 2), ("y = Neg(x)", {"x": (100, 255)}, 100, 255)],
)
def test_floats_keep_to_their_domain(body, ranges, low, high):
    x = sample("float[100] x", body=body, ranges=ranges)["x"]
    assert low <= x.min() < x.max() <= high


def test_draws_repeat_and_inputs_differ():
    first, again, other = (sample("float[8] a, float[8] b", body="y = Sub(a, b)", draw=n) for n in (0, 0, 1))
    assert np.array_equal(first["a"], again["a"])
    assert not np.array_equal(first["a"], other["a"])
    assert not np.array_equal(first["a"], first["b"])
