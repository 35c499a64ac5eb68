"""What the forecast catches, and where it points."""

from dataclasses import replace

import numpy as np
import pytest

from omforge.views.forecast import Harm, Outlook, is_wrong_result
from tests.support.forecasts import (
    CHIPS,
    FAULTS,
    GROWTH,
    MASKED_ATTENTION,
    SATURATING,
    WITH_INFINITY,
    Graph,
    f32,
    forecast_of,
    normal,
)

IN_A_BRANCH = Graph(
    """t = ReduceMax<keepdims=0>(x) c = Greater(t, zero)
    [branch] y = If(c) <
        then_branch = a () => (float[8,16] p) { s = Mul(x, big) [square] q = Mul(s, s) [root] p = Sqrt(q) },
        else_branch = b () => (float[8,16] n) { n = Neg(x) }>""",
    {"zero": f32(0), "big": f32(1000)},
    "branch",
)
AS_INDICES = Graph(
    "[real] f = Cast<to=1>(x) [shift] y = Add(f, offset)",
    {"offset": f32(4096)},
    "shift",
    ports="(int32[64] x) => (float[64] y)",
)
CASES = [
    *(pytest.param(graph, chip, id=f"{name}-{chip}") for name, graph in FAULTS.items() for chip in CHIPS),
    pytest.param(GROWTH, WITH_INFINITY, id="growth"),
    pytest.param(IN_A_BRANCH, SATURATING, id="in a branch"),
    pytest.param(AS_INDICES, WITH_INFINITY, id="indices as an output"),
]


@pytest.mark.parametrize(("graph", "chip"), CASES)
def test_a_fault_is_caught_at_its_node_and_mended(tmp_path, graph, chip):
    done = forecast_of(graph, tmp_path, chip)
    problem, mend = done.problems[0], done.view.mend
    assert (done.view.status, done.view.comparison.first_wrong) == (Outlook.MENDED, graph.first)
    assert (problem.code, problem.nodes[0]) == ("forecast.mended", graph.first)
    assert graph.said in problem.cause
    assert mend.comparison.cosine >= 0.999
    assert done.prepared.settings.fp32_nodes == tuple(sorted(mend.nodes))
    assert forecast_of(graph, tmp_path, chip, **mend.remedy.changes).view.status is Outlook.ACCURATE


def test_an_output_type_that_cannot_hold_the_result_is_an_error(tmp_path):
    graph = Graph("[grow] y = Mul(x, big)", {"big": f32(1e6)})
    (error,) = forecast_of(graph, tmp_path, output_type="FP16").problems
    assert (is_wrong_result(error), error.nodes, error.remedy) == (True, ("grow",), None)


def test_a_wrong_scale_fails_though_the_cosine_is_perfect(tmp_path):
    graph = Graph("t = Tanh(x) h = Mul(t, t) [grow] y = Mul(big, h)", {"big": f32(1e5)})
    view = forecast_of(graph, tmp_path).view
    assert (view.status, view.comparison.cosine > 0.9999) == (Outlook.MENDED, True)


def test_the_tolerance_is_the_users(tmp_path):
    plain = Graph("t = Tanh(x) y = Exp(t)")
    assert forecast_of(plain, tmp_path, tolerance=0.99999999999).view.status is Outlook.MENDED
    assert forecast_of(FAULTS["underflow"], tmp_path, tolerance=0.1).view.status is Outlook.ACCURATE


@pytest.mark.parametrize("chip", CHIPS)
def test_a_mask_overflows_harmlessly(tmp_path, chip):
    done = forecast_of(MASKED_ATTENTION, tmp_path, chip)
    harm = {node.node: node.harm for node in done.view.comparison.nodes if node.harm}
    assert (done.view.status, done.problems) == (Outlook.ACCURATE, ())
    assert harm == {"hide": Harm.HARMLESS, "add": Harm.HARMLESS}


def test_a_mask_does_harm_once_weights_are_not_clipped(tmp_path):
    view = forecast_of(MASKED_ATTENTION, tmp_path, is_weight_clip=False).view
    assert (view.status, view.comparison.first_wrong) == (Outlook.MENDED, "hide")


def test_a_mask_is_not_blamed_for_a_fault_beside_it(tmp_path):
    body = MASKED_ATTENTION.body.replace("s = Mul(x, spread)", "[square] q = Mul(x, spread) s = Sqrt(q)")
    graph = replace(MASKED_ATTENTION, body=body, weights=MASKED_ATTENTION.weights | {"spread": f32(6e4)})
    assert forecast_of(graph, tmp_path, input_ranges={"x": (0, 4)}).view.comparison.first_wrong == "square"


def wide(body, result, **weights):
    return Graph(body, weights, ports=f"(float[512,256] x) => ({result})")


