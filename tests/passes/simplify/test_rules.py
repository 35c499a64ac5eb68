"""Each row is a graph, and the operators that simplifying leaves. Every result is run against its source."""

import re

import numpy as np
import pytest

from omforge.diagnostics import SettingsError
from omforge.passes.catalogue import rule_infos
from tests.support.models import convert, convert_checked, operators, parse_model

LATER_STAGES = [info.name for info in rule_infos() if info.stage != "simplify" and not info.opt_in]
MATRIX, CUBE, IMAGE = "float[4,6] x", "float[2,3,4] x", "float[1,4,6,6] x"
OPEN = "float[n,s,8] x"


def ints(*numbers):
    return np.array(numbers, np.int64)


def floats(number, shape=()):
    return np.full(shape, number, np.float32)


WEIGHTS = {
    **{f"i{n}".replace("-", "m"): ints(n) for n in (-1, 0, 1, 2, 3, 4, 6, 99)},
    **{f"s{n}": np.array(n, np.int64) for n in (0, 1)},
    "zero": floats(0),
    "one": floats(1),
    "half": floats(0.5),
    "six": floats(6),
    "huge": floats(1e6),
    "tiny": floats(1e-9),
    "partly_tiny": np.array([1, 1, 1, 1, 1, 1e-9], np.float32),
    "one_1d": floats(1, 1),
    "yes": np.array(True),
    "minus_inf": floats(-np.inf),
    "w": (4, 4, 3, 3),
    "wg": (4, 2, 3, 3),
    "wt": (4, 3, 2, 2),
    "m": (6, 5),
    "mt": (5, 6),
    "m4": (4, 4),
    "c4": (4,),
    "c4b": (4,),
    "c5": (5,),
    "c6": (6,),
    "c411": (4, 1, 1),
    "c611": (6, 1, 1),
    "col": (4, 1),
    "m40": (40, 40),
    "gru_w": (1, 6, 8),
    "gru_r": (1, 6, 2),
    "square": ints(0, 1, 2, -1).reshape(2, 2),
    "matrix": ints(4, 6),
    "wide": ints(6, 4),
    "vast": ints(10_000, 6),
    "all_true": np.ones((4, 6), bool),
    "spatial": ints(0, 0, 1, 0, 0, 0, 1, 2),
    "channel": ints(0, 1, 0, 0, 0, 0, 0, 0),
}
NORM = "BatchNormalization<epsilon=0.1>"
CONV = "Conv<kernel_shape=[3,3]>"
STATE = "s = Shape<start=1, end=2>(x) k = Concat<axis=0>(i1, s, i2)"
GRU = 'y = GRU<hidden_size=2>(x, gru_w, gru_r, "", "", z)'


def row(name, inputs, body, expected, outputs="y", opset=17):
    return pytest.param(inputs, body, expected.split(), outputs, opset, id=name)


def simplified(inputs, body, outputs="y", opset=17, **options):
    words = set(body.replace("(", " ").replace(")", " ").replace(",", " ").split())
    ports = ", ".join(outputs.split())
    model = parse_model(
        f"g ({inputs}) => ({ports}) {{ {body} }}", opset, **{k: v for k, v in WEIGHTS.items() if k in words}
    )
    if "[n," in inputs:
        options["input_shape"] = "x:1~3,2~5,8"
    return convert_checked(model, disabled_rules=[*LATER_STAGES, *options.pop("off", ())], **options)


