"""ONNX's own definitions of operators in terms of others."""

import onnx
import onnx_ir as ir

from omforge.model.analysis.onnx_inference import detached_proto, type_proto
from omforge.model.analysis.operators import schema_of
from omforge.model.summary import QUANTISED_OPERATORS
from omforge.passes.editor import Editor
from omforge.passes.opset.expansion import checked, is_lacking
from omforge.passes.rule import ANY_OPERATOR, Outcome, rule

_RULE = "expand-by-definition"
# The quantised ones get a verdict of their own, and the body of Bernoulli contradicts its description.
_NEVER = QUANTISED_OPERATORS | {"Bernoulli"}


@rule(_RULE, ANY_OPERATOR)
@checked
def expand_by_definition(node: ir.Node, editor: Editor) -> Outcome:
    """Replaces any other operator that the opset or atc lacks by the ones that ONNX defines it with."""
    return inline_definition(node, editor) if is_lacking(node, editor) else None


def has_definition(node: ir.Node) -> bool:
    schema = schema_of(node)
    if schema is None or node.op_type in _NEVER:
        return False
    return bool(schema.has_function or schema.has_context_dependent_function)  # type: ignore[attr-defined]


def inline_definition(node: ir.Node, editor: Editor) -> list[ir.Value | None] | None:
    """The body's nodes keep the opset that it is written in, and are converted in their turn."""
    schema = schema_of(node)
    if schema is None or not has_definition(node) or _RULE in editor.settings.disabled_rules:
        return None
    if not (body := _body(node, schema, editor)).node:
        return None
    # A body declares every output of the operator, but makes only those that the node asks for.
    made = {name for inner in body.node for name in inner.output}
    declared = body.output[: len(node.outputs)]
    body.output[:] = present = [name for name in declared if name in made]
    function = ir.serde.deserialize_function(body)
    defaults = {
        name: ir.serde.deserialize_attribute(attribute.default_value)
        for name, attribute in schema.attributes.items()
        if attribute.default_value.name
    }
    opsets = {"": schema.since_version, **function.opset_imports}
    values = editor.inline(function.graph, node.inputs, {**defaults, **node.attributes}, opsets)
    return list(map(dict(zip(present, values, strict=True)).get, declared))


def _body(node: ir.Node, schema: onnx.defs.OpSchema, editor: Editor) -> onnx.FunctionProto:
    """Empty where ONNX cannot write one for this node."""
    if versions := schema.function_opset_versions:  # type: ignore[attr-defined]
        text = schema.get_function_with_opset_version(min(versions))  # type: ignore[attr-defined]
    else:
        try:
            text = schema.get_context_dependent_function_with_opset_version(  # type: ignore[attr-defined]
                min(schema.context_dependent_function_opset_versions),  # type: ignore[attr-defined]
                detached_proto(node).SerializeToString(),
                [type_proto(editor.facts(value)).SerializeToString() for value in node.inputs],
            )
        except (ValueError, onnx.shape_inference.InferenceError):
            text = b""
    return onnx.FunctionProto.FromString(text)
