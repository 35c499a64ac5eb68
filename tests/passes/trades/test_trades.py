"""Each trade keeps the numbers, leaves what only looks like its pattern, and is made only for a gain."""

import numpy as np
import pytest

from omforge.diagnostics import errors_in
from omforge.passes.catalogue import rule_infos
from omforge.passes.trades.stage import TRADE_RULES
from tests.support.models import convert, convert_checked, operators, parse_model
from tests.support.sheets import planned

RANDOM = np.random.default_rng(2)


def ints(*numbers):
    return np.array(numbers, np.int64)


def small(*shape):
    return RANDOM.normal(0, 0.1, shape).astype(np.float32)


def gate(pool="p = GlobalAveragePool(t) f = Flatten(p)", act="r = Relu(a)", gemm="", batch=1, **weights):
    return parse_model(
        f"""g (float[{batch},32,8,8] x) => (float[{batch},32,8,8] y) {{
            t = Conv(x, k) {pool} a = Gemm<transB=1 {gemm}>(f, w1, b1) {act} b = Gemm(r, w2) s = Sigmoid(b)
            u = Unsqueeze(s, axes) m = Mul(t, u) y = Conv(m, k) }}""",
        **{"k": small(32, 32, 1, 1), "w1": small(16, 32), "b1": (16,), "w2": small(16, 32), **weights},
        axes=ints(2, 3),
    )


def sliced(*spans, axis=1, outputs="", length=48):
    cuts = " ".join(f"p{i} = Slice(x, s{i}, e{i}, a) q{i} = Erf(p{i})" for i in range(len(spans)))
    ports = ", ".join(f"float[?,?,?] q{i}" for i in range(len(spans)))
    bounds = {
        f"{side}{i}": ints(n) for i, span in enumerate(spans) for side, n in zip("se", span, strict=True)
    }
    return parse_model(
        f"g (float[2,{length},8] x) => ({ports}{outputs}) {{ {cuts} }}", a=ints(axis), **bounds
    )


def gathered(*indices):
    cuts = " ".join(f"p{i} = Gather<axis=1>(x, i{i}) q{i} = Erf(p{i})" for i in range(len(indices)))
    ports = ", ".join(f"float[?,?{',?' * isinstance(at, list)}] q{i}" for i, at in enumerate(indices))
    return parse_model(
        f"g (float[2,4,8] x) => ({ports}) {{ {cuts} }}",
        **{f"i{i}": np.array(at) for i, at in enumerate(indices)},
    )


def packed(target=(0, 0, 3, 4, 16), perm="2,0,3,1,4", outputs="", batch=2):
    return parse_model(
        f"""g (float[{batch},32,64] x) => (float[?,?,?,?] y {outputs}) {{
            m = MatMul(x, w) a = Add(m, b) r = Reshape(a, target) t = Transpose<perm=[{perm}]>(r)
            q = Gather(t, i0) k = Gather(t, i1) v = Gather(t, i2) s = Mul(q, k) y = Sub(s, v) }}""",
        w=small(64, 192),
        b=(192,),
        target=ints(*target),
        **{f"i{i}": np.array(i) for i in range(3)},
    )


SPLIT_PRODUCT = parse_model(
    """g (float[8,16] x) => (float[8,4] p, float[8,20] q) {
        a = Gemm<transB=1>(x, w, b) p, q = Split<axis=1>(a, s) }""",
    w=(24, 16),
    b=(24,),
    s=ints(4, 20),
)


def scores(scale="Div(m, c)", number=4.0, keys=256, depth=16):
    return parse_model(
        f"g (float[4,256,{depth}] q, float[4,{depth},{keys}] k) => (float[4,256,{keys}] y) "
        f"{{ m = MatMul(q, k) s = {scale} y = Softmax(s) }}",
        c=np.float32(number),
    )


def keys(perm):
    return parse_model(
        f"g (float[2,64,64,64] q, float[2,64,64,64] k) => (float[2,64,64,64] y) "
        f"{{ t = Transpose<perm=[{perm}]>(k) y = MatMul(q, t) }}"
    )


def guarded(operator="Softmax"):
    return parse_model(
        f"g (float[2,8] x) => (float[2,8] y) "
        f"{{ m = Add(x, mask) s = {operator}(m) n = IsNaN(s) y = Where(n, zero, s) }}",
        mask=np.array([[0], [-np.inf]], np.float32),
        zero=np.float32(0),
    )


