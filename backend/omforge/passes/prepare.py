"""From the source model to the one that atc gets."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, OmforgeError, SettingsError, Severity
from omforge.memory import collector_paused
from omforge.model.analysis.operators import schema_of
from omforge.model.graphs import name_of, node_count, walk
from omforge.model.record import RewriteRecord
from omforge.model.source import Source
from omforge.passes import names
from omforge.passes.bind import bind_inputs, check_every_case, invalid_nodes, require_no_broken_node
from omforge.passes.catalogue import require_known_rules
from omforge.passes.constants import MERGE_WEIGHTS
from omforge.passes.editor import Editor
from omforge.passes.edits import Edited, cut_and_override, with_fixed_inputs
from omforge.passes.engine import Engine
from omforge.passes.finish import finish
from omforge.passes.fuse.stage import fuse, wanted_opsets
from omforge.passes.legalize.stage import legalize, undo_quantisation
from omforge.passes.opset.stage import choose_opset
from omforge.passes.rescale import rescale
from omforge.passes.simplify.rules import SIMPLIFY_RULES
from omforge.passes.surprises import surprises_explained
from omforge.passes.trades.stage import trade
from omforge.passes.working_copy import WorkingCopy
from omforge.settings.input_shapes import InputShapes, resolve_shapes
from omforge.settings.options import Settings
from omforge.views.progress import Progress, ProgressEvent, Stage, ignore_progress

OLDEST_OPSET = 7


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """`reference` is the source with the user's own edits: what `model` must equal.

    `settings` are the user's as they apply to `model`. An error in `problems` means that atc will refuse it.
    """

    model: ir.Model
    reference: ir.Model
    record: RewriteRecord
    shapes: InputShapes
    settings: Settings
    problems: tuple[Diagnostic, ...]
    nodes_after_simplify: int


def prepare(source: Source, settings: Settings, progress: Progress = ignore_progress) -> Prepared:
    return prepare_edited(source, cut_and_override(source, settings), progress)


@collector_paused()
def prepare_edited(source: Source, edited: Edited, progress: Progress) -> Prepared:
    _require_readable_opset(source)
    require_known_rules(edited.settings)
    settings, shapes = edited.settings, resolve_shapes(edited.settings, edited.summary)
    reference = with_fixed_inputs(edited.model, settings.input_values, shapes.cases[0].shapes)
    record = RewriteRecord(map(name_of, walk(source.model.graph)))
    for rewrite in edited.rewrites:
        record.add(rewrite)
    merge_weights = MERGE_WEIGHTS not in settings.disabled_rules
    copy = WorkingCopy(reference, edited.summary.weight_bytes, record, merge_weights=merge_weights)
    editor = Editor(copy, settings)
    user_pins = editor.analysis.opaque = names.nodes_named(settings, "keep_nodes", record.source_nodes)
    editor.pinned = user_pins | names.pinned_by_side_files(settings)
    engine, stages = Engine(editor, progress), _Stages(editor, progress)

    with stages.running(Stage.BIND):
        bind_inputs(editor, shapes)
        shapes = _check_dynamic_shapes(editor, shapes, progress)
        had_unknown_operators = any(schema_of(node) is None for node in editor.graph)
    with stages.running(Stage.SIMPLIFY):
        engine.sweep(Stage.SIMPLIFY, SIMPLIFY_RULES)
        require_no_broken_node(editor, shapes)
        editor.problems += invalid_nodes(editor)
    nodes_after_simplify = stages.nodes
    with stages.running(Stage.OPSET):
        undo_quantisation(engine)
        choose_opset(engine, wanted_opsets(editor))
        if had_unknown_operators:  # no shape could be followed through those until they were expanded
            require_no_broken_node(editor, shapes)
            shapes = _check_dynamic_shapes(editor, shapes, ignore_progress)
    with stages.running(Stage.FUSE):
        fuse(engine, SIMPLIFY_RULES)
    with stages.running(Stage.LEGALIZE):
        trade(engine, shapes)
        editor.pinned = user_pins
        legalize(engine)
    model = finish(editor)
    rescale(model, settings.rescale, record)

    source.require_unchanged()
    return Prepared(
        model=model,
        reference=reference,
        record=record,
        shapes=shapes,
        settings=names.translated(shapes.apply(settings), model, record),
        problems=(*shapes.problems, *editor.problems, *names.side_file_problems(settings, record)),
        nodes_after_simplify=nodes_after_simplify,
    )


class _Stages:
    """Reports each stage, with the number of nodes before and after it."""

    def __init__(self, editor: Editor, progress: Progress) -> None:
        self._editor, self._progress = editor, progress
        self.nodes = node_count(editor.graph)

    @contextmanager
    def running(self, stage: Stage) -> Iterator[None]:
        before = self.nodes
        self._progress(ProgressEvent(stage, 0, before, "nodes"))
        with surprises_explained(self._editor):
            yield
        after = self.nodes = node_count(self._editor.graph)
        message = f"{after:,} nodes" if after == before else f"{before:,} nodes became {after:,}"
        self._progress(ProgressEvent(stage, before, before, message, finished=True))


def _require_readable_opset(source: Source) -> None:
    if (opset := source.model.opset_imports.get("", OLDEST_OPSET)) < OLDEST_OPSET:
        raise OmforgeError(
            Diagnostic(
                code="model.opset-too-old",
                summary=f"The model uses opset {opset}, and omforge reads {OLDEST_OPSET} and later.",
                cause="Before that, operators broadcast by other rules, and no runtime can check the result.",
                fix="Export the model again with opset 11 or later.",
            )
        )


def _check_dynamic_shapes(editor: Editor, shapes: InputShapes, progress: Progress) -> InputShapes:
    """A static shape is checked by the sweep itself. An axis with no bounds is probed at sizes of our own."""
    if len(shapes.cases) == 1 or not (broken := check_every_case(editor, shapes, progress)):
        return shapes
    if shapes.geared or not any(-1 in shape for shape in shapes.declared.values()):
        raise SettingsError(*broken)
    for cases in shapes.larger_cases:
        if not check_every_case(editor, larger := replace(shapes, cases=cases), progress):
            return larger
    editor.problems += (replace(problem, severity=Severity.WARNING) for problem in broken)
    return shapes
