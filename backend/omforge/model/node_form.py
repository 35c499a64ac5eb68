"""Whether a node has the ports and attributes that its operator needs. The passes take that for granted.

Element types and extra attributes are not judged here, as people change those for atc on purpose.
"""

from dataclasses import dataclass
from functools import cache

import onnx
import onnx_ir as ir

from omforge.model.analysis.operators import find_schema
from omforge.model.summary import real_inputs
from omforge.settings.typed_text import counted

_NO_VALUE = ir.AttributeType.UNDEFINED
_STRING = ir.AttributeType.STRING
_CONSTANT_VALUES = frozenset(
    ("value", "value_int", "value_ints", "value_float", "value_floats", "value_string", "value_strings")
)


@dataclass(frozen=True)
class _Form:
    """A schema as plain data, since every look at the real one makes a copy."""

    inputs: range
    outputs: range
    optional_inputs: frozenset[int]
    attribute_types: dict[str, ir.AttributeType]
    required: tuple[str, ...]


def form_fault(node: ir.Node, opset: int, *, in_function: bool) -> str | None:
    if not node.op_type:
        return "It names no operator."
    form = _form(node.domain, node.op_type, opset)
    if fault := _attribute_fault(node, form, in_function):
        return fault
    return None if form is None else _port_fault(node, form, opset) or _content_fault(node, opset)


def _attribute_fault(node: ir.Node, form: _Form | None, in_function: bool) -> str | None:
    attributes = node.attributes.data
    for name, attr in attributes.items():
        if attr.ref_attr_name is not None:
            if not in_function:
                return f"Its attribute '{name}' refers to a function's, but it is in no function."
        elif attr.type is _NO_VALUE:
            return f"Its attribute '{name}' has no type."
        elif form and name in form.attribute_types:
            if (wanted := form.attribute_types[name]) is not attr.type:
                return f"Its attribute '{name}' is of type {attr.type.name}, and must be {wanted.name}."
            if name.endswith(("axis", "axes")) and not _are_axes(attr):
                return f"Its attribute '{name}' names an axis that no tensor has."
            if wanted is _STRING and isinstance(attr.value, bytes):
                return f"Its attribute '{name}' is not UTF-8 text."
    for name in form.required if form else ():
        if name not in attributes:
            return f"It lacks the attribute '{name}'."
    return None


def _are_axes(attr: ir.Attr) -> bool:
    """ONNX's own check of an axis looks at its lowest 32 bits."""
    return all(abs(axis) < 2**31 for axis in ([attr.value] if isinstance(attr.value, int) else attr.value))


def _port_fault(node: ir.Node, form: _Form, opset: int) -> str | None:
    inputs = node.inputs
    for side, count, allowed in (
        ("input", len(inputs), form.inputs),
        ("output", len(node.outputs), form.outputs),
    ):
        if count not in allowed:
            bound = f"at least {allowed.start}" if count < allowed.start else f"at most {allowed[-1]}"
            return f"It has {counted(count, side)}, and opset {opset} asks for {bound}."
    for index, value in enumerate(inputs):
        if value is None and index not in form.optional_inputs:
            return f"Its input {index} is required, but is left empty."
    return None


def _content_fault(node: ir.Node, opset: int) -> str | None:
    attributes, inputs, outputs = node.attributes.data, len(node.inputs), len(node.outputs)
    match node.op_type:
        case "Constant" if len(attributes) != 1 or _CONSTANT_VALUES.isdisjoint(attributes):
            return "It must have one attribute, which holds its value."
        case "If":
            ports = {"then_branch": (0, outputs), "else_branch": (0, outputs)}
        case "Loop":
            ports = {"body": (max(inputs, 2), outputs + 1)}
        case "Scan":
            inputs -= opset < 9  # the lengths of the sequences came first
            scanned = attributes["num_scan_inputs"].value
            if scanned is not None and not 0 <= inputs - scanned <= min(inputs - 1, outputs):
                return f"It cannot scan {scanned} of its {counted(inputs, 'input')}."
            ports = {"body": (inputs, outputs)}
        case _:
            return None
    for name, wanted in ports.items():
        if (body := attributes[name].value) is None:
            continue  # a function's caller gives it
        found = (len(real_inputs(body)), len(body.outputs))
        if found != wanted:
            has = f"{counted(found[0], 'input')} and {counted(found[1], 'output')}"
            return f"Its {name} has {has}, and needs {wanted[0]} and {wanted[1]}."
    return None


@cache
def _form(domain: str, op_type: str, opset: int) -> _Form | None:
    # The rules go by an operator's name, so one that came after the model's opset is held to its first form.
    later = range(max(opset, 0) + 1, onnx.defs.onnx_opset_version() + 1)
    schemas = (find_schema(domain, op_type, version) for version in (opset, *later))
    if (schema := next(filter(None, schemas), None)) is None:
        return None
    optional = onnx.defs.OpSchema.FormalParameterOption.Optional
    return _Form(
        range(schema.min_input, schema.max_input + 1),
        range(schema.min_output, schema.max_output + 1),
        frozenset(index for index, port in enumerate(schema.inputs) if port.option == optional),
        {name: ir.AttributeType[a.type.name] for name, a in schema.attributes.items()},  # type: ignore[attr-defined]
        tuple(name for name, attr in schema.attributes.items() if attr.required),
    )
