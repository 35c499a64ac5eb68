import tracemalloc

import ml_dtypes
import numpy as np
import onnx
import onnx_ir as ir
import pytest

from omforge.model.tensors import ComputedTensor
from omforge.scene.viewer import Viewer
from omforge.views.scene import Graph
from omforge.views.weights import PAGE_VALUES, ReadPage, SaveWeight, Weigh, WeightId
from tests.support.scenes import show, source_of, viewer_of

WEIGHT = WeightId(Graph.SOURCE, "a", "1")


def holding(array, folder):
    def add(proto):
        proto.graph.initializer.append(onnx.numpy_helper.from_array(array, "w"))

    return viewer_of("g (float[4] x) => (y) { [a] y = acme.Use(x, w) }", folder, add)


@pytest.mark.parametrize("shape", [(2, 3), (601, 1001)], ids=["in-memory", "on-disk"])
@pytest.mark.parametrize(
    ("kind", "saved"),
    [
        ("f4", "f4"),
        ("f2", "f2"),
        ("i8", "i8"),
        ("?", "?"),
        (ml_dtypes.bfloat16, "f4"),
        (ml_dtypes.int4, "i1"),
    ],
)
def test_statistics_pages_and_the_file_agree_with_numpy(kind, saved, shape, tmp_path):
    array = np.random.default_rng(0).integers(-7, 8, shape).astype(kind)
    viewer, plain = holding(array, tmp_path), array.astype(saved)
    weighed = viewer.weigh(Weigh(WEIGHT))
    assert sum(weighed.histogram) == array.size
    assert weighed.ends == (plain.min(), plain.max())
    assert float(weighed.facts["Mean"]) == pytest.approx(plain.mean(dtype="f8"), rel=1e-5)
    assert float(weighed.facts["Deviation"]) == pytest.approx(plain.std(dtype="f8"), rel=1e-5)
    last = viewer.weigh(ReadPage(WEIGHT, 10**9))
    assert last.values == tuple(map(str, plain.reshape(-1)[last.page * PAGE_VALUES :]))
    viewer.weigh(SaveWeight(WEIGHT, tmp_path / "w.npy"))
    np.testing.assert_array_equal(np.load(tmp_path / "w.npy"), plain, strict=True)


@pytest.mark.parametrize(
    ("values", "facts"),
    [
        ([1.0, np.nan, -np.inf, 0.0], {"NaN or infinite": "2", "Zeros": "1 (25.0%)", "Greatest": "1.0"}),
        ([np.nan, np.nan], {"NaN or infinite": "2"}),
        ([-1e308, 1e308], {"Least": "-1e+308"}),
        (["a", "缩放"], {"Values": "2"}),
    ],
)
def test_odd_values(values, facts, tmp_path):
    viewer = holding(np.array(values), tmp_path)
    assert facts.items() <= viewer.weigh(Weigh(WEIGHT)).facts.items()
    assert not viewer.weigh(SaveWeight(WEIGHT, tmp_path / "w.npy")).failed


def test_a_large_weight_is_never_in_memory_whole(tmp_path):
    viewer = holding(np.ones(16 << 20, "f"), tmp_path)
    tracemalloc.start()
    for query in (Weigh(WEIGHT), ReadPage(WEIGHT, 999), SaveWeight(WEIGHT, tmp_path / "w.npy")):
        viewer.weigh(query)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 << 20 < 64 << 20 < (tmp_path / "w.npy").stat().st_size


def test_a_derived_weight_is_computed_once_for_all_its_pages(tmp_path):
    source, runs = (
        source_of("g (float[4] x) => (y) <float[1] w = {0}> { [a] y = acme.Use(x, w) }", tmp_path),
        [],
    )
    derived = ComputedTensor(lambda: runs.append(1) or np.arange(2000), ir.DataType.FLOAT, (2000,))
    source.model.graph.initializers["w"].const_value = derived
    viewer = show(Viewer(lambda reply: None), source)
    assert [viewer.weigh(ReadPage(WEIGHT, page)).values[0] for page in (0, 2)] == ["0.0", "1024.0"]
    assert viewer.weigh(Weigh(WEIGHT)).ends == (0, 1999)
    assert len(runs) == 1


def test_what_goes_wrong_is_said_and_an_earlier_file_is_kept(tmp_path):
    viewer = holding(np.ones(9000, "f"), tmp_path)
    assert viewer.weigh(SaveWeight(WEIGHT, tmp_path / "no/w.npy")).text.startswith(str(tmp_path / "no/w.npy"))
    assert viewer.weigh(Weigh(WeightId(Graph.SOURCE, "gone", "1"))).failed
    (tmp_path / "w.npy").write_bytes(b"earlier")
    (tmp_path / "model.onnx").write_bytes(b"exported again")
    assert "changed" in viewer.weigh(SaveWeight(WEIGHT, tmp_path / "w.npy")).text
    assert (tmp_path / "w.npy").read_bytes() == b"earlier"
