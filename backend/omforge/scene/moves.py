"""Move the selection, and open and close the blocks round it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace

from omforge.scene.blocks.group import Group, Unit
from omforge.scene.blocks.tree import Tree, span_of
from omforge.scene.drawing import Drawing, Leg
from omforge.views.scene import Box, Form, Stroke
from omforge.views.viewer import Folding, Move, Trace

_MOST_LEGS = 1500


def settled(tree: Tree, folding: Folding) -> Folding:
    """With the blocks that are open for a peek left open for good."""
    around = tree.around(peeked[1]) if (peeked := tree.find(folding.peek)) else ()
    return replace(folding, chosen=folding.chosen | {group.id: True for group in around}, peek="")


def refolded(tree: Tree, folding: Folding, opened: frozenset[Group], unit: Unit, move: Move) -> Folding:
    """After a move that reveals the unit, or that opens or closes it."""
    chosen = settled(tree, folding).chosen
    chosen.update((group.id, True) for group in tree.around(unit))
    if isinstance(unit, Group) and move is not Move.REVEAL:
        inner = list(unit.groups()) if move is Move.TOGGLE_DEEP else []
        if unit not in opened and not tree.is_side_work(unit):
            inner = [group for group in inner if not tree.is_side_work(group)]
        chosen.update((group.id, unit not in opened) for group in (unit, *inner))
    return replace(folding, chosen=chosen, peek="")


def next_match(hits: Sequence[int], unit: Unit | None, move: Move) -> int:
    """`hits` are in order. Typing stays on a selection that still matches."""
    if unit is None:
        return hits[-1 if move is Move.PREVIOUS_MATCH else 0]
    start = span_of(unit).start
    if move is Move.MATCH:
        return start if unit in hits else hits[0]
    if move is Move.PREVIOUS_MATCH:
        return hits[bisect_left(hits, start) - 1]
    return hits[(bisect_right if isinstance(unit, int) else bisect_left)(hits, start) % len(hits)]


def stepped(tree: Tree, drawing: Drawing, box: Box | None, move: Move) -> Box | None:
    """Where an arrow key, Home or End leads from the box."""
    middle = drawing.middle
    if move is Move.LAST:
        return max(
            (b for b in drawing.boxes if b.form is not Form.OPEN), key=lambda b: middle(b)[1], default=None
        )
    if move is Move.FIRST or box is None:
        return drawing.scene.first
    unit, (across, along) = drawing.units[box.number], middle(box)
    if move is Move.OUT:
        return next(map(drawing.box_of, tree.around(unit)), None)
    if move in (Move.BEFORE, Move.AFTER):
        side = 1 if move is Move.AFTER else -1
        others = [
            other
            for other in drawing.boxes
            if other.form is not Form.OPEN and (middle(other)[0] - across) * side > 0
        ]
        return min(
            others, key=lambda o: 4 * abs(middle(o)[1] - along) + abs(middle(o)[0] - across), default=None
        )
    if move is Move.BACK:
        linked = [tree.maker[tensor] for tensor in tree.reads(unit)]
    else:
        span = span_of(unit)
        linked = [
            reader for tensor in tree.makes(unit) for reader in tree.readers[tensor] if reader not in span
        ]
        linked = list(span[:1]) if box.form is Form.OPEN else linked
    boxes = map(drawing.box_of, linked)
    return min(boxes, key=lambda o: abs(middle(o)[0] - across) + abs(middle(o)[1] - along), default=None)


def traced(tree: Tree, unit: Unit, trace: Trace) -> list[int]:
    """The unit's items, and all that they depend on or all that depends on them."""
    found = list(span_of(unit))
    seen = set(found)
    for index in found:
        if trace is Trace.UPSTREAM:
            linked = [tree.maker[tensor] for tensor in tree.reads(index)]
        else:
            linked = [reader for tensor in tree.makes(index) for reader in tree.readers[tensor]]
        fresh = [other for other in dict.fromkeys(linked) if other not in seen]
        seen.update(fresh)
        found += fresh
    return found


def routes_of(tree: Tree, drawing: Drawing, unit: Unit) -> tuple[Stroke, ...]:
    """The lines that come into the unit, and those that leave it."""
    start = span_of(unit).start

    def leads_here(leg: Leg) -> bool:
        return start not in span_of(leg.group) if leg.target is None else start in span_of(leg.target)

    def legs(tensors: Iterable[str]) -> list[Leg]:
        return [leg for tensor in tensors for leg in drawing.legs.get(tensor, ())]

    chosen = [*filter(leads_here, legs(tree.reads(unit))), *legs(tree.makes(unit))]
    return tuple(drawing.strokes(chosen[:_MOST_LEGS]))
