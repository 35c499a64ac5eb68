"""Which operators have a parser plugin, at which opsets, and the forms that the plugins reject."""

from onnx.helper import get_attribute_value


def _span(first, last=18):
    return set(range(first, last + 1))


# The vendor operators that register under both the default domain and npu.
NPU = """NPUAddRmsNorm NPUFastGelu NPUFusedAttentionScore NPUGeglu NPUGroupNormSilu NPURmsNorm NPURotaryMul
    NPUScaledMaskedSoftmax"""
ATTENTION = "NPUPromptFlashAttention NPUIncreFlashAttention"
DEFAULT_DOMAIN = {
    """Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization Cast Ceil
    Celu Clip Concat ConstantOfShape Conv ConvTranspose Cos Cosh CumSum DepthToSpace Det Div Dropout Einsum
    Elu Equal Erf Exp Expand EyeLike Flatten Floor GRU Gather GatherElements GatherND Gemm GlobalAveragePool
    GlobalLpPool GlobalMaxPool Greater Hardmax Identity If InstanceNormalization LRN LSTM LeakyRelu Less
    LessOrEqual Log LogSoftmax LpPool MatMul Max MaxPool Mean Min Mul Multinomial Neg Not Or PRelu Pad Pow
    RandomNormal RandomNormalLike RandomUniform RandomUniformLike Range Reciprocal ReduceL1 ReduceL2
    ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Relu Reshape RoiAlign
    Round ScatterND Selu Shape Sigmoid Sign Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth Split
    Sqrt Squeeze Sub Sum Tan Tanh Tile TopK Transpose Unsqueeze Where Xor""": _span(8),
    "Compress IsNaN MeanVarianceNormalization NonZero OneHot Shrink TfIdfVectorizer": _span(9),
    "IsInf Mod NonMaxSuppression Resize ReverseSequence ThresholdedRelu": _span(10),
    """BitShift ConcatFromSequence ScatterElements SequenceAt SequenceConstruct SequenceEmpty SequenceErase
    SequenceInsert SequenceLength SplitToSequence Unique""": _span(11),
    "SoftmaxCrossEntropyLoss": _span(12),
    "HardSwish Trilu": _span(14),
    "Bernoulli CastLike": _span(15),
    "LayerNormalization": _span(17),
    "BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Col2Im Mish": {18},
    "GreaterOrEqual": {8} | _span(12),
    "GridSample": {11} | _span(16),
    "HardSigmoid": {1, 6} | _span(8),
    "LpNormalization MaxRoiPool ReduceSumSquare": {1} | _span(8),
    "MaxUnpool": {9} | _span(11),
    "Scatter": _span(9, 11),
    "Upsample": {8, 9} | _span(11, 16),
    "AscendAntiQuant AscendDequant AscendQuant AscendRequant": _span(8, 22),
    "FlashAttentionTik": _span(8),  # as if its add-on package were installed
    NPU: _span(11),
    ATTENTION: _span(11, 16) | {19},
}
PLUGINS = {
    f"ai.onnx::{opset}::{name}"
    for names, opsets in DEFAULT_DOMAIN.items()
    for name in names.split()
    for opset in opsets
} | {f"npu::1::{name}" for name in f"{NPU} {ATTENTION} NPUGeluV2".split()}


def is_rejected(node, opset):
    """Whether the operator's plugin fails on this node's attributes or ports."""
    given = {attribute.name: get_attribute_value(attribute) for attribute in node.attribute}
    # A Conv's spatial rank is read from whichever of these it has.
    spatial = [len(given[name]) for name in ("kernel_shape", "strides", "dilations") if name in given]
    spatial += [len(given["pads"]) // 2] if "pads" in given else []
    rank = max(spatial, default=0)
    rejected = {
        "ArgMax": given.get("select_last_index") == 1,
        "ArgMin": given.get("select_last_index") == 1,
        "AveragePool": rank > 3,
        "Clip": opset >= 11 and len(node.input) < 2,
        "Conv": not spatial or (rank == 3 and given.get("auto_pad", b"").startswith(b"SAME")),
        "ConvTranspose": "kernel_shape" not in given,
        "DepthToSpace": given.get("blocksize", 2) < 2,
        "GatherND": given.get("batch_dims", 0) != 0,
        "If": set(given) != {"then_branch", "else_branch"},
        "LRN": given.get("size", 1) % 2 == 0,
        "LpPool": rank > 3,
        "MaxPool": rank > 3 or given.get("storage_order") == 1 or len(node.output) > 1,
        "Resize": opset >= 11 and len(node.input) < 3,
        "ScatterND": given.get("reduction") == b"mul",
        "Transpose": "perm" not in given,
        "Upsample": given.get("mode", b"nearest") not in (b"nearest", b"linear"),
    }
    if node.op_type == "NPUPromptFlashAttention":
        wired = len(node.input) in (3, 5, 7, 9, 12) and all(node.input)
        return not (wired and {"num_heads", "input_layout"} <= set(given))
    return rejected.get(node.op_type, False)
