"""Whatever a node, a tensor, a file or a folder is called stays text."""

import csv
import io
import os
import re
import subprocess
import sys
from contextlib import suppress

import onnx
import pytest

from omforge import api
from omforge.cli.app import main
from omforge.settings.options import Settings
from omforge.views.plan_csv import kernels_csv
from tests.fuzz.targets import CHIP
from tests.support.atc import SUCCEED, install_atc, run_build_script
from tests.support.hosts import KINDS, build_host
from tests.support.models import parse_model

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs bash, and any file name")

NAMES = [
    *(b"a'b\"c\\", b"$(touch ran)`touch ran`", b"a\ntouch ran", b"<img src=x>", b"=1+1", b"-rf", b"@SUM(1)"),
    *("模型 一".encode(), b"a\xff\xfe", b"\x1b[2J", b"[red]a", b"{{7*7}}%s{0}", b"a&touch ran|b #"),
]
# An atc that keeps its arguments and its side file, which come back as by-products.
RECORDING = f"printf '%s\\0' \"$@\" >arguments; cat ./*.cfg >side-file; {SUCCEED}"


def write_model(path, name):
    """Its input, output, weight and node all have `name` in theirs."""
    mark = "Q" * len(name)
    model = parse_model(
        f"g (float[N,4] {mark}) => (float[N,4] {mark}y) {{ [{mark}n] {mark}y = MatMul ({mark}, {mark}w) }}",
        **{f"{mark}w": (4, 4)},
    )
    model.graph.name = model.producer_name = model.doc_string = mark
    path.write_bytes(model.SerializeToString().replace(mark.encode(), name))
    return path


@pytest.mark.parametrize("name", NAMES)
def test_in_the_shell_the_page_and_a_spreadsheet(tmp_path, capfd, name):
    text, out = name.decode("utf-8", "backslashreplace"), tmp_path / os.fsdecode(name)
    path = write_model(tmp_path / f"{os.fsdecode(name)}.onnx", name)
    flags = (str(path), "--soc-version", CHIP, "--no-verify")
    assert main(["convert", *flags, "-o", str(out), "--compile=never"]) == 0
    assert main(["check", *flags, "--kernels"]) == main(["inspect", str(path)]) == 0
    assert not re.search(r"\x1b|^touch ran", "".join(capfd.readouterr()), re.MULTILINE)
    assert "<img src=x" not in (out / "report.html").read_text(encoding="utf-8")

    sheet = api.check(path, Settings(soc_version=CHIP, verify=False)).plan
    cells = [cell for row in csv.reader(io.StringIO(kernels_csv(sheet))) for cell in row]
    assert f"{text}n" in [cell.removeprefix("'") for cell in cells]
    assert not any(cell.startswith(("=", "-", "@")) for cell in cells)


@pytest.mark.parametrize("way", [*KINDS, "build.sh"])
def test_on_the_way_to_atc(tmp_path, monkeypatch, way):
    name = b" ".join(NAMES)
    text, place = name.decode("utf-8", "backslashreplace"), os.fsdecode(name)
    path, out = write_model(tmp_path / f"{place}.onnx", name), tmp_path / place
    om = re.sub(r"[\\\x00-\x1f]", "", text)
    settings = Settings(soc_version=CHIP, verify=False, om_file_path=om, dump_model_name="m")
    settings = settings.updated({"fp32_nodes": [f"{text}n"]})
    monkeypatch.chdir(tmp_path)
    if way == "build.sh":
        install_atc(tmp_path, monkeypatch, RECORDING)
        api.convert(path, out, settings, compile="never")
        assert run_build_script(out).returncode == 0
    else:
        with build_host(way, tmp_path, monkeypatch) as machine:
            machine.install(RECORDING)
            assert api.convert(path, out, settings, compile="always", host=machine.host).exit_status == 0

    assert (out / f"{om}.om").is_file()
    assert f"--input_shape={text}:1,4".encode() in (out / "atc-output/arguments").read_bytes().split(b"\0")
    (node,) = onnx.load(next(out.glob("*.onnx"))).graph.node
    assert not re.search(r"[\s:;,=#]", node.name), "it would split an entry of a side file"
    assert (out / "atc-output/side-file").read_bytes() == f"{node.name}\n".encode()
    assert not list(tmp_path.rglob("ran"))


def test_an_input_name_cannot_add_an_entry_to_a_flag(tmp_path):
    path = write_model(tmp_path / "m.onnx", b"a:9;b")
    report = api.convert(path, tmp_path / "out", Settings(soc_version=CHIP, verify=False), compile="never")
    assert not any(";" in word for word in report.build.atc)


def test_atcs_words_cannot_steer_a_terminal(tmp_path, monkeypatch):
    import pty

    install_atc(tmp_path, monkeypatch, r"printf 'E19999: \033]0;title\007 [/red] :smile:\n'; exit 255")
    write_model(tmp_path / "m.onnx", b"x")
    flags = ("--soc_version", CHIP, "--no-verify")
    for arguments in (
        ("convert", "m.onnx", "-o", "out"),
        ("atc", "--framework=5", "--model=m.onnx", "--output=m"),
    ):
        ours, theirs = pty.openpty()
        command = [sys.executable, "-m", "omforge.cli", *arguments, *flags]
        with (
            subprocess.Popen(command, cwd=tmp_path, stdout=theirs, stderr=theirs),
            io.FileIO(ours) as screen,
        ):
            os.close(theirs)
            shown = b""
            with suppress(OSError):  # how a terminal says that the program has ended
                while chunk := screen.read(4096):
                    shown += chunk
        assert b"\x1b]" not in shown
        assert rb"\x1b]0;title\x07 [/red] :smile:" in shown
