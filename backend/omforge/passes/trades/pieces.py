"""Sibling Slices and Gathers that share out a tensor between them."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import onnx_ir as ir

from omforge.model.analysis.dims import low
from omforge.model.graphs import given_inputs, use_count
from omforge.passes import build
from omforge.passes.common.pieces import Piece, pieces_of
from omforge.passes.editor import Editor
from omforge.passes.trades.offer import Builder, Offer, trade_rule

_MOST_READERS = 64  # each reader looks at all the others


def tiling(editor: Editor, node: ir.Node) -> list[Piece] | None:
    """The pieces, in order, that this node and its siblings cut an axis into, with no gap or overlap."""
    whole = given_inputs(node)[0]
    if use_count(whole) > _MOST_READERS or not (pieces := pieces_of(editor, node)):
        return None
    axis = pieces[0].axis
    if node.op_type != "Split":
        readers = (use.node for use in whole.uses() if use.idx == 0 and use.node.graph is node.graph)
        siblings = (reader for reader in readers if reader.op_type != "Split")
        pieces = [piece for each in siblings for piece in pieces_of(editor, each) if piece.axis == axis]
    pieces = sorted((piece for piece in pieces if piece.is_fixed), key=lambda piece: low(piece.start))
    ends, length = [0, *(piece.end for piece in pieces)], (editor.facts(whole).shape or ())[axis]
    is_whole = node.op_type != "Split" or len(pieces) == len(node.outputs)
    is_tiled = ends == [*(piece.start for piece in pieces), length]
    return pieces if len(pieces) > 1 and is_whole and is_tiled else None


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


@trade_rule("pieces-as-split", "Gather", "Slice")
def pieces_as_split(node: ir.Node, editor: Editor) -> Offer:
    """Turns sibling Slices or Gathers that tile an axis into one Split."""
    whole = given_inputs(node)[0]
    # Sizes are picked apart before the chip sees them.
    if (
        use_count(whole) < 2
        or editor.facts(whole).elements is not None
        or not (pieces := tiling(editor, node))
    ):
        return None
    parts = build.split(editor, whole, [low(piece.size) for piece in pieces], pieces[0].axis)
    return builders(editor, pieces, dict(zip(pieces, parts, strict=True)).__getitem__)
