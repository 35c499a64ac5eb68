"""Tensors, types and shapes as text. Nothing here reads a weight from disk."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import onnx_ir as ir

from omforge.model.graphs import attribute
from omforge.model.summary import dtype_name
from omforge.model.tensors import DeferredTensor
from omforge.views.scene import shape_text

_LITERALS = {
    "value_float": np.float32,
    "value_floats": np.float32,
    "value_int": np.int64,
    "value_ints": np.int64,
}
_STORING = frozenset(("Constant", "ConstantOfShape", "Identity"))
# By class, as `isinstance` is slow on these.
_CONTAINERS: dict[type, str] = {ir.SequenceType: "sequence", ir.OptionalType: "optional"}


def constant_of(value: ir.Value) -> ir.TensorProtocol | None:
    """The tensor of an initializer or of a Constant node."""
    value = _twin_of(value) or value
    node = value.producer()
    if node is None:
        return value.const_value
    if node.op_type != "Constant" or node.domain:
        return None
    for name, attr in node.attributes.items():
        if attr.is_ref():  # in a function, which takes it from its caller
            return None
        if attr.type is ir.AttributeType.TENSOR:
            tensor: ir.TensorProtocol | None = attr.value
            return tensor
        if name in _LITERALS and attr.type.name == name.removeprefix("value_").upper():
            return ir.Tensor(np.array(attr.value, _LITERALS[name]))
    return None


def is_weight(value: ir.Value) -> bool:
    """Stored in the model: an initializer, a Constant, or one number that fills a stored shape."""
    node = value.producer()
    if node is None:
        return value.is_initializer()
    if node.op_type not in _STORING or node.domain:
        return False
    return node.op_type == "Constant" or _twin_of(value) is not None or _filled_shape(node) is not None


def _twin_of(value: ir.Value) -> ir.Value | None:
    """PyTorch stores equal weights once, and gives the others as an Identity of that one."""
    node = value.producer()
    if node is None or node.op_type != "Identity" or node.domain or len(node.inputs) != 1:
        return None
    return twin if (twin := node.inputs[0]) is not None and twin.is_initializer() else None


def _filled_shape(node: ir.Node) -> list[int] | None:
    if node.op_type != "ConstantOfShape" or len(node.inputs) != 1 or node.inputs[0] is None:
        return None
    shape = constant_of(node.inputs[0])
    if shape is None or not _at_hand(shape, 8) or shape.dtype != ir.DataType.INT64:
        return None
    return [int(size) for size in shape.numpy().flat]


def stored_form(value: ir.Value) -> tuple[ir.DataType, Sequence[int]] | None:
    """The element type and the shape of a weight."""
    if (node := value.producer()) is not None and node.op_type not in _STORING:
        return None
    if (tensor := constant_of(value)) is not None:
        return tensor.dtype, tensor.shape.numpy()
    if node is not None and (shape := _filled_shape(node)) is not None:
        return getattr(attribute(node, "value"), "dtype", ir.DataType.FLOAT), shape
    return None


def type_text(value: ir.Value) -> str:
    """The element type and the shape, with whatever is unknown left out."""
    if form := stored_form(value):
        return f"{dtype_name(form[0])} {shape_text(form[1])}"
    return declared_text(value.type, value.shape)


def declared_text(kind: ir.TypeProtocol | None, shape: ir.Shape | None) -> str:
    if kind is not None and (outer := _CONTAINERS.get(type(kind))):
        return f"{outer} of {declared_text(cast(ir.TypeProtocol, kind.elem_type), shape)}"
    parts = [] if kind is None else [dtype_name(kind.dtype)]
    if shape is not None:
        parts.append(shape_text(size if isinstance(size, int) else size.value for size in shape.dims))
    return " ".join(parts)


def contents_text(tensor: ir.TensorProtocol | None, most: int) -> str:
    """The values in nested brackets, or nothing if there are more than `most`."""
    if tensor is None or not _at_hand(tensor, most):
        return ""
    return _nested(tensor.numpy())


def _at_hand(tensor: ir.TensorProtocol, most: int) -> bool:
    return not isinstance(tensor, DeferredTensor) and tensor.size <= most


def _nested(item: object) -> str:
    if not isinstance(item, np.ndarray):
        return literal_text(item)
    if item.ndim == 0:
        return literal_text(item[()])
    return f"[{', '.join(map(_nested, item))}]" if item.size else "[]"


def literal_text(item: object) -> str:
    """Numbers with the fewest digits that give them back; text in quotes."""
    if isinstance(item, bytes):
        item = item.decode(errors="backslashreplace")
    return repr(str(item)) if isinstance(item, str) else str(item)
