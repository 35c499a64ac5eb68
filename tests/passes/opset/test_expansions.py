import numpy as np
import pytest

from tests.support.models import convert, convert_checked, operators, run
from tests.support.opsets import assert_matches_reference, ints, model_of, open_sizes, opset_of, own_operators

X = "float[N,4,6] x"
MS = "com.microsoft."
QKV = "float[2,4,N,8] q, float[2,2,N,8] k, float[2,2,N,8] v"
PAST = ", float[2,2,3,8] pk, float[2,2,3,8] pv"
WEIGHTS = {
    "g": (6,),
    "b": (6,),
    "c4": (4,),
    "d4": (4,),
    "c2": (2,),
    "plane": (4, 6),
    "kernel": (4, 4, 1, 1),
    "table": (5, 4),
    "short": (5, 2),
    "window": (8,),
    "w1": (1, 3, 6),
    "r1": (1, 3, 3),
    "w2": (2, 3, 6),
    "r2": (2, 3, 3),
    "b2": (2, 6),
}
IMAGE, SIGNAL = "float[1,4,3,3] x", "float[N,20,1] x"
BOTH_WAYS = 'hidden_size = 3, direction = "bidirectional"'

# Inputs, body, the model's opset, and the most nodes that the result may have at opset 18.
RUN_BY_ONNXRUNTIME = [
    (X, "y = Gelu(x)", 20, 5),
    (X, 'y = Gelu<approximate = "tanh">(x)', 20, 9),
    (X, f"y = {MS}Gelu(x)", 11, 5),
    (X, f"y = {MS}BiasGelu(x, b)", 13, 6),
    (X, f"y = {MS}FastGelu(x, b)", 13, 10),
    (X, f"y = {MS}QuickGelu(x)", 13, 3),
    (X, "y = HardSwish(x)", 22, 1),
    (X, "y = Mish(x)", 22, 1),
    (X, "y = Celu<alpha = 2.0>(x)", 13, 1),
    (X + ", int32[1] like", "y = CastLike(x, like)", 21, 1),
    (X, "y = GreaterOrEqual(x, g)", 16, 1),
    (X, ints(k=-1) + " y = Trilu(x, k)", 14, 1),
    ("bool[N,N] x", "y = Trilu<upper = 0>(x)", 14, 1),
    (X, "y, y1, y2 = LayerNormalization<axis = 1>(x, plane, plane)", 17, 1),
    (X, "y = RMSNormalization<epsilon = 0.1>(x, g)", 23, 6),
    (X, "y = SimplifiedLayerNormalization<epsilon = 0.1>(x, g)", 14, 6),
    (X, "y = LayerNormalization(x, g, b)", 12, 1),
    (X, f'n = Sin(x) y, "", "", y1 = {MS}SkipLayerNormalization<epsilon = 0.1>(x, n, g, b, g)', 17, 4),
    (X, f"n = Sin(x) y = {MS}SkipSimplifiedLayerNormalization<epsilon = 0.1>(x, n, g, b)", 17, 9),
    (X, "y = GroupNormalization<num_groups = 2>(x, c4, d4)", 21, 5),
    (IMAGE, f'y = {MS}FusedConv<activation = "Relu">(x, kernel, c4, x)', 13, 3),
    (IMAGE, f'y = {MS}FusedConv<activation = "Clip", activation_params = [0.0, 1.0]>(x, kernel)', 13, 2),
    (IMAGE, f'y = {MS}FusedConv<activation = "LeakyRelu", activation_params = [0.3]>(x, kernel)', 13, 2),
    ("float[2,4] x", f'y = {MS}FusedGemm<activation = "Elu", activation_alpha = 0.5>(x, plane, b)', 13, 2),
    (X, f"y = {MS}FusedMatMul<alpha = 0.5, transB = 1>(x, x)", 13, 3),
    ("float[4,2,3] x, float[2,4,5] z", f"y = {MS}FusedMatMul<transBatchA = 1, transA = 1>(x, z)", 13, 2),
    (SIGNAL, ints(s=3) + " y = STFT(x, s, window)", 17, 4),
    ("float[2,20] x", ints(s=3, n=8) + " y = STFT(x, s, window, n)", 17, 4),
    ("float[1,20,2] x", ints(s=4, n=8) + " y = STFT<onesided = 0>(x, s, , n)", 17, 4),
    (SIGNAL + ", float[8] own", ints(s=3) + " y = STFT(x, s, own)", 17, 5),
    (SIGNAL, ints(s=3, n=8) + " h = HannWindow(n) y = STFT(x, s, h)", 17, 4),
    ("float[N,8,1] x", "y = DFT<onesided = 1>(x)", 17, 3),
    ("float[5,N,2] x", ints(n=8, a=0) + " y = DFT<inverse = 1>(x, n, a)", 20, 5),
    ("float[3,N,6] x", "y, y1 = RNN<hidden_size = 3>(x, w1, r1)", 14, 18),
    (
        "float[3,2,6] x, float[2,2,3] h",
        f'y, y1 = RNN<{BOTH_WAYS}, clip = 2.0, activations = ["Relu", "Tanh"]>(x, w2, r2, b2, , h)',
        14,
        52,
    ),
    ("float[N,2,6] x, float[2,2,3] h", f"y, y1 = RNN<{BOTH_WAYS}>(x, w2, r2, b2, , h)", 14, 1),
    ("float[3,4,6] x, int32[4] n", "y, y1 = RNN<hidden_size = 3>(x, w1, r1, , n)", 14, 1),
]
RUN_BY_REFERENCE = [
    (X, "y = Swish<alpha = 0.5>(x)", 24, 3),
    (X, "y = GroupNormalization<num_groups = 2>(x, c4, d4)", 21, 5),
    (QKV, "y = Attention(q, k, v)", 23, 11),
    (QKV, "y = Attention<is_causal = 1, softcap = 2.0>(q, k, v)", 23, 25),
    (QKV + ", bool[N,N] m", "y = Attention<scale = 0.3>(q, k, v, m)", 23, 15),
    (QKV + ", float[N,2] m", "y = Attention(q, k, v, m)", 24, 19),
    (QKV + PAST, "y, y1, y2 = Attention<is_causal = 1>(q, k, v, , pk, pv)", 24, 26),
    (QKV + ", int64[2] n", "y = Attention<is_causal = 1>(q, k, v, , , , n)", 24, 30),
    (QKV, "y = Attention<left_window_size = 1, right_window_size = 2>(q, k, v)", 25, 28),
    ("float[2,N,8] x", "y = Attention<q_num_heads = 2, kv_num_heads = 2>(x, x, x)", 23, 10),
    ("float[2,3,N,8] x, int64[2,N] p", "y = RotaryEmbedding(x, table, table, p)", 23, 11),
    (
        "float[2,N,16] x, int64[2,N] p",
        "y = RotaryEmbedding<num_heads = 2, interleaved = 1, rotary_embedding_dim = 4>(x, short, short, p)",
        23,
        18,
    ),
    (
        "float[2,3,2] x, float[2,2,2] u, int64[2] at",
        'y = TensorScatter<mode = "circular">(x, u, at)',
        24,
        5,
    ),
]


