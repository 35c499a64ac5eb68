"""What a box says, and the room that it needs."""

import re
from functools import lru_cache
from typing import NamedTuple

from omforge.scene.blocks.group import Group, Unit, main_operators
from omforge.scene.blocks.tree import Tree, span_of
from omforge.scene.layout.parts import Block, side_by_side
from omforge.views.diagram import Diagram
from omforge.views.scene import (
    HANDLE_WIDTH,
    LABEL_HEIGHT,
    LINE_HEIGHT,
    PADDING,
    PORTS,
    TITLE_HEIGHT,
    Family,
    Form,
)

LABEL_DROP = 5
# The worker has no fonts, so widths are generous guesses per character; the window elides what is left over.
_TITLE_CHARACTER, _LINE_CHARACTER = 8.4, 6.0
_LEAST_WIDTH, _LEAST_LABEL = 88, 48
_CAPTION_LENGTH, _LINE_LENGTH, _LABEL_LENGTH, _SIZE_LENGTH = 26, 36, 52, 16
_MOST_LINES = 7
# Layers make the trunk, and side work has no part in it.
_WEIGHTS = {Family.LAYER: 8, Family.SHAPE: 0}


class Card(NamedTuple):
    title: str
    family: Family
    form: Form
    caption: str = ""
    lines: tuple[str, ...] = ()


def shortened(text: str, length: int) -> str:
    """Cut in the middle, and kept to one line."""
    if len(text) > length:
        text = f"{text[: length // 2]}…{text[-((length - 1) // 2) :]}"
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def card_of(tree: Tree, diagram: Diagram, unit: Unit, *, is_open: bool) -> Card:
    if isinstance(unit, int):
        item = diagram.spelled(tree.items[unit])
        title = shortened(item.title, _LINE_LENGTH)
        return Card(title, item.family, Form.NODE, _caption(tree, unit), _shown(item.lines, item.family))
    family = Family.SHAPE if tree.is_side_work(unit) else Family.BLOCK
    family = family if unit.host is None else tree.items[unit.host].family
    title = shortened(unit.title, _LINE_LENGTH)
    if is_open:
        return Card(title, family, Form.OPEN)
    count = f"{len(span_of(unit)):,} nodes"
    caption = f"{shortened(unit.caption, _CAPTION_LENGTH)}, {count}" if unit.caption else count
    if family is Family.SHAPE:
        return Card(title, family, Form.CLOSED, caption)
    return Card(title, family, Form.CLOSED, caption, (_contents(tree, unit),))


def weight_of(tree: Tree, unit: Unit) -> int:
    if isinstance(unit, int):
        return _WEIGHTS.get(tree.items[unit].family, 1)
    return sum([_WEIGHTS.get(item.family, 1) for item in tree.items[unit.start : unit.end]])


def title_width(card: Card) -> int:
    return _width(card.title, _TITLE_CHARACTER) + (0 if card.form is Form.NODE else HANDLE_WIDTH)


@lru_cache(maxsize=4096)
def label_of(text: str) -> tuple[str, int]:
    text = shortened(re.sub(r"[^ ×,\[\]=]+", lambda size: _brief(size[0]), text), _LABEL_LENGTH)
    return text, _width(text, _LINE_CHARACTER)


def _brief(size: str) -> str:
    """Long names and formulas of open sizes give way to the numbers: sequence_length becomes seq_len."""
    if size.lstrip("-").isdecimal():
        return size
    size = re.sub(r"[\w.]{11,}", lambda name: re.sub(r"([A-Za-z][a-z]{2})[a-z]{2,}", r"\1", name[0]), size)
    if len(size) > _SIZE_LENGTH or size.startswith("unk__"):  # a name that some tool's inference made up
        return "?"
    return f"({size})" if re.search(r"[-+*/]", size) else size


@lru_cache(maxsize=4096)
def measure(
    card: Card, labels: tuple[str | None, ...], weight: int, horizontal: bool
) -> tuple[Block, list[tuple[int, int]]]:
    """The box for the layout, whose lines run down, and the offset and the room of each of its lines.

    A line whose label is None has no room for one. An empty one has, so that little moves when it is known.
    """
    lines = [card.caption, *card.lines] if card.caption else card.lines
    texts = [title_width(card), *(_width(line, _LINE_CHARACTER) for line in lines)]
    width = max(_LEAST_WIDTH, max(texts) + 2 * PADDING)
    height = TITLE_HEIGHT + (len(lines) * LINE_HEIGHT + PADDING // 2 if lines else 0)
    widths = [0 if text is None else max(label_of(text)[1], _LEAST_LABEL) for text in labels]
    across, along = (height, width) if horizontal else (width, height)
    rooms = [(LABEL_HEIGHT if horizontal and own else own) + PADDING for own in widths]
    # In whatever order they leave, the outer ones must touch the box.
    across = max(across, 2 * ((sum(rooms) - min(rooms, default=0)) // 2 + PADDING))
    longest = max(widths, default=0)
    footer = LABEL_DROP + 1 + (longest if horizontal else min(longest, LABEL_HEIGHT))
    block = Block(across, along, max(across, sum(rooms)), weight, footer)
    return block, list(zip(side_by_side(rooms), rooms, strict=True))


@lru_cache(maxsize=4096)
def _shown(lines: tuple[str, ...], family: Family) -> tuple[str, ...]:
    if len(lines) > _MOST_LINES:
        lines = (*lines[: _MOST_LINES - 1], f"and {len(lines) - _MOST_LINES + 1} more")
    return tuple(label_of(line)[0] if family in PORTS else shortened(line, _LINE_LENGTH) for line in lines)


def _caption(tree: Tree, index: int) -> str:
    """What the frames round it leave unsaid of where it is, or else a name that says more than the title."""
    item, scope = tree.items[index], tree.scopes[index]
    if item.family in PORTS:
        return ""
    if scope:
        text = "/".join(part.partition(": ")[0] for part in scope[tree.homes[index].depth :])
    else:
        text = "" if item.title.casefold() in item.id.casefold() else item.id.lstrip("/")
    if len(text) > _CAPTION_LENGTH:
        tail = text[-_CAPTION_LENGTH:]
        text = f"…{tail.partition('/')[2] or tail[1:]}"
    return shortened(text, _LINE_LENGTH)


def _contents(tree: Tree, group: Group) -> str:
    """As many of its main operators as fit: "8 MatMul, 2 Softmax"."""
    text = ""
    for title, count in main_operators(tree.items[group.start : group.end]):
        longer = f"{text}, " * bool(text) + (f"{count:,} {title}" if count > 1 else title)
        if text and len(longer) > _LINE_LENGTH:
            break
        text = longer
    return shortened(text, _LINE_LENGTH)


def _width(text: str, character: float) -> int:
    """Characters that take more bytes, such as Chinese ones, tend to take more room too."""
    return 2 * round((len(text) + len(text.encode())) * character / 4)
