"""The operators of onnxruntime's transformer optimiser, against onnxruntime's own kernels."""

import numpy as np
import pytest

from tests.support.models import convert, convert_checked
from tests.support.opsets import model_of

WEIGHTS = {
    "w": (8, 24),
    "b": (24,),
    "uneven": (8, 20),
    "uneven_b": (20,),
    "words": (5, 8),
    "places": (9, 8),
    "segments": (3, 8),
    "g": (8,),
}
X, CROSS = "float[2,5,8] x", "float[2,5,8] x, float[2,3,8] k"
PAST = "float[2,2,3,4] pk, float[2,2,3,4] pv"
ATTENTION, HEADS = "com.microsoft.Attention<num_heads=2", "com.microsoft.MultiHeadAttention<num_heads=2"
EMBED = "com.microsoft.EmbedLayerNormalization<epsilon=0.1>"
LENGTHS = {"n": np.array([5, 2], np.int32)}


@pytest.mark.parametrize("highest", [18, 11])
@pytest.mark.parametrize(
    ("inputs", "body"),
    [
        (X, f"y = {ATTENTION}>(x, w, b)"),
        (X, f"y = {ATTENTION}, unidirectional=1, scale=0.1>(x, w, b)"),
        (X, f"y = {ATTENTION}, qkv_hidden_sizes=[8, 8, 4]>(x, uneven, uneven_b)"),
        (f"{X}, int32[2] n", f"y = {ATTENTION}>(x, w, b, n)"),
        (f"{X}, int32[2,5] m", f"y = {ATTENTION}, mask_filter_value=-2.0>(x, w, b, m)"),
        (f"{X}, int32[2,5,5] m, float[2,2,5,5] a", f"y = {ATTENTION}, scale=0.01>(x, w, b, m, , a)"),
        (f"{CROSS}, int32[2,3] m", f"v = Sin(k) y = {HEADS}, mask_filter_value=-3.0>(x, k, v, b, m)"),
        (f"{X}, {PAST}", f"y, y1, y2 = {HEADS}, unidirectional=1>(x, x, x, b, , , pk, pv)"),
        (f"{X}, {PAST}, int32[2] n", f"y, y1, y2 = {HEADS}>(x, x, x, , n, , pk, pv)"),
        (X, f"y, y1, y2 = {HEADS}>(x, x, x, b)"),
        ("int32[2,5] i", f"y, unread = {EMBED}(i, , words, places, , g, g)"),
        (
            "int32[2,5] i, int32[2,5] s, int32[2,5] m, int32[1,5] p",
            f"y, n, y1 = {EMBED}(i, s, words, places, segments, g, g, m, p) y2 = Cast<to=1>(n)",
        ),
    ],
)
def test_an_optimised_encoder_computes_the_same(inputs, body, highest):
    prepared, converted = convert_checked(model_of(inputs, body, 14, **WEIGHTS), LENGTHS, max_opset=highest)
    assert [entry.domain for entry in converted.opset_import] == [""]
    assert not [problem for problem in prepared.problems if problem.severity == "error"]


@pytest.mark.parametrize(
    ("inputs", "body", "reason"),
    [
        (X, f"y = {ATTENTION}, do_rotary=1>(x, w, b)", "rotary"),
        (f"{X}, int32[4] n", f"y = {ATTENTION}>(x, w, b, n)", "its mask"),
        (CROSS, f"y = {HEADS}, unidirectional=1>(x, k, k)", "causal"),
        (f"{X}, {PAST}", f"y = {HEADS}>(x, pk, pv)", "parted into heads"),
        ("float[2,5,2,3,4] x", f"y = {HEADS}>(x)", "packed"),
        ("int32[2,5] i", f"y = {EMBED}(i)", "lacks a table"),
    ],
)
def test_other_forms_are_errors_that_say_why(inputs, body, reason):
    prepared, _ = convert(model_of(inputs, body, 14, **WEIGHTS))
    assert any(reason in problem.cause for problem in prepared.problems if problem.severity == "error")
