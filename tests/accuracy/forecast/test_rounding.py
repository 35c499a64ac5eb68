"""The rounding really happens: each result is held against NumPy's own float16 and bfloat16."""

import ml_dtypes
import numpy as np
import pytest

from omforge.accuracy.forecast.emulation import open_emulation
from omforge.accuracy.samples.ports import Sample
from omforge.model.source import read_source
from omforge.passes.prepare import prepare
from omforge.plan.planner import tables_for
from omforge.settings.options import Settings
from omforge.views.progress import ignore_progress
from tests.support.forecasts import SATURATING, WITH_INFINITY, Graph, f32, normal

X = normal(8, 16)


def half(array, dtype=np.float16):
    return np.asarray(array).astype(dtype).astype(np.float32)


@pytest.fixture
def distance(tmp_path):
    """The largest difference between the emulated output and each of the arrays."""

    def run(graph, x, *wanted, chip=WITH_INFINITY, keep=(), **options):
        settings = Settings(soc_version=chip, **options)
        prepared = prepare(read_source(graph.save(tmp_path)), settings)
        sample = Sample("", {}, {"x": x}, {"x": x})
        with open_emulation(prepared, tables_for(settings)[0], ignore_progress) as emulation:
            outcomes = [emulation.run(emulation.precision(keep), sample, {"y": y}) for y in wanted]
        return [outcome.outputs["y"].largest for outcome in outcomes]

    return run


def test_inputs_weights_and_every_result_are_rounded(distance):
    w = normal(16, seed=1)
    graph = Graph("[a] a = Mul(x, w) [b] y = Add(a, x)", {"w": w})
    stepwise, at_the_end = half(half(half(X) * half(w)) + half(X)), half(X * w + X)
    rounded, widened = distance(graph, X, stepwise, at_the_end)
    assert (rounded, widened > 0) == (0, True)
    assert distance(graph, X, X * w + X, keep=["a", "b"]) == [0]


def test_a_table_on_disk_is_rounded_where_it_is_read(distance):
    table, rows = normal(5000, 4), np.arange(0, 5000, 625, dtype=np.int32)
    graph = Graph("y = Gather(table, x)", {"table": table}, ports="(int32[8] x) => (float[8,4] y)")
    assert distance(graph, rows, half(table[rows])) == [0]


@pytest.mark.parametrize("size", [1000, 5000])
def test_small_and_large_tensors_are_rounded_alike(distance, size):
    finite = np.random.default_rng(0).integers(0x7BFF, size=size, dtype=np.uint16)
    ties = (half(finite.view(np.float16)) + half((finite + 1).view(np.float16))) / 2
    assert distance(
        Graph("y = Neg(x)", ports=f"(float[{size}] x) => (float[{size}] y)"), ties, -half(ties)
    ) == [0]


def test_bfloat16(distance):
    w, bf16 = f32(np.diag(np.arange(16) * 1e5 + 0.3)), ml_dtypes.bfloat16
    wanted = half(half(X, bf16) @ half(w, bf16), bf16)
    graph = Graph("y = MatMul(x, w)", {"w": w})
    assert distance(graph, X, wanted, precision_mode="allow_mix_precision_bf16") == [0]


@pytest.mark.parametrize(
    ("body", "x", "chip", "options", "wanted"),
    [
        pytest.param("y = Mul(x, x)", 300, SATURATING, {}, 65504, id="saturates"),
        pytest.param("q = Mul(x, x) y = Div(x, q)", 300, WITH_INFINITY, {}, 0, id="infinity"),
        pytest.param("q = Mul(x, x) d = Div(q, q) y = Exp(d)", 1e-5, SATURATING, {}, 1, id="nan is 0"),
        pytest.param("y = Div(x, big)", 65504, WITH_INFINITY, {}, 1, id="clipped weight"),
        pytest.param("y = Div(x, big)", 65504, WITH_INFINITY, {"is_weight_clip": False}, 0, id="not clipped"),
        pytest.param("y = Abs(x)", 2.9e-8, WITH_INFINITY, {}, 0, id="flushed"),
        pytest.param("y = Abs(x)", 3.1e-8, WITH_INFINITY, {}, 2.0**-24, id="subnormal"),
    ],
)
def test_the_ends_of_the_range(distance, body, x, chip, options, wanted):
    graph, ones = Graph(body, {"big": np.full(16, 1e9, np.float32)}), np.ones((8, 16), np.float32)
    assert distance(graph, ones * x, ones * wanted, chip=chip, **options) == [0]
