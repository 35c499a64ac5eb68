"""Turn the rewritten graph into a model that can be written."""

import re

import onnx_ir as ir

from omforge import __version__
from omforge.model.graphs import all_graphs, name_of, sort_graph, walk
from omforge.model.record import Rewrite
from omforge.model.wire import LARGE_BYTES
from omforge.passes.editor import Editor

MEND_NAMES = "mend-node-name"
# These split an entry in one of atc's flags or side files.
_SEPARATORS = re.compile(r"[:;,=\s\"'#\[\]\x00-\x1f]")
_OLDEST_IR_VERSION = 8  # the one that goes with opset 18


def finish(editor: Editor) -> ir.Model:
    graphs, original = all_graphs(editor.graph), editor.copy.original
    _mend_names(editor)
    for graph in graphs:
        sort_graph(graph)
        _place_constants(editor, graph)
    for graph in graphs:
        made = (value for node in graph for value in node.outputs)
        for value in (*graph.inputs, *graph.initializers.values(), *made):
            if not (value.is_graph_output() and editor.facts(value).shape is None):
                editor.analysis.stamp(value)
            elif value.shape is not None:
                value.shape = ir.Shape([None] * len(value.shape)) if len(value.shape) else value.shape
    domains = {"", *(node.domain for graph in graphs for node in graph)}
    editor.graph.opset_imports.update({d: version for d, version in editor.opsets.items() if d in domains})
    called = any(node.op_identifier() in original.functions for graph in graphs for node in graph)
    if called:
        editor.graph.opset_imports.update(editor.opsets)
    return ir.Model(
        editor.graph,
        ir_version=max(original.ir_version, _OLDEST_IR_VERSION),
        producer_name="omforge",
        producer_version=__version__,
        domain=original.domain,
        model_version=original.model_version,
        doc_string=original.doc_string,
        functions=list(original.functions.values()) if called else (),
        metadata_props=dict(original.metadata_props),
    )


def _place_constants(editor: Editor, graph: ir.Graph) -> None:
    """Small ones go where they are read. Large ones go to the main graph, where atc finds external data."""
    local: dict[ir.Value, ir.Value] = {}
    for node in graph:
        for index, value in enumerate(node.inputs):
            if value is None or (tensor := value.const_value) is None:
                continue
            if graph is editor.graph or tensor.dtype == ir.DataType.STRING or tensor.nbytes >= LARGE_BYTES:
                editor.graph.initializers[name_of(value)] = value
                continue
            if value not in local:
                local[value] = ir.Value(
                    name=editor.copy.value_names.claim(name_of(value)), const_value=tensor
                )
                graph.register_initializer(local[value])
            node.replace_input_with(index, local[value])


def _mend_names(editor: Editor) -> None:
    """atc makes a node of each input, so a node named like one is a duplicate."""
    reserved = {name_of(value) for graph in all_graphs(editor.graph) for value in graph.inputs}
    for node in walk(editor.graph):
        old = name = name_of(node)
        while name in reserved or _SEPARATORS.search(name):
            name = editor.copy.node_names.claim(_SEPARATORS.sub("_", name))
        if name != old:
            node.name = name
            editor.record.add(Rewrite(MEND_NAMES, (old,), (name,)))