_CHAOS = " ".join(f"m{i} = MatMul(t{i - 1}, w) t{i} = Sin(m{i})" for i in range(1, 13))
ORDINARY = {
    "argmax": wide("m = MatMul(x, w) y = ArgMax<axis=1>(m)", "int64[512,1] y", w=normal(256, 999)),
    "topk": wide("v, y = TopK(x, k)", "int64[512,50] y", k=np.array([50])),
    "threshold": wide("t = Sigmoid(x) y = Greater(t, half)", "bool[512,256] y", half=f32(0.5)),
    "pixels": wide("t = Sigmoid(x) p = Mul(t, top) y = Cast<to=6>(p)", "int32[512,256] y", top=f32(255)),
    "chosen rows": wide(
        "t = Sigmoid(x) v, i = TopK(t, k) y = Gather(w, i)",
        "float[512,9,4] y",
        k=np.array([9]),
        w=normal(256, 4),
    ),
    "length from data": wide(
        "t = Sigmoid(x) g = Greater(t, half) y = NonZero(g)", "int64[2,N] y", half=f32(0.6)
    ),
    "bounded": Graph("y = Clip(x, low, top)", {"low": f32(0.1), "top": f32(np.finfo(np.float32).max)}),
    "guarded division": wide(
        "t = Tanh(x) g = Less(t, edge) d = Sub(edge, t) q = Div(d, d) y = Where(g, q, one)",
        "float[512,256] y",
        edge=f32(0.5),
        one=f32(1),
    ),
    "random": Graph("n = RandomNormalLike(x) y = Add(x, n)"),
    "unlikely": Graph("s = Sub(x, far) y = Sigmoid(s)", {"far": f32(25)}),
    "masked logits": Graph("g = Less(x, one) y = Where(g, x, low)", {"one": f32(1), "low": f32(-np.inf)}),
    "zeros": Graph("a = Abs(x) n = Neg(a) y = Relu(n)"),
    "idle epsilon": Graph("e = Exp(x) a = Add(e, eps) y = Log(a)", {"eps": f32(1e-12)}),
    "overflow into Tanh": Graph("a = Mul(x, big) t = Tanh(a) y = Add(t, x)", {"big": f32(6e4)}),
    "large bound": Graph("y = Min(x, big)", {"big": f32(1e6)}),
    "no work": Graph("y = Identity(x)"),
}


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("graph", ORDINARY.values(), ids=ORDINARY)
def test_no_false_alarm(tmp_path, graph, chip):
    done = forecast_of(graph, tmp_path, chip)
    assert (done.view.status, done.problems) == (Outlook.ACCURATE, ())
    assert "synthetic" in done.view.reason


def test_saturated_scores_are_no_near_tie(tmp_path):
    graph = wide("[grow] e = Exp(x) q = Mul(e, big) y = ArgMax<axis=1>(q)", "int64[512,1] y", big=f32(3e4))
    assert forecast_of(graph, tmp_path, SATURATING).view.status is Outlook.MENDED


def test_a_model_that_magnifies_any_noise_is_uncertain_until_it_has_samples(tmp_path):
    graph = Graph(f"t0 = Sin(x) {_CHAOS} y = Neg(t12)", {"w": normal(16, 16, scale=0.7)})
    done = forecast_of(graph, tmp_path)
    assert (done.view.status, [problem.code for problem in done.problems]) == (
        "uncertain",
        ["forecast.uncertain"],
    )
    np.save(tmp_path / "x.npy", normal(8, 16))
    assert forecast_of(graph, tmp_path, samples=tmp_path / "x.npy").view.status is Outlook.MENDED


def test_noise_does_not_excuse_an_overflow(tmp_path):
    body = f"t0 = Sin(x) {_CHAOS} s = Mul(t12, big) [square] q = Mul(s, s) y = Sqrt(q)"
    graph = Graph(body, {"w": normal(16, 16, scale=0.9), "big": f32(1000)})
    done = forecast_of(graph, tmp_path, SATURATING)
    assert (done.view.comparison.first_wrong, done.view.mend.nodes[0]) == ("square", "square")
    assert (done.view.status, "square" in done.prepared.settings.fp32_nodes) == (Outlook.UNCERTAIN, True)
    assert {"forecast.mended", "forecast.uncertain"} <= {problem.code for problem in done.problems}


def test_a_nan_is_blamed_on_its_own_node_and_not_on_the_noise_before_it(tmp_path):
    body = f"""t0 = Sin(x) {_CHAOS} r = Relu(t12) [guard] a = Add(r, eps) q = Div(r, a) y = Add(q, t12)"""
    view = forecast_of(Graph(body, {"w": normal(16, 16, scale=0.7), "eps": f32(1e-12)}), tmp_path).view
    assert (view.comparison.first_wrong, view.mend.nodes[0]) == ("guard", "guard")


def test_a_forecast_that_cannot_be_made_says_so_and_blocks_nothing(tmp_path):
    done = forecast_of(Graph("a = Abs(x) n = Neg(a) s = Sub(n, one) y = Sqrt(s)", {"one": f32(1)}), tmp_path)
    assert (done.view.status, [problem.severity for problem in done.problems]) == (Outlook.NOT_RUN, ["note"])
    assert "NaN" in done.view.reason


def test_memory_does_not_grow_with_the_number_of_tensors(tmp_path, monkeypatch):
    """The two runs make 300 MB between them."""
    monkeypatch.setattr("omforge.accuracy.cases._FIXED_SHAPE_BYTES", 16 << 20)
    chain = " ".join(f"t{at + 1} = Sin(t{at})" for at in range(300))
    view = forecast_of(wide(f"t0 = Tanh(x) {chain} y = Neg(t300)", "float[512,256] y"), tmp_path).view
    assert (view.status, len(view.comparison.nodes)) == (Outlook.ACCURATE, 302)