def flattened(gemm="", depth=32, rows=16):
    return parse_model(
        f"""g (float[4,{rows},32] x) => (float[4,?,32] y) {{
            a = MatMul(x, u) f = Reshape(a, flat) m = Gemm<transB=1 {gemm}>(f, w, b) r = Reshape(m, back)
            y = MatMul(r, u) }}""",
        u=small(32, 32),
        w=small(32, depth),
        b=(32,),
        flat=ints(-1, depth),
        back=ints(4, -1, 32),
    )


def batched(batch=256, rows=1, bias="y = Add(m, b)"):
    return parse_model(
        f"g (float[{batch},{rows},256] x) => (float[?,{rows},256] y) {{ m = MatMul(x, w) {bias} }}",
        w=small(256, 256),
        b=(256,),
    )


def wrapped(middle, back="0,3,1,2", opset=17, **weights):
    return parse_model(
        f"g (float[2,32,32,32] x) => (float[2,32,32,32] y) "
        f"{{ t = Transpose<perm=[0,2,3,1]>(x) m = {middle} y = Transpose<perm=[{back}]>(m) }}",
        opset,
        **weights,
    )


def normed(variance=0.5):
    arrays = {"s": (32,), "b": (32,), "u": (32,), "v": np.full(32, variance, np.float32)}
    return wrapped("BatchNormalization<epsilon=1e-20>(t, s, b, u, v)", **arrays)


def softmax(last=2, axis=-1):
    return parse_model(
        f"g (float[4096,{last}] x) => (float[4096,{last}] y) {{ y = Softmax<axis={axis}>(x) }}"
    )


def padded(mode, *pads, size=24):
    return parse_model(
        f'g (float[1,16,{size},24] x) => (float[1,16,?,?] y) {{ y = Pad<mode="{mode}">(x, p) }}',
        p=ints(*pads),
    )


def conv(width, kernel, window="", rows=1):
    return parse_model(
        f"g (float[1,4,{rows},{width}] x) => (float[1,4,?,?] y) {{ y = Conv{window}(x, w, b) }}",
        w=small(4, 2 if "group" in window else 4, *kernel) / 10,
        b=(4,),
    )


