"""Work out the outputs of a node whose inputs are all constant."""

import os
from collections.abc import Sequence

import numpy as np
import onnx
import onnx_ir as ir

from omforge.model.analysis.facts import SMALL_ELEMENTS, Facts, is_float
from omforge.model.analysis.kernels import find_kernel
from omforge.model.analysis.onnx_inference import detached_proto
from omforge.model.analysis.operands import Lookup
from omforge.model.analysis.operators import RESHAPING, has_effects
from omforge.model.graphs import given_inputs, subgraphs
from omforge.model.summary import QUANTISED_OPERATORS
from omforge.model.tensors import Array, ComputedTensor, DiskTensor, tensor_of

_MAX_DEFERRED_STEPS = 16
MAX_RUNTIME_ELEMENTS = 1 << 24  # onnxruntime cannot be interrupted, so it gets no large work
# Their size depends on the data, but is never much more than the data's own.
_BOUNDED_BY_INPUT = frozenset({"Compress", "NonZero", "Unique"})
# onnxruntime strays from ONNX's definition for some attributes of these, or loses digits.
_NOT_TRUSTED = frozenset({"Attention", "AveragePool", "DFT", "LpPool", "STFT"})
_IR_VERSION = 10


def evaluate(node: ir.Node, facts: Lookup) -> list[ir.TensorProtocol] | None:
    """None if it cannot be done. Large results wait until they are written, one at a time."""
    inputs = [facts(value) for value in given_inputs(node)]
    tensors = [known.tensor for known in inputs if known.tensor is not None]
    outputs = [facts(value) for value in node.outputs]
    if len(tensors) < len(inputs) or not _evaluable(node, facts, inputs + outputs):
        return None
    kernel, shape, dtype = find_kernel(node, facts, outputs[0]), outputs[0].static_shape, outputs[0].dtype
    if kernel is None or shape is None or dtype is None:
        return _run_in_onnxruntime(node, facts, outputs)
    if node.op_type in RESHAPING and isinstance(tensors[0], DiskTensor):
        return [tensors[0].reshaped(shape)]

    def compute() -> Array:
        # Floats overflow to infinity, as they would at run time; an integer division by zero has no value.
        with np.errstate(all="ignore", divide="ignore" if is_float(dtype) else "raise"):
            arrays = [t.numpy() if f.array is None else f.array for f, t in zip(inputs, tensors, strict=True)]
            return np.asarray(kernel(*arrays), dtype.numpy()).reshape(shape)

    cannot_fail = node.op_type != "Gather" and (node.op_type != "Div" or is_float(dtype))
    is_large = (outputs[0].size or 0) > SMALL_ELEMENTS  # asked first, as most results are small
    if is_large and cannot_fail and may_wait(result := ComputedTensor(compute, dtype, shape, tensors)):
        result.rearranged = tensors[0] if node.op_type in (*RESHAPING, "Transpose") else None
        return [result]
    try:
        return [tensor_of(np.array(compute(), order="C"), dtype)]
    except (ArithmeticError, IndexError, ValueError):
        return None


def may_wait(tensor: ComputedTensor) -> bool:
    """Whether it is worth computing only when it is written, and its recipe is short enough for that."""
    return tensor.size > SMALL_ELEMENTS and tensor.steps <= _MAX_DEFERRED_STEPS


def _evaluable(node: ir.Node, facts: Lookup, ports: Sequence[Facts]) -> bool:
    # A quantised weight stays quantised: folding would quadruple it, and hide what kind of model this is.
    if node.op_type in QUANTISED_OPERATORS or subgraphs(node) or has_effects(node, facts):
        return False
    return all(port.dtype not in (None, ir.DataType.STRING) for port in ports)


def _run_in_onnxruntime(node: ir.Node, facts: Lookup, outputs: list[Facts]) -> list[ir.TensorProtocol] | None:
    inputs = {f"i{index}": facts(value) for index, value in enumerate(node.inputs) if value is not None}
    sized = [*inputs.values(), *([] if node.op_type in _BOUNDED_BY_INPUT else outputs)]
    if node.op_type in _NOT_TRUSTED or any(p.size is None or p.size > MAX_RUNTIME_ELEMENTS for p in sized):
        return None
    if any(port.dtype is None or port.dtype.numpy().isbuiltin != 1 for port in (*inputs.values(), *outputs)):
        return None
    feeds = {name: port.tensor.numpy() for name, port in inputs.items() if port.tensor is not None}
    if node.op_type == "Mod" and not feeds["i1"].all():
        return None
    proto = detached_proto(node)
    if not all(proto.output):
        return None
    graph = onnx.helper.make_graph(
        [proto],
        "fold",
        [onnx.helper.make_tensor_value_info(name, port.dtype or 0, None) for name, port in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in proto.output],
    )
    imports = [onnx.helper.make_opsetid(node.domain, node.version or 1)]
    model = onnx.helper.make_model(graph, opset_imports=imports, ir_version=_IR_VERSION)

    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports on the user's work to its maker
    import onnxruntime  # only here: most models fold without it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        results = session.run(None, feeds)
    except Exception:  # its errors share no base class; a node that it cannot run simply stays
        return None
    return [ir.Tensor(np.asarray(result)) for result in results]
