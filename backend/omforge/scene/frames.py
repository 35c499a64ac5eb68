"""Lay out each open block by itself, from the inside out. To the block round it, it is one large box.

All of this runs downwards. A horizontal drawing is measured sideways, and turned when it is put together.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

from omforge.scene.blocks.group import Group, Unit
from omforge.scene.blocks.tree import Tree, span_of
from omforge.scene.cards import Card, card_of, measure, title_width, weight_of
from omforge.scene.layout.arrange import Arrangement, arrange
from omforge.scene.layout.parts import Block, Net, Pulse, paced
from omforge.views.diagram import Diagram
from omforge.views.scene import PADDING, TITLE_HEIGHT

_MARGIN = 24
_INSET = 10
_INLET, _OUTLET = Block(0, 0, 0, 1, pin=-1), Block(0, 0, 0, 1, pin=1)


@dataclass
class Frame:
    """`blocks` are the group's children, then the lines that come in, then those that go out.

    `left` and `top` are where the arrangement lies in the frame.
    """

    group: Group
    cards: list[Card]
    inner: dict[int, "Frame"]
    blocks: list[Block]
    nets: dict[str, Net]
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


class Framer:
    def __init__(self, tree: Tree, diagram: Diagram) -> None:
        self._tree, self._labels = tree, diagram.labels
        # Like blocks are laid out once, and a block that stays as it is keeps its layout when another opens.
        self._known: dict[Hashable, Arrangement] = {}

    def whole(self, is_open: Callable[[Group], bool], horizontal: bool, pulse: Pulse) -> Frame:
        used: dict[Hashable, Arrangement] = {}

        def frame_of(group: Group) -> Frame:
            pulse()
            inner = {
                place: frame_of(child)
                for place, child in enumerate(group.children)
                if isinstance(child, Group) and is_open(child)
            }
            frame = self._arranged(group, inner, horizontal, used, pulse)
            if group is self._tree.root:
                frame.width, frame.height = (
                    frame.placed.width + 2 * _MARGIN,
                    frame.placed.height + 2 * _MARGIN,
                )
            else:
                _enclose(frame, title_width(card_of(self._tree, group, is_open=True)), horizontal)
            return frame

        frame = frame_of(self._tree.root)
        self._known = used
        return frame

    def _arranged(
        self,
        group: Group,
        inner: dict[int, Frame],
        horizontal: bool,
        used: dict[Hashable, Arrangement],
        pulse: Pulse,
    ) -> Frame:
        tree = self._tree
        cards, blocks = [], []
        sources: dict[str, tuple[int, int]] = {}
        targets: dict[str, list[int]] = {}
        for place, child in paced(enumerate(group.children), pulse):
            cards.append(card_of(tree, child, is_open=place in inner))
            made = tree.makes(child)
            block, offsets = self._block(child, cards[-1], made, inner.get(place), horizontal)
            blocks.append(block)
            sources.update((tensor, (place, offset)) for tensor, offset in zip(made, offsets, strict=True))
            for tensor in tree.reads(child):
                targets.setdefault(tensor, []).append(place)
        ports, end = {}, span_of(group).stop
        for tensor in [tensor for tensor in targets if tensor not in sources]:
            ports[tensor], sources[tensor] = len(blocks), (len(blocks), 0)
            blocks.append(_INLET)
        for tensor in [t for t in sources if t not in ports and tree.readers[t][-1] >= end]:
            ports[tensor] = len(blocks)
            targets.setdefault(tensor, []).append(len(blocks))
            blocks.append(_OUTLET)

        nets = {t: Net(source, tuple(targets[t]), offset) for t, (source, offset) in sources.items()}
        inlets = {
            (number, target): inner[target].offset(tensor)
            for number, (tensor, net) in enumerate(nets.items() if inner else ())
            for target in net.targets
            if target in inner
        }
        key = (tuple(blocks), tuple(nets.values()), tuple(inlets.items()))
        placed = used.get(key) or self._known.get(key) or arrange(blocks, key[1], inlets, pulse)
        used[key] = placed
        return Frame(group, cards, inner, blocks, nets, placed, ports)

    def _block(
        self, unit: Unit, card: Card, made: list[str], frame: Frame | None, horizontal: bool
    ) -> tuple[Block, list[int]]:
        weight = weight_of(self._tree, unit)
        if frame is None:
            return measure(card, tuple(self._labels.get(tensor, "") for tensor in made), weight, horizontal)
        lean = frame.width // 2 - frame.axis
        block = Block(frame.width, frame.height, frame.width, weight, lean=lean, frame=True)
        return block, [frame.offset(tensor) for tensor in made]


def _enclose(frame: Frame, title: int, horizontal: bool) -> None:
    """Size the frame, with its title in the top left corner and clear of the lines that come in."""
    placed, title = frame.placed, title + 2 * PADDING
    entries = [placed.corners[port][0] for port in frame.ports.values() if frame.blocks[port] is _INLET]
    if horizontal:
        frame.left, frame.top = TITLE_HEIGHT + 2, 0 if entries else _INSET
    else:
        frame.left = max(_INSET, title - min(entries, default=title))
        frame.top = TITLE_HEIGHT - (_INSET if entries else -2)
    frame.width = max(frame.left + placed.width + _INSET, 0 if horizontal else title)
    frame.height = max(frame.top + placed.height + 2, title if horizontal else 0)
