import pytest

from tests.support.exported import attention

PROMPT, TIK = "NPUPromptFlashAttention", "FlashAttentionTik"
PRODUCT = "kt = Transpose<perm=[0,1,3,2]>(k) qk = MatMul(q, kt)"
BIASED = f"{PRODUCT} d = Div(qk, four) s = Add(bias, d)"
NAN_GUARD = "w = Softmax<axis=-1>(s) nan = IsNaN(w) p = Where(nan, zero, w)"
KEEP = ", bool[2,1,8,1] keep"  # hides whole rows
RANK_3 = "kt = Transpose<perm=[0,2,1]>(k) qk = MatMul(q, kt)"
ON_310P = {"soc_version": "Ascend310P3"}
GROUPED = """g (float[2,4,8,16] q, float[2,2,8,16] k, float[2,2,8,16] v) => (float[2,4,8,16] y)
    <int64[1] two = {2}, int64[5] repeated = {2,2,2,8,16}, int64[4] heads = {2,4,8,16}> {
    k1 = Unsqueeze(k, two) k2 = Expand(k1, repeated) k3 = Reshape(k2, heads)
    kt = Transpose<perm=[0,1,3,2]>(k3)
    v1 = Unsqueeze(v, two) v2 = Expand(v1, repeated) v3 = Reshape(v2, heads)
    s = MatMul(q, kt) p = Softmax<axis=-1>(s) y = MatMul(p, v3)
}"""
TWO_LAYERS = """g (float[1,2,8,16] x) => (float[1,2,8,16] y) {
    xt = Transpose<perm=[0,1,3,2]>(x) s1 = MatMul(x, xt) p1 = Softmax<axis=-1>(s1) h = MatMul(p1, x)
    ht = Transpose<perm=[0,1,3,2]>(h) s2 = MatMul(h, ht) p2 = Softmax<axis=-1>(s2) y = MatMul(p2, x)
}"""


def widened_by_its_mask(fill):
    scores = f"{PRODUCT} wide = Cast<to=1>(qk) m = Where(keep, zero, {fill}) s = Add(wide, m)"
    text = attention(scores, NAN_GUARD, KEEP, dtype="float16").replace(
        "(float16[2,4,8,16] y", "(float[2,4,8,16] y"
    )
    return text.replace("y = MatMul(p, v)", "u = Cast<to=1>(v) y = MatMul(p, u)")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        pytest.param(attention(), ON_310P, id="eager"),
        pytest.param(
            attention(
                "kt = Transpose<perm=[0,1,3,2]>(k) a = Mul(q, half) b = Mul(kt, half) s = MatMul(a, b)"
            ),
            {},
            id="sdpa-torchscript",
        ),
        pytest.param(
            attention(
                "k1 = Reshape(k, merged) k2 = Transpose<perm=[0,2,1]>(k1) kt = Reshape(k2, parted) "
                "a = Mul(q, half) b = Mul(kt, half) qk = MatMul(a, b) "
                "m = Where(keep, zero, lowest) s = Add(qk, m)",
                NAN_GUARD,
                KEEP,
            ),
            {},
            id="sdpa-dynamo",
        ),
        pytest.param(
            attention(f"{PRODUCT} m = Where(keep, zero, endless) s = Add(qk, m)", NAN_GUARD, KEEP),
            {},
            id="hidden-rows-give-zeros",
        ),
        pytest.param(attention(BIASED, inputs=", float[1,4,8,8] bias"), {}, id="position-bias"),
        pytest.param(attention(f"{PRODUCT} s = Where(keep, qk, lowest)", inputs=KEEP), {}, id="masked-fill"),
        pytest.param(
            attention(f"{RANK_3} s = Add(qk, bias)", inputs=", float[6,1,8] bias", shape="6,8,16"),
            {},
            id="three-axes",
        ),
        pytest.param(
            attention(
                weights="c = Cast<to=1>(s) w = Softmax<axis=-1>(c) p = Cast<to=10>(w)", dtype="float16"
            ),
            {"precision_mode": "must_keep_origin_dtype"},
            id="half-with-upcast-softmax",
        ),
        pytest.param(widened_by_its_mask("endless"), {}, id="half-with-a-float-mask"),
        pytest.param(
            attention(BIASED, inputs=", float[B,1,1,S] bias", shape="B,4,S,16"),
            {"input_shape": "q:2,4,2~9,16;k:2,4,2~9,16;v:2,4,2~9,16;bias:2,1,1,2~9"},
            id="ranges",
        ),
    ],
)
def test_attention_becomes_one_operator(fuse, text, options):
    fused = fuse(text, "FlashAttention", **options)
    assert PROMPT in fused.operators, fused.notes
    assert not {"Softmax", "MatMul"}.intersection(fused.operators)


def test_the_attention_operator_of_onnx_is_fused(fuse):
    text = "g (float[1,2,8,4] q, float[1,2,8,4] v) => (float[1,2,8,4] y) { y = Attention(q, q, v) }"
    assert PROMPT in fuse(text, "FlashAttention", opset=23).operators


@pytest.mark.parametrize(("causal", "kept"), [(0, False), (1, True)])
def test_an_attention_operator_that_cannot_be_fused_leaves_layer_norm_whole(fuse, causal, kept):
    body = f"t = Attention<is_causal={causal}>(q, q, q) y = LayerNormalization(t, gain)"
    text = f"g (float[1,2,8,4] q, float[4] gain) => (float[1,2,8,4] y) {{ {body} }}"
    operators = fuse(text, "FlashAttention", opset=23, soc_version="Ascend310P3").operators
    assert ("LayerNormalization" in operators, PROMPT not in operators) == (kept, kept)


