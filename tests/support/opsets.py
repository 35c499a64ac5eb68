"""Short spellings of one-off models, for tables of opset conversions."""

import re

import onnx
from onnx.reference import ReferenceEvaluator

from omforge.passes.catalogue import rule_infos
from omforge.views.progress import Stage
from tests.support.models import assert_same_arrays, convert, operators, parse_model, run, seeded_feeds


def model_of(inputs, body, opset, **weights):
    """The outputs are the tensors named y, y1, y2 and so on. They are floats unless ONNX infers otherwise."""
    outputs = ", ".join(dict.fromkeys(re.findall(r"\by\d?\b", body)))
    domains = {"com.microsoft": 1} if "com.microsoft" in body else {}
    model = parse_model(f"g ({inputs}) => ({outputs}) {{ {body} }}", opset, domains, **weights)
    model = onnx.shape_inference.infer_shapes(model)
    for port in model.graph.output:
        port.type.tensor_type.elem_type = port.type.tensor_type.elem_type or onnx.TensorProto.FLOAT
    return model


def ints(**constants):
    return " ".join(
        f"{name} = Constant<value = int64[{len(value)}] {{{str(value)[1:-1]}}}>()"
        if isinstance(value, list)
        else f"{name} = Constant<value = int64 {{{value}}}>()"
        for name, value in constants.items()
    )


def floats(**constants):
    return ints(**constants).replace("int64", "float")


def open_sizes(model):
    """Options that let each named axis vary, so that no conversion can count on its size."""
    shapes = {
        port.name: ",".join(str(dim.dim_value or "2~7") for dim in port.type.tensor_type.shape.dim)
        for port in model.graph.input
    }
    return {"input_shape": ";".join(f"{name}:{shape}" for name, shape in shapes.items() if "~" in shape)}


def opset_of(model):
    return next(entry.version for entry in model.opset_import if not entry.domain)


def errors(prepared):
    return [problem for problem in prepared.problems if problem.code == "opset.cannot-convert"]


def assert_matches_reference(model, feeds=None, **options):
    """As convert_checked, for a source that onnxruntime cannot run. ONNX's evaluator says what is right."""
    prepared, converted = convert(model, **options)
    onnx.checker.check_model(converted, full_check=True)
    assert opset_of(converted) <= options.get("max_opset", 18)
    for case in prepared.shapes.cases:
        inputs = {**seeded_feeds(model, case.shapes), **(feeds or {})}
        expected = ReferenceEvaluator(model).run(None, inputs)
        assert_same_arrays(run(converted, inputs), expected, atol=1e-4)
    return prepared, converted


def own_operators(model, **options):
    """The operators as the opset stage leaves them, before the forms that only atc needs."""
    later = [info.name for info in rule_infos() if info.stage == Stage.LEGALIZE]
    return operators(convert(model, disabled_rules=later, **options)[1])
