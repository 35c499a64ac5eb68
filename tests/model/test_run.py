import contextlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from omforge.model import run
from omforge.model.run import InputsRefusedError, OutOfMemoryError, RunError, Runner
from omforge.views.progress import Cancelled

DOUBLE = "g (float[N] x) => (float[N] y) { y = Add(x, x) }"
ENDLESS = """g (float[N] x) => (float[N] y) {
    go = Constant<value = bool {1}>()
    y = Loop("", go, x) <body = b (int64 i, bool c, float[N] v) => (bool d, float[N] w) {
        d = Identity(c) w = Neg(v)
    }>
}"""
X = {"x": np.array([1, 2], np.float32)}


def model_bytes(text):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {text}').SerializeToString()


@pytest.fixture
def children(monkeypatch):
    started, start = [], subprocess.Popen

    def recording(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", recording)
    return started


@contextlib.contextmanager
def loaded(text, scratch, tick=lambda: None):
    with contextlib.closing(Runner(1 << 26, scratch, tick)) as runner:
        runner.load(model_bytes(text), scratch)
        yield runner


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        ("g (float[N] x) => (float[N] y) { y = Frobnicate(x) }", RunError, "Frobnicate"),
        ("g (float[3] x) => (float[3] y) { y = Neg(x) }", InputsRefusedError, "Expected: 3"),
        (
            "g (float[N] x) => (float[M] y) <int64[1] n = {100000000}> { y = Tile(x, n) }",
            OutOfMemoryError,
            "more than 0.0625 GiB",
        ),
    ],
)
def test_a_model_that_does_not_run_says_why_and_the_runner_goes_on(tmp_path, text, error, words):
    with loaded(text, tmp_path) as runner:
        with pytest.raises(error, match=words) as raised:
            runner.result(runner.run(X))
        assert type(raised.value) is error
        assert "ONNXRuntimeError" not in str(raised.value)
        runner.load(model_bytes(DOUBLE), tmp_path)
        assert runner.result(runner.run(X))["y"].tolist() == [2, 4]


def test_a_crash_is_reported_and_the_child_replaced(tmp_path, children):
    with loaded(ENDLESS, tmp_path, tick=lambda: children[0].kill()) as runner:
        with pytest.raises(RunError, match="crashed"):
            runner.result(runner.run(X))
        runner.load(model_bytes(DOUBLE), tmp_path)
        assert runner.result(runner.run(X))["y"].tolist() == [2, 4]


def test_a_hang_is_ended(tmp_path, children, monkeypatch):
    monkeypatch.setattr(run, "TIME_LIMIT_SECONDS", 0.3)
    with loaded(ENDLESS, tmp_path) as runner:
        with pytest.raises(RunError, match="still running"):
            runner.result(runner.run(X))
        assert children[0].poll() is not None


def test_cancelling_ends_the_child(tmp_path, children):
    def cancel():
        raise Cancelled

    with pytest.raises(Cancelled), loaded(ENDLESS, tmp_path, cancel) as runner:
        runner.result(runner.run(X))
    assert children[0].poll() is not None


def test_a_child_that_loses_its_parent_removes_the_scratch_folder_and_never_loaded_onnx(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    (scratch / "weights").write_bytes(b"1234")
    script = Path(run.__file__).with_name("run_child.py")
    command = [sys.executable, "-P", "-X", "importtime", script, "1000000", scratch]
    imports = subprocess.run(command, input="", capture_output=True, encoding="utf-8", timeout=60).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert not scratch.exists()
    assert modules & {"onnxruntime", "onnx", "omforge"} == {"onnxruntime"}