SPELLINGS = {
    "gemm-as-conv": [
        ("flatten", gate(), "Gemm", 0),
        ("mean", gate(pool="f = ReduceMean<axes=[-1,2], keepdims=0>(t)"), "Gemm", 0),
        ("silu", gate(act="e = Sigmoid(a) r = Mul(a, e)", batch=3), "Conv", 4),
        ("clip", gate(act="r = Clip(a, low, high)", low=np.float32(0), high=np.float32(0.7)), "Conv", 4),
    ],
    "pieces-as-split": [
        ("slices", sliced((0, 16), (16, 20), (20, 2**63 - 1)), "Slice", 0),
        ("out-of-order", sliced((-8, 48), (0, -8), axis=-2), "Slice", 0),
        ("piece-is-output", sliced((0, 16), (16, 48), outputs=", float[?,?,?] p1"), "Split", 1),
        ("single-indices", gathered(0, 1, -1, 2), "Gather", 0),
        ("runs", gathered([0, 1, 2], 3), "Gather", 0),
    ],
    "product-per-branch": [("packed-heads", packed(), "MatMul", 3), ("split", SPLIT_PRODUCT, "Gemm", 2)],
    "scale-before-product": [("div", scores(), "Div", 1), ("mul", scores("Mul(c, m)", 0.25), "Mul", 1)],
    "split-key-transpose": [("heads", keys("0,2,3,1"), "Transpose", 2)],
    "nan-guard-as-equal": [("masked-row", guarded(), "IsNaN", 0)],
    "product-as-batch": [("gemm", flattened(), "Reshape", 0)],
    "product-as-matrix": [
        ("bias", batched(), "Gemm", 1),
        ("none", batched(8, 3, "y = Erf(m)"), "Reshape", 2),
    ],
    "softmax-in-place": [
        ("last", wrapped("Softmax(t)"), "Transpose", 0),
        ("log", wrapped("LogSoftmax<axis=1>(t)"), "Transpose", 0),
    ],
    "softmax-off-last-axis": [("pairs", softmax(), "Transpose", 2)],
    "batch-norm-in-place": [("plain", normed(), "Transpose", 0)],
    "pad-as-slices": [
        ("reflect", padded("reflect", 0, 0, 1, 3, 0, 0, 23, 0), "Concat", 2),
        ("edge", padded("edge", 0, 0, 0, 2, 0, 0, 0, 5), "Concat", 1),
    ],
    "split-long-kernel": [
        ("plain", conv(900, (1, 600)), "Conv", 3),
        (
            "every-attribute",
            conv(999, (2, 301), "<strides=[1,7], dilations=[1,2], pads=[1,9,0,4], group=2>", 3),
            "Conv",
            2,
        ),
    ],
    "transpose-wide-conv": [
        ("uneven", conv(5000, (2, 5), "<strides=[1,3], dilations=[1,2], pads=[1,4,0,2]>", 3), "Transpose", 2)
    ],
}
LOOKALIKES = {
    "gemm-as-conv": [
        ("scaled-gemm", gate(gemm=", alpha=2.0")),
        ("softmax-inside", gate(act="r = Softmax(a)")),
        ("mean-over-channels", gate(pool="f = ReduceMean<axes=[1,2], keepdims=0>(t)", w1=small(16, 8))),
        ("shared-weight", gate(act="e = Gemm<transB=1>(f, w1) r = Mul(a, e)")),
    ],
    "pieces-as-split": [
        ("gap", sliced((0, 16), (17, 48))),
        ("overlap", sliced((0, 17), (16, 48))),
        ("short", sliced((0, 16), (16, 47))),
        ("shuffled-run", gathered([1, 0], [2, 3])),
    ],
    "product-per-branch": [
        ("interleaved-heads", packed((0, 0, 4, 3, 16), "3,0,2,1,4")),
        ("whole-is-read", packed(outputs=", float[?,?,?] a")),
    ],
    "scale-before-product": [
        ("grows", scores(number=0.5)),
        ("tiny", scores(number=1e4)),
        ("divides-the-number", scores("Div(c, m)", 0.25)),
    ],
    "split-key-transpose": [("one-step", keys("0,1,3,2")), ("last-axis-stays", keys("0,2,1,3"))],
    "nan-guard-as-equal": [("not-attention", guarded("Sqrt"))],
    "product-as-batch": [("other-rows", flattened(depth=64)), ("scaled", flattened(", beta=2.0"))],
    "product-as-matrix": [("one-matrix", batched(1, 8))],
    "softmax-in-place": [
        ("not-undone", wrapped("Softmax(t)", "0,2,3,1")),
        ("flattens", wrapped("Softmax<axis=3>(t)", opset=11)),
    ],
    "softmax-off-last-axis": [("long", softmax(64)), ("other-axis", softmax(axis=0))],
    "batch-norm-in-place": [("overflows-float16", normed(1e-12))],
    "pad-as-slices": [
        ("constant", padded("constant", 0, 0, 1, 1, 0, 0, 1, 1)),
        ("crops", padded("reflect", 0, 0, -1, 1, 0, 0, 1, 1)),
    ],
    "split-long-kernel": [("short", conv(900, (1, 255)))],
    "transpose-wide-conv": [("narrow", conv(900, (1, 5)))],
}
NAMES = [trade.name for trade in TRADE_RULES]


def rows(table):
    return [pytest.param(rule, *row[1:], id=f"{rule}-{row[0]}") for rule in NAMES for row in table[rule]]


def only(rule):
    return {"disabled_rules": [name for name in NAMES if name != rule]}


@pytest.mark.parametrize(("rule", "model", "operator", "count"), rows(SPELLINGS))
def test_a_trade_that_is_asked_for_keeps_the_numbers(rule, model, operator, count):
    prepared, converted = convert_checked(model, enabled_rules=[rule], **only(rule))
    assert rule in prepared.record.counts()
    assert operators(converted).count(operator) == count
    assert not errors_in(prepared.problems)


@pytest.mark.parametrize(("rule", "model"), rows(LOOKALIKES))
def test_a_lookalike_is_left(rule, model):
    prepared, _ = convert(model, enabled_rules=[rule], **only(rule))
    assert rule not in prepared.record.counts()


def test_every_trade_can_be_switched():
    assert set(NAMES) <= {info.name for info in rule_infos()}


