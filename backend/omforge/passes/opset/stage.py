"""The opset stage: choose the opset, bring every node to it, and say which cannot come."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import onnx
import onnx_ir as ir

from omforge.chips.operators import PARSER_OPSETS, has_plugin
from omforge.diagnostics import Diagnostic, OmforgeError, Remedy
from omforge.model.analysis.operators import find_schema, schema_of
from omforge.model.graphs import name_of, walk
from omforge.model.summary import QUANTISED_OPERATORS
from omforge.passes.common.origins import source_names
from omforge.passes.editor import Editor
from omforge.passes.engine import Engine
from omforge.passes.opset import (
    activations,
    attention,
    indexing,
    loops,
    norms,
    products,
    recurrent,
    signals,
    transformers,
)
from omforge.passes.opset.convert import convert_opset, is_behind, nearest_opset, reads_the_same
from omforge.passes.opset.draft import ConversionError
from omforge.passes.opset.expansion import is_lacking, parsed_opsets
from omforge.passes.opset.function_bodies import expand_by_definition, has_definition
from omforge.passes.rule import operator_key
from omforge.passes.simplify.rules import SIMPLIFY_RULES
from omforge.passes.splice import discard_built
from omforge.settings.typed_text import counted
from omforge.views.progress import Stage

_EXPANSIONS = (
    activations.expand_gelu,
    activations.expand_swish,
    activations.expand_near_zero,
    activations.expand_bernoulli,
    norms.expand_layer_norm,
    norms.expand_skip_layer_norm,
    norms.expand_group_norm,
    attention.expand_attention,
    attention.expand_rotary_embedding,
    transformers.expand_fused_attention,
    transformers.expand_embed_layer_norm,
    indexing.expand_trilu,
    indexing.expand_tensor_scatter,
    products.expand_fused_activation,
    products.expand_fused_matmul,
    signals.expand_stft,
    signals.expand_dft,
    recurrent.expand_rnn,
    loops.unroll_loop,
    loops.unroll_scan,
)
OPSET_RULES = (*_EXPANSIONS, expand_by_definition, convert_opset)
_EXPANDED = frozenset().union(*(rule.operators for rule in _EXPANSIONS))


def choose_opset(engine: Engine, wanted: range | None = None) -> None:
    """`wanted` narrows the choice. Pins hold, but for nodes that would not be valid as they are."""
    editor = engine.editor
    if not engine.enabled(convert_opset):
        return
    _require_known_opset(editor.opset)
    stuck = _bring_to(engine, _best_opset(editor, wanted))
    stuck = _retreat(engine, stuck, editor.settings.max_opset)
    editor.problems += _errors(engine, stuck)
    # atc will refuse the model either way, but at a higher opset it is still valid for anything else.
    for node in _retreat(engine, stuck, onnx.defs.onnx_opset_version()):
        node.version = editor.opset


def _best_opset(editor: Editor, wanted: range | None) -> int:
    """The nearest of those at which atc knows the most of the model's operators."""
    allowed = parsed_opsets(editor)
    choices = [opset for opset in allowed if opset in (wanted or allowed)] or list(allowed)
    operators = {node.op_type for node in walk(editor.graph) if not node.domain}
    if editor.opset < PARSER_OPSETS.start:
        operators -= {"Scatter", "Upsample"}  # they give way to their successors

    def is_read(op_type: str, opset: int) -> bool:
        # atc has operators of its own under names that ONNX took up later.
        namesake = find_schema("", op_type, editor.opset) and not find_schema("", op_type, opset)
        return has_plugin(op_type, opset) and not namesake

    def cost(opset: int) -> tuple[int, int]:
        return sum(not is_read(op_type, opset) for op_type in operators), abs(opset - editor.opset)

    return min(choices, key=cost)


