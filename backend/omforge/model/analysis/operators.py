"""Families of ONNX operators, their schemas, and which nodes do more than compute."""

from functools import cache

import onnx
import onnx_ir as ir

from omforge.model.analysis.operands import Lookup
from omforge.model.graphs import optional_input, subgraphs


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


ASSUMED_OPSET = 18  # a model of other domains alone may not import ONNX's own
RANDOM = _names("Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike")
# Each output element depends on the input element at its own position and on nothing else.
UNARY = _names(
    "Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Cast Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu "
    "HardSigmoid HardSwish IsInf IsNaN LeakyRelu Log Mish Neg Not Reciprocal Relu Round Selu Shrink Sigmoid "
    "Sign Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu"
)
BROADCASTING = _names(
    "Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Max "
    "Mean Min Mod Mul Or Pow Sub Sum Where Xor"
)
COMMUTATIVE = _names("Add And BitwiseAnd BitwiseOr BitwiseXor Equal Mul Or Xor")
# The elements stay in their order; only the shape changes.
RESHAPING = _names("Flatten Reshape Squeeze Unsqueeze")
REDUCING = _names(
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare"
)


@cache
def find_schema(domain: str, op_type: str, version: int) -> onnx.defs.OpSchema | None:
    try:
        return onnx.defs.get_schema(op_type, version, domain)
    except (onnx.defs.SchemaError, TypeError):
        return None


def schema_of(node: ir.Node) -> onnx.defs.OpSchema | None:
    return None if node.version is None else find_schema(node.domain, node.op_type, node.version)


def has_effects(node: ir.Node, facts: Lookup) -> bool:
    """Random nodes, and operators that we do not know, must run exactly as often as the model says."""
    if node.op_type in RANDOM or schema_of(node) is None:
        return True
    if node.op_type == "Dropout":
        training = optional_input(node, 2)
        return training is not None and facts(training).ints != (0,)
    return any(has_effects(inner, facts) for graph in subgraphs(node) for inner in graph)


def attributes_key(node: ir.Node) -> tuple[object, ...]:
    """Equal for nodes whose attributes are the same, bit for bit."""
    return tuple(sorted((name, _value_key(attr)) for name, attr in node.attributes.data.items()))


def _value_key(attr: ir.Attr) -> object:
    if attr.type in (ir.AttributeType.INT, ir.AttributeType.INTS, ir.AttributeType.STRING):
        return attr.value
    if attr.type is ir.AttributeType.TENSOR and attr.value.size == 1 and attr.value.dtype.name != "STRING":
        return (attr.value.dtype, attr.value.shape.dims, attr.value.tobytes())
    if attr.type in (ir.AttributeType.FLOAT, ir.AttributeType.FLOATS, ir.AttributeType.STRINGS):
        return repr(attr.value)  # 0.0 and -0.0 compare equal
    return _Identity(attr)


class _Identity:
    def __init__(self, item: object) -> None:
        self._item = item

    def __hash__(self) -> int:
        return id(self._item)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other._item is self._item
