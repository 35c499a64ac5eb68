"""Set a node's attributes from the user's text, typed and checked by the operator's schema."""

from collections.abc import Callable, Mapping
from typing import Any

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, SettingsError
from omforge.model.analysis.operators import find_schema
from omforge.model.graphs import name_of, walk
from omforge.model.record import Rewrite
from omforge.passes.unknown_names import unknown_name
from omforge.settings.typed_text import plain, quote

OVERRIDE = "override-attribute"
_OPTION = "node_attributes"


def _whole(text: str) -> int:
    number = int(text)
    if abs(number) >= 2**63:
        raise ValueError(text)
    return number


def _items(text: str) -> list[str]:
    return plain(text).strip().strip("[]()").replace(",", " ").split()


_READERS: dict[ir.AttributeType, tuple[str, Callable[[str], object]]] = {
    ir.AttributeType.INT: ("a whole number", _whole),
    ir.AttributeType.FLOAT: ("a number", float),
    ir.AttributeType.STRING: ("text", str.strip),
    ir.AttributeType.INTS: ("whole numbers, such as 1,2", lambda text: list(map(_whole, _items(text)))),
    ir.AttributeType.FLOATS: ("numbers, such as 0.5,2", lambda text: list(map(float, _items(text)))),
    ir.AttributeType.STRINGS: ("words, such as Tanh,Relu", _items),
}


def override_attributes(model: ir.Model, overrides: Mapping[str, Mapping[str, str]]) -> list[Rewrite]:
    nodes = {name_of(node): node for node in walk(model.graph)}
    for name, texts in overrides.items():
        if name not in nodes:
            raise SettingsError(unknown_name(_OPTION, "node", name, nodes))
        node = nodes[name]
        types = {key: attr.type for key, attr in node.attributes.items()}
        if schema := find_schema(node.domain, node.op_type, model.opset_imports.get(node.domain, 0)):
            declared: dict[str, Any] = schema.attributes  # onnx's stubs leave out that the type is an enum
            types |= {key: ir.AttributeType[attr.type.name] for key, attr in declared.items()}
        for key, text in texts.items():
            if key not in types:
                raise _refusal(
                    node, f"has no attribute {quote(key)}", f"It has: {', '.join(types) or 'none'}."
                )
            node.attributes[key] = _typed(node, key, types[key], text)
    return [Rewrite(OVERRIDE, (name,), (name,)) for name in overrides]


def _typed(node: ir.Node, key: str, kind: ir.AttributeType, text: str) -> ir.Attr:
    if kind not in _READERS:
        raise _refusal(
            node, f"holds a {kind.name.lower()} in {quote(key)}", "Only numbers and text can be set."
        )
    expected, read = _READERS[kind]
    try:
        return ir.Attr(key, kind, read(text))
    except ValueError:
        raise _refusal(node, f"cannot take {quote(text)} for {quote(key)}", f"Enter {expected}.") from None


def _refusal(node: ir.Node, what: str, fix: str) -> SettingsError:
    summary = f"The {node.op_type} node {quote(name_of(node))} {what}."
    return SettingsError(
        Diagnostic(
            code="graph.bad-override", summary=summary, fix=fix, option=_OPTION, nodes=(name_of(node),)
        )
    )
