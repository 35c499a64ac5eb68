"""One graph as the viewer keeps it: its blocks, its latest drawing, and what others have said of it."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from omforge.scene.blocks.group import Group, Unit
from omforge.scene.blocks.scopes import Scope
from omforge.scene.blocks.tree import Tree, span_of
from omforge.scene.drawing import Drawing
from omforge.scene.frames import Framer
from omforge.scene.layout.parts import Pulse, paced
from omforge.views.details import Entry
from omforge.views.diagram import Colouring, Diagram
from omforge.views.scene import Graph, shown_name
from omforge.views.viewer import Folding, Mark

Annotation = Callable[[str], Iterable[Entry]]


class Sheet:
    def __init__(self, graph: Graph, diagram: Diagram, tree: Tree) -> None:
        self.graph, self.diagram, self.tree = graph, diagram, tree
        self.colourings: dict[str, Colouring] = {}
        self.cuts: Mapping[str, Mark] = {}
        self.annotations: dict[str, Annotation] = {}
        self._framer = Framer(self.tree, diagram)
        self._drawn: tuple[tuple[frozenset[Group], bool], Drawing] | None = None
        self._texts: list[str] = []

    def add_colourings(self, *colourings: Colouring) -> None:
        self.colourings = self.colourings | {colouring.name: colouring for colouring in colourings}

    @cached_property
    def scopes(self) -> dict[str, Scope]:
        return {item.id: scope for item, scope in zip(self.tree.items, self.tree.scopes, strict=True)}

    def open_blocks(self, folding: Folding, like: "Sheet | None" = None) -> frozenset[Group]:
        """Those whose frames show. Blocks that `like` has too start as they do there."""
        found = self.tree.find(folding.peek) if folding.peek else None
        peeked = set(self.tree.around(found[1])) if found else set()
        opened = [self.tree.root]
        for group in opened:
            for child in group.children:
                if isinstance(child, Group):
                    model = like.tree if like and child.id in like.tree.by_id else self.tree
                    every = folding.every and (folding.side_work or not self.tree.is_side_work(child))
                    usual = child.id in model.first_open if every is None else every
                    if child in peeked or folding.chosen.get(child.id, usual):
                        opened.append(child)
        return frozenset(opened[1:])

    def draw(self, opened: frozenset[Group], horizontal: bool, pulse: Pulse) -> Drawing:
        if self._drawn is None or self._drawn[0] != (opened, horizontal):
            whole = self._framer.whole(opened.__contains__, horizontal, pulse)
            self._drawn = (opened, horizontal), Drawing(self.tree, whole, horizontal, pulse)
        return self._drawn[1]

    def search(self, query: str, pulse: Pulse) -> list[int]:
        """The items that have every word in their operator, names, attributes, weights or output types."""
        words = _folded(query).split()
        if words and not self._texts:
            self._texts = [self._text(index) for index in paced(range(len(self.tree.items)), pulse)]
        hits = list(range(len(self._texts))) if words else []
        for word in words:
            hits = [index for index in hits if word in self._texts[index]]
        return hits

    def counterparts(self, index: int, other: "Sheet") -> list[int]:
        """The items here that do the work of that item of the other graph, the likeliest first."""
        if other is self:
            return [index]
        item = other.tree.items[index]
        # A source node's members are constants, which its neighbours may share.
        names = (item.id,) if Graph.SOURCE in (self.graph, other.graph) else (item.id, *item.members)
        same = [unit for name in names if isinstance(unit := self.tree.by_id.get(name), int)]
        if same and Graph.SOURCE not in (self.graph, other.graph):
            return same
        return list(dict.fromkeys(same + self.made_from(item.origins)))

    def made_from(self, source_nodes: Iterable[str]) -> list[int]:
        return [index for name in source_nodes for index in self._by_origin.get(name, ())]

    def locate(self, name: str, other: "Sheet | None") -> tuple[str, Unit] | None:
        """The id and unit here for a name in the other graph."""
        if found := self.tree.find(name):
            return found
        theirs = other.tree.find(name) if other else None
        if other is None or theirs is None:
            return None
        hits = (hit for index in span_of(theirs[1]) for hit in self.counterparts(index, other))
        return next(((self.tree.items[hit].id, hit) for hit in hits), None)

    @cached_property
    def _by_origin(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        # Backwards, as the last of the nodes that one became gives its result.
        for index, item in reversed(list(enumerate(self.tree.items))):
            for origin in item.origins:
                found.setdefault(origin, []).append(index)
        return found

    def _text(self, index: int) -> str:
        item, labels = self.diagram.spelled(self.tree.items[index]), self.diagram.labels
        outputs = (text for tensor in item.makes for text in (shown_name(tensor), labels.get(tensor, "")))
        names = (shown_name(item.id), "/".join(self.tree.scopes[index]), *item.members)
        return _folded("\n".join([item.title, *names, *item.lines, item.words, *outputs]))


def _folded(text: str) -> str:
    """So that 1x3x224 and [1, 3, 224] both find a shape as it is drawn."""
    for written, plain in ((", ", "x"), (",", "x"), ("×", "x"), ("[", ""), ("]", ""), (" = ", "=")):
        text = text.replace(written, plain)
    return text.casefold()
