import contextlib
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from omforge import spares
from omforge.accuracy.emulator.machine import Machine
from omforge.accuracy.emulator.program import Precision, Program
from omforge.model import run
from omforge.model.run import InputsRefusedError, OutOfMemoryError, RunError, Runner
from omforge.views.progress import Cancelled

DOUBLE = "g (float[N] x) => (float[N] y) { y = Add(x, x) }"
TILE = "g (float[N] x) => (float[M] y) <int64[1] n = {100000000}> { y = Tile(x, n) }"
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
    spares.dismiss_spares()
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
        (TILE, OutOfMemoryError, "more than 0.0625 GiB"),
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


def doubled(scratch):
    with loaded(DOUBLE, scratch) as runner:
        return runner.result(runner.run(X))["y"].tolist()


def test_children_started_early_serve_one_runner_after_another_and_a_dead_one_is_passed_over(
    tmp_path, children
):
    spares.start_spares()
    spares.stop_child(children[0])
    assert [doubled(tmp_path) for _ in range(3)] == [[2, 4]] * 3
    assert [child.poll() is None for child in children] == [False, True]


def test_a_spare_takes_the_memory_limit_of_its_next_runner(tmp_path, children):
    doubled(tmp_path)
    with contextlib.closing(Runner(1 << 28, tmp_path, lambda: None)) as runner:
        runner.load(model_bytes(TILE.replace("100000000", "10000000")), tmp_path)
        assert (runner.result(runner.run(X))["y"].nbytes > 1 << 26, len(children)) == (True, 1)


def test_a_spare_that_nobody_needs_is_dismissed(tmp_path, children, monkeypatch):
    monkeypatch.setattr(spares, "IDLE_SECONDS", 0)
    doubled(tmp_path)
    assert children[0].wait(60)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_in_the_terminal_leaves_a_spare_alone(tmp_path, children):
    doubled(tmp_path)
    children[0].send_signal(signal.SIGINT)
    assert (doubled(tmp_path), len(children)) == ([2, 4], 1)


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_a_fork_does_not_keep_the_spares_of_a_dead_parent_alive():
    program = """import os, sys
from omforge import spares
spares.keep_spare(child := spares.take_child())
if os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
child.stdin.close()
print(child.wait(30), flush=True)"""
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        parent.wait()
        assert parent.communicate()[0] == b"1\n"


def test_denormal_numbers_are_zero_to_a_guest_and_to_no_model(tmp_path):
    tiny = {"x": np.array([1e-40], np.float32)}
    with loaded(DOUBLE, tmp_path) as runner:
        assert runner.result(runner.run(tiny))["y"].all()
        runner.host(Machine(Program([], {}, ("x",), {}, {}, "")))
        assert runner.call(Precision({}), tiny, {"x": tiny["x"] * 2}, None).outputs["x"].error == 0


def test_a_child_that_loses_its_parent_removes_the_scratch_folder_and_never_loaded_onnx(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    (scratch / "weights").write_bytes(b"1234")
    script = Path(run.__file__).with_name("run_child.py")
    command = [sys.executable, "-P", "-X", "importtime", script]
    request = pickle.dumps(("begin", 1000000, str(scratch)))
    imports = subprocess.run(command, input=request, capture_output=True, timeout=60).stderr.decode()
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert not scratch.exists()
    assert modules & {"onnxruntime", "onnx", "omforge"} == {"onnxruntime"}
