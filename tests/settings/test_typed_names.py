"""Full-width punctuation is syntax between the names of a model, and text within them."""

import pytest

from omforge.settings.options import parse_option


@pytest.mark.parametrize("name", ["图像（左）", "conv（1）", "层。一", "a—b"])
@pytest.mark.parametrize(
    ("option", "typed", "value"),
    [
        ("input_shape", "“{}：１，３；y：2”", lambda name: {name: (1, 3), "y": (2,)}),
        ("keep_nodes", "{}；b", lambda name: (name, "b")),
        ("out_nodes", "{}：0", lambda name: (f"{name}:0",)),
        ("output_type", "{}：0：fp16", lambda name: f"{name}:0:FP16"),
        ("node_attributes", "{}：pads＝1，1", lambda name: {name: {"pads": "1,1"}}),
        ("enable_custom_fusion_pattern", "FFN：{}，b", lambda name: {"FFN": (name, "b")}),
    ],
)
def test_a_name_keeps_its_marks(option, typed, value, name):
    assert parse_option(option, typed.format(name)) == value(name)


def test_an_ascii_name_typed_in_full_width_is_read_as_ascii():
    assert parse_option("keep_nodes", "onnx：：Add_3；ｃｏｎｖ。１") == ("onnx::Add_3", "conv.1")
