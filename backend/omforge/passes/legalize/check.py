"""The last look at a model: everything that atc is still expected to refuse or get wrong, by cause."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, Remedy, errors_in
from omforge.model.graphs import name_of, subgraphs
from omforge.passes.common.origins import source_names
from omforge.passes.editor import Editor
from omforge.passes.engine import Engine
from omforge.passes.legalize.findings import PARSED_TYPES, Finding, findings
from omforge.passes.legalize.ports import RELAY
from omforge.passes.legalize.verdict import quantisation_style, quantised_model
from omforge.passes.opset.convert import convert_opset
from omforge.passes.opset.expansion import parsed_opsets
from omforge.passes.opset.stage import OPSET_RULES
from omforge.passes.rule import ANY_OPERATOR, Declined, Rule, operator_key
from omforge.passes.simplify.folding import inline_function
from omforge.passes.splice import discard_built
from omforge.settings.remedies import title
from omforge.settings.rules.model import DEQUANTISE, undoes_quantisation
from omforge.settings.typed_text import listing


class _Obstacle(NamedTuple):
    """Why a node was not mended."""

    reason: str = ""
    pinned: bool = False
    rule_off: str = ""


def remaining_problems(engine: Engine, mends: Sequence[Rule]) -> Iterator[Diagnostic]:
    editor = engine.editor
    reported = {name for problem in errors_in(editor.problems) for name in problem.nodes}
    undoing = undoes_quantisation(editor.settings)
    groups: dict[tuple[Finding, _Obstacle], list[ir.Node]] = defaultdict(list)
    quantised = []
    for node, outer in _parsed_nodes(editor.graph, None):
        is_quantised = quantisation_style(node) is not None
        if is_quantised and not undoing:
            quantised.append(node)
            continue
        for finding in [_still_quantised(node)] if is_quantised else findings(node, editor, outer):
            if reported.isdisjoint(source_names(editor, [name_of(node)])):
                groups[finding, _obstacle(engine, node, finding, mends)].append(node)
    if quantised:
        yield quantised_model(quantised, source_names(editor, map(name_of, quantised)), editor.settings)
    for (finding, obstacle), nodes in groups.items():
        yield _diagnostic(editor, finding, obstacle, source_names(editor, map(name_of, nodes)))
    yield from _port_problems(editor)
    if editor.opset not in parsed_opsets(editor) and not engine.enabled(convert_opset):
        yield _opset_out_of_range(editor)


def _parsed_nodes(graph: ir.Graph, outer: ir.Graph | None) -> Iterator[tuple[ir.Node, ir.Graph | None]]:
    """The body of a Loop is looked at too, but its wiring is not a branch's."""
    for node in graph:
        yield node, outer
        for inner in subgraphs(node):
            yield from _parsed_nodes(inner, graph if node.op_type == "If" else None)


def _still_quantised(node: ir.Node) -> Finding:
    return Finding(
        "quantised",
        f"atc is expected to refuse the {node.op_type} at {{nodes}}.",
        f"There is no plugin for quantised operators, and {DEQUANTISE} found no float form for this one.",
        "Start from the float model.",
    )


def _obstacle(engine: Engine, node: ir.Node, finding: Finding, mends: Sequence[Rule]) -> _Obstacle:
    """Found by trying the rules, so that no fix is offered that would not help."""
    editor, reason = engine.editor, ""
    if finding.code == "quantised":
        return _Obstacle(engine.refusals.get((DEQUANTISE, name_of(node)), ""), node.name in editor.pinned)
    if node in editor.analysis.faults:
        return _Obstacle()
    lacks_plugin = finding.code in ("no-plugin", "custom-operator")
    for rule in (inline_function, *OPSET_RULES) if lacks_plugin else mends:
        if not rule.operators.isdisjoint((operator_key(node), ANY_OPERATOR)):
            outcome = rule.rewrite(node, editor)
            discard_built(editor)
            if isinstance(outcome, Declined):
                reason = reason or outcome.reason
            elif outcome is not None:
                return _Obstacle("", node.name in editor.pinned, "" if engine.enabled(rule) else rule.name)
    relay_off = finding.code == "wiring" and RELAY in editor.settings.disabled_rules
    return _Obstacle(reason, rule_off=RELAY if relay_off and not reason else "")


def _diagnostic(editor: Editor, finding: Finding, obstacle: _Obstacle, names: tuple[str, ...]) -> Diagnostic:
    reason, fix, option, remedy = obstacle.reason, finding.fix, finding.option, None
    settings = editor.settings
    if obstacle.pinned:
        reason, option = "It is pinned, so it was not rewritten.", "keep_nodes"
        fix = "Take it out of keep_nodes, and out of any side file that sets its types or kernel."
        if set(names) <= set(settings.keep_nodes):
            remedy = Remedy("Unpin", {option: [name for name in settings.keep_nodes if name not in names]})
    elif rule := obstacle.rule_off:
        reason, option = f"The rule {rule}, which mends that, is switched off.", "disabled_rules"
        fix = f"Switch {rule} back on under {title('disabled_rules')}."
        remedy = Remedy(
            f"Switch {rule} on", {option: [name for name in settings.disabled_rules if name != rule]}
        )
    elif reason:
        reason = f"It could not be rewritten: {reason[0].lower()}{reason[1:]}"
    return Diagnostic(
        severity=finding.severity,
        code=f"legalize.{finding.code}",
        summary=finding.summary.replace("{nodes}", listing(names)),
        cause=f"{finding.cause} {reason}".rstrip(),
        fix=fix,
        option=option,
        nodes=names,
        remedy=remedy,
    )


def _port_problems(editor: Editor) -> Iterator[Diagnostic]:
    if not editor.graph.inputs:
        yield Diagnostic(
            code="legalize.no-input",
            summary="atc is expected to refuse a model with no input.",
            cause="Everything in this one is constant or fixed by input_values.",
            fix="Leave at least one input open.",
            option="input_values" if editor.settings.input_values else None,
        )
    ports = map(name_of, (*editor.graph.inputs, *editor.graph.outputs))
    if unspeakable := [repr(name) for name in ports if "\0" in name]:
        yield Diagnostic(
            code="legalize.port-name",
            summary=f"atc is expected to refuse the name {listing(unspeakable)}.",
            cause="It holds a NUL character, which no command line can carry.",
            fix="Export the model again with plain names for its inputs and outputs.",
        )
    if refused := [name_of(v) for v in editor.graph.inputs if editor.facts(v).dtype not in PARSED_TYPES]:
        yield Diagnostic(
            code="legalize.input-type",
            summary=f"atc is expected to refuse the type of the input {listing(refused)}.",
            cause="Its parser takes no sequence, map or optional, and few of the types below 16 bits.",
            fix="Export the model with plain tensors as its inputs, or choose others with cut_inputs.",
        )


def _opset_out_of_range(editor: Editor) -> Diagnostic:
    opsets = parsed_opsets(editor)
    return Diagnostic(
        code="legalize.opset",
        summary=f"atc is expected to refuse the model's opset, {editor.opset}.",
        cause=f"It takes {opsets[0]} to {opsets[-1]}, and the rule {convert_opset.name} is switched off.",
        fix=f"Switch {convert_opset.name} back on under {title('disabled_rules')}.",
        option="disabled_rules",
    )
