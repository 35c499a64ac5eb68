"""Sibling Slices and Gathers that share out a tensor between them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import onnx_ir as ir

from omforge.model.analysis.operands import slice_cuts
from omforge.model.graphs import attribute, given_inputs
from omforge.passes import build
from omforge.passes.editor import Editor
from omforge.passes.trades.offer import Builder, Offer, trade_rule

_MOST_READERS = 64  # each reader looks at all the others


class Piece(NamedTuple):
    """`value` holds `size` places of `axis` from `start` on. A Gather of one place drops the axis."""

    axis: int
    start: int
    size: int
    value: ir.Value
    node: ir.Node


def tiling(editor: Editor, node: ir.Node) -> list[Piece] | None:
    """The pieces, in order, that this node and its siblings cut an axis into, with no gap or overlap."""
    whole = given_inputs(node)[0]
    if len(whole.uses()) > _MOST_READERS or not (own := list(_pieces(editor, node))):
        return None
    pieces = own
    if node.op_type != "Split":
        readers = (use.node for use in whole.uses() if use.idx == 0 and use.node.graph is node.graph)
        siblings = (reader for reader in readers if reader.op_type != "Split")
        pieces = [piece for each in siblings for piece in _pieces(editor, each) if piece.axis == own[0].axis]
    pieces.sort(key=lambda piece: piece.start)
    ends = [0, *(piece.start + piece.size for piece in pieces)]
    length = (editor.facts(whole).shape or ())[own[0].axis]
    return pieces if len(pieces) > 1 and ends == [*(piece.start for piece in pieces), length] else None


def builders(editor: Editor, pieces: list[Piece], make: Callable[[Piece], ir.Value]) -> Offer:
    """`make` builds a piece with its axis still there."""

    def outputs(own: list[Piece]) -> list[ir.Value]:
        made = [make(piece) for piece in own]
        if editor.facts(own[0].value).rank != editor.facts(made[0]).rank:
            return [build.squeeze(editor, made[0], [own[0].axis])]
        return made

    by_node = defaultdict(list)
    for piece in pieces:
        by_node[piece.node].append(piece)
    offer: dict[ir.Node, Builder] = {node: partial(outputs, own) for node, own in by_node.items()}
    return offer


def _pieces(editor: Editor, node: ir.Node) -> Iterator[Piece]:
    shape = editor.facts(node.inputs[0]).shape
    if not shape or not node.outputs or editor.producer(node.outputs[0], "Gather", "Slice", "Split") is None:
        return
    axis, span = attribute(node, "axis", 0) % len(shape), None
    if node.op_type == "Split":
        sizes = [part[axis] if (part := editor.facts(value).shape) else None for value in node.outputs]
        known = [size for size in sizes if isinstance(size, int) and size > 0]
        for index, value in enumerate(node.outputs if known == sizes else ()):
            yield Piece(axis, sum(known[:index]), known[index], value, node)
        return
    if node.op_type == "Gather":
        indices, length = editor.facts(node.inputs[1]), shape[axis]
        if indices.rank in (0, 1) and indices.ints and isinstance(length, int):
            places = [index + length if index < 0 else index for index in indices.ints]
            if places == list(range(places[0], places[0] + len(places))):
                yield Piece(axis, places[0], len(places), node.outputs[0], node)
        return
    cuts = slice_cuts(node, editor.facts) or {}
    cuts = {
        axis: cut
        for axis, cut in cuts.items()
        if cut.step != 1 or cut.resolved(shape[axis]) != (0, shape[axis])
    }
    if len(cuts) == 1:
        ((axis, cut),) = cuts.items()
        span = cut.resolved(shape[axis]) if cut.step == 1 else None
    if span and isinstance(span[0], int) and isinstance(span[1], int) and span[1] > 0:
        yield Piece(axis, span[0], span[1], node.outputs[0], node)


@trade_rule("pieces-as-split", "Gather", "Slice")
def pieces_as_split(node: ir.Node, editor: Editor) -> Offer:
    """Turns sibling Slices or Gathers that tile an axis into one Split."""
    whole = given_inputs(node)[0]
    # Sizes are picked apart before the chip sees them.
    if (
        len(whole.uses()) < 2
        or editor.facts(whole).elements is not None
        or not (pieces := tiling(editor, node))
    ):
        return None
    parts = build.split(editor, whole, [piece.size for piece in pieces], pieces[0].axis)
    return builders(editor, pieces, dict(zip(pieces, parts, strict=True)).__getitem__)
