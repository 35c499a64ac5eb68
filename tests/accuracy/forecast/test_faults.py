"""What the forecast catches, where it points, and how it mends."""

import math
from dataclasses import replace

import numpy as np
import pytest

from omforge.accuracy.forecast.modes import compare_modes
from omforge.accuracy.forecast.search import minimal_set
from omforge.api import convert
from omforge.model.source import read_source
from omforge.settings.options import Settings
from omforge.views.forecast import Harm, Outlook, is_wrong_result
from tests.support.forecasts import (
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

CHIPS = (SATURATING, WITH_INFINITY)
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
LARGE_PRODUCT = Graph(
    "[product] a = MatMul(x, w) [size] b = Abs(a) [root] y = Sqrt(b)", {"w": normal(16, 16) * 15e3}
)
# As in a language model, one feature of the residual stream is huge, and each layer normalises it.
_BLOCKS = " ".join(
    f"""[square{i}] q{i} = Pow(r{i}, two) [mean{i}] m{i} = ReduceMean<axes=[1]>(q{i}) e{i} = Add(m{i}, eps)
    s{i} = Sqrt(e{i}) i{i} = Reciprocal(s{i}) n{i} = Mul(r{i}, i{i}) r{i + 1} = Add(r{i}, n{i})"""
    for i in range(6)
)
RESIDUAL = Graph(
    f"r0 = Mul(x, gains) {_BLOCKS} y = Neg(n5)",
    {"gains": f32([5e4] + [50] * 255), "two": f32(2), "eps": f32(1e-6)},
    ports="(float[8,256] x) => (float[8,256] y)",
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


@pytest.mark.parametrize("graph", [FAULTS["variance"], GROWTH], ids=["variance", "growth"])
def test_no_node_of_a_mend_can_be_dropped(tmp_path, graph):
    nodes = forecast_of(graph, tmp_path).view.mend.nodes
    assert len(nodes) > 1
    for dropped in nodes:
        fewer = forecast_of(graph, tmp_path, fp32_nodes=[node for node in nodes if node != dropped]).view
        assert fewer.mend.nodes == (dropped,)


@pytest.mark.parametrize("option", [{"precision_mode": "force_fp16"}, {"precision_mode_v2": "fp16"}])
def test_a_chosen_precision_is_left_alone(tmp_path, option):
    done = forecast_of(FAULTS["variance"], tmp_path, **option)
    error = done.problems[0]
    assert (done.view.status, done.prepared.settings.fp32_nodes) == (Outlook.WRONG, ())
    assert is_wrong_result(error)
    assert "'square'" in error.summary
    assert "--fp32-nodes 'square;mean;root'" in error.fix
    assert forecast_of(FAULTS["variance"], tmp_path, **option, **error.remedy.changes).problems == ()


def test_a_cube_without_fp32_is_never_asked_for_it_and_the_model_is_rescaled_instead(tmp_path):
    done = forecast_of(GROWTH, tmp_path, SATURATING)
    mend, before = done.view.mend, done.prepared.unmended
    assert (done.view.status, done.view.comparison.first_wrong, mend.nodes) == (Outlook.MENDED, "layer4", ())
    assert "With exact rescaling, " in done.problems[0].fix
    assert (len(done.prepared.model.graph), "rescale" in before.record.counts()) == (
        len(before.model.graph),
        0,
    )
    rescaled = forecast_of(GROWTH, tmp_path, SATURATING, **mend.remedy.changes)
    assert (rescaled.view.status, rescaled.problems) == (Outlook.ACCURATE, ())


def test_a_model_whose_precision_was_chosen_is_not_rescaled_unasked(tmp_path):
    done = forecast_of(GROWTH, tmp_path, SATURATING, precision_mode="force_fp16")
    (error,) = done.problems
    assert (is_wrong_result(error), "rescale" in done.prepared.record.counts()) == (True, False)
    assert "--rescale 'layer3:" in error.fix


def test_pinned_nodes_are_not_rescaled_and_the_error_says_that_nothing_helps(tmp_path):
    pinned = [f"{kind}{at}" for kind in ("layer", "relu") for at in range(1, 6)]
    (error,) = forecast_of(GROWTH, tmp_path, SATURATING, keep_nodes=pinned).problems
    assert (is_wrong_result(error), error.nodes, error.remedy) == (True, ("layer4",), None)


def test_a_rescaling_that_changes_the_results_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr("omforge.passes.rescale._operand_halvings", lambda node, wanted, held: {0: wanted})
    assert forecast_of(LARGE_PRODUCT, tmp_path, SATURATING).view.mend.rescaled == ()


def test_a_mode_mends_what_no_node_can(tmp_path):
    """This cube reads only float16, but it can write float32."""
    done = forecast_of(LARGE_PRODUCT, tmp_path, SATURATING, keep_nodes="product;size;root")
    assert (done.view.status, done.view.mend.nodes) == (Outlook.MENDED, ())
    assert done.prepared.settings.precision_mode == done.view.mend.precision_mode == "force_fp32"


@pytest.mark.parametrize("chip", CHIPS)
def test_an_overflow_in_every_layer_is_rescaled_and_only_its_squares_are_kept_in_fp32(tmp_path, chip):
    done = forecast_of(RESIDUAL, tmp_path, chip)
    mend = done.view.mend
    assert mend.nodes == tuple(f"{kind}{at}" for at in range(6) for kind in ("square", "mean"))
    assert (done.view.status, mend.runs, mend.comparison.cosine >= 0.999) == (Outlook.MENDED, 2, True)
    assert [node.node for node in mend.comparison.nodes] == [node.node for node in done.view.comparison.nodes]
    assert forecast_of(RESIDUAL, tmp_path, chip, **mend.remedy.changes).problems == ()


def test_a_mended_bundle_holds_what_its_remedy_gives(tmp_path):
    model, settings = RESIDUAL.save(tmp_path), Settings(soc_version=WITH_INFINITY)
    mend = convert(model, tmp_path / "mended", settings, compile="never").forecast.mend
    report = convert(model, tmp_path / "asked", settings.updated(mend.remedy.changes), compile="never")
    assert (report.verification, report.forecast.status) == ("passed", Outlook.ACCURATE)
    for pattern in ("*.onnx", "*keep_dtype*"):
        (mended,), (asked,) = ((tmp_path / name).rglob(pattern) for name in ("mended", "asked"))
        assert mended.read_bytes() == asked.read_bytes()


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


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, "forecast.mended"),
        ({"tolerance": 0.99}, "forecast.overflow"),
        ({"precision_mode": "force_fp16"}, "forecast.overflow"),
    ],
    ids=["by default", "lower tolerance", "chosen precision"],
)
def test_an_overflow_that_ruins_one_row_in_thousands_is_mended_unless_the_user_decides(
    tmp_path, options, code
):
    gains = np.ones((4096, 1), np.float32)
    gains[0] = 1000
    body = "s = Mul(x, gains) [square] q = Mul(s, s) v = ReduceMean<axes=[1]>(q) d = Sqrt(v) y = Div(s, d)"
    graph = Graph(body, {"gains": gains}, ports="(float[4096,16] x) => (float[4096,16] y)")
    done = forecast_of(graph, tmp_path, **options)
    assert (done.view.comparison.passed, done.view.comparison.first_wrong) == (True, "square")
    assert (done.problems[0].code, done.problems[0].nodes[0]) == (code, "square")


