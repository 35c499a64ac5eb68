"""To atc's parser the empty name is a tensor's name like any other, and a branch sees only one level up."""

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.operators import schema_of
from omforge.model.graphs import all_graphs, attribute, given_inputs, name_of, subgraphs
from omforge.model.record import Rewrite
from omforge.model.tensors import byte_size
from omforge.model.wire import LARGE_BYTES
from omforge.passes import build
from omforge.passes.common.sizes import axis_size
from omforge.passes.editor import Editor, is_used
from omforge.passes.legalize.regions import place_built
from omforge.passes.rule import ANY_OPERATOR, Declined, Outcome, graph_rule, rule

_GATES = {"GRU": 3, "LSTM": 4}
RELAY = "relay-outer-values"


@rule("name-empty-outputs", ANY_OPERATOR)
def name_empty_outputs(node: ir.Node, editor: Editor) -> Outcome:
    """Names or trims the outputs that a node leaves out, as atc would wire them to empty inputs."""
    if all(value.name for value in node.outputs) or not any(map(is_used, node.outputs)):
        return None
    count = 1 + max(index for index, value in enumerate(node.outputs) if value.name)
    if node.op_type == "Split" or subgraphs(node):
        count = len(node.outputs)  # here their number has a meaning
    return editor.add_node(
        node.op_type, node.inputs, node.attributes, outputs=count, domain=node.domain, version=node.version
    ).outputs


@rule("fill-empty-inputs", "Dropout", "GRU", "LSTM", "NonMaxSuppression", "Pad", "Resize", "Slice")
def fill_empty_inputs(node: ir.Node, editor: Editor) -> Outcome:
    """Gives a node inside a branch the defaults of the inputs that it leaves out."""
    schema = schema_of(node)
    if None not in node.inputs or node.graph is editor.graph or schema is None:
        return None
    inputs = [
        _default(node, editor, port.name) if value is None else value
        for port, value in zip(schema.inputs, node.inputs, strict=False)
    ]
    return (
        Declined("The size of the default is not known.") if None in inputs else editor.rebuild(node, inputs)
    )


def _default(node: ir.Node, editor: Editor, port: str) -> ir.Value | None:
    data = given_inputs(node)[0]
    match port:
        case "roi" | "scales":
            return editor.constant(np.zeros(0, np.float32))
        case "ratio" | "iou_threshold":
            return editor.constant(np.float32(0.5) if port == "ratio" else np.zeros(1, np.float32))
        case "max_output_boxes_per_class":
            return editor.constant([0])
        case "constant_value":
            return build.scalar_like(editor, 0, data)
        case "axes":
            starts = editor.facts(node.inputs[1])
            return None if starts.size is None else editor.constant(np.arange(starts.size), starts.dtype)
    return _recurrent_default(node, editor, port)


def _recurrent_default(node: ir.Node, editor: Editor, port: str) -> ir.Value | None:
    data, hidden = given_inputs(node)[0], attribute(node, "hidden_size")
    if hidden is None:
        return None
    directions, batch_first = (
        1 + (attribute(node, "direction") == "bidirectional"),
        attribute(node, "layout", 0),
    )
    fill = build.scalar_like(editor, 0, data)
    batch = build.reshape(editor, axis_size(editor, data, 1 - batch_first), [1])
    if port == "sequence_lens":
        fill, sizes = build.cast(editor, axis_size(editor, data, batch_first), ir.DataType.INT32), [batch]
    elif port == "B":
        sizes = [editor.constant([directions, 2 * _GATES[node.op_type] * hidden])]
    else:
        sizes = [
            *[editor.constant([directions]), batch][:: -1 if batch_first else 1],
            editor.constant([hidden]),
        ]
    return editor.add("Expand", fill, editor.add("Concat", *sizes, axis=0))


def out_of_reach(editor: Editor, value: ir.Value, graph: object, outer: object) -> bool:
    """Whether a node of `graph`, which lies in `outer`, reads `value` from further away than that."""
    if (tensor := value.const_value) is None:
        return value.graph is not graph and value.graph is not outer
    # Small constants are copied to where they are read, and the others stay in the main graph.
    return outer is not editor.graph and (
        tensor.dtype == ir.DataType.STRING or byte_size(tensor) >= LARGE_BYTES
    )


@graph_rule(RELAY)
def relay_outer_values(editor: Editor) -> None:
    """Hands a tensor down through nested If branches with an Identity in each."""
    # Innermost first, so that a relay is itself relayed where it has to be.
    for outer in reversed(all_graphs(editor.graph)[1:]):
        relays: dict[ir.Value, ir.Value] = {}
        for owner in [node for node in outer if node.op_type == "If"]:
            reads = (
                (node, port, value)
                for graph in subgraphs(owner)
                for node in graph
                for port, value in enumerate(node.inputs)
                if value is not None and out_of_reach(editor, value, graph, outer)
            )
            for node, port, value in reads:
                if value not in relays:
                    relays[value] = _relay(editor, owner, value)
                node.replace_input_with(port, relays[value])


def _relay(editor: Editor, owner: ir.Node, value: ir.Value) -> ir.Value:
    editor.root_name = name = name_of(owner)
    relay = editor.add("Identity", value)
    editor.record.add(Rewrite(RELAY, (name,), (name, *place_built(editor, owner.prepend))))
    return relay