@pytest.mark.parametrize("highest", [18, 11])
@pytest.mark.parametrize(
    ("check", "inputs", "body", "opset", "most"),
    [(convert_checked, *case) for case in RUN_BY_ONNXRUNTIME]
    + [(assert_matches_reference, *case) for case in RUN_BY_REFERENCE],
)
def test_an_expansion_is_small_and_computes_the_same(check, inputs, body, opset, most, highest):
    model = model_of(inputs, body, opset, **WEIGHTS)
    prepared, converted = check(model, max_opset=highest, **open_sizes(model))
    assert [entry.domain for entry in converted.opset_import] == [""]
    assert opset_of(converted) <= highest
    assert not [problem for problem in prepared.problems if problem.severity == "error"]
    assert highest < 18 or len(own_operators(model, **open_sizes(model))) <= most


def test_the_group_norm_of_opset_18_has_a_scale_for_each_group():
    model = model_of(X, "y = GroupNormalization<num_groups = 2>(x, c2, c2)", 18, **WEIGHTS)
    _, converted = convert_checked(model, **open_sizes(model))
    assert operators(converted) == ["Reshape", "InstanceNormalization", "Reshape"]


def test_a_layer_norm_keeps_its_precision_far_from_zero():
    model = model_of("float[1,6] x", "y = LayerNormalization(x, g)", 17, g=np.ones(6, np.float32))
    _, converted = convert(model, max_opset=13)
    [result] = run(converted, {"x": np.array([[1, -1] * 3], np.float32) + 30_000})
    np.testing.assert_allclose(result, [[1, -1] * 3], rtol=1e-4)


def test_half_precision_statistics_do_not_overflow():
    model = model_of("float16[1,2] x", "y = RMSNormalization(x, g)", 23, g=np.ones(2, np.float16))
    _, converted = convert(model)
    assert operators(converted).count("Cast") == 2
    assert run(converted, {"x": np.array([[1000, -1000]], np.float16)})[0].tolist() == [[1, -1]]


def test_bernoulli_gives_one_with_the_stated_probability():
    _, converted = convert(model_of("float[2] x", "y = Bernoulli(x)", 15), max_opset=13)
    assert run(converted, {"x": np.array([0, 1], np.float32)})[0].tolist() == [0, 1]


def test_an_operator_that_only_shares_a_name_with_a_later_one_is_left():
    _, converted = convert(model_of("float[2] x", "y = Swish(x)", 13))
    assert operators(converted) == ["Swish"]


@pytest.mark.parametrize(
    ("body", "opset", "reason"),
    [
        (f"y = {MS}SkipLayerNormalization(x)", 13, "lacks an input"),
        (f"y = {MS}FusedMatMul(x)", 13, "lacks an input"),
        (f'y = {MS}FusedConv<activation = "Odd">(x, x)', 13, "Odd"),
        ("y = SimplifiedLayerNormalization(x)", 13, "lacks an input"),
        ("y = Attention(x, x, x)", 23, "q_num_heads"),
    ],
)
def test_a_malformed_node_is_an_error_that_says_why(body, opset, reason):
    prepared, _ = convert(model_of("float[1,4,6] x", body, opset, **WEIGHTS))
    assert any(reason in problem.cause for problem in prepared.problems if problem.severity == "error")


def test_a_transform_past_the_limit_is_left():
    model = model_of("float[1,9000,1] x", ints(s=3, n=8192) + " y = STFT(x, s, , n)", 17)
    assert operators(convert(model)[1]) == ["STFT"]


@pytest.mark.parametrize(
    ("row", "opset", "masked"),
    [
        ([True] * 3, 23, False),
        ([True] * 3, 24, False),
        ([True, False, True], 23, True),
        ([True] * 2, 24, True),
    ],
    ids=["all-seen", "all-seen-24", "one-hidden", "short"],
)
def test_a_mask_that_hides_nothing_costs_nothing(row, opset, masked):
    body = "m = Expand(row, sizes) y = Attention(x, x, x, m)"
    model = model_of("float[2,2,3,8] x", body, opset, row=np.array(row), sizes=np.array([3, 1]))
    _, converted = assert_matches_reference(model)
    assert (operators(converted).count("Where") > 0) == masked
