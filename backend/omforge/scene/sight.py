"""Answer one look at one graph."""

from collections.abc import Mapping
from dataclasses import replace

from omforge.diagnostics import Severity
from omforge.scene import moves
from omforge.scene.blocks.group import Group, Unit
from omforge.scene.changes import Changes
from omforge.scene.drawing import Drawing
from omforge.scene.layout.parts import Pulse
from omforge.scene.pages import page_of, subject_of
from omforge.scene.shading import shade, tinted, values_on
from omforge.scene.sheet import Sheet
from omforge.views.scene import Box, Graph
from omforge.views.viewer import Look, Move, Shading, Sight, Trace

_MATCHING = (Move.MATCH, Move.NEXT_MATCH, Move.PREVIOUS_MATCH)
_FOLDING = (Move.REVEAL, Move.TOGGLE, Move.TOGGLE_DEEP)


class Looking:
    def __init__(self, look: Look, sheets: Mapping[Graph, Sheet], changes: Changes | None, pulse: Pulse):
        self._look, self._sheets, self._pulse = look, sheets, pulse
        self._sheet = sheets[look.graph]
        self._tree = self._sheet.tree
        self._changes = changes if look.graph in (Graph.SOURCE, Graph.PREPARED) else None
        self._folding = look.folding
        found = self._sheet.locate(look.selection, self._other(look.named_in)) if look.selection else None
        self._name = found[0] if found else ""
        self._unit: Unit | None = found[1] if found else None
        if (guide := self._other(look.landmarks_in)) and look.folding.peek:
            # What a search has opened there may be gone here, but the blocks round it are not.
            self._folding = moves.settled(guide.tree, look.folding)

    def sight(self) -> Sight:
        look, sheet, tree = self._look, self._sheet, self._tree
        ruled = self._ruled()
        found = sheet.search(look.find, self._pulse)
        hits = found if look.find or ruled is None else ruled
        self._refold(hits)
        drawing = sheet.draw(self._opened(), look.horizontal, self._pulse)
        box = None if self._unit is None else drawing.box_of(self._unit)
        if look.move not in (Move.STAY, *_MATCHING, *_FOLDING):
            box = self._step(drawing, box)
        unit, shown = self._unit, drawing.units[box.number] if box else None
        tracing = unit is not None and look.trace is not Trace.NONE
        lit = moves.traced(tree, unit, look.trace) if unit is not None and tracing else ruled
        return Sight(
            replace(look, held=drawing.edition, folding=self._folding, selection=self._name),
            None if look.held == drawing.edition else drawing.scene,
            box,
            () if shown is None else moves.routes_of(tree, drawing, shown),
            self._landmark(drawing),
            self._shading(drawing, found, lit),
            hits.index(unit) + 1 if isinstance(unit, int) and unit in hits else 0,
            len(hits),
            page_of(sheet, self._name, unit, self._sheets),
            subject_of(sheet, unit, self._sheets.get(Graph.SOURCE)),
            tuple({name: None for other in self._sheets.values() for name in other.colourings}),
            self._changes.firings if self._changes and look.comparing else (),
        )

    def _other(self, graph: Graph | None) -> Sheet | None:
        return self._sheets.get(graph) if graph else None

    def _opened(self) -> frozenset[Group]:
        return self._sheet.open_blocks(
            self._folding, self._other(Graph.SOURCE) if self._look.comparing else None
        )

    def _select(self, unit: Unit) -> None:
        self._name, self._unit = self._tree.id_of(unit), unit

    def _ruled(self) -> list[int] | None:
        """The items that the chosen rule had a part in."""
        if not (self._changes and self._look.comparing and self._look.rule):
            return None
        names = self._changes.touched_by(self._look.rule, self._look.graph)
        return sorted({index for index in map(self._tree.by_id.get, names) if isinstance(index, int)})

    def _refold(self, hits: list[int]) -> None:
        move = self._look.move
        if move in _MATCHING and hits:
            self._select(moves.next_match(hits, self._unit, move))
            self._folding = replace(self._folding, peek=self._name)
        elif move in _FOLDING and self._unit is not None:
            opened = self._opened()
            if move is not Move.REVEAL:
                # What is hidden opens the block that hides it, and a node closes the block round it.
                around = list(self._tree.around(self._unit))
                closed = [group for group in around if group not in opened]
                if closed or (around and isinstance(self._unit, int)):
                    self._select(closed[-1] if closed else around[0])
            self._folding = moves.refolded(self._tree, self._folding, opened, self._unit, move)

    def _step(self, drawing: Drawing, box: Box | None) -> Box | None:
        if (
            box is None
            and self._look.move not in (Move.FIRST, Move.LAST)
            and (near := self._landmark(drawing))
        ):
            reached: Box | None = near[1]
        else:
            reached = moves.stepped(self._tree, drawing, box, self._look.move)
        if reached:
            self._select(drawing.units[reached.number])
        return reached or box

    def _landmark(self, drawing: Drawing) -> tuple[str, Box] | None:
        """A box that is here under its own name is a truer guide than a counterpart."""
        own, selection = self._tree.by_id, self._look.selection
        for name in sorted(self._look.landmarks, key=lambda name: name != selection and name not in own):
            if found := self._sheet.locate(name, self._other(self._look.landmarks_in)):
                return name, drawing.box_of(found[1])
        return None

    def _shading(self, drawing: Drawing, found: list[int], lit: list[int] | None) -> Shading:
        look, sheet = self._look, self._sheet
        changes = self._changes.marks[look.graph] if self._changes and look.comparing else {}
        # A box has one badge, and beside its other self what changed matters more than a note.
        problems = [own for own in look.problems if not (changes and own.severity is Severity.NOTE)]
        shading = shade(sheet, drawing, problems, {**changes, **sheet.cuts}, found, lit)
        for owner in (sheet, *reversed(list(self._sheets.values()))):
            if colouring := owner.colourings.get(look.colouring):
                return tinted(shading, drawing, colouring, values_on(sheet, owner, colouring))
        return shading
