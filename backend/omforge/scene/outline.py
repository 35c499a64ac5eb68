"""What a graph's boxes say and what joins them, before anything has a place."""

from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import onnx_ir as ir

from omforge.model.graphs import all_graphs, given_inputs, name_of, subgraphs, values_read, walk
from omforge.model.summary import real_inputs
from omforge.scene.layout.parts import Pulse, paced
from omforge.scene.operators import family_of, input_role
from omforge.scene.values import constant_of, contents_text, is_weight, type_text
from omforge.views.scene import Family, port_id

_MOST_LINES = 7
_MOST_VALUES = 6
_CAPTION_LENGTH = 26
_LINE_LENGTH = 32


class Card(NamedTuple):
    """A box without its place. The first of its `lines` says where in the model it is."""

    id: str
    title: str
    family: Family
    lines: tuple[str, ...]
    members: tuple[str, ...] = ()


@dataclass
class Outline:
    """`sources` and `readers` hold indices of `cards`."""

    cards: list[Card] = field(default_factory=list)
    sources: dict[ir.Value, int] = field(default_factory=dict)
    readers: dict[ir.Value, list[int]] = field(default_factory=dict)

    def add(self, card: Card, reads: list[ir.Value], makes: list[ir.Value]) -> None:
        for value in dict.fromkeys(reads):
            self.readers.setdefault(value, []).append(len(self.cards))
        self.sources.update(dict.fromkeys(makes, len(self.cards)))
        self.cards.append(card)


def outline_of(model: ir.Model, pulse: Pulse) -> Outline:
    graph, outline = model.graph, Outline()
    reads = {node: outer_reads(node) for node in paced(graph, pulse)}
    read = {value for values in reads.values() for value in values}
    folded = {value for value in paced(read, pulse) if is_weight(value)}

    for value in real_inputs(graph):
        outline.add(_port(Family.INPUT, value), [], [value])
    for node, values in paced(reads.items(), pulse):
        if not node.outputs or any(v not in folded or v.is_graph_output() for v in node.outputs):
            weights = [value for value in values if value in folded]
            wired = [value for value in values if value not in folded and value.producer() is not node]
            outline.add(_card(node, weights, model), wired, list(node.outputs))
    for value in dict.fromkeys(graph.outputs):
        outline.add(_port(Family.OUTPUT, value), [] if value.is_initializer() else [value], [])
    for value in [value for value in outline.readers if value not in outline.sources]:
        outline.add(_port(Family.MISSING, value)._replace(lines=("nothing produces this",)), [], [value])
    return outline


def outer_reads(node: ir.Node) -> list[ir.Value]:
    """The node's inputs, and the values from outside that the graphs inside it capture."""
    inner = {graph for root in subgraphs(node) for graph in all_graphs(root)}
    if not inner:
        return given_inputs(node)
    return [value for value in values_read(node) if value.graph not in inner]


def shortened(text: str, length: int) -> str:
    """Cut in the middle, and kept to one line."""
    if len(text) > length:
        text = f"{text[: length // 2]}…{text[-((length - 1) // 2) :]}"
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _port(family: Family, value: ir.Value) -> Card:
    name, kind = name_of(value), type_text(value)
    lines = (shortened(kind, 2 * _LINE_LENGTH),) if kind else ()
    return Card(port_id(family, name), shortened(name, _LINE_LENGTH), family, lines)


def _card(node: ir.Node, weights: list[ir.Value], model: ir.Model) -> Card:
    lines = [_caption(node), *_weight_lines(node, set(weights), model)]
    if any(value.producer() is node for value in given_inputs(node)):
        lines.append("reads its own output")
    members = [name for value in weights for name in _makers(value)]
    if graphs := subgraphs(node):
        nested = [name_of(inner) for graph in graphs for inner in walk(graph)]
        lines.append(f"nodes inside: {len(nested):,}")
        members += nested
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [f"and {len(lines) - _MOST_LINES + 1} more"]
    shown = tuple(shortened(line, _LINE_LENGTH) for line in lines)
    return Card(name_of(node), shortened(node.op_type, _LINE_LENGTH), family_of(node), shown, tuple(members))


def _caption(node: ir.Node) -> str:
    """The end of the name, without the operator, which the title gives: "…attention/self/query"."""
    scope, _, last = name_of(node).rpartition("/")
    text = (scope if scope and last.rstrip("_0123456789") == node.op_type else name_of(node)).lstrip("/")
    if len(text) <= _CAPTION_LENGTH:
        return text
    tail = text[-_CAPTION_LENGTH:]
    return f"…{tail.partition('/')[2] or tail[1:]}"


def _weight_lines(node: ir.Node, weights: set[ir.Value], model: ir.Model) -> list[str]:
    """Neighbours that read the same share a line: "scale, B, mean, var (64)"."""
    texts = [
        (index, _weight_text(v)) for index, v in enumerate(node.inputs) if v is not None and v in weights
    ]
    return [
        f"{', '.join(input_role(node, index, model.opset_imports) for index, _ in same)} {text}"
        for text, same in groupby(texts, key=itemgetter(1))
    ]


def _weight_text(value: ir.Value) -> str:
    contents = contents_text(constant_of(value), _MOST_VALUES)
    if contents and len(contents) < _CAPTION_LENGTH:
        return f"= {contents}"
    return f"({type_text(value).removeprefix('float32 ')})"


def _makers(weight: ir.Value) -> list[str]:
    node = weight.producer()
    if node is None:
        return []
    feeders = (value.producer() for value in given_inputs(node))
    return [name_of(maker) for maker in (node, *feeders) if maker is not None]
