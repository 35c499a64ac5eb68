"""What atc is expected to make of one node."""

from collections.abc import Iterator
from typing import NamedTuple

import onnx_ir as ir

from omforge.chips.operators import Effect, plugin_opsets
from omforge.diagnostics import Severity
from omforge.model.analysis.operators import schema_of
from omforge.model.graphs import given_inputs
from omforge.passes.editor import Editor, is_used
from omforge.passes.legalize.plain_forms import CONSTANT_TYPES, needs_floor
from omforge.passes.legalize.ports import out_of_reach
from omforge.passes.legalize.resize_reading import sampling_fault
from omforge.passes.opset.expansion import parsed_opsets
from omforge.plan.support import limits_met

PARSED_TYPES = {*CONSTANT_TYPES, ir.DataType.FLOAT8E4M3FN, ir.DataType.FLOAT8E5M2}
_EXPORT_OTHERWISE = (
    "Change that layer and export the model again, or cut it off with out_nodes or cut_inputs."
)
_REGISTER = "Install a package that registers it and set custom_opp_path, or export the model without it."


class Finding(NamedTuple):
    """`summary` has a slot for the names of the nodes."""

    code: str
    summary: str
    cause: str
    fix: str = _EXPORT_OTHERWISE
    severity: Severity = Severity.ERROR
    option: str | None = None


def findings(node: ir.Node, editor: Editor, outer: ir.Graph | None) -> Iterator[Finding]:
    """`outer` is the graph around the node's own."""
    if missing := _missing_plugin(node, editor):
        yield missing
        return
    if not node.domain:
        yield from _forms(node, editor)
    yield from _tensors(node, editor)
    if not all(value.name for value in node.outputs):
        yield _miswired(node, "an output with no name")
    if outer is not None and None in node.inputs:
        yield _miswired(node, "an input left out inside a branch")
    if outer is not None and any(out_of_reach(editor, v, node.graph, outer) for v in given_inputs(node)):
        yield _miswired(node, "an input from more than one branch further out")


def _missing_plugin(node: ir.Node, editor: Editor) -> Finding | None:
    opsets, version = plugin_opsets(node.op_type, node.domain), editor.opsets.get(node.domain)
    if not node.domain:
        # An opset that is out of range is one problem, and not one for every operator.
        version = min(parsed_opsets(editor), key=lambda opset: abs(opset - editor.opset))
    is_standard = not node.domain and schema_of(node) is not None
    # ONNX's AffineGrid shares its name with an older operator of the vendor's.
    if is_standard and node.op_type == "AffineGrid":
        opsets = None
    if version in (opsets or ()):
        return None
    name = f"{node.domain}::{node.op_type}".removeprefix("::")
    summary = f"atc is expected to refuse the {name} at {{nodes}}."
    known = f" It is known at {', '.join(map(str, sorted(opsets)))}." if opsets else ""
    cause = f"No plugin is known for it at opset {version}.{known}"
    if is_standard:
        return Finding("no-plugin", summary, cause)
    if not editor.settings.custom_opp_path:
        return Finding("custom-operator", summary, cause, _REGISTER, option="custom_opp_path")
    return Finding(
        "custom-operator",
        f"It is not known whether atc takes the {name} at {{nodes}}.",
        "That depends on the package at custom_opp_path, which omforge does not read.",
        f"Make sure that the package registers {node.domain or 'ai.onnx'}::{version}::{node.op_type}.",
        Severity.WARNING,
        "custom_opp_path",
    )


def _forms(node: ir.Node, editor: Editor) -> Iterator[Finding]:
    for limit in limits_met(node, editor.facts):
        yield _limited(node, limit.effect, limit.form)
    if node in editor.analysis.faults:
        return
    if node.op_type == "Mod" and needs_floor(node, editor):
        yield _limited(node, Effect.IGNORED, "fmod=0")
    if node.op_type == "Resize" and (fault := sampling_fault(node, editor))[0]:
        yield _limited(node, Effect.IGNORED, fault[0], certain=fault[1])


def _limited(node: ir.Node, effect: Effect, form: str, *, certain: bool = True) -> Finding:
    subject = f"the {node.op_type} at {{nodes}}"
    if effect is Effect.REFUSED:
        return Finding(
            "refused-form", f"atc is expected to refuse {subject}.", f"Its parser takes none with {form}."
        )
    if effect is Effect.DOUBTED:
        cause = f"The vendor's older operator list or its kernel rules out one with {form}."
        fix = "If atc does refuse it, change that layer and export the model again."
        return Finding("doubted-form", f"atc may not support {subject}.", cause, fix, Severity.WARNING)
    cause = f"Its parser ignores {form}, and says nothing."
    if certain:
        return Finding("ignored-form", f"atc is expected to compute {subject} wrongly.", cause)
    fix = "Give the model fixed sizes, or compare the results on the chip."
    summary = f"At some sizes, atc may compute {subject} wrongly."
    return Finding("ignored-form", summary, cause, fix, Severity.WARNING)


def _tensors(node: ir.Node, editor: Editor) -> Iterator[Finding]:
    constants = {value.const_value.dtype for value in given_inputs(node) if value.const_value is not None}
    made = [editor.facts(value) for value in node.outputs if is_used(value)]
    types = constants - CONSTANT_TYPES | {facts.dtype for facts in made if facts.dtype} - PARSED_TYPES
    for dtype in sorted(types):
        summary = f"atc is expected to refuse the {dtype.name.lower()} tensors at {{nodes}}."
        yield Finding(
            "type", summary, "Its parser does not read that type here.", "Export the model in a wider type."
        )
    if any(facts.shape and 0 in facts.shape for facts in made):
        yield Finding(
            "empty-tensor",
            "atc may refuse the empty tensors made at {nodes}.",
            "Its manual allows an axis of length 0 only in constants.",
            "Check the input shapes, or export the model without that part.",
            Severity.WARNING,
        )


def _miswired(node: ir.Node, what: str) -> Finding:
    summary = f"atc is expected to miswire the {node.op_type} at {{nodes}}."
    return Finding("wiring", summary, f"Its parser cannot follow {what}.")
