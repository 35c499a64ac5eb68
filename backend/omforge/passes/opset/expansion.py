"""What the rules of this stage share: when they apply, and that they build only valid nodes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps

import onnx_ir as ir

from omforge.chips.operators import PARSER_OPSETS, has_plugin
from omforge.model.analysis.operators import find_schema, schema_of
from omforge.passes.editor import Editor, is_used
from omforge.passes.opset.draft import ConversionError
from omforge.passes.rule import Declined, Outcome, Rewriter, Rule, rule
from omforge.passes.splice import discard_built


def parsed_opsets(editor: Editor) -> range:
    """Those that the user's atc reads."""
    return range(PARSER_OPSETS.start, editor.settings.max_opset + 1)


def is_lacking(node: ir.Node, editor: Editor) -> bool:
    """Whether the target opset, or atc at that opset, is without the node's operator."""
    if node.domain or find_schema("", node.op_type, editor.opset) is None:
        return True
    return not has_plugin(node.op_type, min(editor.opset, editor.settings.max_opset))


def expansion(name: str, *operators: str) -> Callable[[Rewriter], Rule]:
    """Declare a rule that is tried only where the operator is lacking."""

    def declare(rewrite: Rewriter) -> Rule:
        @wraps(rewrite)
        def where_lacking(node: ir.Node, editor: Editor) -> Outcome:
            # Below the opset that brought it, a name in ONNX's domain is somebody's own operator.
            if not (node.domain or schema_of(node)) or not is_lacking(node, editor):
                return None
            outcome = checked(rewrite)(node, editor)
            if isinstance(outcome, Declined) and any(
                built in editor.analysis.faults for built in editor.built
            ):
                # Newer opsets take more types. Conversion then brings each node down with the Casts it needs.
                discard_built(editor)
                with building_at(editor, max(editor.opset, PARSER_OPSETS[-1])):
                    outcome = checked(rewrite)(node, editor)
            return outcome

        return rule(name, *operators)(where_lacking)

    return declare


@contextmanager
def building_at(editor: Editor, opset: int) -> Iterator[None]:
    target, editor.opsets[""] = editor.opset, opset
    try:
        yield
    finally:
        editor.opsets[""] = target


def checked(rewrite: Rewriter) -> Rewriter:
    """Declines where the rewriter gives up, or builds what ONNX's own checks refuse."""

    @wraps(rewrite)
    def run(node: ir.Node, editor: Editor) -> Outcome:
        try:
            outcome = rewrite(node, editor)
            if outcome is not None and not isinstance(outcome, Declined):
                _require_valid(node, editor, [outcome] if isinstance(outcome, ir.Value) else outcome)
        except ConversionError as reason:
            return Declined(str(reason))
        return outcome

    return run


def _require_valid(node: ir.Node, editor: Editor, results: Sequence[ir.Value | None]) -> None:
    faults = editor.analysis.faults
    if broken := [built for built in editor.built if built in faults]:
        editor.analysis.infer(node)
        # A node in a branch that these shapes never take may have been at fault all along.
        if node not in faults or any(built.op_type != node.op_type for built in broken):
            reason = str(faults[broken[0]]).rstrip(".")
            raise ConversionError(f"The {broken[0].op_type} that it needs would not be valid: {reason}.")
    for index, old in enumerate(node.outputs):
        new = results[index] if index < len(results) else None
        if new is None and is_used(old):
            raise ConversionError(f"Nothing there can stand for its output {index}.")
        before, after = editor.facts(old).dtype, editor.facts(new).dtype
        if before and after and before != after:
            raise ConversionError(f"Its result would be {after.name.lower()}, not {before.name.lower()}.")
