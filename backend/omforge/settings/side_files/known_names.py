"""Names to complete. Both lists vary by CANN release, so a name outside them is not thereby wrong."""

GRAPH_PASSES = (
    "AABiasaddConvFusion",
    "AddLayerNormFusionPass",
    "BatchMatMulTransposeFusionPass",
    "Conv2DWinogradFusionPass",
    "ConvBatchnormFusionPass",
    "ConvCastFusionPass",
    "ConvConcatFusionPass",
    "ConvScaleFusionPass",
    "ConvWeightCompressFusionPass",
    "GroupNormFusionPass",
    "LayerNormFusionPass",
    "LayerNormONNXFusionPass",
    "MatMulBiasAddFusionPass",
    "MatmulCastFusionPass",
    "PadConv2dFusionPass",
    "PadMaxPoolFusionPass",
    "ReshapeTransposeFusionPass",
    "SameInputConv2dPass",
    "SoftmaxFusionPass",
    "SplitConvConcatFusionPass",
    "TransposeReshapeFusionPass",
)
UB_PASSES = (
    "ATbeMatmulElemwiseFusionPass",
    "TbeAippCommonFusionPass",
    "TbeAippConvReluMaxpoolingFusion",
    "TbeConv2DEltwisePass",
    "TbeConvDoubleInFusionPass",
    "TbeConvFixPipeFusionPass",
    "TbeConvReluMaxpoolingFusionPass",
    "TbeDepthwiseConvElemwiseFusionPass",
    "TbeEltwiseCastFusionPass",
    "TbeEltwiseFusionPass",
    "TbeMatmulFixPipeFusionPass",
    "TbeMultiOutputFusionPass",
    "TbeReduceElemwiseFusionPass",
)
ALWAYS_ON_PASSES = (
    "AReduceMeanFusionPass",
    "AReduceSumFusionPass",
    "CommonLSTMFusionPass",
    "ConstToAttrPass",
    "DepthwiseFusionPass",
    "EinsumPass",
    "FusedBatchnormFusionPass",
    "PackFusionPass",
    "TransdataCastFusionPass",
)
PASSES = ("ALL", *GRAPH_PASSES, *UB_PASSES)

# ONNX types that atc knows under another name, which is the one that these files must use.
ASCEND_TYPE_OF = {
    "And": "LogicalAnd",
    "AveragePool": "AvgPoolV2",
    "BatchNormalization": "BatchNorm",
    "Clip": "ClipByValue",
    "Conv": "Conv2D",
    "ConvTranspose": "Conv2DTranspose",
    "CumSum": "Cumsum",
    "Div": "RealDiv",
    "GRU": "CommonGRU",
    "Gather": "GatherV2",
    "GatherND": "GatherNd",
    "Gemm": "MatMulV2",
    "GridSample": "GridSampler2D",
    "InstanceNormalization": "InstanceNorm",
    "LSTM": "CommonLSTM",
    "LayerNormalization": "LayerNorm",
    "LogSoftmax": "LogSoftmaxV2",
    "Max": "Maximum",
    "Min": "Minimum",
    "NonMaxSuppression": "NonMaxSuppressionV6",
    "Not": "LogicalNot",
    "Or": "LogicalOr",
    "RoiAlign": "ROIAlign",
    "Softmax": "SoftmaxV2",
}
_OTHER_TYPES = """
    Abs Add ArgMaxV2 BatchMatMul BatchMatMulV2 Cast ConcatD Conv3D Cos DepthwiseConv2D Einsum Elu Erf Exp
    GatherElements Gelu GlobalAveragePool HardSigmoid HardSwish LeakyRelu Log LpNormV2 MatMul MaxPoolV3 Mish
    Mul Neg PRelu PadV3 Pow Reciprocal ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Relu Resize
    ResizeNearestNeighborV2 Rsqrt ScatterElements SelectV2 Sigmoid Sin Softplus Sqrt StridedSliceV2 Sub Tanh
    TopK Transpose
"""
ASCEND_TYPES = tuple(sorted({*ASCEND_TYPE_OF.values(), *_OTHER_TYPES.split()}))
