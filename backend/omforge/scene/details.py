"""Everything that the inspector says about one box."""

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import onnx_ir as ir
from onnx import defs

from omforge.model.graphs import all_graphs, name_of, optional_input, subgraphs, values_read
from omforge.model.record import RewriteRecord
from omforge.model.summary import real_inputs
from omforge.scene.attributes import MOST_LINKS, attribute_entries, node_link, tensor_text, weight_links
from omforge.scene.changes import summary_of
from omforge.scene.layout.parts import Pulse, paced
from omforge.scene.operators import input_role, output_role, schema_of
from omforge.scene.outline import Outline
from omforge.scene.values import constant_of, type_text
from omforge.settings.model_summary import ModelSummary, Port
from omforge.views.details import Entry, Link, NodeDetails, sections_of
from omforge.views.diagram import Diagram
from omforge.views.scene import Family, port_id, shape_text, shown_name
from omforge.views.units import size_text

METADATA, DOCUMENTATION = "Metadata", "About the operator"
_LONGEST_TEXT = 4000


class ModelPages:
    """The source's pages get a `record` too, and what is `inferred`, once those exist."""

    def __init__(
        self,
        model: ir.Model,
        outline: Outline,
        name: str,
        summary: ModelSummary,
        record: RewriteRecord | None,
    ) -> None:
        self.record = record
        self.inferred: Mapping[ir.Value, str] = {}
        self._model, self._name, self._summary = model, name, summary
        self._outline, self._nodes = outline, outline.nodes

    def diagram(self, pulse: Pulse) -> Diagram:
        outline = self._outline
        labels = {name: self._type_of(value) for name, value in paced(outline.tensors.items(), pulse)}
        return Diagram(outline.items, self.page, labels, outline.spelled)

    def page(self, name: str) -> NodeDetails:
        """`name` is a node's, at any depth, the id of an input's or output's box, or "" for the model."""
        model, node = self._model, self._nodes.get(name)
        if node is None:
            return self._port_page(name) if name else _summary_page(self._name, self._summary, model)
        schema = schema_of(node, model.opset_imports)
        sections = sections_of(
            ("Attributes", attribute_entries(node, schema)),
            ("Inputs", self._inputs(node)),
            ("Outputs", self._outputs(node)),
            ("What the passes did", _history(name, self.record) if self.record else []),
            (METADATA, _metadata(node)),
            (DOCUMENTATION, _documentation(schema)),
        )
        if node.op_identifier() in model.functions:
            origin = "local function"
        else:
            origin = f"version {schema.since_version}" if schema else "not a standard ONNX operator"
        return NodeDetails(node.op_type, name, f"{node.domain or 'ai.onnx'}, {origin}", sections)

    def weight(self, name: str, slot: str) -> tuple[str, ir.TensorProtocol] | None:
        """The name and tensor behind a link with a slot."""
        if (node := self._nodes.get(name)) is None:
            return None
        if (attr := node.attributes.get(slot)) is not None:
            return (f"{name}.{slot}", attr.value) if attr.type is ir.AttributeType.TENSOR else None
        value = optional_input(node, int(slot)) if slot.isdecimal() else None
        tensor = None if value is None else constant_of(value)
        return None if value is None or tensor is None else (name_of(value), tensor)

    def _type_of(self, value: ir.Value) -> str:
        return self.inferred.get(value) or type_text(value)

    def _port_page(self, box_id: str) -> NodeDetails:
        graph, name = self._model.graph, shown_name(box_id)
        read = (value for node in graph for value in _outer_reads(node))
        for family, title, values in (
            (Family.INPUT, "Model input", real_inputs(graph)),
            (Family.OUTPUT, "Model output", graph.outputs),
            (Family.MISSING, "Missing tensor", (value for part in (read, graph.outputs) for value in part)),
        ):
            if box_id == port_id(family, name) and (
                value := next((v for v in values if v.name == name), None)
            ):
                links = _source_links(value, graph) + _reader_links(value, graph)
                others = tuple(link for link in links if link.target != box_id)
                entry = Entry("", value=self._value_text(value), note=_fault(value), links=others)
                return NodeDetails(title, name, sections=sections_of(("Tensor", [entry])))
        return NodeDetails("Input of a subgraph", name)

    def _inputs(self, node: ir.Node) -> Iterator[Entry]:
        given = set(node.inputs)
        captured = [value for value in dict.fromkeys(_outer_reads(node)) if value not in given]
        values = [*node.inputs, *captured]
        for index, value in enumerate(values[:MOST_LINKS]):
            role = (
                input_role(node, index, self._model.opset_imports) if index < len(node.inputs) else "captured"
            )
            if value is None:
                yield Entry(role, note="not given")
                continue
            links = _source_links(value, self._model.graph)
            if index < len(node.inputs):
                links += weight_links(constant_of(value), node, str(index))
            yield Entry(role, name_of(value), self._value_text(value), _fault(value), links)
        if len(values) > MOST_LINKS:
            yield Entry("", note=f"and {len(values) - MOST_LINKS:,} more")

    def _outputs(self, node: ir.Node) -> Iterator[Entry]:
        for index, value in enumerate(node.outputs[:MOST_LINKS]):
            links = _reader_links(value, self._model.graph)
            note = "" if links else "the subgraph's result" if value.is_graph_output() else "not used"
            if len(value.consumers()) > MOST_LINKS:
                note = f"{len(value.consumers()):,} readers, of which the first {MOST_LINKS}"
            yield Entry(
                output_role(node, index, self._model.opset_imports),
                name_of(value),
                self._type_of(value),
                note,
                links,
            )

    def _value_text(self, value: ir.Value) -> str:
        tensor = constant_of(value)
        return self._type_of(value) if tensor is None else tensor_text(tensor)


