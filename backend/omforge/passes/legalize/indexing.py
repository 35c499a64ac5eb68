"""Gathers and scatters in the forms that atc takes."""

from collections import Counter

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.facts import dtype_bounds
from omforge.model.analysis.operands import TO_THE_END
from omforge.model.graphs import attribute, given_inputs
from omforge.passes import build
from omforge.passes.common.sizes import UNKNOWN_RANK, along, axis_size, positions
from omforge.passes.editor import Editor
from omforge.passes.rule import Declined, Outcome, rule

_MAX_ROUNDS = 16


@rule("count-indices-from-front", "Gather")
def count_from_front(node: ir.Node, editor: Editor) -> Outcome:
    """Turns a Gather's negative indices, which some kernels mishandle, into positive ones."""
    (data, indices), axis = given_inputs(node), attribute(node, "axis", 0)
    known, shape = editor.facts(indices), editor.facts(data).shape
    least, most = editor.value_range(indices)
    if least >= 0 or least == dtype_bounds(known.dtype)[0] or known.dtype is None or not shape:
        return None
    size = shape[axis]
    if isinstance(size, int) and least < -size:
        return None  # either the range is loose or the model is wrong, and neither is ours to hide
    if known.tensor is not None and isinstance(size, int):
        positive = editor.derived(
            lambda index: index + size * (index < 0), [indices], known.static_shape or ()
        )
        return editor.rebuild(node, [data, positive])
    if known.tensor is not None and known.size == 1 and len(known.shape or ()) < 2:
        end = int(least) + 1 or TO_THE_END
        piece = build.slice_(editor, data, [int(least)], [end], [axis])
        return piece if known.shape else build.squeeze(editor, piece, [axis])
    length = build.cast(editor, axis_size(editor, data, axis), known.dtype)
    if most < 0:
        return editor.rebuild(node, [data, editor.add("Add", indices, length)])
    if isinstance(size, int) and most < size:
        return editor.rebuild(node, [data, editor.add("Mod", editor.add("Add", indices, length), length)])
    if known.tensor is None:
        return None
    negative = editor.derived(lambda index: index < 0, [indices], known.static_shape or ())
    return editor.rebuild(node, [data, editor.add("Add", indices, editor.add("Mul", negative, length))])


@rule("index-batch-axes", "GatherND")
def index_batch_axes(node: ir.Node, editor: Editor) -> Outcome:
    """Replaces GatherND's batch_dims by indices that name the batch too."""
    if not (batch_axes := attribute(node, "batch_dims")):
        return None
    data, indices = given_inputs(node)
    if (rank := editor.facts(indices).rank) is None:
        return UNKNOWN_RANK
    column = editor.add("Shape", build.slice_(editor, indices, [0], [1], [rank - 1]))
    counts = (positions(editor, indices, axis) for axis in range(batch_axes))
    columns = [
        editor.add("Expand", build.reshape(editor, count, along(axis, rank, -1)), column)
        for axis, count in enumerate(counts)
    ]
    return editor.rebuild(node, [data, editor.add("Concat", *columns, indices, axis=-1)], batch_dims=None)


@rule("multiply-then-scatter", "ScatterND")
def multiply_then_scatter(node: ir.Node, editor: Editor) -> Outcome:
    """Turns a ScatterND that multiplies into GatherND, Mul and a plain ScatterND."""
    if attribute(node, "reduction") != "mul":
        return None
    data, indices, updates = given_inputs(node)
    known, shape = editor.facts(indices), editor.facts(data).static_shape
    if known.shape is not None and set(known.shape[:-1]) <= {1}:
        return _multiplied(editor, data, indices, updates)
    if known.tensor is None or shape is None:
        return Declined("Its indices or sizes are not constant, so one place may be named twice.")
    places = known.tensor.numpy()
    depth = places.shape[-1]
    places = places.reshape(-1, depth) % np.array(shape[:depth])
    # A place that is named again waits for the next round.
    seen: Counter[bytes] = Counter()
    rounds = np.zeros(len(places), int)
    for row, place in enumerate(places):
        seen[place.tobytes()] += 1
        rounds[row] = seen[place.tobytes()]
    if max(seen.values(), default=0) > _MAX_ROUNDS:
        return Declined(f"It names one place more than {_MAX_ROUNDS} times.")
    updates = build.reshape(editor, updates, [-1, *shape[depth:]])
    for number in np.unique(rounds):
        rows = np.flatnonzero(rounds == number).astype(np.int64)
        factors = editor.add("Gather", updates, editor.constant(rows))
        data = _multiplied(editor, data, editor.constant(places[rows]), factors)
    return data


def _multiplied(editor: Editor, data: ir.Value, indices: ir.Value, factors: ir.Value) -> ir.Value:
    product = editor.add("Mul", editor.add("GatherND", data, indices), factors)
    return editor.add("ScatterND", data, indices, product)
