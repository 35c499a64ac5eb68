"""What atc's ONNX parser takes, and the flags that name parts of the graph."""

import re
from collections import Counter

import onnx
from google.protobuf.message import DecodeError

from tests.standin.flags import chip_family
from tests.standin.operators import PLUGINS, is_rejected
from tests.standin.refusal import Refusal, invalid

FLOAT8 = {onnx.TensorProto.FLOAT8E4M3FN, onnx.TensorProto.FLOAT8E5M2}
TYPES = {*range(onnx.TensorProto.FLOAT, onnx.TensorProto.BFLOAT16 + 1), onnx.TensorProto.INT4}


def load_model(path):
    if not 0 < path.stat().st_size < 2**31:
        raise Refusal("E13015", f"File {path} has a size of {path.stat().st_size}, which is out of range.")
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError:
        raise Refusal("E13005", f"Failed to parse file {path}.") from None
    if not model.HasField("graph"):
        raise Refusal("E16004", "ONNX model has no graph.")
    for side, ports in (("input", real_inputs(model.graph)), ("output", model.graph.output)):
        if not ports:
            raise Refusal("E16001", f"The model has no {side} node.")
    # Local functions are never looked at, so a call to one fails like any unknown operator.
    opsets = {entry.domain or "ai.onnx": entry.version for entry in model.opset_import}
    _check_graph(model.graph, opsets, path.resolve().parent, outer=set())
    return model


def real_inputs(graph):
    """Each input's dimensions, with -1 for an open one. An initializer is no input, even if listed."""
    constants = {tensor.name for tensor in graph.initializer}
    return {
        port.name: [d.dim_value if d.HasField("dim_value") else -1 for d in port.type.tensor_type.shape.dim]
        for port in graph.input
        if port.name not in constants
    }


def _check_graph(graph, opsets, folder, outer):
    """`folder` is None in a branch, where external data is not looked for beside the model."""
    names = [node.name or f"{node.op_type}_{index}" for index, node in enumerate(graph.node)]
    for name, count in Counter([*real_inputs(graph), *names]).items():
        if count > 1:
            raise Refusal("E13009", f"Operator {name} already exists in the graph.")
    _check_plugins(graph, opsets)
    for port in graph.input:
        if port.type.tensor_type.elem_type not in TYPES | FLOAT8:
            raise Refusal("E19999", f"The type of input {port.name} is not supported.")
    for tensor in graph.initializer:
        _check_tensor(tensor, folder)
    own = {value.name for value in (*graph.input, *graph.initializer)}
    own.update(name for node in graph.node for name in node.output)
    for node in graph.node:
        _check_wiring(node, own, outer, in_branch=folder is None)
        if node.op_type == "Constant":
            _check_constant(node, folder)
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _check_graph(attribute.g, opsets, None, outer=own)
    for port in graph.output:
        if port.name not in own:
            raise Refusal("E19999", f"Output {port.name} has no producer in its graph.")


def _check_plugins(graph, opsets):
    missing = []
    for node in graph.node:
        domain = node.domain or "ai.onnx"
        if domain not in opsets:
            raise Refusal("E19999", f"The opset of domain[{domain}] has no responding version.")
        key = f"{domain}::{opsets[domain]}::{node.op_type}"
        if node.op_type != "Constant" and key not in PLUGINS:
            missing.append(f"No operator plugin is registered for Op: {node.name}, optype: {key}.")
    if missing:
        raise Refusal("E13010", *missing)
    for node in graph.node:
        if is_rejected(node, opsets[node.domain or "ai.onnx"]):
            raise Refusal("E11010", f"Failed to parse Op {node.name} with optype {node.op_type}.")


# Where the real parser goes on silently with a wrong graph, the stand-in refuses, so that a test sees it.
def _check_wiring(node, own, outer, in_branch):
    for name in node.input:
        if name and name not in own and name not in outer:
            raise Refusal("E19999", f"Input {name} of Op {node.name} has no producer within reach.")
        if not name and (in_branch or "" in own):
            raise Refusal("E19999", f"The empty input of Op {node.name} is taken for a tensor's name.")


def _check_constant(node, folder):
    if [attribute.name for attribute in node.attribute] != ["value"]:
        raise Refusal("E19999", f"Constant {node.name} has no attribute value, so it is empty.")
    _check_tensor(node.attribute[0].t, folder)


def _check_tensor(tensor, folder):
    external = tensor.data_location == onnx.TensorProto.EXTERNAL
    if tensor.data_type not in (TYPES | FLOAT8 if external else TYPES):
        raise Refusal("E19999", f"The type of tensor {tensor.name} is not supported.")
    if not external:
        return
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.pop("location", "")
    if folder is None or not (folder / location).is_file():
        raise Refusal("E13001", f"Failed to open file {location}.")
    if not all(value.isdigit() for value in entries.values()) or len(entries.keys() - {"offset"}) > 1:
        raise Refusal("E19999", f"The external data of {tensor.name} has a key that is not its length.")
    if sum(map(int, entries.values())) > (folder / location).stat().st_size:
        raise Refusal("E19999", f"The external data of {tensor.name} lies past the end of {location}.")


def check_named_parts(flags, graph):
    for name in filter(None, flags.get("input_fp16_nodes", "").split(";")):
        if name not in real_inputs(graph):
            raise _not_found(name, "input_fp16_nodes")
    outputs = [entry for entry in flags.get("out_nodes", "").split(";") if entry]
    _check_out_nodes(outputs, graph)
    text = flags.get("output_type", "")
    types = "FP32|FP16|UINT8|INT8|HIF4" + ("|HIF8|FP8E5M2|FP8E4M3FN" if chip_family(flags) == "950" else "")
    for entry in filter(None, text.split(";")):
        port, _, dtype = entry.rpartition(":")
        if not re.fullmatch(types, dtype) or (":" in text and port not in outputs):
            raise invalid("output_type", entry, "It is a type, or node:index:type for one of --out_nodes.")


def _check_out_nodes(entries, graph):
    if len({":" in entry for entry in entries}) > 1:
        raise invalid("out_nodes", ";".join(entries), "Nodes and output names cannot be mixed.")
    output_counts = {node.name: len(node.output) for node in graph.node}
    for entry in entries:
        name, colon, index = entry.partition(":")
        if colon and not index.isdigit():
            raise invalid("out_nodes", entry, "An entry is node:index.")
        if name not in (output_counts if colon else [port.name for port in graph.output]):
            raise _not_found(name, "out_nodes")
        if colon and int(index) >= output_counts[name]:
            raise invalid("out_nodes", entry, "The node has no such output.")


def _not_found(name, flag):
    return Refusal("E10016", f"Op name {name} specified in --{flag} is not found in the model.")
