"""A node's attributes, of every kind, as the inspector's entries."""

from collections.abc import Iterable, Iterator

import numpy as np
import onnx_ir as ir
from onnx import defs

from omforge.model.graphs import name_of
from omforge.model.summary import dtype_name
from omforge.model.tensors import byte_size
from omforge.scene.operators import defaults_of
from omforge.scene.values import contents_text, declared_text, literal_text
from omforge.settings.typed_text import counted
from omforge.views.details import Entry, Link
from omforge.views.scene import shape_text
from omforge.views.units import size_text

MOST_LINKS = 200
_MOST_VALUES, _MOST_FLOATS = 64, 8
_MOST_ITEMS = 1000
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")

Kind = ir.AttributeType
_LISTS = {
    Kind.FLOATS: Kind.FLOAT,
    Kind.INTS: Kind.INT,
    Kind.STRINGS: Kind.STRING,
    Kind.TENSORS: Kind.TENSOR,
    Kind.TYPE_PROTOS: Kind.TYPE_PROTO,
}


def attribute_entries(node: ir.Node, schema: defs.OpSchema | None) -> Iterator[Entry]:
    """Those that the node gives, then the schema's defaults for the rest."""
    for name, attr in node.attributes.items():
        if attr.is_ref():
            yield Entry(name, note=f"The calling node's '{attr.ref_attr_name}'")
        elif attr.type is Kind.GRAPH:
            yield _nodes_entry(name, attr.value)
        elif attr.type is Kind.GRAPHS:
            yield from (_nodes_entry(f"{name}[{index}]", graph) for index, graph in enumerate(attr.value))
        else:
            links = weight_links(attr.value, node, name) if attr.type is Kind.TENSOR else ()
            yield Entry(name, "", _text(attr.type, attr.value), _meaning(attr) if schema else "", links)
    for name, default in defaults_of(schema).items():
        if name not in node.attributes:
            yield Entry(name, value=_text(default.type, default.value), note="default")


def _nodes_entry(label: str, nodes: Iterable[ir.Node]) -> Entry:
    listed = list(nodes)
    note = counted(len(listed), "node")
    if len(listed) > MOST_LINKS:
        note += f", of which the first {MOST_LINKS}"
    return Entry(label, note=note, links=tuple(map(node_link, listed[:MOST_LINKS])))


def weight_links(tensor: ir.TensorProtocol | None, node: ir.Node, slot: str) -> tuple[Link, ...]:
    if tensor is None or tensor.size <= 1:
        return ()
    return (Link("values and statistics…", name_of(node), slot=slot),)


def node_link(node: ir.Node, prefix: str = "") -> Link:
    name = name_of(node)
    return Link(prefix + described(node.op_type, name), name)


def described(operator: str, name: str) -> str:
    return name if operator in name else f"{operator} {name}"


def tensor_text(tensor: ir.TensorProtocol) -> str:
    contents = contents_text(tensor, _MOST_FLOATS if tensor.dtype.is_floating_point() else _MOST_VALUES)
    kind = f"{dtype_name(tensor.dtype)} {shape_text(tensor.shape.numpy())}"
    return f"{kind}\n{contents or size_text(byte_size(tensor))}"


def _meaning(attr: ir.Attr) -> str:
    """The type that a number stands for, in the attributes of standard operators that hold one."""
    if attr.name in _TYPE_ATTRIBUTES and attr.type is Kind.INT and attr.value in set(ir.DataType):
        return dtype_name(ir.DataType(attr.value))
    return ""


def _text(kind: ir.AttributeType, value: object) -> str:
    match value:
        case list() | tuple():
            items = [_text(_LISTS.get(kind, kind), item) for item in value[:_MOST_ITEMS]]
            if len(value) > _MOST_ITEMS:
                items.append(f"… {len(value) - _MOST_ITEMS:,} more")
            return "\n".join(items) if kind is Kind.TENSORS else f"[{', '.join(items)}]"
        case ir.TypeAndShape():
            return declared_text(value.type, value.shape)
        case float():
            return str(np.float32(value))
        case ir.TensorProtocol():
            return tensor_text(value)
    return literal_text(value)
