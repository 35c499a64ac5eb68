"""Input past a limit, in a process with little memory and time. tests/model has the limits on graphs."""

import struct
from pathlib import Path

import onnx
import pytest

from tests.support.capped import run_capped
from tests.support.models import parse_model
from tests.support.om import DEFINITION, block, container, varint

CHECK = ("check", "net.onnx", "--soc-version=Ascend310P3", "--input-shape=x:2,4;y:2,3")
VAST = 3 << 30


def vast_file(name, start=b""):
    """It is sparse, and so takes no room."""
    with Path(name).open("wb") as file:
        file.truncate(file.write(start) + VAST)


def assert_refused(words, *arguments):
    done = run_capped(*arguments)
    assert (done.returncode in (1, 2), "Traceback" in done.stderr) == (True, False)
    assert words in done.stderr


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("a.toml", ("settings", "a.toml"), "1,048,576"),
        ("a.cfg", ("aipp", "a.cfg"), "4 MB"),
        ("a.cfg", (*CHECK, "--keep-dtype=a.cfg"), "4 MB"),
        ("x.npy", (*CHECK, "--samples=."), "more than 2 GiB"),
        ("a.json", ("inspect", "a.json"), "may take 1 GB"),
    ],
)
def test_a_vast_file_is_not_read(omforge, name, arguments, words):
    vast_file(name, b"#" * (5 << 20))
    Path("y.npy").touch()
    assert_refused(words, *arguments)


def test_a_compiled_model_with_too_many_operators(omforge):
    Path("m.om").write_bytes(container([(DEFINITION, block(7, block(6) * 500_001))]))
    assert_refused("the limit is 500,000", "inspect", "m.om")


def test_a_compiled_model_with_a_vast_graph(omforge):
    name = varint(1 << 3 | 2) + varint(VAST)
    start = bytearray(container([(DEFINITION, name)]))
    struct.pack_into("<Q", start, 184, len(start) - 256 + VAST)
    struct.pack_into("<Q", start, 280, len(name) + VAST)
    vast_file("m.om", start)
    assert_refused("more than 1 GB", "inspect", "m.om")


def test_a_model_with_too_many_parts(omforge):
    Path("m.onnx").write_bytes(block(14) * 3_100_000)
    assert_refused("more than 3,000,000", "inspect", "m.onnx")


def test_too_long_a_queue(omforge):
    sizes = ",".join(map(str, range(1, 1002)))
    assert_refused(
        "at most 1000", "queue", "net.onnx", "-o", "out", "--chips=310P3", f"--batch-sizes={sizes}"
    )


LOOP = """g (float[2] x) => (float[2] y) <int64 turns = {2000000000}> {
    y = Loop (turns, , x) <body = b (int64 i, bool c, float[2] s) => (bool d, float[2] t) {
        d = Identity (c)  t = Sin (s) }> }"""
DFT = "g (float[1,1000000,1] x) => (y) { y = DFT (x) }"


@pytest.mark.parametrize(("graph", "operator"), [(LOOP, "Loop"), (DFT, "DFT")], ids=["Loop", "DFT"])
def test_a_vast_expansion_is_left_out(omforge, graph, operator):
    onnx.save(parse_model(graph), "m.onnx")
    done = run_capped("check", "m.onnx", "--soc-version=Ascend310P3", "--no-verify", "--json")
    assert f'"{operator}": 1' in done.stdout.partition("prepared_operators")[2].partition("}")[0]
