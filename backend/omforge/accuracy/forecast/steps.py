"""A prepared model as the emulator's program: one small model to a node."""

from pathlib import Path

import onnx
import onnx_ir as ir
from onnx import helper, numpy_helper

from omforge.accuracy.emulator.program import DECIDING, Array, Format, Kind, Program, Step, Stored
from omforge.accuracy.fragment import Fragment
from omforge.accuracy.randomness import is_random
from omforge.accuracy.runnable import Runnable
from omforge.model.analysis.operators import RESHAPING
from omforge.model.graphs import attribute, given_inputs, name_of, subgraphs, values_read, walk
from omforge.model.run import RunError

NARROW_TYPES = {Format.FLOAT16: onnx.TensorProto.FLOAT16, Format.BFLOAT16: onnx.TensorProto.BFLOAT16}
_REARRANGING = RESHAPING | {"DepthToSpace", "Identity", "SpaceToDepth", "Transpose"}
_STEPPING = {"Ceil", "Floor", "Round"}
_COMPARING = {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}
_CHOOSING = {
    *("ArgMax", "ArgMin", "Hardmax", "Mod"),
    *("DynamicQuantizeLinear", "NonMaxSuppression", "NonZero", "QuantizeLinear", "Sign", "TopK", "Unique"),
}
# Probabilities that are all next to 0 say the same however far they are from each other.
_LEAST_PROBABILITY = 0.01


def make_program(model: ir.Model, proto: onnx.ModelProto, weights_root: Path) -> Program:
    """`proto` is the model with its large weights in files."""
    outputs = tuple(map(name_of, model.graph.outputs))
    writer = _StepWriter(model, proto)
    steps = [writer.step(node, written) for node, written in zip(model.graph, proto.graph.node, strict=True)]
    return Program(
        steps=_scheduled(steps, outputs),
        weights={tensor.name: _weight(tensor, weights_root) for tensor in proto.graph.initializer},
        outputs=outputs,
        floors={
            name_of(value): _LEAST_PROBABILITY for value in model.graph.outputs if _is_probability(value)
        },
        casters={to: _caster(dtype) for to, dtype in NARROW_TYPES.items()},
        weights_root=str(weights_root),
    )


class _StepWriter:
    def __init__(self, model: ir.Model, proto: onnx.ModelProto) -> None:
        self._graph, self._proto = model.graph, proto
        self._models: dict[object, bytes] = {}

    def step(self, node: ir.Node, proto: onnx.NodeProto) -> Step:
        alone = onnx.NodeProto()
        alone.CopyFrom(proto)
        if subgraphs(node):
            values = list(dict.fromkeys(value for value in values_read(node) if value.graph is self._graph))
            slots = tuple(node.inputs.index(value) if value in node.inputs else -1 for value in values)
            ports = tuple(map(name_of, values))
        else:
            values = given_inputs(node)
            slots = tuple(slot for slot, name in enumerate(proto.input) if name)
            ports = tuple(f"in{slot}" for slot in slots)
            alone.input[:] = [name and f"in{slot}" for slot, name in enumerate(proto.input)]
            alone.output[:] = [name and f"out{slot}" for slot, name in enumerate(proto.output)]
            alone.name = proto.name if is_random(proto) else ""
        key = alone.SerializeToString(), tuple(repr(value.type) for value in values)
        if key not in self._models:
            self._models[key] = self._model(node, alone, dict(zip(ports, values, strict=True)))
        inputs, outputs = tuple(map(name_of, values)), tuple(filter(None, proto.output))
        output_slots = tuple(slot for slot, name in enumerate(proto.output) if name)
        return Step(proto.name, _kind(node), self._models[key], ports, slots, inputs, output_slots, outputs)

    def _model(self, node: ir.Node, alone: onnx.NodeProto, inputs: dict[str, ir.Value]) -> bytes:
        model = onnx.ModelProto(opset_import=self._proto.opset_import, functions=self._proto.functions)
        model.graph.name = "step"
        model.graph.node.append(alone)
        for port, value in inputs.items():
            dtype = value.const_value.dtype if value.const_value is not None else ir.DataType.FLOAT
            declared = model.graph.input.add(name=port).type
            ir.serde.serialize_type_into(declared, value.type or ir.TensorType(dtype))
        for name in filter(None, alone.output):
            model.graph.output.add(name=name)
        made = [(name_of(value), value) for inner in walk([node]) for value in inner.outputs]
        named = [*made, *inputs.items(), *zip(alone.output, node.outputs, strict=True)]
        dtypes = {name: value.dtype.value for name, value in named if value.dtype}
        return Runnable(model, str, dtypes).proto.SerializeToString()


def _kind(node: ir.Node) -> Kind:
    if node.op_type in _REARRANGING:
        return Kind.REARRANGES
    if node.op_type == "Gather":
        return Kind.LOOKS_UP
    if not any(value.dtype and value.dtype.is_floating_point() for value in given_inputs(node)[:1]):
        return Kind.PLAIN
    if node.op_type in _STEPPING or (
        node.op_type == "Cast" and ir.DataType(attribute(node, "to")).is_integer()
    ):
        return Kind.STEPS
    if node.op_type == "Equal" and len({v for v in given_inputs(node) if not v.is_initializer()}) < 2:
        return Kind.PLAIN  # a test for a marker or for NaN, which noise does not come near
    if node.op_type in _COMPARING:
        return Kind.COMPARES
    with_indices = node.op_type == "MaxPool" and len(node.outputs) > 1
    return Kind.CHOOSES if with_indices or node.op_type in _CHOOSING else Kind.PLAIN


def _scheduled(steps: list[Step], outputs: tuple[str, ...]) -> list[Step]:
    read_later, decided_by, scheduled = set(outputs), set[str](), []
    for step in reversed(steps):
        leads = step.kind in DECIDING or not decided_by.isdisjoint(step.outputs)
        if leads:
            decided_by.update(step.inputs)
        frees = tuple(name for name in (*step.inputs, *step.outputs) if name not in read_later)
        read_later.update(step.inputs)
        scheduled.append(step._replace(frees=frees, leads_to_decision=leads))
    return scheduled[::-1]


def _weight(tensor: onnx.TensorProto, root: Path) -> Stored | Array:
    dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
    if dtype.isbuiltin != 1:
        raise RunError(f"onnxruntime cannot be handed the weight '{tensor.name}', which is {dtype}")
    if not tensor.external_data:
        return numpy_helper.to_array(tensor)
    place = {entry.key: entry.value for entry in tensor.external_data}
    return Stored(str(root / place["location"]), int(place["offset"]), dtype, tuple(tensor.dims))


def _is_probability(value: ir.Value) -> bool:
    node = value.producer()
    while node is not None and node.op_type in _REARRANGING | {"Gather", "Resize", "Slice"}:
        node = given_inputs(node)[0].producer()
    return node is not None and node.op_type in ("Sigmoid", "HardSigmoid")


def _caster(dtype: int) -> bytes:
    f = Fragment(13)
    f.Cast(f.Cast("x", to=dtype), to=onnx.TensorProto.FLOAT, output="y")
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in "xy")
    graph = helper.make_graph(f.take(), "round", [x], [y])
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", f.opset)])
    return model.SerializeToString()
