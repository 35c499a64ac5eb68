"""A copy of a model that says the type and shape of every tensor, as exports seldom do."""

from collections.abc import Mapping

import onnx_ir as ir

from omforge.memory import collector_paused
from omforge.model.analysis import dims
from omforge.model.analysis.control_flow import declared
from omforge.model.analysis.facts import Facts
from omforge.model.analysis.inference import Analysis
from omforge.model.graphs import name_of, walk
from omforge.model.summary import port_of, real_inputs
from omforge.model.tensors import constant_tensor


@collector_paused()
def with_inferred_shapes(
    model: ir.Model, input_shapes: Mapping[str, tuple[int, ...]] | None = None
) -> ir.Model:
    """The model must be free of faults. Inputs that are not listed keep the shapes that they declare."""
    copy, analysis = model.clone(), Analysis()
    for value in real_inputs(copy.graph):
        name, (dtype, _, container) = name_of(value), declared(value)
        sizes = (input_shapes or {}).get(name, port_of(value).shape)
        shape = (
            None
            if sizes is None
            else tuple(
                size if isinstance(size, int) else dims.symbol(size or f"?{name}[{axis}]", 1)
                for axis, size in enumerate(sizes)
            )
        )
        analysis.declare(value, Facts(dtype, shape, container))
    nodes = list(walk(copy.graph))
    constants = {node for node in nodes if node.op_type == "Constant" and len(node.attributes) == 1}
    for node in nodes:
        node.version = copy.opset_imports.get(node.domain)
        if node in constants:
            tensor = constant_tensor(next(iter(node.attributes.values())))
            analysis.declare(node.outputs[0], Facts.of_tensor(tensor))
    for node in copy.graph:
        if node not in constants:
            analysis.infer(node)
    for node in nodes:
        for value in node.outputs:
            if analysis.facts(value).shape is not None or value.shape is None:
                analysis.stamp(value)
    return copy
