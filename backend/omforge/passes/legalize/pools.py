"""Pools that atc refuses, or that are too large for the AI Core."""

import math
from operator import mul

import numpy as np
import onnx_ir as ir

from omforge.model.graphs import attribute, given_inputs
from omforge.model.limits import require_modest_table
from omforge.model.tensors import Array
from omforge.passes import build
from omforge.passes.common.sizes import along, count_up
from omforge.passes.common.windows import Window, pads_of, pads_same, windows_of
from omforge.passes.editor import Editor, is_used
from omforge.passes.rule import Declined, Outcome, rule

_MAX_SIDE, _MAX_AREA, _MAX_STRIDE = 255, 256, 63
_STILL = Window(1)


@rule("split-large-pool", "AveragePool", "MaxPool")
def split_large_pool(node: ir.Node, editor: Editor) -> Outcome:
    """Splits a pool whose kernel or stride is too large for the AI Core into a chain of smaller ones."""
    windows, data = windows_of(node, editor), given_inputs(node)[0]
    if not windows or _fits(windows) or len(node.outputs) > 1 or len(windows) > 3:
        return None
    if pads_same(node) or any(window.dilation > 1 for window in windows):
        return Declined("It is dilated, or its padding is known only at run time.")
    sizes = (editor.facts(data).shape or [None] * (len(windows) + 2))[2:]
    whole = [w.size == size and not (w.before or w.after) for w, size in zip(windows, sizes, strict=True)]
    rounds_up = bool(attribute(node, "ceil_mode"))
    chains, reduced = [], []
    for axis, (window, size) in enumerate(zip(windows, sizes, strict=True)):
        slack = window.before + window.after - window.size
        ragged = rounds_up and not (isinstance(size, int) and (size + slack) % window.stride == 0)
        if whole[axis] and (all(whole) or not _fits([window])):
            reduced.append(axis + 2)
            chains.append([_STILL])
        elif chain := _chain(window, node.op_type == "MaxPool", ragged):
            chains.append(chain)
        else:
            return Declined("No chain of smaller pools covers the same elements with the same weights.")
    if reduced:
        data = build.reduce(editor, "ReduceMax" if node.op_type == "MaxPool" else "ReduceMean", data, reduced)
    while any(chains):
        step = [_STILL] * len(chains)
        for axis, chain in enumerate(chains):
            if chain and _fits([*step, chain[0]]):
                step[axis] = chain.pop(0)
        if set(step) != {_STILL}:
            data = _pool(editor, node, data, step)
    return data


def _fits(windows: list[Window]) -> bool:
    small = all(window.size <= _MAX_SIDE and window.stride <= _MAX_STRIDE for window in windows)
    return small and math.prod(window.size for window in windows) <= _MAX_AREA


