"""A model as onnxruntime must be given it, whole or in part, with taps on the tensors to compare."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import onnx
from onnx import helper

from omforge.accuracy.fragment import CONTRIB_DOMAIN, Fragment, names_read_by, subgraphs_of
from omforge.accuracy.randomness import fixed_draw, is_random
from omforge.accuracy.vendor_references import has_reference, reference_outputs
from omforge.model.run import Arrays

# Exporters stamp the newest format that they know, and onnxruntime refuses any newer than its own.
_IR_VERSION = 10


def shape_tap(name: str) -> str:
    return f"omforge::shape::{name}"


def value_tap(name: str) -> str:
    return f"omforge::value::{name}"


@dataclass(frozen=True)
class Segment:
    """The nodes that make `targets` from `pins`, the model's inputs and its constants."""

    targets: tuple[str, ...]
    nodes: tuple[onnx.NodeProto, ...]
    pins: frozenset[str]
    reads: frozenset[str]


class Runnable:
    """Takes over `proto`, and replaces its random and vendor operators.

    `noise_key` names the noise of a random node, and `dtypes` has what is known of tensors' types.
    """

    def __init__(self, proto: onnx.ModelProto, noise_key: Callable[[str], str], dtypes: Mapping[str, int]):
        self.proto = proto
        self._noise_key = noise_key
        self._dtypes = dtypes
        opset = max(
            (item.version for item in proto.opset_import if item.domain in ("", "ai.onnx")), default=1
        )
        self.fragment = Fragment(opset)
        proto.ir_version = _IR_VERSION
        for holder in (proto, *proto.functions):
            assert isinstance(holder, onnx.ModelProto | onnx.FunctionProto)
            if all(item.domain != CONTRIB_DOMAIN for item in holder.opset_import):
                holder.opset_import.add(domain=CONTRIB_DOMAIN, version=1)
        self._stand_in(proto.graph)
        for function in proto.functions:
            self._stand_in(function)

    @cached_property
    def positions(self) -> dict[str, int]:
        """For each tensor that a node of the main graph makes, that node's place."""
        return {name: at for at, node in enumerate(self.proto.graph.node) for name in node.output if name}

    def tapped(self, whole: Iterable[str], sampled: Iterable[str] = (), sample_size: int = 0) -> bytes:
        """The model, also giving `whole` tensors, and the shape and some elements of `sampled` ones."""
        model = onnx.ModelProto()
        model.CopyFrom(self.proto)
        outputs = {output.name for output in model.graph.output}
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in whole if name not in outputs)
        if wanted := set(sampled):
            f = self.fragment
            flat, size, spacing, one = map(f.constant, ([-1], sample_size, 30, 1))
            nodes = f.take()
            for node in self.proto.graph.node:
                nodes.append(node)
                for name in (name for name in node.output if name in wanted):
                    # One more than a multiple of 30 shares no factor with most axes, so it covers them all.
                    count = f.Size(name)
                    picks = f.count_to(count, f.Add(f.Mul(f.Div(count, size), spacing), one))
                    f.Gather(f.Reshape(name, flat), picks, output=value_tap(name))
                    f.Shape(name, output=shape_tap(name))
                    nodes += f.take()
                    model.graph.output.add(name=value_tap(name))
                    model.graph.output.add(name=shape_tap(name))
            del model.graph.node[:]
            model.graph.node.extend(nodes)
        return model.SerializeToString()

    def segment(self, targets: Iterable[str], boundary: Collection[str]) -> Segment:
        targets = tuple(targets)
        found = list({self.positions[name] for name in targets if name in self.positions})
        seen, reads = set(found), set[str]()
        for at in found:
            for name in names_read_by(self.proto.graph.node[at]):
                reads.add(name)
                if name not in boundary and name in self.positions and self.positions[name] not in seen:
                    seen.add(self.positions[name])
                    found.append(self.positions[name])
        nodes = tuple(self.proto.graph.node[at] for at in sorted(found))
        pins = frozenset(name for name in reads if name in boundary)
        return Segment(targets, nodes, pins, frozenset(reads).union(targets))

    def cut(self, segment: Segment, feeds: Arrays) -> onnx.ModelProto:
        """The segment as a model of its own. Its outputs are the value taps of the targets."""
        model = onnx.ModelProto(
            ir_version=_IR_VERSION, opset_import=self.proto.opset_import, functions=self.proto.functions
        )
        graph = model.graph
        graph.name = "segment"
        graph.initializer.extend(item for item in self.proto.graph.initializer if item.name in segment.reads)
        for name, array in feeds.items():
            dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
            graph.input.append(helper.make_tensor_value_info(name, dtype, array.shape))
        graph.node.extend(segment.nodes)
        # A pinned tensor may be made here too. Its readers get the pin, and what was made is only compared.
        made = {name: self.fragment.fresh_name() for name in segment.pins}
        for node in graph.node:
            node.output[:] = [made.get(name, name) for name in node.output]
        for name in segment.targets:
            self.fragment.Identity(made.get(name, name), output=value_tap(name))
            graph.output.add(name=value_tap(name))
        graph.node.extend(self.fragment.take())
        return model

    def _stand_in(self, body: onnx.GraphProto | onnx.FunctionProto) -> None:
        nodes: list[onnx.NodeProto] = []
        for node in body.node:
            for graph in subgraphs_of(node):
                self._stand_in(graph)
            if is_random(node):
                results = fixed_draw(self.fragment, node, self._noise_key(node.name), self._dtype(node))
            elif has_reference(node):
                results = reference_outputs(self.fragment, node, self._dtype(node))
            else:
                nodes.append(node)
                continue
            for result, name in zip(results, node.output, strict=False):
                self.fragment.Identity(result, output=name)
            nodes += self.fragment.take()
            nodes[-1].name = node.name
        if len(nodes) != len(body.node):
            del body.node[:]
            body.node.extend(nodes)

    def _dtype(self, node: onnx.NodeProto) -> int:
        known = (self._dtypes[name] for name in (node.output[0], *node.input[:1]) if name in self._dtypes)
        return next(known, onnx.TensorProto.FLOAT)


def forget_shapes(graph: onnx.GraphProto, *, inputs_too: bool = True) -> None:
    """An export's recorded shapes may be stale, or of another batch size, and onnxruntime trusts them."""
    del graph.value_info[:]
    for port in (*graph.output, *(graph.input if inputs_too else ())):
        if port.type.HasField("tensor_type"):
            port.type.tensor_type.ClearField("shape")
    for node in graph.node:
        if node.op_type != "Scan":  # which sizes its results by them
            for inner in subgraphs_of(node):
                forget_shapes(inner, inputs_too=False)
