import errno
import os
import sys
from pathlib import Path

import pytest

from tests.support.atc import hide_cann, install_atc, recorded_call, write_tool

START = ("atc", "--framework=5", "--model=net.onnx", "--soc_version=Ascend310P3", "--no-verify")
STATIC = (*START, "--input_shape=x:2,4;y:2,3")


def files():
    return sorted(path.as_posix() for path in Path().rglob("*") if path.is_file() and path.suffix != ".json")


def test_every_spelling_reaches_atc_with_the_prepared_model(omforge, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch)
    result = omforge(
        *("atc", "-framework", "5", "--model", "net.onnx", "--soc=Ascend310P3", "--output=om/net"),
        *("--input-shape=x:[2,4];y:[2,3]", "--log", "error", "--op_bank_path=."),
    )
    flags = recorded_call(Path("om/net.om"))["flags"]
    assert (result.status, files()) == (0, ["net.onnx", "om/net.om"])
    assert (flags["input_shape"], flags["log"]) == ("x:2,4;y:2,3", "error")
    assert (flags["model"], flags["op_bank_path"]) == ("net_prepared.onnx", str(Path.cwd()))
    assert "ATC run success" in result.out
    assert "atc.brackets-in-shape" in result.err
    assert "Verification: passed" in result.err


@pytest.mark.parametrize(
    ("flags", "pattern"),
    [
        (("--output=m.om",), "m.om.om"),
        (("--output=../up/m",), "../up/m.om"),
        (("--output=m", "--input_shape=x:1~4,4;y:1~4,3"), "m_linux_*.om"),
    ],
)
def test_the_om_is_where_atc_would_have_put_it(omforge, tmp_path, monkeypatch, flags, pattern):
    install_atc(tmp_path, monkeypatch)
    assert omforge(*STATIC, *flags).status == 0
    assert len(list(Path().glob(pattern))) == 1


def test_a_failed_build_keeps_the_earlier_om(omforge, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch, "echo half >m.om; echo 'ATC run failed'; echo 'E10001: No.'; exit 255")
    Path("m.om").write_bytes(b"earlier")
    result = omforge(*STATIC, "--output=m")
    assert (result.status, Path("m.om").read_bytes()) == (1, b"earlier")
    assert "E10001" in result.out


def test_without_cann_it_fails_and_imitates_nothing(omforge, tmp_path, monkeypatch):
    hide_cann(tmp_path, monkeypatch)
    result = omforge(*STATIC, "--output=om/m")
    assert (result.status, result.out, [path.name for path in Path().iterdir()]) == (1, "", ["net.onnx"])
    assert "atc was not found" in result.err


@pytest.mark.parametrize(
    ("flags", "words"),
    [((), "--output"), (("--output=om/",), "file name"), (("--output=m", "--colour=red"), "--colour")],
)
def test_wrong_flags_stop_it(omforge, flags, words):
    result = omforge(*STATIC, *flags)
    assert (result.status, files()) == (2, ["net.onnx"])
    assert any(line.startswith("error:") and words in line for line in result.err.splitlines())


def test_another_job_is_handed_to_atc_unchanged(omforge, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch, 'echo "$@"; exit 7')
    result = omforge("atc", "--mode=1", "--om", "m.om", "--json=m.json")
    assert (result.status, result.out) == (7, "--mode=1 --om m.om --json=m.json\n")


@pytest.mark.parametrize(
    ("wrapper", "status"),
    [('exec omforge atc "$@"', 0), (f'job=atc; exec "{sys.executable}" -m omforge.cli $job "$@"', 1)],
    ids=["plain", "roundabout"],
)
def test_it_never_runs_itself_in_a_loop(omforge, tmp_path, monkeypatch, wrapper, status):
    install_atc(tmp_path, monkeypatch)
    write_tool(tmp_path / "wrapper", "atc", wrapper)
    monkeypatch.setenv("PATH", str(tmp_path / "wrapper/bin"), prepend=os.pathsep)
    result = omforge(*STATIC, "--output=m")
    assert (result.status, Path("m.om").exists()) == (status, status == 0)
    assert ("starts omforge again" in result.out) == bool(status)


def test_help_needs_no_cann(omforge):
    assert "Stand in for atc" in omforge("atc", "-h").out


def test_an_exeom_is_left_where_atc_would_and_nothing_is_said_of_lite(omforge, tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch)
    flags = ("--framework=5", "--model=net.onnx", "--output=om/net", "--input_shape=x:2,4;y:2,3")
    result = omforge("atc", *flags, "--soc_version=Ascend035", "--mode=30", "--no-verify")
    assert (result.status, "Lite" in result.err) == (0, False)
    assert sorted(path.name for path in Path("om").iterdir()) == ["net.dbg", "net.exeom"]
    assert "does not read an .exeom" in omforge("inspect", "om/net.exeom").err


def test_a_full_temporary_folder_is_named_as_that(omforge, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    flags = ("--framework=5", "--model=net.onnx", "--output=net", "--input_shape=x:2,4;y:2,3")
    assert "set TMPDIR" in omforge("atc", *flags, "--soc_version=Ascend310P3", "--no-verify").err