# fmt: off
ROWS = [
    row("identity", MATRIX, "t = Identity(x) y = Relu(t)", "Relu"),
    row("identity-as-output", MATRIX, "t = Relu(x) y = Identity(t)", "Relu"),
    row("identity-from-input", MATRIX, "y = Identity(x)", "Identity"),
    row("identity-between-outputs", MATRIX, "t = Relu(x) y = Identity(t)", "Relu Identity", "t y"),
    row("dropout", MATRIX, "t = Dropout(x) y = Relu(t)", "Relu"),
    row("dropout-mask-read", MATRIX, "t, k = Dropout(x) y = Where(k, t, zero)", "Dropout Where"),
    row("dead", MATRIX, "t = Exp(x) u = Neg(t) y = Relu(x)", "Relu"),
    row("twins", MATRIX, "t = Exp(x) u = Exp(x) y = Sub(t, u)", "Exp Sub"),
    row("twins-commuted", MATRIX, "t = Add(x, six) u = Add(six, x) y = Mul(t, u)", "Add Mul"),
    row("not-twins-order", MATRIX, "t = Sub(x, six) u = Sub(six, x) y = Mul(t, u)", "Sub Sub Mul"),
    row("not-twins-attribute", MATRIX, "t = Elu<alpha=1.0>(x) u = Elu<alpha=2.0>(x) y = Mul(t, u)", "Elu Elu Mul"),
    row("twins-both-outputs", MATRIX, "t = Exp(x) y = Exp(x)", "Exp Identity", "t y"),
    row("neutral", MATRIX, "t = Add(zero, x) u = Mul(t, one) v = Div(u, one) y = Exp(v)", "Exp"),
    row("zero-minus-x", MATRIX, "t = Sub(zero, x) y = Exp(t)", "Sub Exp"),
    row("epsilon-is-not-zero", MATRIX, "t = Add(x, tiny) y = Exp(t)", "Add Exp"),
    row("one-element-adds-an-axis", "float x", "t = Mul(x, one_1d) y = Exp(t)", "Mul Exp"),
    row("pow-1-stays", MATRIX, "t = Pow(x, one) y = Exp(t)", "Pow Exp"),
    row("where-decided", MATRIX, "t = Exp(x) y = Where(yes, t, x)", "Exp"),
    row("where-not", MATRIX, "c = Less(x, one) n = Not(c) y = Where(n, x, six)", "Less Where"),
    row("double-negation", MATRIX, "t = Neg(x) u = Neg(t) y = Exp(u)", "Exp"),
    row("unused-indices", IMAGE, "y, k = MaxPool<kernel_shape=[2,2]>(x)", "MaxPool"),
    row("slice-of-all", MATRIX, "t = Slice(x, i0, i99) y = Exp(t)", "Exp"),
    row("reversal-stays", MATRIX, "e = Neg(i99) t = Slice(x, im1, e, i0, im1) y = Exp(t)", "Slice Exp"),
    row("constant-output", MATRIX, "y = Shape(x)", "Identity"),
    row("fold-in-runtime", MATRIX, "t = Erf(c6) y = Add(x, t)", "Add"),
    row("comparison-decided", "uint8[4] k, float[4] x", "t = Cast<to=7>(k) c = Less(t, s0) y = Where(c, six, x)", "Identity"),
    row("constant-if", MATRIX, "y = If<then_branch=a () => (t) {t = Exp(x)}, else_branch=b () => (u) {u = Neg(x)}>(yes)", "Exp"),
    row("reshape-chain", CUBE, "t = Flatten(x) u = Unsqueeze(t, i0) y = Squeeze(u, i0)", "Reshape"),
    row("reshape-chain-second-reader", CUBE, "t = Flatten(x) y = Reshape(t, im1)", "Flatten Reshape", "t y"),
    row("open-shape-arithmetic", OPEN, "s = Shape(x) a = Slice(s, i0, i2) t = Concat<axis=0>(a, i2, i4) y = Reshape(x, t)", "Reshape"),
    row("open-sizes-swapped", OPEN, "s = Shape(x) a = Gather(s, i0) b = Gather(s, i1) t = Concat<axis=0>(b, a, im1) y = Reshape(x, t)", "Shape Gather Gather Concat Reshape"),
    row("open-slice-from-end", OPEN, "s = Shape(x) a = Gather(s, i1) e = Sub(a, i1) y = Slice(x, i0, e, i1)", "Slice"),
    row("open-size-once", OPEN, "t = Exp(x) a = Shape(x) b = Shape(t) y = Add(a, b)", "Shape Add"),
    row("open-expand", OPEN, "t = Unsqueeze(x, i0) s = Shape(x) e = Concat<axis=0>(i3, s) y = Expand(t, e)", "Unsqueeze Expand"),
    row("expand-before-add", MATRIX, "s = Shape(x) e = Expand(c6, s) y = Add(x, e)", "Add"),
    row("expand-needed", "float[6] x", "s = Concat<axis=0>(i2, i6) e = Expand(x, s) y = Add(e, c6)", "Expand Add"),
    row("expands", "float[1] x", "s = Concat<axis=0>(i2, i6) e = Expand(x, i6) y = Expand(e, s)", "Expand"),
    row("transposes-compose", CUBE, "t = Transpose<perm=[1,2,0]>(x) y = Transpose<perm=[0,2,1]>(t)", "Transpose"),
    row("transposes-cancel", CUBE, "t = Transpose<perm=[1,2,0]>(x) u = Transpose<perm=[2,0,1]>(t) y = Exp(u)", "Exp"),
    row("transposes-across", CUBE, "t = Transpose<perm=[1,2,0]>(x) u = Exp(t) y = Transpose<perm=[2,0,1]>(u)", "Exp"),
    row("transposes-across-a-row", MATRIX, "t = Transpose(x) u = Add(t, c4) y = Transpose(u)", "Transpose Add Transpose"),
    row("transpose-between-reshapes", "float[2,3,4,6] x", "a = Concat<axis=0>(i6, i4, i6) b = Concat<axis=0>(i2, i3, i6, i4) t = Reshape(x, a) u = Transpose<perm=[0,2,1]>(t) y = Reshape(u, b)", "Transpose"),
    row("transpose-into-gemm", "float[6,4] x", "t = Transpose(x) y = Gemm(t, m, c5)", "Gemm"),
    row("slices-two-axes", MATRIX, "t = Slice(x, i1, i3, i0) y = Slice(t, i2, i4, i1)", "Slice"),
    row("slices-one-axis", MATRIX, "t = Slice(x, i1, i6, i1, i2) y = Slice(t, i1, i3, i1)", "Slice"),
    row("concats", MATRIX, "t = Concat<axis=1>(x, x) y = Concat<axis=-1>(t, x)", "Concat"),
    row("concats-two-axes", MATRIX, "t = Concat<axis=1>(x, x) y = Concat<axis=0>(t, t)", "Concat Concat"),
    row("empty-slice", MATRIX, "e = Slice(x, i0, i0) t = Concat<axis=0>(x, e) y = Exp(t)", "Exp"),
    row("split-rejoined", MATRIX, "a, b = Split(x) t = Concat<axis=0>(a, b) y = Exp(t)", "Exp"),
    row("split-swapped", MATRIX, "a, b = Split(x) y = Concat<axis=0>(b, a)", "Split Concat"),
    row("slice-of-concat", MATRIX, "e = Exp(x) t = Concat<axis=0>(x, e) y = Slice(t, i4, i99)", "Exp"),
    row("casts-widen", MATRIX, "t = Cast<to=11>(x) u = Cast<to=1>(t) y = Exp(u)", "Exp"),
    row("casts-truncate", MATRIX, "t = Cast<to=6>(x) y = Cast<to=1>(t)", "Cast Cast"),
    row("casts-through-bool", "int64[4] x", "t = Cast<to=9>(x) y = Cast<to=1>(t)", "Cast Cast"),
    row("relu-twice", MATRIX, "t = Relu(x) y = Relu(t)", "Relu"),
    row("relu6", MATRIX, "t = Relu(x) y = Min(t, six)", "Clip"),
    row("conv-norm", IMAGE, f"t = {CONV}(x, w) y = {NORM}(t, c4, c4b, c4, c4b)", "Conv"),
    row("grouped-conv-affine", IMAGE, "t = Conv<group=2>(x, wg, c4) u = Mul(c411, t) y = Sub(half, u)", "Conv"),
    row("grouped-transposed-conv", IMAGE, "t = ConvTranspose<group=2>(x, wt) y = Div(t, c611)", "ConvTranspose"),
    row("conv-row-is-not-channel", IMAGE, f"t = {CONV}(x, w) y = Mul(t, c4)", "Conv Mul"),
    row("conv-is-an-output", IMAGE, f"t = {CONV}(x, w) y = Mul(t, c411)", "Conv Mul", "t y"),
    row("conv-second-reader", IMAGE, f"t = {CONV}(x, w) u = Mul(t, c411) y = Add(t, u)", "Conv Mul Add"),
    row("conv-shared-weight", IMAGE, f"t = {CONV}(x, w) u = Mul(t, c411) y = {CONV}(u, w)", "Conv Conv"),
    row("conv-would-overflow-fp16", IMAGE, f"t = {CONV}(x, w) y = Mul(t, huge)", "Conv Mul"),
    row("conv-would-vanish-in-fp16", IMAGE, f"t = {CONV}(x, w) y = Mul(t, tiny)", "Conv Mul"),
    row("constant-over-conv", IMAGE, f"t = {CONV}(x, w) y = Div(half, t)", "Conv Div"),
    row("gemm-norm", MATRIX, f"t = Gemm<transB=1, alpha=2.0, beta=3.0>(x, mt, c5) y = {NORM}(t, c5, c5, c5, c5)", "Gemm"),
    row("gemm-by-row", MATRIX, "t = Gemm(x, m) y = Mul(t, col)", "Gemm Mul"),
    row("matmul-bias", MATRIX, "t = MatMul(x, m) y = Add(c5, t)", "Gemm"),
    row("matmul-of-inputs-bias", "float[4,4] x", "t = MatMul(x, x) y = Add(t, c4)", "Gemm"),
    row("norm-affine", IMAGE, f"t = {NORM}(x, c4, c4b, c4, c4b) y = Mul(t, c411)", "BatchNormalization"),
    row("zero-bias", IMAGE, f"b = Mul(c4, zero) y = {CONV}(x, w, b)", "Conv"),
    row("constant-operands", MATRIX, "t = Mul(x, half) y = Mul(c6, t)", "Mul"),
    row("rounding-trick", MATRIX, "n = Neg(huge) t = Add(x, huge) y = Add(t, n)", "Add Add"),
    row("rounding-trick-with-sub", MATRIX, "t = Add(x, huge) y = Sub(t, huge)", "Add Sub"),
    row("scale-into-weights", CUBE, "t = MatMul(x, m4) u = Add(t, c4) v = Transpose(u) y = Mul(v, half)", "MatMul Add Transpose"),
    row("large-scale-stays", CUBE, "t = MatMul(x, m4) y = Mul(t, six)", "MatMul Mul"),
    row("two-scales", "float[4,4] x", "a = Mul(x, half) b = Div(x, six) y = MatMul(a, b)", "Mul MatMul"),
    row("key-bias", CUBE, "k = Add(x, c4) t = Transpose<perm=[0,2,1]>(k) s = MatMul(x, t) y = Softmax(s)", "Transpose MatMul Softmax"),
    row("bias-along-softmax", "float[2,4,4] x", "k = Add(x, c4) s = MatMul(x, k) y = Softmax(s)", "Add MatMul Softmax"),
    row("key-bias-old-softmax", CUBE, "k = Add(x, c4) t = Transpose<perm=[0,2,1]>(k) s = MatMul(x, t) y = Softmax(s)", "Add Transpose MatMul Softmax", opset=11),
    row("pad-conv", IMAGE, "t = Pad(x, spatial) y = Conv<pads=[1,0,0,1]>(t, w)", "Conv"),
    row("pad-ones", IMAGE, f"t = Pad(x, spatial, one) y = {CONV}(t, w)", "Pad Conv"),
    row("pad-reflect", IMAGE, f't = Pad<mode="reflect">(x, spatial) y = {CONV}(t, w)', "Pad Conv"),
    row("pad-channels", IMAGE, "t = Pad(x, channel) y = AveragePool<kernel_shape=[3,3]>(t)", "Pad AveragePool"),
    row("pad-average", IMAGE, "t = Pad(x, spatial) y = AveragePool<kernel_shape=[3,3]>(t)", "AveragePool"),
    row("pad-max-zeros", IMAGE, "t = Pad(x, spatial) y = MaxPool<kernel_shape=[3,3]>(t)", "Pad MaxPool"),
    row("pad-max-after-relu", IMAGE, "r = Relu(x) t = Pad(r, spatial) y = MaxPool<kernel_shape=[3,3]>(t)", "Relu MaxPool"),
    row("epsilon-after-shift", MATRIX, "n = Neg(one) t = Add(x, n) y = Add(t, tiny)", "Add Add"),
    row("instance-norm-affine", IMAGE, "t = InstanceNormalization(x, c4, c4b) u = Mul(t, c411) y = Sub(c411, u)", "InstanceNormalization"),
    row("scale-and-shared-weight", "float[2,3,40] x", "t = MatMul(x, m40) u = Mul(t, half) r = Relu(u) y = MatMul(r, m40)", "MatMul Mul Relu MatMul"),
    row("softmax-of-broadcast-transpose", CUBE, "t = Transpose(col) r = Add(x, t) u = Slice(x, i0, i1, i0) v = Squeeze(u, i0) a = Transpose(v) b = Transpose<perm=[0,2,1]>(r) c = Add(a, b) d = Transpose(c) y = Softmax(d)", "Add Slice Squeeze Transpose Transpose Add Transpose Softmax"),
    row("gather-in-order", MATRIX, "t = Gather(x, square) y = Flatten(t)", "Reshape"),
    row("gather-out-of-order", MATRIX, "s = Transpose(square) t = Gather(x, s) y = Flatten(t)", "Gather Flatten"),
    row("mask-widened-by-and", "float[4,6] x, bool[6] b", "t = And(all_true, b) y = Where(t, x, one)", "Where"),
    row("mask-that-must-widen", "float[6] x, bool[6] b", "t = And(all_true, b) y = Where(t, x, one)", "And Where"),
    row("reshapes-round-activation", MATRIX, "t = Reshape(x, im1) s = Tanh(t) u = Add(s, one) v = Mul(t, u) y = Reshape(v, matrix)", "Tanh Add Mul"),
    row("reshapes-round-an-output", MATRIX, "t = Reshape(x, im1) s = Tanh(t) v = Mul(t, s) y = Reshape(v, matrix)", "Reshape Tanh Mul Reshape", "s y"),
    row("reshapes-round-a-row", MATRIX, "t = Reshape(x, wide) v = Mul(t, c4) y = Reshape(v, matrix)", "Reshape Mul Reshape"),
    row("small-by-way-of-large", MATRIX, "t = Expand(c6, vast) u = Neg(t) v = ReduceMax<axes=[0]>(u) y = Add(x, v)", "Add"),
    row("zero-state", OPEN, f"{STATE} z = ConstantOfShape(k) {GRU}", "GRU"),
    row("other-state", OPEN, f"{STATE} z = Expand(half, k) {GRU}", "Shape Concat Expand GRU"),
    row("epsilon-in-one-column", MATRIX, "t = Sub(x, one) y = Add(t, partly_tiny)", "Sub Add"),
    row("shift-and-subtraction", MATRIX, "t = Sub(x, half) y = Add(c6, t)", "Add"),
    row("subtraction-from-a-constant", MATRIX, "t = Sub(half, x) y = Add(t, c6)", "Sub Add"),
    row("large-constant-operands", "float[40,40] x", "t = Add(x, m40) y = Sub(t, half)", "Add"),
    row("unsigned-subtraction", "uint8[4] x", "k = Cast<to=2>(s1) t = Add(x, k) j = Add(k, k) y = Sub(t, j)", "Add Sub"),
    row("where-twice", MATRIX, "c = Less(x, one) t = Where(c, x, six) y = Where(c, zero, t)", "Less Where"),
    row("where-twice-widens", f"{MATRIX}, bool[6] c", "t = Where(c, x, six) y = Where(c, zero, t)", "Where Where"),
    row("slices-inside-parts", MATRIX, "e = Exp(x) t = Concat<axis=1>(x, e) a = Slice(t, i1, i3, i1) n = Neg(i2) b = Slice(t, n, i99, i1) y = Mul(a, b)", "Exp Slice Slice Mul"),
    row("slice-across-parts", MATRIX, "e = Exp(x) t = Concat<axis=0>(x, e) y = Slice(t, i3, i6)", "Exp Concat Slice"),
    row("slice-of-a-needed-concat", MATRIX, "e = Exp(x) t = Concat<axis=0>(x, e) u = Slice(t, i1, i2) y = Add(t, u)", "Exp Concat Slice Add"),
    row("heads-parted-twice", MATRIX, "a = Concat<axis=0>(i4, i2, i3) t = Reshape(x, a) u = Transpose<perm=[1,0,2]>(t) y = Unsqueeze(u, i0)", "Reshape Transpose"),
    row("reshape-between-transposes", CUBE, "a = Concat<axis=0>(i2, i2, i2, i3) t = Transpose<perm=[2,0,1]>(x) u = Reshape(t, a) y = Transpose<perm=[3,0,2,1]>(u)", "Reshape Transpose"),
    row("open-reshape-between-transposes", OPEN, "t = Transpose<perm=[0,2,1]>(x) u = Unsqueeze(t, i1) y = Transpose<perm=[0,1,3,2]>(u)", "Reshape"),
    row("joining-between-transposes", CUBE, "t = Transpose<perm=[2,0,1]>(x) u = Flatten<axis=2>(t) y = Transpose(u)", "Transpose Flatten Transpose"),
    row("sequence", MATRIX, "q = SplitToSequence<axis=1>(x, s1) a = SequenceAt(q, s1) y = Exp(a)", "Split Exp"),
]
# fmt: on


