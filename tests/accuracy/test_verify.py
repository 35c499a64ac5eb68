import os
import sys
import tempfile

import numpy as np
import onnx
import pytest

from omforge.accuracy import cases
from omforge.accuracy.forecast.stage import forecast
from omforge.accuracy.verify import verify
from omforge.diagnostics import OmforgeError
from omforge.views.progress import Cancelled
from tests.support.exported import prepared_from, verified_from, write_text_model

CONV_NORM = """g (float[N,16,4,4] x, float[16,16,3,3] W, float[16,1,1] Gain) => (float[N,16,2,2] y) {
    c = Conv(x, W) y = Mul(c, Gain) }"""
LOOP = """g (float[4] x) => (float[4] y) <int64 turns = {3}, bool go = {1}> {
    y = Loop(turns, go, x) <body = b (int64 i, bool c, float[4] v) => (bool d, float[4] w) {
        d = Identity(c) r = RandomUniformLike(v) w = Add(v, r) }> }"""
SCAN = """g (float[2] start, float[N,2] x) => (float[2] y, float[N,2] sums) {
    y, sums = Scan(start, x) <num_scan_inputs = 1,
        body = b (float[2] s, float[2] v) => (float[2] t, float[2] o) {
        t = Add(s, v) o = Identity(t) }> }"""


def unary(body, x="float[8]", y="float[8]", constants=""):
    return f"g ({x} x) => ({y} y) <{constants}> {{ {body} }}"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize(
    ("text", "opset"),
    [
        pytest.param(unary("r = RandomNormal<shape=[8]>() y = Add(x, r)"), 7, id="random"),
        pytest.param(
            unary("r = RandomUniformLike(x) y = Add(x, r)", "double[8]", "double[8]"), 17, id="random-like"
        ),
        pytest.param(
            unary(
                "p = Relu(x) i = NonZero(p) f = Cast<to=1>(i) r = RandomNormalLike(f) y = Add(f, r)",
                y="float[1,N]",
            ),
            17,
            id="random-of-data-dependent-shape",
        ),
        pytest.param(SCAN, 17, id="scan"),
        pytest.param(LOOP, 17, id="random-in-a-loop"),
        pytest.param(unary("p = Sigmoid(x) y = Bernoulli(p)"), 17, id="bernoulli"),
        pytest.param(
            unary("y = Multinomial<sample_size=5>(x)", "float[2,8]", "int32[2,5]"), 17, id="multinomial"
        ),
        pytest.param(
            unary("y = Dropout(x, p, on)", constants="float p = {0.5}, bool on = {1}"), 17, id="dropout"
        ),
        pytest.param(unary("t = Tanh(x) a = Atanh(x) y = Add(a, t)"), 17, id="nan-unless-small"),
        pytest.param(unary("y = Acosh(x)"), 17, id="nan-unless-large"),
        pytest.param(
            unary("i = Mul(x, x) y = Gather(t, i)", "int64[8]", constants="float[2] t = {1,2}"),
            17,
            id="computed-index",
        ),
        pytest.param(unary("t = Tanh(x) y = Exp(t)", "float16[8]", "float16[8]"), 17, id="half"),
        pytest.param(unary("y = Identity(x)", "string[8]", "string[8]"), 17, id="strings"),
        pytest.param(unary("y = SplitToSequence(x)", y="seq(float[1])"), 17, id="sequence-output"),
        pytest.param(
            unary("m = ReduceMean(x) y = Greater(m, far)", y="bool[1]", constants="float far = {1.5}"),
            17,
            id="rare",
        ),
    ],
)
def test_a_right_conversion_passes(tmp_path, text, opset):
    verified = verified_from(write_text_model(tmp_path, text, opset))
    assert (verified.verification.status, verified.problems) == ("passed", ())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (unary("y = Frobnicate(x)"), "The source model cannot be run"),
        (unary("e = Exp(x) n = Neg(e) y = Sqrt(n)"), "output 'y' holds NaN"),
        (unary("e = Cosh(x) y = Sign(e)"), "same whatever its inputs"),
        (unary("y = Cast<to=1>(x)", "bfloat16[8]"), "which is bfloat16"),
        (unary("y = RandomNormalLike(x)"), "same whatever its inputs"),
    ],
)
def test_what_proves_nothing_is_not_verified(tmp_path, text, words):
    verified = verified_from(write_text_model(tmp_path, text))
    assert verified.verification.status == "not run"
    assert words in verified.verification.reason
    assert [problem.code for problem in verified.problems] == ["verify.not-run"]


def test_a_declared_range_makes_a_model_verifiable(tmp_path):
    path = write_text_model(tmp_path, unary("d = Sub(x, c) y = Sqrt(d)", constants="float c = {500}"))
    assert verified_from(path).verification.status == "not run"
    assert verified_from(path, input_ranges={"x": (500, 600)}).verification.status == "passed"


def test_every_gear_is_run(tmp_path):
    path = write_text_model(tmp_path, CONV_NORM)
    verified = verified_from(path, input_shape="x:-1,16,4,4", dynamic_batch_size="1,2,8")
    assert "for batch 1, batch 2, batch 8:" in verified.verification.reason


def test_a_huge_upper_end_is_lowered_and_the_note_says_to_what(tmp_path, monkeypatch):
    monkeypatch.setattr(cases, "_RANGE_BYTES", 24 << 20)
    body = "t = Transpose<perm=[0,2,1]>(x) s = Sub(x, t) y = ReduceL2<axes=[1,2]>(s)"
    text = unary(body, "float[B,S,1]", "float[B,1,1]")
    verified = verified_from(write_text_model(tmp_path, text), input_shape="x:1~1000,2~100000,1")
    assert verified.verification.status == "passed"
    assert [problem.summary for problem in verified.problems] == [
        "Verification ran x 1x2048x1 in place of largest sizes."
    ]


