"""The vendor's fused operators, which have no ONNX schema: their types and shapes."""

import onnx_ir as ir

from omforge.model.analysis.dims import Dim, floor_divide
from omforge.model.analysis.onnx_inference import Inferred
from omforge.model.analysis.operands import Lookup
from omforge.model.graphs import attribute, given_inputs

VENDOR_OPERATORS = ("NPUPromptFlashAttention", "FlashAttentionTik", "NPUGeglu", "NPUGroupNormSilu")


def is_vendor_operator(node: ir.Node) -> bool:
    return node.op_type in VENDOR_OPERATORS and node.domain in ("", "npu") and bool(given_inputs(node))


def vendor_outputs(node: ir.Node, facts: Lookup) -> list[Inferred]:
    first = facts(given_inputs(node)[0])
    shapes = _shapes(node, first.shape) if first.shape else []
    return [(first.dtype, shapes[i] if i < len(shapes) else None, None) for i in range(len(node.outputs))]


def _shapes(node: ir.Node, shape: tuple[Dim, ...]) -> list[tuple[Dim, ...]]:
    if node.op_type == "NPUGeglu":
        return [(*shape[:-1], floor_divide(shape[-1], 2))] * 2
    if node.op_type == "NPUGroupNormSilu":
        statistics = (shape[0], attribute(node, "num_groups") or attribute(node, "group", 0))
        return [shape, statistics, statistics]
    if attribute(node, "input_layout") == "BNSD_BSND" and len(shape) == 4:
        return [(shape[0], shape[2], shape[1], shape[3])]
    return [shape]
