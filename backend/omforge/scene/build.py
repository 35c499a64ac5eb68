"""A model's main graph as a scene."""

import onnx_ir as ir

from omforge.memory import collector_paused
from omforge.model.graphs import name_of
from omforge.scene.layout.arrange import arrange
from omforge.scene.layout.parts import Block, Net, Pulse, paced
from omforge.scene.outline import Card, Outline, outline_of, shortened
from omforge.scene.shapes import known_type_text
from omforge.views.progress import Progress, ProgressEvent, Stage
from omforge.views.scene import (
    LABEL_HEIGHT,
    LINE_HEIGHT,
    PADDING,
    TITLE_HEIGHT,
    Box,
    Family,
    Route,
    Scene,
    Wire,
)

# The worker has no fonts, so widths are generous guesses per character; the window elides what is left over.
_TITLE_CHARACTER, _LINE_CHARACTER = 8.4, 6.2
_LEAST_WIDTH = 88
_LABEL_LENGTH = 44
_MOST_LABELS = 4
_LABEL_DROP = 5
# Layers make the trunk, and the path of the data ends where only its shape is taken.
_LAYER_WEIGHT = 8
_SHAPE_READERS = ("Shape", "Size")

# A wire's label, its width, and how far right of its box's middle the wire leaves.
Outlet = tuple[str, int, int]


@collector_paused()
def build_scene(model: ir.Model, progress: Progress) -> Scene:
    working = ProgressEvent(Stage.DRAW)

    def pulse() -> None:
        progress(working)

    scene = _place(outline_of(model, pulse), model, pulse)
    progress(ProgressEvent(Stage.DRAW, finished=True))
    return scene


def _place(outline: Outline, model: ir.Model, pulse: Pulse) -> Scene:
    made: list[list[ir.Value]] = [[] for _ in outline.cards]
    for value, source in outline.sources.items():
        if value in outline.readers:
            made[source].append(value)
    blocks: list[Block] = []
    outlets: dict[ir.Value, Outlet] = {}
    for card, values in paced(zip(outline.cards, made, strict=True), pulse):
        block, own = _measure(card, [known_type_text(value, model) for value in values])
        blocks.append(block)
        outlets.update(zip(values, own, strict=True))
    nets = [Net(outline.sources[v], tuple(outline.readers[v]), outlet[2]) for v, outlet in outlets.items()]

    placed = arrange(blocks, nets, _LABEL_DROP + LABEL_HEIGHT + 1, pulse)

    order = sorted(range(len(blocks)), key=lambda index: placed.corners[index][::-1])
    moved = {old: new for new, old in enumerate(order)}
    boxes = [Box(*outline.cards[i], *placed.corners[i], *blocks[i][:2]) for i in paced(order, pulse)]
    wires = []
    for value, net, paths, offset in paced(
        zip(outlets, nets, placed.routes, placed.offsets, strict=True), pulse
    ):
        label, width, _ = outlets[value]
        box = boxes[moved[net.source]]
        routes = tuple(Route(moved[target], path) for target, path in zip(net.targets, paths, strict=True))
        ys = [y for path in paths for y in (path[1], path[-1])]
        label_x, label_y = box.x + box.width // 2 + offset, box.y + box.height + _LABEL_DROP
        bottom = max(*ys, label_y + LABEL_HEIGHT)
        wires.append(
            Wire(name_of(value), moved[net.source], routes, min(ys), bottom, label, label_x, label_y, width)
        )
    return Scene(tuple(boxes), tuple(wires), placed.width, placed.height)


def _measure(card: Card, labels: list[str]) -> tuple[Block, list[Outlet]]:
    texts = [_width(card.title, _TITLE_CHARACTER), *(_width(line, _LINE_CHARACTER) for line in card.lines)]
    width = max(_LEAST_WIDTH, max(texts) + 2 * PADDING)
    height = TITLE_HEIGHT + (len(card.lines) * LINE_HEIGHT + PADDING // 2 if card.lines else 0)
    # An input's box gives its type already.
    shown = len(labels) <= _MOST_LABELS and card.family is not Family.INPUT
    widths = [_width(shortened(label, _LABEL_LENGTH), _LINE_CHARACTER) if shown else 0 for label in labels]
    pitch = max([PADDING, *widths]) + PADDING
    width = max(width, pitch * (len(labels) - 1) + 4 * PADDING)
    offsets = [pitch * (2 * index + 1 - len(labels)) // 2 for index in range(len(labels))]
    weight = 0 if card.title in _SHAPE_READERS else _LAYER_WEIGHT if card.family is Family.LAYER else 1
    block = Block(width, height, max(width, pitch * len(labels)), weight)
    return block, list(zip(labels, widths, offsets, strict=True))


def _width(text: str, character: float) -> int:
    """Characters that take more bytes, such as Chinese ones, tend to take more room too."""
    return 2 * round((len(text) + len(text.encode())) * character / 4)