def _bring_to(engine: Engine, target: int) -> list[ir.Node]:
    """Returns the nodes that stay behind."""
    editor = engine.editor
    editor.opsets[""] = target
    pending = [node for node in walk(editor.graph) if not _settle(node, editor)]
    if not pending:
        return []
    engine.sweep(Stage.OPSET, OPSET_RULES, SIMPLIFY_RULES)
    pinned, faults = editor.pinned, editor.analysis.faults
    # The engine passes over these two kinds, but they must be spelled in the model's opset like any other.
    if skipped := [node for node in _left_behind(editor) if node.name in pinned or node in faults]:
        editor.pinned = pinned.difference(map(name_of, skipped))
        for node in skipped:
            faults.pop(node, None)
        engine.sweep(Stage.OPSET, OPSET_RULES)
        editor.pinned = pinned
    return _left_behind(editor)


def _retreat(engine: Engine, stuck: list[ir.Node], highest: int) -> list[ir.Node]:
    """Move the model towards the nodes that stayed behind, and return those that it cannot reach."""
    editor = engine.editor
    untried = set(range(PARSER_OPSETS.start, highest + 1)) - {editor.opset}
    while choices := sorted(untried.intersection(nearest_opset(node, editor) for node in stuck)):
        farthest = choices[-1] if choices[-1] > editor.opset else choices[0]
        untried.remove(farthest)
        stuck = _bring_to(engine, farthest)
    return stuck


def _settle(node: ir.Node, editor: Editor) -> bool:
    """Most nodes need no more than the new number. False if a rule has work to do."""
    _renumber(node, editor)
    if not node.domain and node.version != editor.opset:
        return False
    return not ((operator_key(node) in _EXPANDED or has_definition(node)) and is_lacking(node, editor))


def _renumber(node: ir.Node, editor: Editor) -> None:
    if is_behind(node, editor):
        with suppress(ConversionError):
            if reads_the_same(node, editor):
                node.version = editor.opset
        discard_built(editor)
    elif not node.domain and find_schema("", node.op_type, editor.opset) is None and not schema_of(node):
        node.version = editor.opset


def _left_behind(editor: Editor) -> list[ir.Node]:
    return [node for node in walk(editor.graph) if is_behind(node, editor)]


def _errors(engine: Engine, stuck: list[ir.Node]) -> Iterator[Diagnostic]:
    editor = engine.editor
    by_cause: dict[tuple[str, str], list[ir.Node]] = defaultdict(list)
    for node in stuck:
        if node.op_type not in QUANTISED_OPERATORS:  # atc reads them at no opset, which is said elsewhere
            by_cause[node.op_type, _cause(engine, node)].append(node)
    for (op_type, cause), nodes in by_cause.items():
        names = source_names(editor, map(name_of, nodes))
        needed = max(nearest_opset(node, editor) for node in nodes)
        fix, remedy = "Export the model without this form, or cut it off with out_nodes or cut_inputs.", None
        if editor.settings.max_opset < needed and needed in PARSER_OPSETS:
            fix = f"Raise max_opset to {needed} if your CANN reads that opset, or export without this form."
            remedy = Remedy(f"Allow opset {needed}", {"max_opset": needed})
        yield Diagnostic(
            code="opset.cannot-convert",
            summary=f"{op_type} cannot be written in opset {editor.opset} ({counted(len(names), 'node')}).",
            cause=cause,
            fix=fix,
            option="max_opset" if remedy else None,
            nodes=names,
            remedy=remedy,
        )


def _cause(engine: Engine, node: ir.Node) -> str:
    editor = engine.editor
    reasons = [r for rule in OPSET_RULES if (r := engine.refusals.pop((rule.name, name_of(node)), None))]
    if is_lacking(node, editor):
        own = [rule for rule in _EXPANSIONS if node.op_type in rule.operators]
        for rule in own + [expand_by_definition] * has_definition(node):
            if not engine.enabled(rule):
                return f"The rule {rule.name} is switched off."
    return reasons[0] if reasons else f"The node is not valid: {editor.analysis.faults.get(node)}"


def _require_known_opset(opset: int) -> None:
    if opset > (newest := onnx.defs.onnx_opset_version()):
        raise OmforgeError(
            Diagnostic(
                code="model.opset-too-new",
                summary=f"The model uses opset {opset}, and the installed onnx knows those up to {newest}.",
                cause="Any of its operators may have changed its meaning since then.",
                fix=f"Export the model again with opset {newest} or lower, or update omforge and onnx.",
            )
        )
