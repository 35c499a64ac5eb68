"""The fusion stage: the opsets that it needs, the sweep, and a note on what came of each name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, Remedy, Severity
from omforge.model.analysis.vendor_operators import VENDOR_OPERATORS
from omforge.model.graphs import name_of, walk
from omforge.passes.common.origins import source_names
from omforge.passes.editor import Editor
from omforge.passes.engine import Engine
from omforge.passes.fuse.chip_limits import TIK_ATTENTION, opsets_of
from omforge.passes.fuse.fusions import (
    ERF_AS_TANH,
    ONLY_APPROXIMATE,
    Fusion,
    active_fusions,
    erf_as_tanh,
)
from omforge.passes.opset.attention import expand_attention
from omforge.passes.opset.expansion import parsed_opsets
from omforge.passes.rule import Rule, operator_key
from omforge.passes.splice import discard_built
from omforge.settings.fusions import chosen_fusions
from omforge.settings.remedies import switching_on
from omforge.settings.typed_text import counted
from omforge.views.progress import Stage

_OPTION = "plugin_custom_ops"
_GATES = ("GeGluV2", "FFN", "FFNCust")
_PATTERNS = {
    **dict.fromkeys(("FlashAttention", "FlashAttentionTik"), "MatMul, Softmax over the last axis, MatMul"),
    "LayerNormV3": "a layer normalisation written out with ReduceMean, Sub, Sqrt and Div",
    "AddLayerNorm": "an Add before a layer normalisation written out with ReduceMean, Sub, Sqrt and Div",
    "GeGluV2": "one half of a tensor times the GELU of its other half",
    **dict.fromkeys(("FFN", "FFNCust"), "a GELU gate between two products"),
    **dict.fromkeys(("GroupNormSilu", "GNSNZ"), "Reshape, InstanceNormalization, Reshape"),
    "BatchMatmulToMatmul": "a MatMul of three or more axes with a constant matrix",
}
# MindSpore Lite's operators that no ONNX node stands for, and what is done instead.
_INSTEAD = {
    "AddLayerNorm": "The sum stays an Add, and the normalisation after it becomes LayerNormalization.",
    "FFN": "The two products stay, and the gate between them becomes NPUGeglu.",
    "FFNCust": "The two products and their biases stay, and the gate between them becomes NPUGeglu.",
    "GNSNZ": "A group normalisation with SiLU becomes NPUGroupNormSilu.",
    "GNBMM": "The group normalisation and the product after it stay as they are.",
}


def wanted_opsets(editor: Editor) -> range | None:
    """The opsets that suit the vendor operators in the model and the fusions that would apply to it.

    Where they cannot all be had, the model's own operators come first, then the fusions in their order.
    """
    wanted = None
    for opsets in _opset_needs(editor):
        within = wanted or parsed_opsets(editor)
        wanted = range(max(within.start, opsets.start), min(within.stop, opsets.stop)) or wanted
    return wanted


def _opset_needs(editor: Editor) -> Iterator[range]:
    nodes, settings = list(walk(editor.graph)), editor.settings
    present = {node.op_type for node in nodes if not node.domain}
    yield from (opsets_of(operator) for operator in VENDOR_OPERATORS if operator in present)
    for fusion in active_fusions(settings):
        if fusion.rule_name in settings.disabled_rules:
            continue
        for node in nodes:
            if operator := _fused_as(fusion, node, editor):
                yield opsets_of(operator)


def _fused_as(fusion: Fusion, node: ir.Node, editor: Editor) -> str | None:
    """The operator that the fusion would make of the pattern that ends here."""
    if operator_key(node) != "Attention":
        match = fusion.match(node, editor)
        return match.operator if match and not fusion.refusal(match, editor) else None
    if "MatMul" not in fusion.ends or not editor.producer(node.outputs[0], "Attention"):
        return None
    # ONNX's own Attention shows its pattern only once it has been expanded, so that is tried out.
    expand_attention.rewrite(node, editor)
    matches = filter(None, (fusion.match(built, editor) for built in editor.built))
    fused = [m.operator for m in matches if not fusion.refusal(replace(m, context=[node]), editor)]
    discard_built(editor)
    return fused[0] if fused else None


def fuse(engine: Engine, tidy: Sequence[Rule]) -> None:
    """Apply the chosen fusions, and add the notes to the editor's problems."""
    editor = engine.editor
    fusions = active_fusions(editor.settings)
    if fusions:
        engine.sweep(Stage.FUSE, [*(fusion.as_rule() for fusion in fusions), erf_as_tanh], tidy)
    for name in _PATTERNS | _INSTEAD:
        if name in _INSTEAD and name in chosen_fusions(editor.settings):
            summary = f"atc has no ONNX operator for {name}."
            editor.problems.append(_note("no-operator", summary, cause=_INSTEAD[name]))
        if own := [fusion for fusion in fusions if fusion.name == name]:
            editor.problems += _outcome(engine, name, own)


def _outcome(engine: Engine, name: str, fusions: list[Fusion]) -> Iterator[Diagnostic]:
    editor = engine.editor
    rules = {fusion.rule_name for fusion in fusions}
    operators = {name_of(node): node.op_type for node in walk(editor.graph)}
    rewrites = [
        r for r in editor.record.rewrites if r.rule in rules or (r.rule == ERF_AS_TANH and name in _GATES)
    ]
    if rewrites:
        made = {operators[node] for r in rewrites for node in r.added if node in operators}
        roots = source_names(editor, (rewrite.removed[0] for rewrite in rewrites))
        yield _note(
            "applied", f"{name} was applied in {counted(len(rewrites), 'place')}.", roots, cause=_needs(made)
        )

    refused = defaultdict(list)
    for rule, node in [key for key in engine.refusals if key[0] in rules]:
        reason = engine.refusals.pop((rule, node))
        if node in operators:
            refused[reason].append(node)
    for reason, nodes in refused.items():
        remedy = None
        if reason == ONLY_APPROXIMATE:
            enabled = [*editor.settings.enabled_rules, ERF_AS_TANH]
            remedy = Remedy("Accept the approximation", {"enabled_rules": enabled})
        yield _note(
            "refused",
            f"{name} was not applied in {counted(len(nodes), 'place')}.",
            source_names(editor, nodes),
            cause=reason,
            remedy=remedy,
        )

    if not rewrites and not refused:
        cause = f"It looks for {_PATTERNS[name]}, among nodes that are not pinned or already fused."
        if switched_off := rules.intersection(editor.settings.disabled_rules):
            cause = f"The rule {min(switched_off)} is switched off."
        yield _note("no-match", f"{name} found nothing to fuse.", cause=cause)


def _needs(operators: set[str]) -> str:
    if TIK_ATTENTION in operators:
        return f"atc knows {TIK_ATTENTION} only when the MindIE-SD operator package is installed."
    vendor = sorted(operators.intersection(VENDOR_OPERATORS))
    return f"The model now holds {vendor[0]}, which older CANN releases do not know." if vendor else ""


def _note(
    code: str, summary: str, nodes: Sequence[str] = (), *, cause: str, remedy: Remedy | None = None
) -> Diagnostic:
    return Diagnostic(
        severity=Severity.NOTE,
        code=f"fusion.{code}",
        summary=summary,
        cause=cause,
        fix=f"To accept that, {switching_on(ERF_AS_TANH)}." if remedy else "",
        option=_OPTION,
        nodes=tuple(nodes),
        remedy=remedy,
    )
