"""Whatever a node, a tensor or a file is called stays text."""

import csv
import io
import os
import re
import shutil
import subprocess
import sys

import onnx
import pytest

from omforge import api
from omforge.cli.app import main
from omforge.settings.options import Settings
from omforge.views.plan_csv import kernels_csv
from tests.fuzz.targets import CHIP
from tests.support.models import parse_model

NAMES = [
    *(b"a'b\"c\\", b"$(touch ran)`touch ran`", b"a\ntouch ran", b"<img src=x>", b"=1+1", b"-rf"),
    *("模型 一".encode(), b"a\xff\xfe", b"\x1b[2J"),
]


@pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("bash"), reason="needs bash, and any file name"
)
@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text(tmp_path, capfd, name):
    mark, text = "Q" * len(name), name.decode("utf-8", "backslashreplace")
    model = parse_model(
        f"g (float[N,4] {mark}) => (float[N,4] {mark}y) {{ [{mark}n] {mark}y = MatMul ({mark}, {mark}w) }}",
        **{f"{mark}w": (4, 4)},
    )
    model.graph.name = model.producer_name = model.doc_string = mark
    path, out = tmp_path / f"{os.fsdecode(name)}.onnx", tmp_path / "out"
    path.write_bytes(model.SerializeToString().replace(mark.encode(), name))

    assert main(["convert", str(path), "--soc-version", CHIP, "-o", str(out), "--no-verify"]) == 0
    (node,) = onnx.load(next(out.glob("*.onnx"))).graph.node
    assert not re.search(r"[\s:;,=#]", node.name), "it would split an entry of a side file"
    assert main(["inspect", str(path)]) == 0
    assert "\x1b" not in "".join(capfd.readouterr())
    assert "<img src=x" not in (out / "report.html").read_text(encoding="utf-8")

    script = (out / "build.sh").read_text(encoding="utf-8")
    recipe = script[script.index("build_inputs=(") : script.index("\n}\n", script.index("run_atc() {")) + 3]
    shell = ["bash", "-c", f"atc() {{ printf '%s\\0' \"$@\"; }}\n{recipe}run_atc"]
    arguments = subprocess.run(shell, cwd=tmp_path, capture_output=True, check=True).stdout.split(b"\0")
    assert f"--input_shape={text}:1,4".encode() in arguments
    assert not (tmp_path / "ran").exists()

    sheet = api.check(path, Settings(soc_version=CHIP, verify=False)).plan
    cells = [cell for row in csv.reader(io.StringIO(kernels_csv(sheet))) for cell in row]
    assert f"{text}n" in [cell.removeprefix("'") for cell in cells]
    assert not any(cell.startswith(("=", "-")) for cell in cells)
