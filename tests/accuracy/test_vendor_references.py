"""The fusion tests hold each definition against what it replaces. These are the parts that no fusion uses."""

import numpy as np
import pytest

from omforge.accuracy.runnable import Runnable
from tests.support.models import parse_model, run

WHOLE = "pre_tokens=2147483647, next_tokens=2147483647"


@pytest.mark.parametrize(
    ("band", "hidden", "expected"),
    [
        pytest.param(WHOLE, [0, 0, 0], [3, 3, 3], id="everything"),
        pytest.param(WHOLE, [0, 0, 1], [1.5, 1.5, 1.5], id="true-hides"),
        pytest.param("pre_tokens=9", [0, 0, 0], [1, 1.5, 3], id="next-tokens-defaults-to-none"),
    ],
)
def test_the_mask_and_the_band_of_prompt_attention(band, hidden, expected):
    text = f"""g (float[1,3,1] q, float[1,3,1] v, float[1,1,3,3] shift, bool[3,3] mask) => (float[1,3,1] y) {{
        y = NPUPromptFlashAttention<num_heads=1, input_layout="BSH", {band}>(q, q, v, shift, mask) }}"""
    feeds = {
        "q": np.zeros((1, 3, 1), np.float32),
        "v": np.float32([1, 2, 6]).reshape(1, 3, 1),
        "shift": np.zeros((1, 1, 3, 3), np.float32),
        "mask": np.array([hidden] * 3, bool),
    }
    (y,) = run(Runnable(parse_model(text, 16), str, {}).proto, feeds)
    assert y.ravel().tolist() == pytest.approx(expected)