@pytest.mark.parametrize(("inputs", "body", "expected", "outputs", "opset"), ROWS)
def test_simplify(inputs, body, expected, outputs, opset):
    _, converted = simplified(inputs, body, outputs, opset)
    assert operators(converted) == expected


@pytest.mark.parametrize(("attributes", "dropped"), [("", True), (", softcap=1.0", False)])
def test_the_key_bias_of_an_attention_node_goes_unless_scores_are_capped(attributes, dropped):
    body = f"k = Add(x, c4) y = Attention<q_num_heads=2, kv_num_heads=2{attributes}>(x, k, x)"
    prepared, _ = convert_checked(parse_model(f"g ({CUBE}) => (y) {{ {body} }}", 23, c4=(4,)))
    assert prepared.nodes_after_simplify == (1 if dropped else 2)


@pytest.mark.parametrize(
    ("body", "shape", "cause"),
    [
        ("y = Conv(x, w)", "1,6,6,4", "its weight is for 4 channels, and it gets 6"),
        ("y = ConvTranspose(x, w)", "1,3,6,6", "its weight is for 4 channels, and it gets 3"),
        ("y = Conv(x, w)", "1,4,2,6", "its window of 3 is longer than an axis of 2"),
        ("y = Concat<axis=0>(x, w)", "1,4,5,3", "axis 2 is 5 in one and 3 in another"),
        ("t = Flatten(x) y = Gemm(t, m)", "1,1,2,2", r"\[1,4\] and \[6,5\]"),
    ],
)
def test_a_shape_that_cannot_work_is_explained(body, shape, cause):
    model = parse_model(f"g (float[a,b,c,d] x) => (y) {{ {body} }}", w=WEIGHTS["w"], m=WEIGHTS["m"])
    with pytest.raises(SettingsError) as raised:
        convert(model, input_shape=f"x:{shape}")
    assert re.search(cause, raised.value.problems[0].cause)


def test_a_rule_can_be_switched_off():
    body = f"t = {CONV}(x, w) y = Mul(t, c411)"
    assert operators(simplified(IMAGE, body, off=["fold-into-conv"])[1]) == ["Conv", "Mul"]


@pytest.mark.parametrize("pinned", ["Conv_0", "Mul_1"])
def test_nothing_touches_a_pinned_node(pinned):
    body = f"t = {CONV}(x, w) y = Mul(t, c411)"
    assert operators(simplified(IMAGE, body, keep_nodes=[pinned])[1]) == ["Conv", "Mul"]


def test_a_declared_range_proves_a_clip_idle():
    _, converted = simplified("int64[4] x", "t = Max(x, s0) y = Neg(t)", input_ranges={"x": (0, 2)})
    assert operators(converted) == ["Neg"]