@pytest.mark.parametrize(
    ("options", "status", "code"),
    [
        ({"input_shape": "x:2~9"}, "passed", "verify.case-not-run"),
        ({"input_shape": "x:-1", "dynamic_dims": "2;9"}, "not run", "verify.not-run"),
    ],
)
def test_a_shape_that_the_source_cannot_run_is_named(tmp_path, options, status, code):
    body = "c = Cosh(x) s = Sign(c) t = ReduceSum(s) n = Cast<to=7>(t) p = Gather(table, n) y = Mul(x, p)"
    path = write_text_model(tmp_path, unary(body, "float[N]", "float[N]", "float[4] table = {1,2,3,4}"))
    verified = verified_from(path, **options)
    assert (verified.verification.status, [problem.code for problem in verified.problems]) == (status, [code])


def test_weights_are_read_through_the_links_of_a_model_cache_and_computed_ones_cleared_away(
    tmp_path, scratch
):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir()
    snapshot.mkdir()
    model = onnx.load(write_text_model(tmp_path, CONV_NORM))
    onnx.save(model, blobs / "graph", save_as_external_data=True, location="weights.bin")
    (blobs / "weights.bin").rename(blobs / "0123abcd")
    try:
        (snapshot / "model.onnx").symlink_to(blobs / "graph")
    except OSError:
        pytest.skip("this account may not make links")
    (snapshot / "weights.bin").symlink_to(blobs / "0123abcd")
    verified = verified_from(snapshot / "model.onnx")
    assert [node.op_type for node in verified.prepared.model.graph] == ["Conv"]
    assert (verified.verification.status, verified.problems) == ("passed", ())
    del verified
    assert not list(scratch.glob("omforge-*"))


def test_the_forecast_reads_the_weights_that_verification_wrote_and_then_removes_them(tmp_path, scratch):
    def note_files(event):
        seen.update(scratch.glob("omforge-*/weights-*"))

    seen, arguments = set(), prepared_from(write_text_model(tmp_path, CONV_NORM), soc_version="Ascend310P3")
    verified = verify(*arguments, note_files)
    view = forecast(*arguments, note_files, spills=verified.spills).view
    assert (len(seen), view.status, list(scratch.iterdir())) == (1, "accurate", [])
    assert forecast(*arguments, note_files, spills=verified.spills).view == view
    assert (len(seen), list(scratch.iterdir())) == (2, [])


def test_no_weights_are_left_for_a_forecast_that_is_switched_off(tmp_path, scratch):
    verified = verify(*prepared_from(write_text_model(tmp_path, CONV_NORM), forecast=False))
    assert (verified.verification.status, list(scratch.iterdir())) == ("passed", [])


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere a path is always text")
def test_a_model_in_a_folder_whose_name_is_not_utf_8(tmp_path):
    folder = tmp_path / os.fsdecode("中文".encode("gbk"))
    folder.mkdir()
    text = "g (float[2,64] x, float[64,64] W) => (float[2,64] y) { y = MatMul(x, W) }"
    path = write_text_model(tmp_path, text).rename(folder / "model.onnx")
    arguments = prepared_from(path, soc_version="Ascend310P3")
    verified = verify(*arguments)
    assert verified.verification.status == "passed"
    assert forecast(*arguments, spills=verified.spills).view.status == "accurate"


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere a path is always text")
def test_a_temporary_folder_whose_name_is_not_utf_8_is_explained(tmp_path, monkeypatch):
    folder = tmp_path / os.fsdecode(b"\xff")
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    text = "g (float[2,64] x, float[64,64] W) => (float[2,64] y) { t = Transpose(W)  y = MatMul(x, t) }"
    arguments = prepared_from(write_text_model(tmp_path, text), soc_version="Ascend310P3")
    verification = verify(*arguments).verification
    assert (verification.status, "not UTF-8" in verification.reason) == ("not run", True)
    assert "not UTF-8" in forecast(*arguments).view.reason


def test_weights_past_2_gb_into_their_file(tmp_path):
    model = onnx.load(
        write_text_model(
            tmp_path, "g (float[1,64] x, float[64,64] W) => (float[1,64] y) { y = MatMul(x, W) }"
        )
    )
    (weight,), offset = model.graph.initializer, 2**32 + 2
    with (tmp_path / "weights").open("wb") as file:
        file.seek(offset)
        file.write(weight.raw_data)
    onnx.external_data_helper.set_external_data(weight, "weights", offset, np.float32().nbytes * 64 * 64)
    weight.ClearField("raw_data")
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert verified_from(tmp_path / "model.onnx").verification.status == "passed"


def test_cancelling_leaves_no_file(tmp_path, scratch):
    def cancel_once_weights_are_written(event):
        if any(file.stat().st_size for file in scratch.glob("omforge-*/*")):
            raise Cancelled

    with pytest.raises(Cancelled):
        verify(*prepared_from(write_text_model(tmp_path, CONV_NORM)), cancel_once_weights_are_written)
    assert not list(scratch.glob("omforge-*"))


def test_a_model_that_is_overwritten_meanwhile_blames_no_rule(tmp_path):
    path = write_text_model(tmp_path, CONV_NORM)
    arguments = prepared_from(path, keep_nodes="make_c")
    path.write_bytes(b"")
    with pytest.raises(OmforgeError, match="changed while it was being read"):
        verify(*arguments)


def test_no_temporary_folder_is_no_failure(tmp_path, scratch):
    scratch.rmdir()
    verification = verified_from(write_text_model(tmp_path, CONV_NORM)).verification
    assert verification.status == "not run"
    assert "temporary folder" in verification.reason
