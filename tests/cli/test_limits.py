"""Input past a limit, in a process with little memory and time. tests/model has the limits on graphs."""

import struct
from pathlib import Path

import pytest

from tests.support.capped import run_capped
from tests.support.om import DEFINITION, block, container, varint

CHECK = ("check", "net.onnx", "--soc-version=Ascend310P3", "--input-shape=x:2,4;y:2,3")
VAST = 3 << 30


def vast_file(name, start=b""):
    """It is sparse, and so takes no room."""
    with Path(name).open("wb") as file:
        file.truncate(file.write(start) + VAST)


def assert_refused(words, *arguments, before=""):
    done = run_capped(*arguments, before=before)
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


def numbered(form, count):
    return "".join(map(form.format, range(count)))


ATC = "\natc --framework=5 --log="
WORDS, FAULTS = "limit of 100,000 words or 16,000,000 characters", "more than 1,000 faults"
VAST_WORK = {
    "variables for each command": ("a.sh", lambda: numbered("v{}=1\n", 55_000) + "atc\n" * 120_000, WORDS),
    "a doubled array": ("a.sh", lambda: 'a=("")\n' + 'a=("${a[@]}" "${a[@]}")\n' * 40 + ATC, WORDS),
    "inner scripts": ("a.sh", lambda: f"bash -c 'a=x;{'a=$a$a;' * 22} atc --log=1'\n" * 5000, WORDS),
    "appending": ("a.sh", lambda: "a=x\n" + "a=$a$a\n" * 22 + "a+=x\n" * 200_000 + ATC, WORDS),
    "trimming": ("a.sh", lambda: f"v={'a' * 4096}\n" + "w=${v%a*b}\n" * 90_000 + ATC, WORDS),
    "a quoted word": ("a.sh", lambda: f"{ATC}'{'a' * 1_000_000}'", "log"),
    "unknown flags": ("a.sh", lambda: ATC + numbered(" --z{}=1", 80_000), FAULTS),
    "unknown keys": ("a.cfg", lambda: "[ascend_context]\n" + numbered("z{}=1\n", 90_000), FAULTS),
    "unknown options": ("a.toml", lambda: numbered("z{}=1\n", 90_000), FAULTS),
    "a dotted key": ("a.toml", lambda: "a" + ".'a'" * 250_000 + "=1", "more than 32 dotted parts"),
    "escaped quotes": ("a.toml", lambda: '"\\' * 500_000, "not valid TOML"),
    "keys of a map": ("a.toml", lambda: "[build_options_map]\n" + numbered("k{}='1'\n", 501), "limit of 500"),
    "entries": ("a.toml", lambda: f"fp16_nodes='{numbered('n{};', 100_001)}'", "limit of 100000"),
}


@pytest.mark.parametrize("case", VAST_WORK)
def test_settings_that_ask_for_vast_work(omforge, case):
    name, text, words = VAST_WORK[case]
    Path(name).write_text(text(), encoding="utf-8")
    assert_refused(words, "settings", name)


def test_too_long_a_value(omforge):
    """No system passes so long an argument."""
    assert_refused(
        "limit of 4000000", *CHECK, before="import sys; sys.argv.append('--fp16-nodes=' + 'n' * 4_000_001)"
    )


@pytest.mark.parametrize(
    ("flag", "piece", "words"),
    [
        ("insert-op-conf", "aipp_op{}", "more than 10,000 blocks and fields"),
        ("insert-op-conf", '"\\', "cannot be understood"),
        ("modify-mixlist", '"\\', "not JSON"),
        ("modify-mixlist", '"A",', "more than 250,000 lines or quoted texts"),
        ("keep-dtype", "a\n", "more than 250,000 lines or quoted texts"),
    ],
)
def test_a_side_file_that_asks_for_vast_work(omforge, flag, piece, words):
    Path("a.cfg").write_text(piece * 440_000, encoding="utf-8")
    assert_refused(words, *CHECK, f"--{flag}=a.cfg")
