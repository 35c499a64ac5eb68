"""Write a model as ONNX text, prepare it, and compare it with the original in onnxruntime."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from omforge.model.source import read_source
from omforge.model.write import write_model
from omforge.passes.prepare import prepare
from omforge.settings.options import Settings


def parse_model(graph, opset=17, domains=None, **weights):
    """Each keyword is an initializer: an array, or a shape to fill with seeded floats."""
    imports = ", ".join(
        f'"{domain}": {version}' for domain, version in {"": opset, **(domains or {})}.items()
    )
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> {graph}")
    random = np.random.default_rng(1)
    for name, weight in weights.items():
        array = random.uniform(0.2, 1, weight).astype(np.float32) if isinstance(weight, tuple) else weight
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model


def save(model, folder, name="model.onnx"):
    path = Path(folder) / name
    onnx.save(model, path)
    return path


def convert(model, **options):
    """The Prepared, and its model as it is written to disk."""
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(**{"soc_version": "Ascend310P3", **options})
        prepared = prepare(read_source(save(model, folder)), settings)
        write_model(prepared.model, Path(folder) / "prepared.onnx")
        return prepared, onnx.load(Path(folder) / "prepared.onnx")


def operators(model):
    return [node.op_type for node in model.graph.node]


def run(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return session.run(None, {port.name: feeds[port.name] for port in session.get_inputs()})


def seeded_feeds(model, shapes):
    """Normal floats, integers from 0 to 2, and both truth values."""
    random, feeds = np.random.default_rng(0), {}
    for port in model.graph.input:
        if port.name in shapes:
            dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
            shape = shapes[port.name]
            data = random.integers(0, 2 if dtype.kind == "b" else 3, shape)
            feeds[port.name] = np.asarray(
                data if dtype.kind in "iub" else 2 * random.normal(size=shape), dtype
            )
    return feeds


def assert_same_arrays(actual, expected, rtol=1e-4, atol=1e-5):
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected, strict=True):
        if isinstance(wanted, list):
            assert_same_arrays(got, wanted, rtol, atol)
        elif getattr(wanted, "dtype", np.dtype(object)).kind == "f":
            np.testing.assert_allclose(got, wanted, rtol=rtol, atol=atol, strict=True)
        elif getattr(wanted, "dtype", None) == "bfloat16" == got.dtype:
            np.testing.assert_allclose(
                got.astype(np.float32), wanted.astype(np.float32), rtol=rtol, atol=atol
            )
        else:
            np.testing.assert_array_equal(got, wanted, strict=True)


def convert_checked(model, feeds=None, **options):
    """Convert, and assert that the result is valid, has the same outputs and agrees at every shape."""
    prepared, converted = convert(model, **options)
    onnx.checker.check_model(converted, full_check=True)
    assert [port.name for port in converted.graph.output] == [port.name for port in model.graph.output]
    for case in prepared.shapes.cases:
        inputs = {**seeded_feeds(model, case.shapes), **(feeds or {})}
        assert_same_arrays(run(converted, inputs), run(model, inputs))
    return prepared, converted