def test_made_up_tokens_include_the_markers_and_leave_room_for_real_ones(tmp_path):
    table = np.ones((30_000, 1), np.float32)
    table[1] = 200
    body = """e = Gather(table, x) [near] n = Mul(e, e) [root] r = Sqrt(n)
        s = Add(r, r) [over] q = Mul(s, s) [back] y = Sqrt(q)"""
    graph = Graph(body, {"table": table}, ports="(int32[16] x) => (float[16,1] y)")
    mend = forecast_of(graph, tmp_path).view.mend
    assert (mend.nodes, mend.rescaled) == ((), ("near", "root", "Add_1", "over", "back"))
    mend = forecast_of(graph, tmp_path, keep_nodes="near;root;over;back").view.mend
    assert (mend.nodes, mend.margin) == (("over", "back", "near", "root"), ("near", "root"))
    np.save(tmp_path / "x.npy", np.arange(16, dtype=np.int32))
    assert forecast_of(graph, tmp_path, samples=tmp_path / "x.npy").view.mend.rescaled[0] == "near"


def test_a_mend_on_samples_also_holds_for_tokens_that_they_lack(tmp_path):
    table = np.full((30_000, 1), 300.3, np.float32)
    table[1] = 30_000.3
    body = "e = Gather(table, x) q = Mul(e, e) y = Sqrt(q)"
    graph = Graph(body, {"table": table}, ports="(int32[16] x) => (float[16,1] y)")
    np.save(tmp_path / "x.npy", np.arange(100, 116, dtype=np.int32))
    mend = forecast_of(graph, tmp_path, samples=tmp_path / "x.npy").view.mend
    assert forecast_of(graph, tmp_path, **mend.remedy.changes).view.status is Outlook.ACCURATE


