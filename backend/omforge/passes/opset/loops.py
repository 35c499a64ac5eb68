"""Loop and Scan, which atc lacks, written out turn by turn."""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.operators import schema_of
from omforge.model.graphs import attribute, given_inputs, optional_input, subgraphs, walk
from omforge.passes.editor import Editor, is_used
from omforge.passes.opset.draft import ConversionError
from omforge.passes.opset.expansion import expansion
from omforge.passes.opset.forms import fixed_ints, fixed_size, pick, stack
from omforge.passes.rule import Outcome

MAX_TURNS = 1024
MAX_NODES = 50_000


@expansion("unroll-loop", "Loop")
def unroll_loop(node: ir.Node, editor: Editor) -> Outcome:
    """Unrolls a Loop whose number of turns is fixed, up to 1,024 turns and 50,000 nodes."""
    body, states = node.attributes["body"].as_graph(), list(node.inputs[2:])
    [most] = fixed_ints(editor, optional_input(node, 0), "M") or [None]
    given = optional_input(node, 1)
    condition = editor.constant(True) if given is None else given
    if _never_stops_early(body, editor) and _holds(editor, condition):
        _require_room(node, editor, MAX_TURNS + 1 if most is None else most)
    counter_shape = editor.facts(body.inputs[0]).static_shape or ()
    rows: list[list[ir.Value]] = []
    while (most is None or len(rows) < most) and _holds(editor, condition, obeyed=given is not None):
        _require_room(node, editor, len(rows) + 1)
        counter = editor.constant(np.full(counter_shape, len(rows), np.int64))
        condition, *results = _turn(editor, body, [counter, condition, *states], len(rows))
        states[:] = results[: len(states)]
        rows.append(results[len(states) :])
    columns = range(len(node.outputs) - len(states))
    return [
        *states,
        *(_gathered(editor, node, len(states) + i, [row[i] for row in rows], 0) for i in columns),
    ]


@expansion("unroll-scan", "Scan")
def unroll_scan(node: ir.Node, editor: Editor) -> Outcome:
    """Unrolls a Scan over an axis of fixed length, up to 1,024 turns and 50,000 nodes."""
    inputs = given_inputs(node)
    if (node.version or 0) >= 9:
        return _scan(node, editor, inputs)
    # The Scan of opset 8 has a batch axis in front of everything.
    if node.inputs[0] is not None:
        raise ConversionError("Each sequence has a length of its own.")
    batch = fixed_size(editor, inputs[0], 0, "batch size")
    _require_room(node, editor, batch * fixed_size(editor, inputs[-1], 1, "length of the scanned axis"))
    rows = [_scan(node, editor, [pick(editor, value, 0, item) for value in inputs]) for item in range(batch)]
    return [
        _gathered(editor, node, index, list(filter(None, column)), 0)
        for index, column in enumerate(zip(*rows, strict=True))
    ]


def _scan(node: ir.Node, editor: Editor, inputs: list[ir.Value]) -> list[ir.Value | None]:
    body, count = node.attributes["body"].as_graph(), len(inputs) - attribute(node, "num_scan_inputs")
    states, sources = inputs[:count], inputs[count:]
    zeros = [0] * (len(inputs) + len(node.outputs))
    axes = attribute(node, "scan_input_axes", zeros)
    backwards = attribute(node, "scan_input_directions", attribute(node, "directions", zeros))
    turns = fixed_size(editor, sources[0], axes[0], "length of the scanned axis")
    _require_room(node, editor, turns)
    rows = []
    for turn in range(turns):
        places = [turns - 1 - turn if backward else turn for backward in backwards]
        items = [pick(editor, *item) for item in zip(sources, axes, places, strict=False)]
        results = _turn(editor, body, [*states, *items], turn)
        states = results[:count]
        rows.append(results[count:])
    axes, backwards = (attribute(node, f"scan_output_{name}", zeros) for name in ("axes", "directions"))
    outputs: list[ir.Value | None] = list(states)
    for index in range(len(node.outputs) - count):
        items = [row[index] for row in (rows[::-1] if backwards[index] else rows)]
        outputs.append(_gathered(editor, node, count + index, items, axes[index]))
    return outputs


def _holds(editor: Editor, condition: ir.Value, *, obeyed: bool = True) -> bool:
    """Without a first condition, ONNX ignores the body's and runtimes obey it, so only true is safe."""
    answer = editor.facts(condition).ints
    if answer is None or not (obeyed or all(answer)):
        raise ConversionError("Whether it goes on is decided only when the model runs.")
    return all(answer)


def _never_stops_early(body: ir.Graph, editor: Editor) -> bool:
    copy = editor.producer(body.outputs[0], "Identity")
    return editor.facts(body.outputs[0]).ints == (1,) or (
        copy is not None and copy.inputs[0] is body.inputs[1]
    )


def _turn(editor: Editor, body: ir.Graph, inputs: Sequence[ir.Value | None], turn: int) -> list[ir.Value]:
    start = len(editor.built)
    results = editor.inline(body, inputs)
    for node in walk(editor.built[start:]):
        # Copies with one seed would all draw the same numbers.
        if turn and not node.domain and (seed := node.attributes.get("seed")):
            node.attributes["seed"] = ir.Attr("seed", seed.type, seed.value + turn)
    return [value for value in results if value is not None]


def _gathered(
    editor: Editor, node: ir.Node, output: int, items: list[ir.Value], axis: int
) -> ir.Value | None:
    if not is_used(node.outputs[output]):
        return None
    if not items:
        raise ConversionError("It never runs, so what it collects has no shape.")
    return stack(editor, items, axis)


def _require_room(node: ir.Node, editor: Editor, turns: int) -> None:
    if turns > MAX_TURNS:
        raise ConversionError(f"It takes more than {MAX_TURNS:,} turns, the limit for unrolling.")
    graphs = editor.unrolled_in | {node.graph}
    if sum(len(graph or ()) for graph in graphs) + turns * _body_size(node, editor) > MAX_NODES:
        raise ConversionError(f"Unrolling it would pass the limit of {MAX_NODES:,} nodes.")
    editor.unrolled_in = graphs


def _body_size(node: ir.Node, editor: Editor) -> int:
    """With the loops inside it unrolled too, where their counts are known."""
    size = 0
    for graph in subgraphs(node):
        for inner in graph:
            turns = _known_turns(inner, editor)
            size += 1 + (turns if 0 < turns <= MAX_TURNS else 1) * _body_size(inner, editor)
    return size


def _known_turns(node: ir.Node, editor: Editor) -> int:
    if node.op_type == "Scan" and schema_of(node) and node not in editor.analysis.faults and node.inputs:
        shape = editor.facts(node.inputs[-1]).static_shape or ()
        axis = (attribute(node, "scan_input_axes", None) or [0])[-1]
        return shape[axis] if -len(shape) <= axis < len(shape) else 0
    known = editor.facts(optional_input(node, 0)).ints if node.op_type == "Loop" else None
    return known[0] if known else 0