def _summary_page(name: str, summary: ModelSummary, model: ir.Model) -> NodeDetails:
    facts = {
        "Nodes": f"{sum(summary.operators.values()):,}",
        "Weights": size_text(summary.weight_bytes),
        "Opset": ", ".join(f"{domain} {version}".strip() for domain, version in summary.opsets.items()),
        "IR version": str(model.ir_version),
        "Made by": summary.producer,
    }
    sections = sections_of(
        ("Overview", (Entry(label, value=value) for label, value in facts.items() if value)),
        ("Inputs", _ports(Family.INPUT, summary.inputs)),
        ("Outputs", _ports(Family.OUTPUT, summary.outputs)),
        (METADATA, _metadata(model)),
        ("Operators", (Entry(op, value=f"{count:,}") for op, count in summary.operators.items())),
    )
    return NodeDetails("Model", name, "Select a node to see its details.", sections)


def _metadata(holder: ir.Model | ir.Node) -> Iterator[Entry]:
    said = {"description": holder.doc_string, **holder.metadata_props}
    for key, text in islice(said.items(), MOST_LINKS):
        if text:
            yield Entry(key, note=text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…")


def _ports(family: Family, ports: Sequence[Port]) -> Iterator[Entry]:
    for port in ports[:MOST_LINKS]:
        kind = port.dtype if port.shape is None else f"{port.dtype} {shape_text(port.shape)}"
        yield Entry(port.name, value=kind, links=(Link("show in the graph", port_id(family, port.name)),))


def _outer_reads(node: ir.Node) -> list[ir.Value]:
    """The node's inputs, and the values from outside that the graphs inside it capture."""
    inner = {graph for root in subgraphs(node) for graph in all_graphs(root)}
    return [value for value in values_read(node) if value.graph not in inner]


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


def _history(name: str, record: RewriteRecord) -> Iterator[Entry]:
    rules = dict.fromkeys(rewrite.rule for rewrite in record.history(name))
    yield from (Entry(rule, note=summary_of(rule)) for rule in rules)
    if not rules:
        yield Entry("", note="No rule replaced this node.")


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
