"""Describe a model for the layers that never load one."""

from collections import Counter
from functools import cache

import onnx_ir as ir

from omforge.model.graphs import all_graphs, name_of
from omforge.model.tensors import byte_size
from omforge.settings.model_summary import ModelSummary, Port

QUANTISED_OPERATORS = frozenset(
    {
        "AscendAntiQuant",
        "AscendDequant",
        "AscendQuant",
        "ConvInteger",
        "DequantizeLinear",
        "DynamicQuantizeLinear",
        "MatMulInteger",
        "QLinearConv",
        "QLinearMatMul",
        "QuantizeLinear",
    }
)


def summarise(model: ir.Model) -> ModelSummary:
    graphs = all_graphs(model.graph)
    nodes = [node for graph in graphs for node in graph]
    weights = [value.const_value for graph in graphs for value in graph.initializers.values()]
    stated = (node.attributes.get("value") for node in nodes if node.op_type == "Constant")
    weights += [attr.value for attr in stated if attr is not None and attr.type is ir.AttributeType.TENSOR]
    operators = Counter(node.op_type for node in nodes)
    return ModelSummary(
        inputs=tuple(port_of(value) for value in real_inputs(model.graph)),
        outputs=tuple(port_of(value) for value in model.graph.outputs),
        opsets=dict(model.opset_imports),
        operators=dict(operators.most_common()),
        weight_bytes=sum(byte_size(weight) for weight in weights if weight is not None),
        producer=f"{model.producer_name or ''} {model.producer_version or ''}".strip(),
        quantised=not QUANTISED_OPERATORS.isdisjoint(operators),
    )


def real_inputs(graph: ir.Graph) -> list[ir.Value]:
    return [value for value in graph.inputs if not value.is_initializer()]


@cache
def dtype_name(dtype: ir.DataType | None) -> str:
    if dtype is None or dtype == ir.DataType.UNDEFINED:
        return "unknown"
    return "string" if dtype == ir.DataType.STRING else dtype.numpy().name


def port_of(value: ir.Value) -> Port:
    if value.type is not None and not isinstance(value.type, ir.TensorType):
        return Port(name_of(value), type(value.type).__name__.removesuffix("Type").lower(), None)
    shape = None if value.shape is None else tuple(map(_dimension, value.shape))
    return Port(name_of(value), dtype_name(value.dtype), shape)


def _dimension(size: int | ir.SymbolicDim) -> int | str | None:
    if isinstance(size, int):
        return size if size >= 0 else None  # some exporters write -1 for an open dimension
    return size.value or None