@pytest.mark.parametrize(
    ("rule", "model", "chip", "pays"),
    [
        ("gemm-as-conv", gate(), "Ascend310B4", True),
        ("product-as-batch", flattened(), "Ascend310P3", True),
        ("product-as-batch", flattened(), "Ascend910B3", False),
        ("product-as-matrix", batched(), "Ascend310P3", True),
        ("product-as-matrix", batched(), "Ascend910B3", False),
        ("product-per-branch", packed(), "Ascend310P3", False),
        ("product-per-branch", packed(batch=128), "Ascend310B4", True),
        ("scale-before-product", scores(), "Ascend310P3", False),
        ("scale-before-product", scores(keys=2048), "Ascend910B3", True),
        ("split-key-transpose", keys("0,2,3,1"), "Ascend310B4", True),
        ("nan-guard-as-equal", guarded(), "Ascend310P3", True),
        ("nan-guard-as-equal", guarded(), "Ascend910B3", False),
        ("pieces-as-split", sliced((0, 16), (16, 48)), "Ascend310P3", True),
        ("softmax-in-place", wrapped("Softmax(t)"), "Ascend310P3", True),
        ("softmax-off-last-axis", softmax(), "Ascend310B4", True),
        ("softmax-off-last-axis", softmax(), "Ascend910B3", False),
        ("batch-norm-in-place", normed(), "Ascend310P3", True),
        ("pad-as-slices", padded("reflect", 0, 0, 1, 1, 0, 0, 1, 1, size=2048), "Ascend310P3", True),
        ("pad-as-slices", padded("reflect", 0, 0, 1, 1, 0, 0, 1, 1), "Ascend310P3", False),
    ],
)
def test_a_trade_is_made_only_where_the_whole_plan_gains(rule, model, chip, pays):
    def time(**options):
        return planned(model, soc_version=chip, **options)[0].largest.time.point

    prepared, _ = convert_checked(model, soc_version=chip, **only(rule))
    notes = [problem for problem in prepared.problems if problem.code == "trade.applied"]
    assert (rule in prepared.record.counts()) == bool(notes) == pays
    assert (time(enabled_rules=[rule], **only(rule)) < time(disabled_rules=NAMES) - 1) == pays
    for note in notes:
        assert note.summary.startswith(f"{rule} was applied in 1 place, for an estimated gain of ")
        assert rule not in convert(model, soc_version=chip, **note.remedy.changes)[0].record.counts()


@pytest.mark.parametrize(
    ("rule", "model", "shapes"),
    [
        ("gemm-as-conv", gate(batch="n"), {"input_shape": "x:-1,32,8,8", "dynamic_batch_size": "1,4"}),
        ("gemm-as-conv", gate(batch="n"), {"input_shape": "x:-1,32,8,8"}),
        ("product-as-matrix", batched("n"), {"input_shape": "x:128~256,1,256"}),
        (
            "product-per-branch",
            packed(batch="n"),
            {"input_shape": "x:1~3,32,64", "enabled_rules": ["product-per-branch"]},
        ),
    ],
)
def test_a_trade_holds_at_every_shape(rule, model, shapes):
    prepared, _ = convert_checked(model, **shapes, **only(rule))
    assert rule in prepared.record.counts()


def test_a_gain_at_the_largest_shape_does_not_excuse_a_loss_at_the_smallest():
    model = parse_model("g (float[n,2] x) => (float[n,2] y) { y = Softmax(x) }")
    counts = [
        convert(model, soc_version="Ascend310B4", input_shape=f"x:{least}~8192,2")[0].record.counts()
        for least in (4096, 1)
    ]
    assert ["softmax-off-last-axis" in each for each in counts] == [True, False]


@pytest.mark.parametrize("model", [conv(900, (1, 600)), conv(5000, (1, 5))])
def test_a_trade_that_the_plan_cannot_weigh_waits_to_be_asked_for(model):
    assert operators(convert(model)[1]) == ["Conv"]
    prepared, _ = convert(model, enabled_rules=["split-long-kernel", "transpose-wide-conv"])
    assert "the plan cannot estimate" in prepared.problems[0].summary


def test_a_pinned_node_is_not_traded():
    model = sliced((0, 16), (16, 48))
    model.graph.node[2].name = "second"
    assert operators(convert(model, keep_nodes=["second"])[1]).count("Slice") == 2


def test_a_split_stands_for_every_slice():
    model = sliced((0, 16), (16, 48))
    model.graph.node[0].name, model.graph.node[2].name = "first", "second"
    prepared, converted = convert(model)
    assert set(prepared.record.origins(converted.graph.node[0].name)) == {"first", "second"}