def test_a_fault_in_a_loop_is_mended_inside_it(tmp_path):
    body = """[loop] r = Loop(turns, go, x)
        <body = b (int64 i, bool c, float[8,16] v) => (bool d, float[8,16] w) {
        d = Identity(c) s = Mul(v, big) [square] q = Mul(s, s) [root] p = Sqrt(q) w = Div(p, big) }>
        y = Tanh(r)"""
    graph = Graph(body, {"turns": np.array(2), "go": np.array(True), "big": f32(1024)})
    assert forecast_of(graph, tmp_path, keep_nodes="loop").view.mend.nodes == ("square", "root")


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("graph", [FAULTS["variance"], RESIDUAL], ids=["in fp32", "rescaled"])
def test_modes_side_by_side_leave_the_mend_out(tmp_path, chip, graph):
    mended = forecast_of(graph, tmp_path, chip).prepared
    trials = compare_modes(read_source(tmp_path / "model.onnx"), Settings(soc_version=chip), mended)
    passed = {trial.mode: trial.passed for trial in trials}
    assert (passed["force_fp16"], passed["force_fp32"]) == (False, True)
    assert ("allow_mix_precision_bf16" in passed) == (chip == WITH_INFINITY)


@pytest.mark.parametrize("count", [64, 4096])
@pytest.mark.parametrize("places", [[0.0], [0.99], [0.1, 0.5, 0.51, 0.9]], ids=str)
def test_the_search_takes_a_logarithmic_number_of_runs_for_each_fault(count, places):
    nodes = [f"n{at}" for at in range(count)]
    needed, runs = {nodes[int(place * count)] for place in places}, []
    found, least = minimal_set(nodes, lambda kept: runs.append(kept) or needed <= kept, 999)
    assert (set(found), least) == (needed, True)
    assert len(runs) <= 2 * math.log2(count) * (len(needed) + 1)


def test_the_search_drops_a_node_that_was_needed_only_beside_another():
    def passes(kept):
        return "c" in kept and ("a" in kept or "b" not in kept)

    assert minimal_set(["a", "b", "c"], passes, 99) == (("c",), True)


def test_a_search_that_runs_out_of_trials_keeps_enough_and_says_so():
    nodes = [f"n{at}" for at in range(100)]
    found, least = minimal_set(nodes, set(nodes[::2]).issubset, 10)
    assert (set(nodes[::2]) < set(found), least) == (True, False)


def test_a_search_that_is_cut_short_has_dropped_the_bulk():
    nodes = [f"n{at}" for at in range(1024)]
    found, least = minimal_set(nodes, set(nodes[:64:2]).issubset, 10)
    assert (len(found), least) == (64, False)
