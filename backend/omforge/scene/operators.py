"""What is known of an operator from its name alone: its family, its schema, and what its ports are called."""

from collections.abc import Mapping, Sequence
from functools import cache

import onnx_ir as ir
from onnx import defs

from omforge.views.scene import Family

_MEMBERS = {
    Family.LAYER: """Attention Conv ConvInteger ConvTranspose DeformConv Einsum GRU Gemm LSTM MatMul
        MatMulInteger QLinearConv QLinearMatMul RNN""",
    Family.ACTIVATION: """Celu Clip Elu Erf Gelu HardSigmoid HardSwish Hardmax LeakyRelu LogSoftmax Mish
        PRelu Relu Selu Shrink Sigmoid Softmax Softplus Softsign Swish Tanh ThresholdedRelu""",
    Family.NORMALIZATION: """BatchNormalization GroupNormalization InstanceNormalization LRN
        LayerNormalization LpNormalization MeanVarianceNormalization RMSNormalization""",
    Family.POOLING: """ArgMax ArgMin AveragePool GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample
        LpPool MaxPool MaxRoiPool MaxUnpool NonMaxSuppression ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp
        ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Resize RoiAlign TopK
        Upsample""",
    Family.MOVEMENT: """CenterCropPad Col2Im Compress Concat ConstantOfShape DepthToSpace Dropout Expand
        EyeLike Flatten Gather GatherElements GatherND Identity NonZero OneHot Pad Range Reshape
        ReverseSequence Scatter ScatterElements ScatterND Slice SpaceToDepth Split Squeeze TensorScatter Tile
        Transpose Trilu Unique Unsqueeze""",
    Family.SHAPE: "Constant Shape Size",
    Family.QUANTIZATION: "Cast CastLike DequantizeLinear DynamicQuantizeLinear QuantizeLinear",
    Family.CONTROL: "If Loop Scan SequenceMap",
}
_FAMILIES = {name: family for family, names in _MEMBERS.items() for name in names.split()}


def family_of(node: ir.Node) -> Family:
    return Family.CUSTOM if node.domain else family_named(node.op_type)


@cache
def family_named(operator: str) -> Family:
    return _FAMILIES.get(operator, Family.ARITHMETIC) if defs.has(operator) else Family.CUSTOM


def schema_of(node: ir.Node, opsets: Mapping[str, int]) -> defs.OpSchema | None:
    return _schema(node.op_type, node.domain, opsets.get(node.domain, 0))


@cache
def defaults_of(schema: defs.OpSchema | None) -> dict[str, ir.Attr]:
    formals = sorted(schema.attributes.items()) if schema else ()
    return {
        name: ir.serde.deserialize_attribute(own.default_value)
        for name, own in formals
        if own.default_value.type
    }


def input_role(node: ir.Node, index: int, opsets: Mapping[str, int]) -> str:
    schema = schema_of(node, opsets)
    return _role(schema.inputs if schema else (), index)


def output_role(node: ir.Node, index: int, opsets: Mapping[str, int]) -> str:
    schema = schema_of(node, opsets)
    return _role(schema.outputs if schema else (), index)


@cache
def _schema(operator: str, domain: str, version: int) -> defs.OpSchema | None:
    try:
        return defs.get_schema(operator, min(version, defs.onnx_opset_version()), domain)
    except defs.SchemaError:
        return None


def _role(formals: Sequence[defs.OpSchema.FormalParameter], index: int) -> str:
    last = len(formals) - 1
    if 0 <= last <= index and formals[last].option == defs.OpSchema.FormalParameterOption.Variadic:
        return f"{formals[last].name}[{index - last}]"
    return formals[index].name if index <= last else f"[{index}]"
