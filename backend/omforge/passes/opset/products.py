"""The convolutions and matrix products that onnxruntime's optimiser has fused with their neighbours."""

import onnx_ir as ir

from omforge.model.graphs import attribute, optional_input
from omforge.passes import build
from omforge.passes.editor import Editor
from omforge.passes.opset.draft import ConversionError
from omforge.passes.opset.expansion import expansion
from omforge.passes.opset.forms import operands, plus, shape_of, with_number
from omforge.passes.rule import Outcome

# Each activation's attributes, in the order of its parameters.
ACTIVATIONS = {
    **dict.fromkeys(("HardSwish", "Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"), ()),
    **dict.fromkeys(("Elu", "LeakyRelu", "ThresholdedRelu"), ("alpha",)),
    "HardSigmoid": ("alpha", "beta"),
}
_HARD_SWISH_SINCE = 14


@expansion("expand-fused-activation", "com.microsoft::FusedConv", "com.microsoft::FusedGemm")
def expand_fused_activation(node: ir.Node, editor: Editor) -> Outcome:
    """Writes FusedConv and FusedGemm as Conv or Gemm, and the sum and activation after it."""
    own = {name: attr for name, attr in node.attributes.items() if not name.startswith("activation")}
    product = editor.add_node(
        node.op_type.removeprefix("Fused"), [*operands(node, 2), optional_input(node, 2)], own
    ).outputs[0]
    result, activation = plus(editor, product, optional_input(node, 3)), attribute(node, "activation")
    named = [attribute(node, f"activation_{name}") for name in ("alpha", "beta")]
    parameters = attribute(node, "activation_params", named)
    if not activation:
        return result
    if activation == "Clip" and "activation_params" in node.attributes:
        return editor.add("Clip", result, *(build.scalar_like(editor, p, result) for p in parameters))
    if activation not in ACTIVATIONS:
        raise ConversionError(f"Its activation, {activation}, is not one that omforge knows.")
    attributes = dict(zip(ACTIVATIONS[activation], parameters, strict=False))
    version = max(editor.opset, _HARD_SWISH_SINCE) if activation == "HardSwish" else None
    return editor.add_node(activation, [result], attributes, version=version).outputs


@expansion("expand-fused-matmul", "com.microsoft::FusedMatMul", "com.microsoft::TransposeMatMul")
def expand_fused_matmul(node: ir.Node, editor: Editor) -> Outcome:
    """Writes FusedMatMul as Transpose, MatMul and Mul."""
    factors = []
    for side, value in zip("AB", operands(node, 2), strict=True):
        batch_first, transposed = attribute(node, f"transBatch{side}"), attribute(node, f"trans{side}")
        if (batch_first or transposed) and (rank := len(shape_of(editor, value))) > 1:
            order = [*range(1, rank - 1), 0, rank - 1] if batch_first else list(range(rank))
            if transposed:
                order[-2:] = order[-1], order[-2]
            value = editor.add("Transpose", value, perm=order)
        factors.append(value)
    product, alpha = editor.add("MatMul", *factors), attribute(node, "alpha", 1)
    return product if alpha == 1 else with_number(editor, "Mul", product, alpha)
