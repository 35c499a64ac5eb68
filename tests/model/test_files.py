"""Reading and writing, with the weights left on disk."""

import os
import tracemalloc

import numpy as np
import onnx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from omforge.diagnostics import OmforgeError
from omforge.model import write
from omforge.model.source import read_source
from omforge.model.tensors import DiskTensor
from tests.support.models import assert_same_arrays, parse_model, run, save

FEEDS = {"x": np.ones((1, 64), np.float32), "c": np.array(True)}


def layer(size=64):
    return parse_model(f"g (float[1,64] x) => (float[1,{size}] y) {{ y = MatMul(x, w) }}", w=(64, size))


def save_external(folder, location="weights.bin"):
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(layer(), folder / "model.onnx", save_as_external_data=True, location="weights.bin")
    model = onnx.load(folder / "model.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def rewritten(path, folder):
    write.write_model(read_source(path).model, folder / "copy.onnx")
    return onnx.load(folder / "copy.onnx")


def refusal(path):
    with pytest.raises(OmforgeError) as caught:
        read_source(path)
    assert caught.value.problems[0].fix
    return caught.value.problems[0].code


def link(path, target):
    try:
        path.symlink_to(target)
    except OSError:
        pytest.skip("this account cannot make symbolic links")


def test_weights_survive_wherever_they_sit(tmp_path):
    model = parse_model(
        """g (float[1,64] x, bool c) => (float[1,64] y) {
            k = Constant<value=float[1] {0}>()  p = MatMul(x, k)  q = MatMul(p, typed)  r = local.F(q)
            y = If<then_branch = a () => (t) { t = MatMul(r, inner) },
                   else_branch = b () => (u) { u = Neg(r) }>(c) }
        <domain: "local", opset_import: ["": 17]>
        F (a) => (b) { k = Constant<value=float[1] {0}>()  b = MatMul(a, k) }""",
        domains={"local": 1},
    )
    weights = np.random.default_rng(0).normal(size=(4, 64, 64)).astype(np.float32)
    model.graph.node[0].attribute[0].t.CopyFrom(onnx.numpy_helper.from_array(weights[0]))
    model.functions[0].node[0].attribute[0].t.CopyFrom(onnx.numpy_helper.from_array(weights[1]))
    model.graph.node[4].attribute[0].g.initializer.append(onnx.numpy_helper.from_array(weights[2], "inner"))
    model.graph.initializer.append(onnx.helper.make_tensor("typed", 1, [64, 64], weights[3].ravel()))
    path = save(model, tmp_path)
    graph = read_source(path).model.graph
    assert isinstance(graph.initializers["typed"].const_value, DiskTensor)
    assert isinstance(graph[0].attributes["value"].value, DiskTensor)
    assert_same_arrays(run(rewritten(path, tmp_path), FEEDS), run(model, FEEDS))


def test_weights_are_streamed_not_loaded(tmp_path):
    path = save(layer(400_000), tmp_path)
    tracemalloc.start()
    write.write_model(read_source(path).model, tmp_path / "copy.onnx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 5


def test_a_model_past_the_file_limit_gets_external_data_as_atc_reads_it(tmp_path, monkeypatch):
    monkeypatch.setattr(write, "MAX_FILE_BYTES", 10_000)
    assert_same_arrays(run(rewritten(save(layer(), tmp_path), tmp_path), FEEDS), run(layer(), FEEDS))
    entries = onnx.load(tmp_path / "copy.onnx", load_external_data=False).graph.initializer[0].external_data
    assert {e.key: e.value for e in entries} == {
        "location": "copy.onnx.data",
        "offset": "0",
        "length": "16384",
    }


def test_a_sparse_initializer_is_read(tmp_path):
    model = parse_model("g (float[2,2] x) => (float[2,2] y) { y = Add(x, w) }")
    values = onnx.numpy_helper.from_array(np.array([5], np.float32), "w")
    indices = onnx.numpy_helper.from_array(np.array([[1, 0]]))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [2, 2]))
    weight = read_source(save(model, tmp_path)).model.graph.initializers["w"]
    assert weight.const_value.numpy().tolist() == [[0, 0], [5, 0]]


