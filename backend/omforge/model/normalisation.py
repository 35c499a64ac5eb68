"""Finds an input that both AIPP and the graph normalise, which compiles well and gives wrong answers."""

import math

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, Severity
from omforge.model.graphs import name_of
from omforge.model.summary import real_inputs
from omforge.settings.aipp.fields import AIPP_OPTION
from omforge.settings.aipp.files import load_config
from omforge.settings.aipp.target import Input, Target
from omforge.settings.options import Settings

# These move an image's values, or change their type, without changing them.
_CARRIERS = {
    "Cast",
    "Gather",
    "Identity",
    "Reshape",
    "Resize",
    "Slice",
    "Split",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
}
_NEUTRAL_OPERAND = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}
_MOST_CHANNELS = 4


def double_normalisation(model: ir.Model, settings: Settings) -> list[Diagnostic]:
    if settings.insert_op_config_file_path is None:
        return []
    inputs = {name_of(v): v for v in real_inputs(model.graph) if v.name not in settings.input_values}
    target = Target(tuple(map(Input, inputs)))
    config, _ = load_config(settings.insert_op_config_file_path, target)
    problems = []
    for block in config.blocks:
        port = target.input_of(block)
        if port is None or not block.static or not block.normalises:
            continue
        # AIPP leaves a uint8 input as it is.
        if inputs[port.name].dtype != ir.DataType.UINT8 and (steps := _normalising_nodes(inputs[port.name])):
            problems.append(_warning(port.name, steps))
    return problems


def _normalising_nodes(image: ir.Value) -> list[ir.Node]:
    """The per-channel arithmetic that the image meets before anything else is done with it."""
    steps, pending = [], [image]
    while pending:
        for node, position in pending.pop().uses():
            if node.domain != "":
                continue
            if node.op_type in _CARRIERS and position == 0:
                pending += node.outputs
            elif node.op_type in _NEUTRAL_OPERAND and (
                numbers := _channel_constants(node.inputs[1 - position])
            ):
                pending += node.outputs
                if any(number != _NEUTRAL_OPERAND[node.op_type] for number in numbers):
                    steps.append(node)
    return steps


def _channel_constants(value: ir.Value | None) -> list[float]:
    """A constant's numbers, if it has at most one for each channel."""
    while value is not None and (producer := value.producer()) and producer.op_type in _CARRIERS:
        value = producer.inputs[0]
    tensor = ir.convenience.get_const_tensor(value) if value is not None else None
    if tensor is None or math.prod(tensor.shape.numpy()) > _MOST_CHANNELS:
        return []
    return [float(number) for number in tensor.numpy().ravel()]


def _warning(name: str, steps: list[ir.Node]) -> Diagnostic:
    operators = ", ".join(dict.fromkeys(node.op_type for node in steps))
    return Diagnostic(
        severity=Severity.WARNING,
        code="aipp.double-normalisation",
        option=AIPP_OPTION,
        nodes=tuple(node.name for node in steps if node.name),
        summary=f"Input '{name}' is normalised twice.",
        cause=f"AIPP applies a mean and std, and the model begins with its own ({operators} by constants).",
        fix="Unless both are meant, set AIPP's mean to 0 and std to 1, or cut the model after those nodes.",
    )
