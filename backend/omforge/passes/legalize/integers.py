"""int64 arithmetic runs on the slow AI CPU of most chips, so it becomes int32 wherever that is proved safe.

An index is not taken to fit because it feeds a Gather. That holds only for inputs that the model accepts, and
narrowing would turn one that it refuses into a wrong answer.
"""

from collections.abc import Iterator

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, Severity
from omforge.model.analysis.facts import TRACKED_ELEMENTS, Facts, dtype_bounds, fits
from omforge.model.analysis.operators import RESHAPING
from omforge.model.graphs import name_of, walk
from omforge.model.record import Rewrite
from omforge.passes.common.origins import source_names
from omforge.passes.editor import Editor
from omforge.passes.legalize.regions import (
    Converter,
    Form,
    Ports,
    Region,
    connected,
    conversions,
    is_editable,
    made_by,
    place_built,
    read_by,
    replace_output,
)
from omforge.passes.legalize.retyping import narrower_form, retype
from omforge.passes.rule import graph_rule
from omforge.settings.typed_text import listing

NARROW, INT32_PORTS, TOPK = "int64-to-int32", "int32-inputs-outputs", "cast-topk-indices"
_WIDE, _NARROW = ir.DataType.INT64, ir.DataType.INT32
_COMPARING = {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}
_ON_ALL_INPUTS = {"Abs", "Add", "Clip", "Div", "Max", "Min", "Mod", "Mul", "Neg", "Sign", "Sub"}
_ON_FIRST_INPUT = {"CumSum", "ReduceMax", "ReduceMin", "ReduceSum"}
_ARITHMETIC = _COMPARING | _ON_ALL_INPUTS | _ON_FIRST_INPUT | {"Where"}
_MOVING = RESHAPING | {
    *("Expand", "Gather", "GatherElements", "GatherND", "Identity", "Slice", "Split", "Tile", "Transpose")
}
# The inputs that have the type of the data, where that is not all of them. ONNX fixes most others at int64.
_DATA_PORTS = {
    **dict.fromkeys(_MOVING | _ON_FIRST_INPUT, (0,)),
    **dict.fromkeys(("Pad", "ScatterElements", "ScatterND"), (0, 2)),
    **dict.fromkeys(("Cast", "ConstantOfShape"), ()),
    "Where": (1, 2),
}
_NARROWABLE = {*_ARITHMETIC, *_DATA_PORTS, "Concat", "Range"}


@graph_rule(NARROW)
def int64_to_int32(editor: Editor) -> None:
    """Computes in int32 what the model computes in int64, where the range of every value is proved to fit."""
    candidates = dict(_candidates(editor))
    form = narrower_form(editor, NARROW, _WIDE, _NARROW)
    members: dict[ir.Node, Ports] = {}
    for node, ports in reversed(candidates.items()):
        made = made_by(node, ports)
        # Moving data as int32 is of use only on the way to a node that wants it so.
        wanted = node.op_type in _ARITHMETIC or any(
            form.takes_either(reader, port) or (reader in members and port in members[reader].inputs)
            for value in made
            for reader, port in value.uses()
        )
        if wanted and all(_fits(editor, value) for value in (*read_by(node, ports), *made)):
            members[node] = ports
    editor.problems += _undeclared_ranges(editor, candidates)
    regions = [
        region
        for region in connected(dict(reversed(members.items())))
        if any(node.op_type in _ARITHMETIC for node in region) or not conversions(region, form)
    ]
    retype(editor, form, regions, _NARROW)


def _candidates(editor: Editor) -> Iterator[tuple[ir.Node, Ports]]:
    sizes: set[ir.Value] = set()
    for node in walk(editor.graph):
        # atc works sizes out by itself, and a Cast among them would only be in its way.
        if _computes_sizes(editor, node, sizes):
            sizes.update(node.outputs)
        elif node.op_type in _NARROWABLE and is_editable(editor, node):
            compares, every = node.op_type in _COMPARING, range(len(node.inputs))
            if editor.facts(node.inputs[0] if compares else node.outputs[0]).dtype == _WIDE:
                inputs = [port for port in _DATA_PORTS.get(node.op_type, every) if port in every]
                yield node, Ports(inputs, () if compares else range(len(node.outputs)))


def _computes_sizes(editor: Editor, node: ir.Node, sizes: set[ir.Value]) -> bool:
    if node.op_type in ("Shape", "Size"):
        return True
    if not all(value is None or value in sizes or value.const_value is not None for value in node.inputs):
        return False
    counts = (editor.facts(value).size for value in node.outputs)
    return all(count is not None and count <= TRACKED_ELEMENTS for count in counts)


