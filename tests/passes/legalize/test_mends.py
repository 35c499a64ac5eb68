import numpy as np
import onnx_ir as ir
import pytest

from tests.support.models import assert_same_arrays, convert, operators, parse_model, run, seeded_feeds
from tests.support.parsed import assert_parsed, attributes, convert_parsed, floats, ints


def case(name, graph, rule, opset=17, feeds=None, shapes=None, **weights):
    return pytest.param(parse_model(f"g {graph}", opset, **weights), rule, feeds, shapes or {}, id=name)


TIES = {"x": floats([1, 5, 5, 0], [2, 2, 2, 2])}
SIGNS = {"x": ints(7, -7, 7, -7, 6, -(2**62) - 1), "d": ints(3, 3, -3, -3, -3, 10)}
POOL = "(float[n,2,7,6] x) => (float[n,2,?,?] y, int64[n,2,?,?] i) {{ y, i = MaxPool<{}>(x) }}"
MENDED = [
    case(
        "mod-int8",
        "(int8[3] x) => (int8[3] y) { y = Mod(x, d) }",
        "floor-remainder",
        11,
        {"x": np.int8([-128, 127, -1])},
        d=np.int8([127, -128, -1]),
    ),
    case("perm", "(float[2,3,4] x) => (float[4,3,2] y) { y = Transpose(x) }", "spell-transpose-perm"),
    case(
        "last-index",
        "(float[2,4] x) => (int64[2] y) { y = ArgMax<axis=-1, keepdims=0, select_last_index=1>(x) }",
        "reverse-for-last-index",
        feeds=TIES,
    ),
    case(
        "last-index-open",
        "(float[n,4] x) => (int64[1,4] y) { y = ArgMin<select_last_index=1>(x) }",
        "reverse-for-last-index",
        12,
        shapes={"x": (-1, 4)},
    ),
    case(
        "unit-blocks",
        "(float[1,2,3,3] x) => (float[1,2,3,3] y) { y = DepthToSpace<blocksize=1>(x) }",
        "drop-unit-blocks",
    ),
    *(
        case(
            f"no-axes-{op}",
            f"(float[2,4] x) => (float[2,4] y) {{ y = {op}<noop_with_empty_axes=1>(x) }}",
            "resolve-empty-axes",
            18,
        )
        for op in ("ReduceL1", "ReduceL2", "ReduceSumSquare")
    ),
    case(
        "some-axes",
        "(float[2,4] x) => (float[2,1] y) { y = ReduceMean<noop_with_empty_axes=1>(x, a) }",
        "resolve-empty-axes",
        18,
        a=ints(1),
    ),
    case("mod", "(int64[6] x, int64[6] d) => (int64[6] y) { y = Mod(x, d) }", "floor-remainder", 11, SIGNS),
    case(
        "mod-by-3", "(int64[6] x) => (int64[6] y) { y = Mod(x, d) }", "floor-remainder", 13, SIGNS, d=ints(3)
    ),
    *(
        case(
            f"clip({inputs})",
            f"(float[4] x) => (float[4] y) {{ y = Clip({inputs}) }}",
            "complete-clip",
            11,
            {"x": floats(-np.inf, 0, 5000, np.inf)},
            m=np.float32(1),
        )
        for inputs in ("x", "x, m", 'x, "", m')
    ),
    case(
        "clip-int",
        "(int64[6] x) => (int64[6] y) { y = Clip(x, m) }",
        "complete-clip",
        13,
        SIGNS,
        m=np.int64(1),
    ),
    *(
        case(
            f"prelu{slope}",
            "(float[2,3,3,3] x) => (float[2,3,3,3] y) { y = PRelu(x, s) }",
            "mend-prelu-slope",
            s=slope,
        )
        for slope in ((), (1, 1, 1), (1, 3, 1, 1), (3,), (3, 3, 3))
    ),
    case(
        "batch-dims",
        "(float[n,2,4,5] x, int64[n,2,3,1] i) => (float[n,2,3,5] y) { y = GatherND<batch_dims=2>(x, i) }",
        "index-batch-axes",
        shapes={"x": (-1, 2, 4, 5), "i": (-1, 2, 3, 1)},
    ),
    case(
        "scatter-mul-repeats",
        '(float[3,4] x, float[3,4] u) => (float[3,4] y) { y = ScatterND<reduction="mul">(x, i, u) }',
        "multiply-then-scatter",
        i=ints([2], [0], [-1]),
    ),
    case(
        "scatter-mul-once",
        (
            "(float[3,4] x, int64[1,1] i, float[1,4] u) => (float[3,4] y)"
            '{ y = ScatterND<reduction="mul">(x, i, u) }'
        ),
        "multiply-then-scatter",
    ),
    *(
        case(
            op,
            f"(float[1,2,5,5] x) => (float[1,2,?,?] y) {{ y = {op}(x, w) }}",
            "spell-kernel-shape",
            w=(2, 2, 3, 2),
        )
        for op in ("Conv", "ConvTranspose")
    ),
    *(
        case(
            f"{op}-{side}-{size}",
            f"(float[1,2,{size},5,6] x) => (float[1,2,?,?,?] y)"
            f'{{ y = {op}<auto_pad="SAME_{side}", strides=[3,1,2]>(x, w) }}',
            "spell-same-pads",
            shapes={"x": (1, 2, 7 if size == 7 else -1, 5, 6)},
            w=(2, 2, 4, 2, 3),
        )
        for op in ("Conv", "ConvTranspose")
        for side in ("UPPER", "LOWER")
        for size in (7, "d")
    ),
    case(
        "pool-same",
        "(float[1,2,5,6] x) => (float[1,2,3,3] y)"
        '{ y = AveragePool<auto_pad="SAME_LOWER", kernel_shape=[2,3], strides=[2,2]>(x) }',
        "spell-same-pads",
    ),
    *(
        case(text, POOL.format(text), "compute-pool-indices", opset, shapes={"x": (batch, 2, 7, 6)})
        for text, opset, batch in (
            ("kernel_shape=[2,2], strides=[2,2]", 11, 2),
            ("kernel_shape=[3,2], pads=[2,1,1,0], storage_order=1", 17, -1),
            ("kernel_shape=[3,2], dilations=[2,3], pads=[1,1,2,0]", 17, 1),
            ("kernel_shape=[2,3], strides=[2,2], ceil_mode=1", 18, 1),
            ('kernel_shape=[2,3], auto_pad="SAME_UPPER"', 13, 1),
        )
    ),
    case(
        "pool-ties",
        POOL.format("kernel_shape=[3,3], pads=[1,1,1,1]"),
        "compute-pool-indices",
        feeds={"x": np.zeros((1, 2, 7, 6), np.float32)},
    ),
    case(
        "empty-output",
        (
            "(float[3,1,2] x, float[1,1,4] h) => (float[1,1,4] y)"
            '{ "", y = GRU<hidden_size=4>(x, w, r, "", "", h) }'
        ),
        "name-empty-outputs",
        w=(1, 12, 2),
        r=(1, 12, 4),
    ),
    *(
        case(
            f"gather{index.tolist()}-of-{size}",
            f"(float[2,n] x) => (float[{'2' + ',?' * index.ndim}] y) {{ y = Gather<axis=1>(x, i) }}",
            "count-indices-from-front",
            shapes={"x": (2, size)},
            feeds={"x": floats([1, 2, 3, 4, 5], [6, 7, 8, 9, 10])},
            i=index,
        )
        for index in (np.int64(-1), ints(-2), ints(-1, -3), np.int32([[0, -1, 2]]))
        for size in (5, -1)
    ),
]


