"""Tell the analysis what the inputs hold, and check that the model works at every shape that it will get."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, SettingsError, Severity
from omforge.model.analysis import dims
from omforge.model.analysis.control_flow import declared
from omforge.model.analysis.dims import Dim, Shape
from omforge.model.analysis.facts import Facts, dtype_bounds, is_float
from omforge.model.analysis.inference import Analysis
from omforge.model.analysis.onnx_inference import InvalidNodeError
from omforge.model.graphs import UniqueNames, given_inputs, in_dependency_order, name_of
from omforge.model.summary import port_of
from omforge.passes.editor import Editor
from omforge.settings.gears import gear_option
from omforge.settings.input_shapes import InputShapes
from omforge.settings.shapes import Range, shape_text
from omforge.settings.typed_text import listing
from omforge.views.progress import Progress, ProgressEvent, Stage


def bind_inputs(editor: Editor, shapes: InputShapes) -> None:
    _declare(editor, editor.analysis, _formulas(editor.graph, shapes))


def check_every_case(editor: Editor, shapes: InputShapes, progress: Progress) -> list[Diagnostic]:
    """The first node that breaks, for each gear or end of a range that has one."""
    nodes = in_dependency_order(editor.graph, (node for v in editor.graph.outputs if (node := v.producer())))
    problems = []
    for number, case in enumerate(shapes.cases):
        analysis = Analysis()
        _declare(editor, analysis, case.shapes)
        for done, node in enumerate(nodes, number * len(nodes)):
            if done % 256 == 0:
                progress(
                    ProgressEvent(Stage.BIND, done, len(shapes.cases) * len(nodes), f"nodes, {case.label}")
                )
            analysis.infer(node)
            if _breaks(analysis, node):
                problems.append(
                    broken_node(editor, analysis, node, f"With {case.label} ({_listed(case.shapes)})")
                )
                break
    return problems


def require_no_broken_node(editor: Editor, shapes: InputShapes) -> None:
    for node in editor.graph:
        if _breaks(editor.analysis, node):
            raise SettingsError(
                broken_node(editor, editor.analysis, node, f"With {_listed(shapes.declared)}")
            )


def invalid_nodes(editor: Editor) -> Iterator[Diagnostic]:
    """One warning for each kind."""
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for node, fault in editor.analysis.faults.items():
        if node.graph is not None and isinstance(fault, InvalidNodeError):
            found[node.op_type, str(fault).rstrip(". ")] += editor.record.origins(name_of(node))[:1]
    for (op_type, reason), nodes in found.items():
        yield Diagnostic(
            severity=Severity.WARNING,
            code="model.invalid-node",
            summary=f"The {op_type} at {listing(nodes)} is not valid ONNX, so it was left as it is.",
            cause=f"{reason}.",
            fix="Start from the model as it was exported, before any script edited it.",
            nodes=tuple(nodes),
        )


def _breaks(analysis: Analysis, node: ir.Node) -> bool:
    return node in analysis.faults and not isinstance(analysis.faults[node], InvalidNodeError)


def broken_node(editor: Editor, analysis: Analysis, node: ir.Node, condition: str) -> Diagnostic:
    origins = editor.record.origins(name_of(node))[:1]
    inputs = " and ".join(str(analysis.shown_shape(value)) for value in given_inputs(node)[:4])
    overridden = set(origins) & set(editor.settings.node_attributes)
    return Diagnostic(
        code="shape.broken-node",
        summary=f"{condition}, the model breaks at the {node.op_type} node '{(*origins, node.name)[0]}'.",
        cause=f"Its inputs have the shapes {inputs}: {str(analysis.faults[node]).rstrip('. ')}.",
        fix="Use sizes that the model allows. If one size is built into it, export it with dynamic axes.",
        option="node_attributes" if overridden else gear_option(editor.settings) or "input_shape",
        nodes=origins,
    )


def _listed(shapes: Mapping[str, tuple[int | Range, ...]]) -> str:
    entries = [f"{name}:{shape_text(shape)}" for name, shape in shapes.items()]
    return ";".join(entries[:4]) + (";..." if len(entries) > 4 else "")


def _declare(editor: Editor, analysis: Analysis, shapes: Mapping[str, Shape]) -> None:
    for value in editor.graph.inputs:
        dtype, _, container = declared(value)
        facts = Facts(dtype, None if container else shapes.get(name_of(value)), container)
        if bounds := editor.settings.input_ranges.get(name_of(value)):
            least, most = max(bounds[0], dtype_bounds(dtype)[0]), min(bounds[1], dtype_bounds(dtype)[1])
            facts.bounds = (least, most) if is_float(dtype) else (math.ceil(least), math.floor(most))
        analysis.declare(value, facts)


def _formulas(graph: ir.Graph, shapes: InputShapes) -> dict[str, Shape]:
    """Axes share a symbol only if every gear sizes them alike.

    A shared name proves nothing: exporters give one name to lengths that differ, and atc ignores names.
    """
    symbols: dict[object, Dim] = {}
    names = UniqueNames()

    def formula(value: ir.Value, axis: int, size: int | Range) -> Dim:
        if isinstance(size, int) and size >= 0:
            return size
        stated = port_of(value).shape or ()
        label = stated[axis] if axis < len(stated) else None
        if not (isinstance(label, str) and label.isidentifier()):
            label = None
        key: object
        if shapes.geared:
            key = sizes = tuple(case.shapes[name_of(value)][axis] for case in shapes.cases)
            least, most = min(sizes), max(sizes)
        else:
            key = (value, axis)
            least, most = (size.low, size.high) if isinstance(size, Range) else (1, dims.MAX_SIZE)
        if key not in symbols:
            symbols[key] = dims.symbol(names.claim(label or f"dim{axis}"), least, most)
        return symbols[key]

    return {
        name_of(value): tuple(formula(value, *entry) for entry in enumerate(shapes.declared[name_of(value)]))
        for value in graph.inputs
    }
