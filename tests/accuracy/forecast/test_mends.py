"""What is kept in fp32, what is rescaled, and what is left to the user."""

import numpy as np
import pytest

from omforge.accuracy.forecast.modes import compare_modes
from omforge.api import convert
from omforge.model.source import read_source
from omforge.settings.audience import for_shell
from omforge.settings.options import Settings
from omforge.views.forecast import Outlook, is_wrong_result
from tests.support.forecasts import (
    CHIPS,
    FAULTS,
    GROWTH,
    RESIDUAL,
    SATURATING,
    WITH_INFINITY,
    Graph,
    f32,
    forecast_of,
    normal,
)

LARGE_PRODUCT = Graph(
    "[product] a = MatMul(x, w) [size] b = Abs(a) [root] y = Sqrt(b)", {"w": normal(16, 16) * 15e3}
)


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
    assert '--fp32-nodes "square;mean;root"' in for_shell(error).fix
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
    assert '--rescale "layer3:' in for_shell(error).fix


def test_pinned_nodes_are_not_rescaled_and_the_error_says_that_nothing_helps(tmp_path):
    pinned = [f"{kind}{at}" for kind in ("layer", "relu") for at in range(1, 6)]
    (error,) = forecast_of(GROWTH, tmp_path, SATURATING, keep_nodes=pinned).problems
    assert (is_wrong_result(error), error.nodes, error.remedy) == (True, ("layer4",), None)


def test_a_rescaling_that_changes_the_results_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr("omforge.passes.rescale._operand_halvings", lambda node, wanted, held: {0: wanted})
    assert forecast_of(LARGE_PRODUCT, tmp_path, SATURATING).view.mend.rescaled == ()


def test_no_weight_is_doubled_past_float16_even_where_the_samples_leave_it_idle(tmp_path):
    first, second = normal(16, 16) * 15e3, normal(16, 16) * 1e-3
    first[:, 0], second[0] = 0.1, 2000
    weights = {"w": first, "bias": f32([-5] + [0] * 15), "v": second}
    graph = Graph("a = Gemm(x, w, bias) b = Relu(a) [last] y = MatMul(b, v)", weights)
    done = forecast_of(graph, tmp_path, SATURATING)
    np.save(tmp_path / "x.npy", np.full((8, 16), 3.5, np.float32))
    other = forecast_of(
        graph, tmp_path, SATURATING, samples=tmp_path / "x.npy", **done.view.mend.remedy.changes
    )
    assert (other.view.status, [problem.code for problem in done.problems]) == (
        Outlook.ACCURATE,
        ["forecast.mended"],
    )
    held_back = forecast_of(graph, tmp_path, SATURATING, out_nodes="last:0")
    assert "rescale" not in held_back.prepared.record.counts()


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


@pytest.mark.parametrize(
    ("graph", "chip"),
    [(RESIDUAL, WITH_INFINITY), (Graph("y = MatMul(x, w)", LARGE_PRODUCT.weights), SATURATING)],
    ids=["squares in fp32", "a factor in fp32"],
)
def test_a_mended_bundle_holds_what_its_remedy_gives(tmp_path, graph, chip):
    model, settings = graph.save(tmp_path), Settings(soc_version=chip)
    mend = convert(model, tmp_path / "mended", settings, compile="never").forecast.mend
    report = convert(model, tmp_path / "asked", settings.updated(mend.remedy.changes), compile="never")
    assert (report.verification, report.forecast.status) == ("passed", Outlook.ACCURATE)
    for pattern in ("*.onnx", "*keep_dtype*"):
        (mended,), (asked,) = ((tmp_path / name).rglob(pattern) for name in ("mended", "asked"))
        assert mended.read_bytes() == asked.read_bytes()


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
