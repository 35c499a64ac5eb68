"""What the inspector says about a compiled model and its operators."""

from collections.abc import Iterable, Iterator

from omforge.toolchain.logs.source_map import SourceMap
from omforge.toolchain.om.attributes import Tensor, Value, numbers, strings
from omforge.toolchain.om.graph import CompiledModel
from omforge.toolchain.om.summary import summarise
from omforge.toolchain.om.value_text import attribute_entries, origin_text, tensor_text
from omforge.toolchain.om.wiring import Node
from omforge.views.compiled import ENGINE_NAMES
from omforge.views.details import Entry, Link, NodeDetails, sections_of
from omforge.views.scene import Graph
from omforge.views.units import size_text

_MOST_LINKS = 200


def model_page(model: CompiledModel) -> NodeDetails:
    facts = [Entry(label, value="\n".join(lines)) for label, lines in summarise(model).facts().items()]
    sections = sections_of(("As built", facts), ("Attributes", attribute_entries(model.attributes)))
    return NodeDetails("Compiled model", model.name, "read from atc's output", sections)


def operator_page(node: Node, source_map: SourceMap) -> NodeDetails:
    operator = node.operator
    attributes = operator.attributes()
    internal = {name: value for name, value in attributes.items() if name.startswith(("_", operator.name))}
    own = {name: value for name, value in attributes.items() if name not in internal}
    sections = sections_of(
        ("On the device", _placement(node, source_map)),
        ("Made from", _origins(node, source_map)),
        ("Inputs", _inputs(node, _port_names(attributes, "input"))),
        ("Outputs", _outputs(node, _port_names(attributes, "output"))),
        ("Attributes", attribute_entries(own)),
        ("atc's own attributes", attribute_entries(internal)),
    )
    engine = f"runs on {ENGINE_NAMES[operator.engine]}" if operator.engine else "runs no kernel"
    return NodeDetails(operator.type, operator.name, engine, sections)


def _placement(node: Node, source_map: SourceMap) -> Iterator[Entry]:
    operator = node.operator
    facts = {
        "Library": operator.library,
        "Stream": str(operator.stream) if operator.stream >= 0 else "",
        "Workspace": size_text(operator.workspace_bytes) if operator.workspace_bytes else "",
        "Gear": source_map.gear(operator.name),
        "Graphs inside": "\n".join(operator.subgraphs),
    }
    yield from (Entry(label, value=value) for label, value in facts.items() if value)
    if node.host:
        yield Entry("Inside", links=(Link(node.host.id, node.host.id),))


def _origins(node: Node, source_map: SourceMap) -> Iterator[Entry]:
    originals = node.operator.originals
    if sources := source_map.sources(originals):
        yield Entry(
            "In Source", links=tuple(Link(name, name, Graph.SOURCE) for name in sources[:_MOST_LINKS])
        )
    if originals != (node.operator.name,):
        yield Entry("As atc names them", value="\n".join(originals[:_MOST_LINKS]))


def _port_names(attributes: dict[str, Value], side: str) -> dict[int, str]:
    names, positions = attributes.get(f"_{side}_name_key"), attributes.get(f"_{side}_name_value")
    return dict(zip(numbers(positions), strings(names), strict=False))


def _tensor_entry(label: str, tensor: Tensor, links: Iterable[Link]) -> Entry:
    return Entry(label, value=tensor_text(tensor), note=origin_text(tensor), links=tuple(links))


def _inputs(node: Node, names: dict[int, str]) -> Iterator[Entry]:
    feeds = [feed for feed in node.feeds if feed is None or feed.port >= 0]
    for index, tensor in enumerate(node.operator.inputs):
        label, feed = names.get(index, str(index)), feeds[index] if index < len(feeds) else None
        if feed or tensor.used:
            yield _tensor_entry(label, tensor, [_link("from", feed.producer)] if feed else [])
        else:
            yield Entry(label, note="not given")
    if waits := [_link("after", feed.producer) for feed in node.feeds if feed and feed.port < 0]:
        yield Entry("Order only", links=tuple(waits[:_MOST_LINKS]))


def _outputs(node: Node, names: dict[int, str]) -> Iterator[Entry]:
    for index, tensor in enumerate(node.operator.outputs):
        readers = [_link("to", reader) for reader, port in node.readers if port == index]
        yield _tensor_entry(names.get(index, str(index)), tensor, readers[:_MOST_LINKS])


def _link(word: str, node: Node) -> Link:
    return Link(f"{word} {node.id}", node.id)
