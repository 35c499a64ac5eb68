"""Tensors and attributes of a compiled model, as the inspector shows them."""

from collections.abc import Iterator, Mapping

from omforge.toolchain.om.attributes import (
    Blob,
    DataType,
    Expression,
    Group,
    InnerGraph,
    Stored,
    Tensor,
    Value,
)
from omforge.views.details import Entry
from omforge.views.scene import shape_text
from omforge.views.units import size_text

_MOST_ITEMS = 200
_LONGEST_TEXT = 2000


def tensor_text(tensor: Tensor) -> str:
    shape = "any rank" if tensor.shape == (-2,) else shape_text(tensor.shape)
    return f"{tensor.dtype} {shape} {tensor.layout}".strip()


def origin_text(tensor: Tensor) -> str:
    if tensor.origin_shape in (None, tensor.shape):
        return ""
    return f"holds {shape_text(tensor.origin_shape or ())} {tensor.origin_layout}".strip()


def attribute_entries(attributes: Mapping[str, Value], prefix: str = "") -> Iterator[Entry]:
    """Nested attributes are listed by their dotted paths."""
    for name, value in sorted(attributes.items()):
        label = prefix + name
        if isinstance(value, Group) and value.attributes:
            yield from attribute_entries(value.attributes, f"{label}.")
        elif isinstance(value, list) and any(isinstance(item, Group) for item in value):
            yield from attribute_entries(
                {f"{label}[{i}]": item for i, item in enumerate(value[:_MOST_ITEMS])}
            )
        elif value is None:
            yield Entry(label, note="no value")
        else:
            yield Entry(label, value=_text(value))


def _text(value: Value) -> str:
    match value:
        case list():
            rest = [f"… {len(value) - _MOST_ITEMS:,} more"] if len(value) > _MOST_ITEMS else []
            return f"[{', '.join([*map(_text, value[:_MOST_ITEMS]), *rest])}]"
        case Tensor():
            return tensor_text(value)
        case Stored():
            return f"tensor {tensor_text(value.tensor)}"
        case Blob():
            return f"{size_text(value.size)} of binary data"
        case DataType(text) | Expression(text):
            return text
        case InnerGraph():
            return f"graph {value.name!r} of {value.operators:,} operators"
        case Group():
            return f"empty group {value.name!r}"
        case float():
            return f"{value:.7g}"
        case str():
            return repr(value[:_LONGEST_TEXT]) + "…" * (len(value) > _LONGEST_TEXT)
    return str(value)
