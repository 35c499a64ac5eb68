"""Everything that the inspector says about one box."""

import inspect
import re
from collections.abc import Iterable, Iterator

import onnx_ir as ir
from onnx import defs

from omforge.model.graphs import name_of, walk
from omforge.model.record import RewriteRecord
from omforge.model.summary import real_inputs
from omforge.scene.attributes import MOST_LINKS, attribute_entries, node_link, nodes_entry, tensor_text
from omforge.scene.operators import input_role, output_role, schema_of
from omforge.scene.outline import outer_reads
from omforge.scene.shapes import known_type_text
from omforge.scene.values import constant_of
from omforge.views.details import Entry, Link, NodeDetails, Section
from omforge.views.scene import Family, Graph, port_id, shown_name


def node_details(model: ir.Model, name: str, record: RewriteRecord | None) -> NodeDetails:
    """`name` is a node's, at any depth, or the id of an input's or output's box."""
    node = next((node for node in walk(model.graph) if node.name == name), None)
    if node is None:
        return _port_details(model, name)
    schema = schema_of(node, model.opset_imports)
    function = model.functions.get(node.op_identifier())
    sections = _sections(
        ("Attributes", attribute_entries(node, schema)),
        ("Inputs", _inputs(node, model)),
        ("Outputs", _outputs(node, model)),
        ("Function", [] if function is None else [nodes_entry(function.name, function, linked=False)]),
        ("Inside", _owner(node, model.graph)),
        ("What the passes did", _history(name, record) if record else []),
        ("About the operator", _documentation(schema)),
    )
    if function is not None:
        origin = "local function"
    else:
        origin = f"version {schema.since_version}" if schema else "not a standard ONNX operator"
    return NodeDetails(node.op_type, name, f"{node.domain or 'ai.onnx'}, {origin}", sections)


def _sections(*parts: tuple[str, Iterable[Entry]]) -> tuple[Section, ...]:
    return tuple(Section(title, listed) for title, entries in parts if (listed := tuple(entries)))


def _port_details(model: ir.Model, box_id: str) -> NodeDetails:
    graph, name = model.graph, shown_name(box_id)
    read = (value for node in graph for value in outer_reads(node))
    for family, title, values in (
        (Family.INPUT, "Model input", real_inputs(graph)),
        (Family.OUTPUT, "Model output", graph.outputs),
        (Family.MISSING, "Missing tensor", (value for part in (read, graph.outputs) for value in part)),
    ):
        if box_id == port_id(family, name) and (value := next((v for v in values if v.name == name), None)):
            links = _source_links(value, graph) + _reader_links(value, graph)
            others = tuple(link for link in links if link.target != box_id)
            entry = Entry("", value=_value_text(value, model), note=_fault(value), links=others)
            return NodeDetails(title, name, sections=_sections(("Tensor", [entry])))
    return NodeDetails("Not in this graph", name)


def _inputs(node: ir.Node, model: ir.Model) -> Iterator[Entry]:
    roles = [(input_role(node, index, model.opset_imports), value) for index, value in enumerate(node.inputs)]
    roles += [("captured", value) for value in dict.fromkeys(outer_reads(node)) if value not in node.inputs]
    for role, value in roles:
        if value is None:
            yield Entry(role, note="not given")
        else:
            yield Entry(
                role,
                name_of(value),
                _value_text(value, model),
                _fault(value),
                _source_links(value, model.graph),
            )


def _outputs(node: ir.Node, model: ir.Model) -> Iterator[Entry]:
    for index, value in enumerate(node.outputs):
        links = _reader_links(value, model.graph)
        note = "" if links else "the subgraph's result" if value.is_graph_output() else "not used"
        if len(value.consumers()) > MOST_LINKS:
            note = f"{len(value.consumers()):,} readers, of which the first {MOST_LINKS}"
        yield Entry(
            output_role(node, index, model.opset_imports),
            name_of(value),
            known_type_text(value, model),
            note,
            links,
        )


def _value_text(value: ir.Value, model: ir.Model) -> str:
    tensor = constant_of(value)
    return known_type_text(value, model) if tensor is None else tensor_text(tensor)


def _fault(value: ir.Value) -> str:
    defined = value.producer() is not None or value.is_graph_input() or value.is_initializer()
    return "" if defined else "nothing produces this"


def _source_links(value: ir.Value, main: ir.Graph) -> tuple[Link, ...]:
    if (producer := value.producer()) is not None:
        return (node_link(producer, "from "),)
    if value.is_graph_input() and value.graph is main and not value.is_initializer():
        return (Link("from the model's input", port_id(Family.INPUT, name_of(value))),)
    return ()


def _reader_links(value: ir.Value, main: ir.Graph) -> tuple[Link, ...]:
    links = [node_link(node, "to ") for node in value.consumers()[:MOST_LINKS]]
    if value.is_graph_output() and value.graph is main:
        links.append(Link("to the model's output", port_id(Family.OUTPUT, name_of(value))))
    return tuple(links)


def _owner(node: ir.Node, main: ir.Graph) -> Iterator[Entry]:
    if node.graph is not main:
        owners = [outer for outer in walk(main) if outer is not node and node in walk([outer])]
        yield Entry("", links=tuple(map(node_link, owners)))


def _history(name: str, record: RewriteRecord) -> Iterator[Entry]:
    rules = dict.fromkeys(rewrite.rule for rewrite in record.history(name))
    origins, successors = record.origins(name), record.successors(name)
    if rules:
        yield Entry("Rules", value="\n".join(rules))
    else:
        yield Entry("", note="No rule replaced this node.")
    for graph, names in ((Graph.SOURCE, origins), (Graph.PREPARED, successors)):
        links = tuple(Link(found, found, graph) for found in names[:MOST_LINKS])
        note = "" if links else "no node"
        if len(names) > MOST_LINKS:
            note = f"{len(names):,} nodes, of which the first {MOST_LINKS}"
        yield Entry(f"In {graph.title()}", note=note, links=links)


def _documentation(schema: defs.OpSchema | None) -> Iterator[Entry]:
    """Schemas are hard-wrapped Markdown. Prose is unwrapped, and lists and code keep their lines."""
    text = inspect.cleandoc(schema.doc or "") if schema else ""
    for index, part in enumerate(re.split(r"```\w*", text)):
        if index % 2:
            yield Entry("", value=inspect.cleandoc(part))
            continue
        prose = re.sub(r"\[([^]]+)\]\(\S+?\)", r"\1", part).replace("`", "").replace("**", "")
        for paragraph in filter(str.strip, re.split(r"\n\s*\n", prose)):
            yield Entry("", note=re.sub(r"\s*\n(?!\s*(?:[-*]|\d\.) )\s*", " ", paragraph.strip()))
