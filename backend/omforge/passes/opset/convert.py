"""Take a node through every version of its operator between its own opset and the target."""

import onnx
import onnx_ir as ir

from omforge.model.analysis.operators import find_schema, schema_of
from omforge.passes.editor import Editor, is_used
from omforge.passes.opset.down_arithmetic import ARITHMETIC_STEPS
from omforge.passes.opset.down_layers import LAYER_STEPS
from omforge.passes.opset.down_layout import LAYOUT_STEPS
from omforge.passes.opset.draft import ConversionError, Draft, Values
from omforge.passes.opset.element_types import fit_types
from omforge.passes.opset.expansion import building_at, checked
from omforge.passes.opset.function_bodies import inline_definition
from omforge.passes.opset.history import PLAIN_STEPS
from omforge.passes.opset.upward import UPWARD
from omforge.passes.rule import ANY_OPERATOR, Declined, Outcome, rule
from omforge.passes.splice import discard_built

DOWNWARD = LAYOUT_STEPS | ARITHMETIC_STEPS | LAYER_STEPS
# A step that has work to do in one direction only is plain in the other.
KNOWN_STEPS = PLAIN_STEPS.union(UPWARD, DOWNWARD)


@rule("convert-opset", ANY_OPERATOR)
@checked
def convert_opset(node: ir.Node, editor: Editor) -> Outcome:
    """Rewrites a node so that it means the same in the opset that atc gets. With this rule off, the model
    keeps its opset and no operator is expanded."""
    if not is_behind(node, editor):
        return None
    draft = Draft(node, editor)
    try:
        values = _advance(draft)
    except ConversionError:
        discard_built(editor)
        if (results := inline_definition(node, editor)) is None:
            raise
        return results
    return draft.build() if values is None else draft.finish(values)


def is_behind(node: ir.Node, editor: Editor) -> bool:
    """Whether this is one of ONNX's operators, and still written in another opset than the target."""
    return not node.domain and node.version != editor.opset and schema_of(node) is not None


def reads_the_same(node: ir.Node, editor: Editor) -> bool:
    """Whether the node is right in the target opset exactly as it is written."""
    if _schema(node.op_type, editor.opset).since_version == _schema(node.op_type, node.version).since_version:
        return True
    known = [editor.facts(value) for value in node.inputs if value is not None]
    if not all(facts.dtype or facts.container for facts in known):
        return False
    draft = Draft(node, editor)
    return _advance(draft) is None and draft.unchanged


def nearest_opset(node: ir.Node, editor: Editor) -> int:
    """The first opset, from the target towards its own, in which a node that stayed behind can be written."""
    own = node.version or editor.opset
    for opset in range(editor.opset, own, 1 if own > editor.opset else -1):
        with building_at(editor, opset):
            outcome = convert_opset.rewrite(node, editor)
        discard_built(editor)
        if not isinstance(outcome, Declined):
            return opset
    return own


def _advance(draft: Draft) -> Values | None:
    target = draft.editor.opset
    schema, goal = _schema(draft.op_type, draft.node.version), _schema(draft.op_type, target)
    while schema.since_version != goal.since_version:
        upward = schema.since_version < goal.since_version
        following = _next_version(schema) if upward else _schema(schema.name, schema.since_version - 1)
        key = (schema.name, max(schema.since_version, following.since_version))
        if key not in KNOWN_STEPS:
            raise ConversionError(f"It changed in opset {key[1]}, in a way that omforge cannot convert.")
        step = (UPWARD if upward else DOWNWARD).get(key)
        if step and (values := step(draft)) is not None:
            return values
        if draft.op_type != schema.name:
            following, goal = _schema(draft.op_type, key[1]), _schema(draft.op_type, target)
        _fit_signature(draft, schema, following)
        schema = following
    fit_types(draft, schema)
    return None


def _fit_signature(draft: Draft, before: onnx.defs.OpSchema, after: onnx.defs.OpSchema) -> None:
    """An attribute that the other version lacks may go if it has its default."""
    for name in sorted(set(draft.attributes).difference(after.attributes) if draft.attributes else ()):
        declared, value = before.attributes.get(name), draft.take(name)
        default = declared.default_value if declared and declared.default_value.name else None
        if default is None or ir.serde.deserialize_attribute(default).value != value:
            raise ConversionError(f"It sets {name}, which that version of the operator lacks.")
    if not any(map(is_used, draft.node.outputs[after.max_output :])):
        draft.outputs = min(draft.outputs, after.max_output)
    if not after.min_input <= len(draft.inputs) <= after.max_input or draft.outputs > after.max_output:
        raise ConversionError("That version of the operator has other inputs or outputs.")


def _next_version(schema: onnx.defs.OpSchema) -> onnx.defs.OpSchema:
    version = schema.since_version + 1
    while (following := _schema(schema.name, version)).since_version != version:
        version += 1
    return following


def _schema(op_type: str, version: int | None) -> onnx.defs.OpSchema:
    schema = find_schema("", op_type, version or 0)
    if schema is None:
        raise ConversionError("The operator is newer than that, and omforge has no exact form for it.")
    return schema
