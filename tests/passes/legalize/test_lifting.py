import numpy as np
import pytest

from omforge.model.source import read_source
from omforge.model.tensors import DiskTensor
from omforge.passes.prepare import prepare
from omforge.settings.options import Settings
from tests.support.models import operators, parse_model, save
from tests.support.parsed import convert_parsed, ints

WEIGHTS = {
    "w": (4, 4, 3),
    "v": (4, 4, 2),
    "half": (4, 2, 1),
    "wide": (4, 8, 1),
    "column": (4, 1),
    "channel": (4,),
    "pads": ints(0, 0, 2, 0, 0, 1),
    "one": ints(1),
    "five": ints(5),
    "last": ints(-1),
    "halves": ints(2, 2),
    "twice": np.float32([1, 1, 2]),
    "limit": np.float32(1),
}


def audio(body, outputs="float[1,?,?] y", opset=17):
    return parse_model(f"g (float[1,4,n] x) => ({outputs}) {{ {body} }}", opset, **WEIGHTS)


@pytest.mark.parametrize("length", [12, "8~40"])
@pytest.mark.parametrize(
    "body",
    [
        "a = Conv<pads=[2,0], strides=[2]>(x, w) b = Relu(a) y = Conv<pads=[0,1], dilations=[2]>(b, v)",
        "a = Conv<pads=[1,1]>(x, w) b = Sigmoid(a) c = Mul(a, b) y = Add(c, x)",
        "a = Conv(x, w) y = ConvTranspose<strides=[2], pads=[1,0], output_padding=[1]>(a, v, channel)",
        "a = Conv(x, w) b = Tanh(a) c = Pow(column, b) d = Clip(c, limit) y = Conv<group=2>(d, half)",
        "a = Conv(x, w) b, c = Split<axis=-2>(a, halves) d = Concat<axis=2>(c, b) y = Conv(d, half)",
        'a = Conv(x, w) b = Pad<mode="reflect">(a, pads) c = Slice(b, one, five, last) y = Conv(c, v)',
        "a = Conv(x, w) b = MaxPool<kernel_shape=[2], pads=[1,0]>(a) c = PRelu(b, column) y = Conv(c, v)",
        "a = Conv(x, w) b = InstanceNormalization(a, channel, channel) c = GlobalAveragePool(b) d = Mul(b, c)"
        "y = Conv(d, v)",
        'a = Conv<auto_pad="SAME_LOWER", strides=[2]>(x, v) b = Concat<axis=1>(a, a) y = Conv(b, wide)',
        'a = Conv(x, w) b = Relu(a) c = Resize(b, "", twice) d = Conv(c, v) y = Relu(d)',
    ],
)
def test_a_region_is_lifted_once(body, length):
    prepared, converted = convert_parsed(audio(body), input_shape=f"x:1,4,{length}")
    found = operators(converted)
    assert (found[0], found[-1], found.count("Unsqueeze"), found.count("Squeeze")) == (
        "Unsqueeze",
        "Squeeze",
        1,
        1,
    )
    assert {len(node.outputs[0].shape) for node in list(prepared.model.graph)[:-1]} == {4}


def test_a_tensor_read_outside_keeps_its_name_and_shape():
    model = audio(
        "a = Conv(x, w) b = Relu(a) y = Conv(b, v) z = Softmax(b)", "float[1,4,9] y, float[1,4,10] z"
    )
    prepared, _ = convert_parsed(model, input_shape="x:1,4,12")
    ranks = {value.name: len(value.shape) for node in prepared.model.graph for value in node.outputs}
    assert (ranks["b"], "a" in ranks) == (3, False)


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ("y = Conv(x, w)", {}),
        ("[first] a = Conv<kernel_shape=[3]>(x, w) y = Relu(a)", {"keep_nodes": ("first",)}),
        ("a = Conv(x, w) y = Relu(a)", {"disabled_rules": ("lift-conv1d",)}),
    ],
)
def test_left_as_it_is(body, options):
    assert "Squeeze" not in operators(convert_parsed(audio(body), input_shape="x:1,4,12", **options)[1])


def test_weights_stay_on_disk(tmp_path):
    model = parse_model(
        "g (float[1,64,9] x) => (float[1,64,7] y) { a = Conv(x, w) y = Relu(a) }", w=(64, 64, 3)
    )
    prepared = prepare(read_source(save(model, tmp_path)), Settings(soc_version="Ascend310P3"))
    weight = prepared.model.graph[1].inputs[1].const_value
    assert isinstance(weight, DiskTensor)
    assert weight.shape == (64, 64, 1, 3)