def test_repeated_heads_are_left_to_the_operator(fuse):
    fused = fuse(GROUPED, "FlashAttention")
    assert fused.operators == [PROMPT]
    assert fused.attributes(PROMPT) == {
        "num_heads": 4,
        "num_key_value_heads": 2,
        "input_layout": "BNSD",
        "scale_value": 1.0,
        "pre_tokens": 2147483647,
        "next_tokens": 2147483647,
        "inner_precise": 1,
    }


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (attention(), {"soc_version": "Ascend310B1"}, "Ascend310B1 has no NPUPromptFlashAttention"),
        (attention(), {"precision_mode": "force_fp32"}, "force_fp32 keeps float32"),
        (attention(), {"precision_mode_v2": "origin"}, "origin keeps float32"),
        (widened_by_its_mask("lowest"), {}, "may not fit the 16-bit type"),
        (attention(dtype="double"), {}, "does not take float64"),
        (attention(BIASED, inputs=", float[8,8] bias"), ON_310P, "mask or a bias"),
        (attention(shape="129,1,2,16"), ON_310P, "a batch of at most 128, and here it reaches 129"),
        (attention(shape="129,1,2,24"), {}, "a batch of at most 128"),
        (attention(shape="1,1,2,528"), {}, "a head size of at most 512"),
        (
            attention(shape="B,1,2,16").replace("(k)", "(q)").replace(", v)", ", q)"),
            {"input_shape": "q:-1,1,2,16;k:-1,1,2,16;v:-1,1,2,16"},
            "no upper bound",
        ),
        (attention().replace("float[2,4,8,16] k", "float[1,4,8,16] k"), {}, "does not broadcast"),
        (attention().replace("16] v", "32] v").replace("16] y", "32] y"), {}, "the value 32"),
        (attention().replace("16] y", "16] y, float[2,4,8,8] p"), {}, "also read from outside"),
        (attention(), {"op_attrs_map": "FlashAttention:seq_threshold:9"}, "shorter than seq_threshold"),
        (attention(), {"op_attrs_map": "FlashAttention:sparse_mode:10", **ON_310P}, "no known meaning"),
        (attention(weights="p = Softmax<axis=2>(s)"), {}, "found nothing to fuse"),
        (attention(f"{PRODUCT} s = Where(keep, qk, zero)", inputs=KEEP), {}, "found nothing to fuse"),
        (attention(), {"keep_nodes": "make_p"}, "not pinned"),
        (attention(), {"disabled_rules": ["fuse-flash-attention"]}, "switched off"),
    ],
)
def test_attention_that_the_operator_would_not_compute_is_left_with_the_reason(fuse, text, options, words):
    fused = fuse(text, "FlashAttention", opset=17, **options)
    assert "Softmax" in fused.operators
    assert words in fused.notes
    assert fused.prepared.model.opset_imports[""] == 17


def test_a_node_kept_in_float32_is_not_fused(fuse, tmp_path):
    (tmp_path / "keep.cfg").write_text("make_p\n", encoding="utf-8")
    assert "keep_dtype" in fuse(attention(), "FlashAttention", keep_dtype=tmp_path / "keep.cfg").notes


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [("input_layout", "BSH", "BSH"), ("input_layout", "BNSD_BSND", "BNSD_BSND"), ("inner_precise", "0", 0)],
)
def test_op_attrs_reach_the_operator(fuse, name, text, value):
    fused = fuse(GROUPED, "FlashAttention", op_attrs_map={"FlashAttention": {name: text}})
    assert fused.attributes(PROMPT)[name] == value


@pytest.mark.parametrize(
    ("names", "head_size", "options", "expected"),
    [
        ("FlashAttentionTik", 40, ON_310P, TIK),
        ("FlashAttention", 40, {"op_attrs_map": "FlashAttention:implement_mode:TIK", **ON_310P}, TIK),
        ("FlashAttention,FlashAttentionTik", 16, ON_310P, PROMPT),
        ("FlashAttentionTik", 16, ON_310P, "Softmax"),
        ("FlashAttentionTik", 40, {}, "Softmax"),
    ],
)
def test_the_add_on_operator_is_used_where_it_exists(fuse, names, head_size, options, expected):
    fused = fuse(attention(shape=f"1,2,4,{head_size}"), names, **options)
    assert {TIK, PROMPT, "Softmax"}.intersection(fused.operators) == {expected}
    assert ("operator package" in fused.notes) == (expected == TIK)


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ({}, []),
        ({"enable_custom_fusion_pattern": "FlashAttention:make_s1"}, ["make_p2"]),
        ({"disable_custom_fusion_pattern": "FlashAttention:make_s1"}, ["make_p1"]),
        ({"disable_custom_fusion_pattern": "LayerNormV3:make_s1"}, []),
    ],
)
def test_patterns_choose_among_the_matches(fuse, options, left):
    fused = fuse(TWO_LAYERS, "FlashAttention", **options)
    assert [node.name for node in fused.prepared.model.graph if node.op_type == "Softmax"] == left
    assert ("custom_fusion_pattern names" in fused.notes) == bool(left)


@pytest.mark.parametrize(("slope", "expected"), [(0.2, ["LeakyRelu"]), (2, ["Mul", "Max"])])
def test_leaky_relu_comes_with_flash_attention(fuse, slope, expected):
    text = f"g (float[8] x) => (float[8] y) <float c = {{{slope}}}> {{ s = Mul(c, x) y = Max(s, x) }}"
    assert fuse(text, "FlashAttention").operators == expected
