"""The type and shape of every tensor of a whole model, which exports seldom state."""

from collections.abc import Callable, Mapping

import onnx_ir as ir

from omforge.memory import collector_paused
from omforge.model.analysis import dims
from omforge.model.analysis.control_flow import declared
from omforge.model.analysis.facts import Facts
from omforge.model.analysis.inference import Analysis
from omforge.model.graphs import name_of, walk
from omforge.model.summary import port_of, real_inputs
from omforge.model.tensors import held_by

_Shapes = Mapping[str, tuple[int, ...]]


@collector_paused()
def with_inferred_shapes(model: ir.Model, input_shapes: _Shapes | None = None) -> ir.Model:
    analysis = analyse(copy := model.clone(), input_shapes)
    for node in walk(copy.graph):
        for value in node.outputs:
            if analysis.facts(value).shape is not None or value.shape is None:
                analysis.stamp(value)
    return copy


@collector_paused()
def analyse(
    model: ir.Model, input_shapes: _Shapes | None = None, pulse: Callable[[], None] = lambda: None
) -> Analysis:
    """The model must be free of faults. Inputs that are not listed keep the shapes that they declare.

    Each node learns its opset, and nothing else changes. `pulse` may raise, to cancel.
    """
    analysis = Analysis()
    for value in real_inputs(model.graph):
        analysis.declare(value, _input_facts(value, input_shapes or {}))
    constants = set()
    for node in walk(model.graph):
        node.version = model.opset_imports.get(node.domain)
        if (tensor := held_by(node)) is not None:
            constants.add(node)
            analysis.declare(node.outputs[0], Facts.of_tensor(tensor))
    for node in model.graph:
        pulse()
        if node not in constants:
            analysis.infer(node)
    return analysis


def _input_facts(value: ir.Value, input_shapes: _Shapes) -> Facts:
    name, (dtype, _, container) = name_of(value), declared(value)
    if (sizes := input_shapes.get(name, port_of(value).shape)) is None:
        return Facts(dtype, None, container)
    shape = tuple(
        size if isinstance(size, int) else dims.symbol(size or f"?{name}[{axis}]", 1)
        for axis, size in enumerate(sizes)
    )
    return Facts(dtype, shape, container)
