"""What a newcomer types, and where the output may go."""

import subprocess
import sys
from pathlib import Path

import pytest

QUICK = ("--soc-version=Ascend310P3", "--input-shape=x:2,4;y:2,3", "--no-verify")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("net.onnx",), 2, "such as 'omforge check'"),
        (("help", "convert"), 2, "put --help after it"),
        (("--model=net.onnx", "--framework=5"), 2, "start it with 'omforge atc'"),
        (("convert", "--model=net.onnx", "--output=net"), 2, "start it with 'omforge atc'"),
        (("check", "net.onnx", "--chip", "310P3"), 2, "--soc-version"),
        (("check", "net.onnx", "-o", "out"), 2, "'omforge convert'"),
        (("check", "net.onnx", "--input-shape", "x:2,", "4"), 2, "Put quotes around"),
        (("hosts", "list"), 2, "alone lists"),
        (("doctor", "atlas"), 2, "no build host called 'atlas'"),
        (("convert", "net.onnx", "-o", "", *QUICK), 2, "It is empty"),
        (("convert", "net.onnx", "-o", "net.onnx/out", *QUICK), 1, "net.onnx is not a folder"),
        (("queue", "net.onnx", "-o", "net.onnx/out", "--no-forecast", *QUICK), 1, "is not a folder"),
    ],
)
def test_a_mistake_is_explained_before_any_work(omforge, arguments, status, words):
    result = omforge(*arguments)
    assert (result.status, words in result.err, "Read..." in result.err) == (status, True, False)
    assert list(Path().iterdir()) == [Path("net.onnx")]


def test_a_folder_may_be_named_after_its_model(omforge):
    result = omforge("convert", "net.onnx", "-o", "out/net.onnx", "--compile=never", *QUICK)
    assert (result.status, "names a folder" in result.err) == (0, True)
    assert Path("out/net.onnx/build.sh").is_file()


def test_a_bare_switch_may_stand_before_the_model(omforge):
    report = omforge("check", "--enable_small_channel", "net.onnx", *QUICK, "--json").json
    assert "--enable_small_channel=1" in report["build"]["atc"]


def test_a_tilde_that_the_shell_has_left_is_the_home_folder(omforge, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "keep.cfg").write_bytes(b"scale\n")
    omforge("convert", "net.onnx", "--output=~/out", "--keep-dtype=~/keep.cfg", "--compile=never", *QUICK)
    assert (tmp_path / "out/net.keep_dtype.cfg").exists()


def test_a_bundles_project_stands_for_its_model_and_says_that_it_is_prepared(omforge):
    omforge("convert", "net.onnx", "-o", "out", "--compile=never", *QUICK)
    result = omforge("check", "out/project.toml")
    assert (result.status, "convert the source model" in result.err) == (0, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_to_a_full_disk(omforge):
    command = [sys.executable, "-m", "omforge.cli", "inspect", "net.onnx", "--json"]
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, encoding="utf-8", check=False)
    assert done.returncode == 1
    assert done.stderr.endswith("Free some space where the output goes, and in the temporary folder.\n")
