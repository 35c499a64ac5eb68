import numpy as np
import pytest

from omforge.diagnostics import SettingsError
from tests.support.models import convert, operators, parse_model, run, seeded_feeds

TWO = np.float32(2)


def model_of(body):
    graph = f"g (float[4,8] x) => (float[4,8] y) {{ {body} }}"
    return parse_model(graph, w=(8, 8), bias=(8,), two=TWO)


@pytest.mark.parametrize(
    ("body", "halvings", "added"),
    [
        pytest.param("[a] a = Gemm(x, w, bias) [b] b = Relu(a) y = MatMul(b, w)", "a:6;b:6", 0, id="weights"),
        pytest.param("[a] a = MatMul(x, w) y = LayerNormalization(a, bias)", "a:4", 0, id="normalised"),
        pytest.param("[a] a = MatMul(x, w) y = Tanh(a)", "a:4", 1, id="made up for"),
        pytest.param("[a] a = MatMul(x, w) [b] y = Add(a, x)", "a:4;b:4", 2, id="an output"),
        pytest.param(
            "[a] a = Pow(x, two) [b] b = Add(a, bias) [c] c = Sqrt(b) y = Div(x, c)",
            "a:8;b:8;c:4",
            1,
            id="rms",
        ),
        pytest.param(
            "[a] a = Mul(x, x) [b] b = Sqrt(a) [c] c = Reciprocal(b) y = Mul(x, c)",
            "a:8;b:4;c:-4",
            2,
            id="reciprocal",
        ),
    ],
)
def test_rescaling_changes_no_digit(body, halvings, added):
    model = model_of(body)
    feeds = seeded_feeds(model, {"x": (4, 8)})
    (_, plain), (prepared, rescaled) = convert(model), convert(model, rescale=halvings)
    np.testing.assert_array_equal(run(rescaled, feeds), run(plain, feeds))
    assert len(operators(rescaled)) == len(operators(plain)) + added
    assert "a" not in [name for node in rescaled.graph.node for name in node.output]
    assert prepared.settings.rescale == {}


@pytest.mark.parametrize(
    ("halvings", "said"), [("a:2", "cannot be halved"), ("b:3", "exactly"), ("c:2", "'c'")]
)
def test_what_would_not_be_exact_is_refused(halvings, said):
    with pytest.raises(SettingsError, match=said):
        convert(model_of("[a] a = Tanh(x) [b] y = Pow(a, two)"), rescale=halvings)


def test_a_node_with_an_operand_of_unknown_type_is_refused():
    body = "u = com.microsoft.Inverse(x) [b] y = Max(x, u)"
    model = parse_model(f"g (float[8,8] x) => (float[8,8] y) {{ {body} }}", domains={"com.microsoft": 1})
    with pytest.raises(SettingsError, match="cannot be halved"):
        convert(model, rescale="b:4")