@pytest.mark.parametrize(("model", "rule", "feeds", "shapes"), MENDED)
def test_mended_forms_parse_and_agree(model, rule, feeds, shapes):
    prepared, converted = convert_parsed(model, feeds, input_shape=shapes)
    assert rule in prepared.record.counts()
    again, _ = convert(converted, input_shape=shapes)
    assert rule not in again.record.counts()


LEFT = [
    case("mod-unsigned", "(uint8[6] x) => (uint8[6] y) { y = Mod(x, d) }", "Mod", d=np.uint8(3)),
    case("fmod", "(int32[6] x) => (int32[6] y) { y = Mod<fmod=1>(x, d) }", "Mod", d=np.int32(3)),
    case(
        "prelu-channels", "(float[1,3,2,2] x) => (float[1,3,2,2] y) { y = PRelu(x, s) }", "PRelu", s=(3, 1, 1)
    ),
    case("prelu-rows", "(float[2,3] x) => (float[2,3] y) { y = PRelu(x, s) }", "PRelu", s=(3,)),
    case("gather-unknown", "(float[3] x, int64[2] i) => (float[2] y) { y = Gather(x, i) }", "Gather"),
    case("lrn-odd", "(float[1,4,2,2] x) => (float[1,4,2,2] y) { y = LRN<size=3>(x) }", "LRN"),
]


