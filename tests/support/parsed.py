"""Convert a model and hold the result against the stand-in atc's parser."""

import tempfile

import numpy as np
import onnx

from omforge.diagnostics import errors_in
from tests.standin.graph import load_model
from tests.support.models import convert_checked, save


def convert_parsed(model, feeds=None, **options):
    """As `convert_checked`, and neither omforge nor the stand-in may find fault with the result."""
    prepared, converted = convert_checked(model, feeds, **options)
    assert_parsed(prepared, converted)
    return prepared, converted


def assert_parsed(prepared, converted):
    assert errors_in(prepared.problems) == []
    with tempfile.TemporaryDirectory() as folder:
        load_model(save(converted, folder))


def attributes(model, op_type):
    """Those of each node of this type."""
    return [
        {item.name: _plain(onnx.helper.get_attribute_value(item)) for item in node.attribute}
        for node in model.graph.node
        if node.op_type == op_type
    ]


def operand_types(prepared, op_type):
    """The type of the last input of each node of this type."""
    return [node.inputs[-1].dtype.name for node in prepared.model.graph if node.op_type == op_type]


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def _plain(value):
    return value.decode() if isinstance(value, bytes) else value
