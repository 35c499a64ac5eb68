"""Lay out each open block by itself. To the block round it, it is one large box.

All of this runs downwards. A horizontal drawing is measured sideways, and turned when it is put together.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from omforge.scene.blocks.group import Group, Unit
from omforge.scene.blocks.tree import Tree, span_of
from omforge.scene.cards import Card, card_of, measure, title_width, weight_of
from omforge.scene.layout.arrange import Arrangement, arrange
from omforge.scene.layout.parts import Block, Net, Pulse, paced
from omforge.scene.lines import Line, Ways, lines_from
from omforge.views.diagram import Diagram
from omforge.views.scene import PADDING, TITLE_HEIGHT

_MARGIN = 24
_INSET = 10


class _Brief(NamedTuple):
    """What a group is laid out from. `opened` are its open blocks by place, and the rest goes by tensor."""

    group: Group
    opened: dict[int, Group]
    targets: Ways
    entering: dict[str, int]  # the place at which it comes in
    leaving: dict[str, int]
    ranks: dict[str, int]  # its place from the left, outside the frame


@dataclass
class Frame:
    """`blocks` are the group's children, then the lines that come in, then those that go out.

    `lines` and `nets` go together. `left` and `top` are where the arrangement lies in the frame.
    """

    group: Group
    cards: list[Card]
    inner: dict[int, "Frame"]
    blocks: list[Block]
    lines: list[Line]
    nets: list[Net]
    placed: Arrangement
    ports: dict[str, int]
    left: int = _MARGIN
    top: int = _MARGIN
    width: int = 0
    height: int = 0

    @cached_property
    def axis(self) -> int:
        return self.left + self.placed.trunk

    def offset(self, tensor: str) -> int:
        """How far to the right of the axis the tensor crosses the frame."""
        return self.placed.corners[self.ports[tensor]][0] - self.placed.trunk

    def ranks_at(self, places: Collection[int]) -> dict[int, dict[str, int]]:
        """For each of these children, the order from the left of the tensors that enter or leave it.

        Those whose far end is one plain box tie, as that takes them in any order.
        """
        xs: dict[int, dict[str, int]] = {place: {} for place in places}
        ties: dict[Hashable, int] = {}
        for line, net, paths in zip(self.lines, self.nets, self.placed.routes, strict=True):
            ways = dict(zip(net.targets, paths, strict=True))
            for tensor, targets in line.tensors.items():
                if net.source in xs:
                    way = (net.source, *targets) if xs.keys().isdisjoint(targets) else tensor
                    xs[net.source][tensor] = ties.setdefault(way, paths[0][0])
                for target in xs.keys() & targets:
                    origin = tensor if net.source in xs else net.source
                    xs[target][tensor] = ties.setdefault(("into", target, origin), ways[target][-2])
        return {place: _ranked(own) for place, own in xs.items()}


class Framer:
    def __init__(self, tree: Tree, diagram: Diagram) -> None:
        self._tree, self._diagram = tree, diagram
        # Like blocks are laid out once, and a block that stays as it is keeps its layout when another opens.
        self._known: dict[Hashable, Arrangement] = {}
        self._used: dict[Hashable, Arrangement] = {}

    def whole(self, is_open: Callable[[Group], bool], horizontal: bool, pulse: Pulse) -> Frame:
        def frame_of(group: Group, ranks: dict[str, int]) -> Frame:
            pulse()
            brief = self._brief(group, is_open, ranks, pulse)
            orders = self._orders(brief, horizontal, pulse)
            inner = {place: frame_of(child, orders.get(place, {})) for place, child in brief.opened.items()}
            frame = self._arranged(brief, inner, horizontal, pulse)
            if group is not self._tree.root:
                card = card_of(self._tree, self._diagram, group, is_open=True)
                _enclose(frame, title_width(card), horizontal)
            return frame

        self._used = {}
        frame = frame_of(self._tree.root, {})
        frame.width, frame.height = frame.placed.width + 2 * _MARGIN, frame.placed.height + 2 * _MARGIN
        self._known = self._used
        return frame

    def _orders(self, brief: _Brief, horizontal: bool, pulse: Pulse) -> dict[int, dict[str, int]]:
        """A sketch, with plain boxes for the open blocks, tells each in what order its lines come and go."""
        arrivals = Counter(place for places in brief.targets.values() for place in places)
        if all(arrivals[place] < 2 and len(self._tree.makes(own)) < 2 for place, own in brief.opened.items()):
            return {}
        return self._arranged(brief, {}, horizontal, pulse).ranks_at(brief.opened)

    def _arranged(self, brief: _Brief, inner: dict[int, Frame], horizontal: bool, pulse: Pulse) -> Frame:
        group, opened, targets, entering, leaving, ranks = brief
        cards, blocks, lines, nets = [], [], [], list[Net]()
        for place, child in paced(enumerate(group.children), pulse):
            card = card_of(self._tree, self._diagram, child, is_open=place in opened)
            made = {tensor: targets[tensor] for tensor in self._tree.makes(child)}
            own = lines_from(card, made, opened, self._tree, self._diagram.labels)
            block, exits = self._block(child, card, own, inner.get(place), horizontal)
            cards.append(card)
            blocks.append(block)
            lines += own
            for line, (offset, room) in zip(own, exits, strict=True):
                nets.append(Net(place, line.targets, offset, room))
        for pin, tensors in ((-1, entering), (1, leaving)):
            blocks += (Block(0, 0, 0, 1, pin=pin, rank=ranks.get(tensor, 0)) for tensor in tensors)
        for tensor, place in entering.items():
            lines.append(Line({tensor: targets[tensor]}))
            nets.append(Net(place, tuple(targets[tensor])))
        inlets = {
            (number, target): inner[target].offset(tensor)
            for number, line in enumerate(lines if inner else ())
            for tensor, places in line.tensors.items()
            for target in places
            if target in inner
        }
        key = (tuple(blocks), tuple(nets), tuple(inlets.items()))
        placed = self._used.get(key) or self._known.get(key) or arrange(blocks, nets, inlets, pulse)
        self._used[key] = placed
        return Frame(group, cards, inner, blocks, lines, nets, placed, entering | leaving)

    def _brief(
        self, group: Group, is_open: Callable[[Group], bool], ranks: dict[str, int], pulse: Pulse
    ) -> _Brief:
        tree, targets = self._tree, Ways()
        for place, child in paced(enumerate(group.children), pulse):
            for tensor in tree.reads(child):
                targets.setdefault(tensor, []).append(place)
        span = span_of(group)
        foreign = (tensor for tensor in targets if tree.maker[tensor] not in span)
        entering = {tensor: place for place, tensor in enumerate(foreign, len(group.children))}
        made = () if group is tree.root else tree.makes(group)
        leaving = {tensor: place for place, tensor in enumerate(made, len(group.children) + len(entering))}
        for tensor, place in leaving.items():
            targets.setdefault(tensor, []).append(place)
        opened = {at: own for at, own in enumerate(group.children) if isinstance(own, Group) and is_open(own)}
        return _Brief(group, opened, targets, entering, leaving, ranks)

    def _block(
        self, unit: Unit, card: Card, lines: list[Line], frame: Frame | None, horizontal: bool
    ) -> tuple[Block, list[tuple[int, int]]]:
        """With the offset and the room of each line."""
        weight = weight_of(self._tree, unit)
        if frame is None:
            return measure(card, tuple([line.label for line in lines]), weight, horizontal)
        lean = frame.width // 2 - frame.axis
        block = Block(frame.width, frame.height, frame.width, weight, lean=lean, frame=True)
        return block, [(frame.offset(tensor), 0) for line in lines for tensor in line.tensors]


def _ranked(xs: dict[str, int]) -> dict[str, int]:
    ranks = {x: rank for rank, x in enumerate(sorted(set(xs.values())))}
    return {tensor: ranks[x] for tensor, x in xs.items()}


def _enclose(frame: Frame, title: int, horizontal: bool) -> None:
    """Size the frame, with its title in the top left corner and clear of the lines that come in."""
    placed, title = frame.placed, title + 2 * PADDING
    entries = [placed.corners[port][0] for port in frame.ports.values() if frame.blocks[port].pin < 0]
    if horizontal:
        frame.left, frame.top = TITLE_HEIGHT + 2, 0 if entries else _INSET
    else:
        frame.left = max(_INSET, title - min(entries, default=title))
        frame.top = TITLE_HEIGHT + (-6 if entries else 2)
    frame.width = max(frame.left + placed.width + _INSET, 0 if horizontal else title)
    frame.height = max(frame.top + placed.height + 2, title if horizontal else 0)
