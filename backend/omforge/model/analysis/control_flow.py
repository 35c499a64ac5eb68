"""What goes into and comes out of the graphs inside If, Loop and Scan."""

import onnx_ir as ir

from omforge.model.analysis.facts import Facts
from omforge.model.analysis.onnx_inference import Inferred, container_type
from omforge.model.analysis.operands import Lookup
from omforge.model.graphs import attribute, given_inputs


def declared(value: ir.Value) -> Inferred:
    """The type and rank that the file states. Its sizes are often left over from another input shape."""
    if value.type is None:
        return None, None, None
    if not isinstance(value.type, ir.TensorType):
        return None, None, container_type(ir.serde.serialize_value(value).type)
    # Exporters write an empty shape for an unknown one, so that is no proof of a scalar.
    return value.dtype or None, (None,) * len(value.shape) if value.shape else None, None


def body_inputs(node: ir.Node, body: ir.Graph, facts: Lookup) -> list[Inferred]:
    inputs = [declared(value) for value in body.inputs]
    if node.op_type == "Loop" and len(inputs) == len(node.inputs) >= 2:
        for index, dtype in enumerate((ir.DataType.INT64, ir.DataType.BOOL)):  # the counter and the condition
            inputs[index] = (dtype, (1,) if inputs[index][1] == (None,) else (), None)
        for index, initial in enumerate(given_inputs(node)[len(given_inputs(node)) - len(inputs) + 2 :], 2):
            if facts(initial).dtype is not None:
                inputs[index] = (facts(initial).dtype, None, None)  # its shape may change on every turn
    elif _is_scan(node) and len(inputs) == len(node.inputs):
        states = len(inputs) - attribute(node, "num_scan_inputs", 0)
        for index, known in enumerate(map(facts, given_inputs(node))):
            shape = None if known.shape is None else list(known.shape)
            if shape and index >= states:
                del shape[attribute(node, "scan_input_axes", [0] * len(inputs))[index - states]]
            inputs[index] = (known.dtype, None if shape is None else tuple(shape), None)
    return inputs


def outer_outputs(node: ir.Node, bodies: list[ir.Graph], facts: Lookup) -> list[Inferred]:
    results = [[facts(value) for value in body.outputs] for body in bodies]
    if node.op_type == "If" and all(len(branch) == len(node.outputs) for branch in results):
        return [_either(*pair) for pair in zip(*results, strict=True)]
    inner = results[0][1:] if node.op_type == "Loop" else results[0]
    if (node.op_type == "Loop" or _is_scan(node)) and len(inner) == len(node.outputs):
        return [(known.dtype, None, known.container) for known in inner]
    return [declared(value) for value in node.outputs]


def _is_scan(node: ir.Node) -> bool:
    return node.op_type == "Scan" and (node.version or 0) >= 9  # before that it had a batch axis


def _either(one: Facts, other: Facts) -> Inferred:
    if one.shape is None or other.shape is None or len(one.shape) != len(other.shape):
        return one.dtype, None, one.container
    return one.dtype, tuple(a if a == b else None for a, b in zip(one.shape, other.shape, strict=True)), None
