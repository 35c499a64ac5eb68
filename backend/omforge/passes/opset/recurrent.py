"""The plain RNN, which atc lacks although it has GRU and LSTM."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx_ir as ir

from omforge.model.limits import require_modest_table
from omforge.passes import build
from omforge.passes.editor import Editor
from omforge.passes.opset.down_layers import sequence_first
from omforge.passes.opset.draft import ConversionError, Draft, Values
from omforge.passes.opset.expansion import expansion
from omforge.passes.opset.forms import dtype_of, fixed_size, pick, plus, shape_of, stack
from omforge.passes.opset.loops import MAX_TURNS
from omforge.passes.opset.products import ACTIVATIONS
from omforge.passes.rule import Outcome

_BIAS, _LENGTHS, _STATE = 3, 4, 5
_SATURATING = 1e4  # Sigmoid is 0 or 1 this far out, and float16 holds it


@expansion("expand-rnn", "RNN")
def expand_rnn(node: ir.Node, editor: Editor) -> Outcome:
    """Unrolls an RNN of up to 1,024 fixed steps, and writes any other as a GRU whose gates never move."""
    draft = Draft(node, editor)
    sequence_first(draft)
    steps = shape_of(editor, draft.data)[0]
    if isinstance(steps, int) and 0 < steps <= MAX_TURNS:
        lengths = draft.input(_LENGTHS)
        if lengths is None or editor.value_range(lengths) == (steps, steps):
            return draft.finish(_unrolled(draft, steps))[: len(node.outputs)]
    return _as_gru(draft)


def _unrolled(draft: Draft, steps: int) -> Values:
    editor, outputs, states = draft.editor, [], []
    for side, (activation, parameters) in enumerate(_activations(draft)):
        weight, recurrence, bias, state = (
            value and pick(editor, value, 0, side) for value in map(draft.input, (1, 2, _BIAS, _STATE))
        )
        inflow = editor.add("MatMul", draft.data, editor.add("Transpose", weight, perm=[1, 0]))
        if bias is not None:
            halves = build.reshape(editor, bias, [2, -1])
            inflow = editor.add("Add", inflow, build.reduce(editor, "ReduceSum", halves, [0], keepdims=0))
        recurrence = editor.add("Transpose", recurrence, perm=[1, 0])
        backwards, history = side == 1 or draft.get("direction") == "reverse", {}
        for step in reversed(range(steps)) if backwards else range(steps):
            total = plus(
                editor, pick(editor, inflow, 0, step), state and editor.add("MatMul", state, recurrence)
            )
            if (clip := draft.get("clip")) is not None:
                total = editor.add(
                    "Clip", total, *(build.scalar_like(editor, c, total) for c in (-clip, clip))
                )
            history[step] = state = editor.add(activation, total, **parameters)
        outputs.append(stack(editor, [history[step] for step in range(steps)], 0))
        states.append(history[0 if backwards else steps - 1])
    return [stack(editor, outputs, 1), stack(editor, states, 0)]


def _names(draft: Draft) -> list[str]:
    return list(draft.get("activations", ["Tanh"] * 2))[: 1 + (draft.get("direction") == "bidirectional")]


def _activations(draft: Draft) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each direction's activation, which takes the next alpha and beta if it needs them."""
    numbers = {name: iter(draft.get(f"activation_{name}", ())) for name in ("alpha", "beta")}
    spellings = {name.lower(): name for name in ACTIVATIONS}
    for given in _names(draft):
        if (name := spellings.get(given.lower())) is None:
            raise ConversionError(f"Its activation, {given}, is not one that omforge knows.")
        yield name, {parameter: next(numbers[parameter], None) for parameter in ACTIVATIONS[name]}


def _as_gru(draft: Draft) -> Values:
    """With the update gate shut and the reset gate open, a GRU is an RNN."""
    editor, names = draft.editor, _names(draft)
    if draft.get("clip") is not None:
        raise ConversionError("It clips its cells, and its number of steps is open or above the limit.")
    dtype, hidden = dtype_of(editor, draft.data), fixed_size(editor, draft.input(2), 2, "hidden size")
    for index in (1, 2):
        draft.inputs[index] = editor.add(
            "Pad", draft.inputs[index], editor.constant([0, 2 * hidden, 0, 0, 0, 0])
        )
    require_modest_table(6 * hidden, "An RNN")
    gates = np.repeat([-_SATURATING, _SATURATING, 0, 0, 0, 0], hidden)
    bias = editor.constant(np.tile(gates, (len(names), 1)), dtype)
    if (own := draft.input(_BIAS)) is not None:
        halves = build.reshape(editor, own, [len(names), 2, hidden])
        spread = editor.add("Pad", halves, editor.constant([0, 0, 2 * hidden, 0, 0, 0]))
        bias = editor.add("Add", bias, build.reshape(editor, spread, [len(names), -1]))
    draft.set_input(_BIAS, bias)
    draft.op_type = "GRU"
    draft.attributes["activations"] = [name for own_name in names for name in ("Sigmoid", own_name)]
    return draft.build()
