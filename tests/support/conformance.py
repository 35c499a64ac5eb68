"""ONNX's own node tests, as models that omforge can be asked to prepare."""

import warnings
from functools import cache

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases


@cache
def node_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the cases overflow and divide by zero on purpose
        return sorted(collect_testcases(None), key=lambda case: case.name)


def as_array(data):
    if isinstance(data, onnx.TensorProto):
        return onnx.numpy_helper.to_array(data)
    return np.asarray(data) if isinstance(data, np.generic) else data


def with_constant_inputs(model, feeds, keep=0):
    """The model with each tensor input after the first `keep` turned into an initializer."""
    changed = onnx.ModelProto()
    changed.CopyFrom(model)
    for port in list(changed.graph.input)[keep:]:
        if port.type.HasField("tensor_type"):
            changed.graph.initializer.append(onnx.numpy_helper.from_array(feeds[port.name], port.name))
            changed.graph.input.remove(port)
    changed.ir_version = max(changed.ir_version, 4)
    return changed