def _fits(editor: Editor, value: ir.Value) -> bool:
    return fits(editor.value_range(value), _NARROW)


def _undeclared_ranges(editor: Editor, candidates: Region) -> Iterator[Diagnostic]:
    """A note for the arithmetic that is held back by nothing but inputs with no declared range."""
    blame = {
        value: {name_of(value)}
        for value in editor.graph.inputs
        if editor.facts(value).dtype == _WIDE and value.name not in editor.settings.input_ranges
    }
    inputs: set[str] = set()
    nodes: list[str] = []
    for node, ports in candidates.items():
        wide = [value for value in read_by(node, ports) if not _fits(editor, value)]
        if wide and all(value in blame for value in wide):
            sources = set().union(*(blame[value] for value in wide))
            blame.update(dict.fromkeys(made_by(node, ports), sources))
            if node.op_type in _ARITHMETIC:
                inputs |= sources
                nodes.append(name_of(node))
    if names := source_names(editor, nodes):
        yield Diagnostic(
            severity=Severity.NOTE,
            code="legalize.undeclared-range",
            summary=f"The arithmetic at {listing(names)} stays in int64, which is slow on most chips.",
            cause=f"Nothing says how large the values of {listing(sorted(inputs))} can be.",
            fix="Declare their ranges in input_ranges, and what then fits is computed in int32.",
            option="input_ranges",
            nodes=names,
        )


@graph_rule(TOPK)
def cast_topk_indices(editor: Editor) -> None:
    """Casts TopK's indices to int64, as they are int32 inside atc and would not match what they meet."""
    widths = narrower_form(editor, TOPK, _WIDE, _NARROW)
    form = Form(TOPK, "found", lambda facts: facts, widths.enter, widths.leave, widths.takes_either)
    for node in list(walk(editor.graph)):
        if node.op_type == "TopK" and is_editable(editor, node):
            region = {node: Ports((), (1,))}
            if conversions(region, form):
                Converter(editor, form).convert(region)


@graph_rule(INT32_PORTS, opt_in=True)
def int32_inputs_outputs(editor: Editor) -> None:
    """Makes the model take and give int32 in place of int64, so the application must do the same."""
    kept = []
    for value in editor.graph.inputs:
        if editor.facts(value).dtype == _WIDE:
            if value.is_graph_output() or (
                value.name in editor.settings.input_ranges and not _fits(editor, value)
            ):
                kept.append(name_of(value))
            else:
                _narrow_input(editor, value)
    for node in walk(editor.graph):
        for value in node.outputs:
            editor.facts(value).bounds = None  # they may be tighter now
    for value in dict.fromkeys(editor.graph.outputs):
        if editor.facts(value).dtype == _WIDE and (producer := value.producer()):
            if _fits(editor, value):
                _narrow_output(editor, producer, value)
            else:
                kept.append(name_of(value))
    if kept:
        editor.problems.append(
            Diagnostic(
                severity=Severity.WARNING,
                code="legalize.stays-int64",
                summary=f"{listing(kept)} stayed int64, although {INT32_PORTS} is on.",
                cause="The values are not proved to fit into int32.",
                fix="Declare the ranges of the model's integer inputs in input_ranges.",
                option="input_ranges",
            )
        )


def _narrow_input(editor: Editor, value: ir.Value) -> None:
    uses, wide = list(value.uses()), editor.facts(value)
    bounds = editor.value_range(value) if _fits(editor, value) else dtype_bounds(_NARROW)
    narrow = Facts(_NARROW, wide.shape)
    narrow.bounds = bounds
    value.type = ir.TensorType(_NARROW)
    editor.analysis.declare(value, narrow)
    editor.root_name, added = name_of(value), []
    if uses:
        widened = editor.add("Cast", value, to=_WIDE.value)
        for node, port in uses:
            node.replace_input_with(port, widened)
        added = place_built(editor, editor.graph[0].prepend)
    editor.record.add(Rewrite(INT32_PORTS, (), tuple(added)))


def _narrow_output(editor: Editor, node: ir.Node, value: ir.Value) -> None:
    editor.root_name = name = name_of(node)
    narrowed = editor.add("Cast", value, to=_NARROW.value)
    narrowed.name, value.name = value.name, editor.copy.value_names.claim(f"{value.name}_int64")
    narrowed.type, narrowed.shape = ir.TensorType(_NARROW), value.shape
    replace_output(value, narrowed)
    editor.record.add(Rewrite(INT32_PORTS, (name,), (name, *place_built(editor, node.append))))