def _chain(window: Window, is_max: bool, ragged: bool) -> list[Window] | None:
    """`ragged` says that the last window may be cut short, which no chain reproduces."""
    chain: list[Window] = []
    while not _fits([window]):
        padded, common = window.before or window.after, math.gcd(window.size, window.stride)
        block = max(factor for factor in range(1, _MAX_STRIDE + 1) if common % factor == 0)
        if ragged:
            return None
        if block > 1 and not padded:
            chain.append(Window(block, block))
            window = Window(window.size // block, window.stride // block)
        elif is_max and window.size > _MAX_SIDE and max(window.before, window.after) < _MAX_SIDE:
            # Maxima may overlap, so each step widens what the one before has seen.
            chain.append(window._replace(size=_MAX_SIDE, stride=1))
            window = Window(window.size - _MAX_SIDE + 1, window.stride)
        else:
            return None
    return [*chain, window]


def _pool(editor: Editor, node: ir.Node, data: ir.Value, windows: list[Window]) -> ir.Value:
    sizes, strides, _, _, dilations = map(list, zip(*windows, strict=True))
    return editor.rebuild(
        node,
        [data],
        kernel_shape=sizes,
        strides=strides,
        pads=pads_of(windows),
        dilations=dilations if max(dilations) > 1 else None,
        auto_pad=None,
    )[0]


@rule("pool-axis-by-axis", "AveragePool", "LpPool", "MaxPool")
def pool_axis_by_axis(node: ir.Node, editor: Editor) -> Outcome:
    """Turns a pool over more than three axes into a 2-D pool for each."""
    windows, data = windows_of(node, editor), given_inputs(node)[0]
    if not windows or len(windows) <= 3 or len(node.outputs) > 1:
        return None
    before, after = editor.facts(data).shape, editor.facts(node.outputs[0]).shape
    sizes = [size for size in (*(before or ())[1:], *(after or ())[1:]) if isinstance(size, int)]
    if pads_same(node) or len(sizes) != 2 * (len(windows) + 1):
        return Declined("Its sizes or its padding are known only at run time.")
    for axis, window in enumerate(windows, 1):
        plane = [-1, 1, sizes[axis], math.prod(sizes[axis + 1 : len(windows) + 1])]
        data = _pool(editor, node, build.reshape(editor, data, plane), [window, _STILL])
    return build.reshape(editor, data, [-1, *sizes[len(windows) + 1 :]])


@rule("compute-pool-indices", "MaxPool")
def compute_pool_indices(node: ir.Node, editor: Editor) -> Outcome:
    """Computes MaxPool's indices with Gather and ArgMax, as atc's MaxPool gives only the values."""
    if len(node.outputs) == 1 and not attribute(node, "storage_order"):
        return None
    values = editor.add_node("MaxPool", node.inputs, {**node.attributes, "storage_order": None}).outputs[0]
    if not any(map(is_used, node.outputs[1:])):
        return values
    data, windows = given_inputs(node)[0], windows_of(node, editor) or []
    shapes = ((editor.facts(value).shape or ())[1:] for value in (data, node.outputs[0]))
    before, after = ([size for size in shape if isinstance(size, int)] for shape in shapes)
    if pads_same(node) or not len(before) == len(after) == len(windows) + 1:
        return Declined("Its sizes or its padding are known only at run time.")
    channels, *sizes = before
    count, rank = len(windows), len(windows) + 2
    window_sizes = [window.size for window in windows]
    require_modest_table(max(math.prod(window_sizes), *map(mul, window_sizes, after[1:])), "A MaxPool")
    tables = list(map(_positions, windows, sizes, after[1:]))
    taps = data
    for axis in reversed(range(count)):
        taps = editor.add("Gather", taps, editor.constant(tables[axis]), axis=axis + 2)
    order = [0, 1, *range(2, 2 * count + 2, 2), *range(3, 2 * count + 2, 2)]
    taps = build.reshape(editor, editor.add("Transpose", taps, perm=order), [0] * rank + [-1])
    winner = editor.add("ArgMax", taps, axis=rank, keepdims=0)

    planes = count_up(editor, editor.add("Size", data), math.prod(sizes))
    index = build.reshape(editor, planes, along(0, rank, -1, channels))
    tap_on_axis = np.indices(window_sizes, np.int64).reshape(count, -1)
    for axis, table in enumerate(tables):
        pitch = math.prod(sizes[:axis] if attribute(node, "storage_order") else sizes[axis + 1 :])
        rows = np.arange(0, table.size, table.shape[1], dtype=np.int64).reshape(along(axis + 2, rank, -1))
        tap = editor.add("Gather", editor.constant(tap_on_axis[axis]), winner)
        entry = editor.add("Add", tap, editor.constant(rows))
        index = editor.add("Add", index, editor.add("Gather", editor.constant(table.ravel() * pitch), entry))
    return [values, index]


def _positions(window: Window, size: int, count: int) -> Array:
    """What each window reads. A tap in the padding repeats the nearest one that is not, so it never wins."""
    starts = np.arange(count, dtype=np.int64)[:, None] * window.stride - window.before
    first, last = -(starts // window.dilation), (size - 1 - starts) // window.dilation
    taps: Array = starts + np.arange(window.size).clip(first, last) * window.dilation
    return taps.clip(0, size - 1)