@pytest.mark.parametrize(("model", "operator", "feeds", "shapes"), LEFT)
def test_forms_that_atc_takes_are_left(model, operator, feeds, shapes):
    prepared, converted = convert_parsed(model)
    assert (operators(converted), prepared.record.counts()) == ([operator], {})


def test_declared_negative_indices_are_wrapped():
    model = parse_model("g (float[3] x, int64[4] i) => (float[4] y) { y = Gather(x, i) }")
    prepared, _ = convert_parsed(model, {"i": ints(-3, -1, 0, 2)}, input_ranges={"i": (-3, 2)})
    assert prepared.record.counts()["count-indices-from-front"] == 1


@pytest.mark.parametrize("size", [2, 4])
def test_even_lrn_follows_the_definition(size):
    graph = (
        f"g (float[2,5,3] x) => (float[2,5,3] y) {{ y = LRN<size={size}, alpha=0.5, beta=0.6, bias=2.0>(x) }}"
    )
    prepared, converted = convert(model := parse_model(graph))
    x = seeded_feeds(model, {"x": (2, 5, 3)})["x"]
    sums = [(x[:, max(0, c - (size - 1) // 2) : c + size // 2 + 1] ** 2).sum(1) for c in range(5)]
    assert_parsed(prepared, converted)
    assert_same_arrays(run(converted, {"x": x}), [x / (2 + 0.5 / size * np.stack(sums, 1)) ** 0.6])


@pytest.mark.parametrize("op", ["AveragePool", "MaxPool"])
def test_pools_of_four_axes(op):
    model = parse_model(
        f"g (float[2,2,3,4,3,4] x) => (float[2,2,2,2,3,2] y)"
        f"{{ y = {op}<kernel_shape=[2,2,1,3], strides=[1,2,1,1]>(x) }}"
    )
    prepared, converted = convert(model)
    x = seeded_feeds(model, {"x": (2, 2, 3, 4, 3, 4)})["x"]
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 2, 1, 3), (2, 3, 4, 5))[:, :, :, ::2]
    assert_parsed(prepared, converted)
    assert_same_arrays(
        run(converted, {"x": x}), [(np.max if op == "MaxPool" else np.mean)(windows, (6, 7, 8, 9))]
    )


@pytest.mark.parametrize(
    ("op", "size", "text", "splits"),
    [
        ("AveragePool", "64,64", "kernel_shape=[32,32], strides=[32,32]", True),
        ("AveragePool", "40,40", "kernel_shape=[40,40]", True),
        ("AveragePool", "30,33", "kernel_shape=[19,19], pads=[9,9,3,9], strides=[2,2], ceil_mode=1", True),
        ("AveragePool", "30,33", "kernel_shape=[19,19], pads=[9,9,3,9], count_include_pad=1", True),
        ("AveragePool", "3,1000", "kernel_shape=[2,400], strides=[1,200]", True),
        ("AveragePool", "3,257", "kernel_shape=[2,257]", True),
        ("AveragePool", "3,1200", "kernel_shape=[1,400], strides=[1,400], ceil_mode=1", True),
        ("AveragePool", "3,1000", "kernel_shape=[1,400], strides=[1,400], ceil_mode=1", False),
        ("AveragePool", "3,300", "kernel_shape=[1,257]", False),
        ("AveragePool", "20,20", "kernel_shape=[16,16]", False),
        ("MaxPool", "3,700", "kernel_shape=[2,601], pads=[0,100,0,7], strides=[1,3]", True),
        ("MaxPool", "30,30", "kernel_shape=[21,21], pads=[10,10,10,10]", True),
    ],
)
def test_large_pools(op, size, text, splits):
    model = parse_model(f"g (float[1,2,{size}] x) => (float[1,2,?,?] y) {{ y = {op}<{text}>(x) }}")
    prepared, converted = convert_parsed(model)
    assert ("split-large-pool" in prepared.record.counts()) == splits
    for pool in attributes(converted, op) if splits else ():
        assert np.prod(pool["kernel_shape"]) <= 256
        assert max(pool["kernel_shape"]) <= 255
        assert max(pool["strides"]) <= 63


def test_weights_of_a_type_that_atc_cannot_read():
    weight = np.random.default_rng(0).normal(size=(300, 300)).astype(ir.DataType.FLOAT8E4M3FN.numpy())
    graph = "g (float[2,300] x) => (float[2,300] y) { w = Cast<to=1>(stored) y = MatMul(x, w) }"
    assert operators(convert_parsed(parse_model(graph, 19, stored=weight))[1]) == ["MatMul"]


def branch(body, output="float[?,?,?] t"):
    return f"b () => ({output}) {{ {body} }}"


@pytest.mark.parametrize(
    "body",
    [
        't = Slice(x, zero, two, "", two)',
        't = Pad(x, pads, "", zero)',
        't = Resize<mode="linear">(x, "", "", sizes)',
        't = Clip(x, "", limit)',
        '"", t = LSTM<hidden_size=4>(x, w, r, "", "", "", c)',
        "t = If(inner) <then_branch = d () => (float[?,?,?] u) { u = Add(x, large) },"
        "else_branch = e () => (float[?,?,?] v) { v = If(c2) <then_branch = f () => (float[?,?,?] p)"
        "{ p = Mul(x, large) }, else_branch = h () => (float[?,?,?] q) { q = Identity(x) }> }>",
    ],
)
def test_branches_are_wired_as_atc_needs(body):
    model = parse_model(
        "g (float[3,2,2] x, float[1,2,4] c, bool outer, bool inner, bool c2) => (float[?,?,?] y)"
        f"{{ y = If(outer) <then_branch = {branch(body)},"
        f"else_branch = {branch('s = Identity(x)', 'float[?,?,?] s')}> }}",
        18,
        zero=ints(0),
        two=ints(2),
        pads=ints(1, 2),
        sizes=ints(3, 2, 5),
        limit=np.float32(0.5),
        w=(1, 16, 2),
        r=(1, 16, 4),
        large=(3, 2, 2),
    )
    for flags in ((1, 1, 1), (1, 0, 1), (1, 0, 0), (0, 0, 0)):
        convert_parsed(
            model, {n: np.array(bool(f)) for n, f in zip(("outer", "inner", "c2"), flags, strict=True)}
        )


def test_large_weights_reach_nested_branches():
    inner = (
        "t = If(c) <then_branch = d () => (float[2,600] u) { u = MatMul(x, w) },"
        "else_branch = e () => (float[2,600] v) { v = Identity(other) }>"
    )
    model = parse_model(
        "g (float[2,8] x, float[2,600] other, bool b, bool c) => (float[2,600] y) { y = If(b) <"
        f"then_branch = {branch(inner, 'float[2,600] t')},"
        f"else_branch = {branch('s = Neg(other)', 'float[2,600] s')}> }}",
        w=(8, 600),
    )
    convert_parsed(model, {"b": np.array(True), "c": np.array(True)})