def test_a_hugging_face_cache_opens(tmp_path):
    save_external(tmp_path / "blobs").rename(tmp_path / "blobs" / "aaa")
    (tmp_path / "blobs" / "weights.bin").rename(tmp_path / "blobs" / "bbb")
    snapshot = tmp_path / "snapshots" / "main"
    snapshot.mkdir(parents=True)
    link(snapshot / "model.onnx", "../../blobs/aaa")
    link(snapshot / "weights.bin", "../../blobs/bbb")
    assert_same_arrays(run(rewritten(snapshot / "model.onnx", tmp_path), FEEDS), run(layer(), FEEDS))


@pytest.mark.parametrize(
    "location", ["../private", "..\\private", "{root}/private", "link", "sub/../../private"]
)
def test_external_data_outside_the_folder_is_refused(tmp_path, location):
    (tmp_path / "private").write_bytes(bytes(16384))
    path = save_external(tmp_path / "model", location.format(root=tmp_path))
    link(tmp_path / "model" / "link", tmp_path / "private")
    assert refusal(path) == "model.external-data-outside"


def test_missing_and_short_external_data_are_told_apart(tmp_path):
    path = save_external(tmp_path)
    os.truncate(tmp_path / "weights.bin", 100)
    assert refusal(path) == "model.external-data-truncated"
    (tmp_path / "weights.bin").unlink()
    assert refusal(path) == "model.external-data-missing"
    link(tmp_path / "weights.bin", "weights.bin")
    assert refusal(path) == "model.external-data-missing"


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "not-onnx"),
        (b"hello, this is text\n", "not-onnx"),
        (b"PK\x03\x04 a checkpoint", "not-onnx"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "lfs-pointer"),
        (layer().SerializeToString()[:9000], "truncated"),
    ],
    ids=["empty", "text", "zip", "lfs", "truncated"],
)
def test_a_file_that_is_no_model_is_named_for_what_it_is(tmp_path, content, code):
    (tmp_path / "model.onnx").write_bytes(content)
    assert refusal(tmp_path / "model.onnx") == f"model.{code}"


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    assert refusal(tmp_path / "absent.onnx") == refusal(tmp_path) == "model.unreadable"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("y = Add(x, nowhere)", "model.dangling-input"),
        ("t = Relu(x)", "model.dangling-output"),
        ("t = Add(x, y) y = Relu(t)", "model.cycle"),
    ],
)
def test_a_faulty_graph_opens_with_its_fault(tmp_path, body, code):
    source = read_source(save(parse_model(f"g (float[4] x) => (float[4] y) {{ {body} }}"), tmp_path))
    assert [problem.code for problem in source.problems] == [code]


def test_nodes_get_names_of_their_own(tmp_path):
    model = parse_model("g (float[4] x) => (y) { [a] p = Neg(x) [a] q = Neg(p) [a_1] r = Neg(q) y = Neg(r) }")
    assert [node.name for node in read_source(save(model, tmp_path)).model.graph] == [
        "a",
        "a_2",
        "a_1",
        "Neg_0",
    ]


@pytest.mark.parametrize("changed", ["model.onnx", "weights.bin"])
def test_a_file_exported_again_is_noticed_and_never_mixed_in(tmp_path, changed):
    source = read_source(save_external(tmp_path))
    assert not source.changed()
    os.truncate(tmp_path / changed, 10)
    assert source.changed()
    with pytest.raises(OmforgeError, match="changed while"):  # noqa: PT012
        write.write_model(source.model, tmp_path / "copy.onnx")
        source.require_unchanged()


@settings(
    max_examples=300, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(edits=st.lists(st.tuples(st.integers(-70, 70), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_file_is_refused_or_opens_whole(tmp_path, edits):
    data = bytearray(layer().SerializeToString())
    for position, byte in edits:
        data[position] = byte
    (tmp_path / "model.onnx").write_bytes(data)
    try:
        source = read_source(tmp_path / "model.onnx")
    except OmforgeError:
        return
    for value in source.model.graph.initializers.values():
        assert value.const_value.numpy().shape == tuple(value.const_value.shape)
