"""The commands and programs in the manual run as they are printed, and every link leads somewhere."""

import getpass
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from omforge import api
from omforge.model.example import write_example
from omforge.settings.options import Settings
from tests.conftest import QT_FAULT
from tests.support.atc import install_atc, write_tool
from tests.support.bundles import AIPP, write_text
from tests.support.hosts import build_host
from tests.support.models import parse_model
from tests.support.om import Op, om_bytes

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A synopsis, a wrapper script, a window that would stay open, and what installs or times omforge.
NOT_TO_RUN = re.compile(
    r"\[|NAME|^#!|^omforge-gui(?!.*--save-image)|pip install|tests/benchmarks", re.MULTILINE
)


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )


def commands(page):
    text = page.read_text(encoding="utf-8")
    fenced = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    indented = re.findall(r"^    (omforge.*\n)", text, re.MULTILINE)
    return [command for command in fenced + indented if not NOT_TO_RUN.search(command)]


def furnish(folder):
    """The files that the examples name."""
    model = parse_model("g (float[N,3,224,224] x) => (float[N,3,1,1] y) { y = GlobalAveragePool (x) }")
    for name in ("net", "unet", "model", "a", "b"):
        onnx.save(model, folder / f"{name}.onnx")
    (folder / "model.om").write_bytes(om_bytes([Op("x", "Data"), Op("out", "NetOutput", ("x:0",))]))
    write_text(folder / "aipp.cfg", AIPP)
    write_text(folder / "project.toml", 'model = "net.onnx"\nsoc_version = "Ascend310P3"\n')
    write_text(
        folder / "convert.sh", "atc --framework=5 --model=net.onnx --output=net --soc_version=Ascend310P3"
    )
    (folder / "photos").mkdir()
    Image.new("RGB", (300, 240), "teal").save(folder / "photos/a.png")


def bring_results_from_the_board(folder):
    settings = Settings(soc_version="Ascend310P3", bundle_samples=True)
    api.convert(folder / "net.onnx", folder / "out", settings, compile="never")
    (folder / "results").mkdir()
    for path in (folder / "out").glob("sample-*-reference-0.npy"):
        np.load(path).tofile(folder / "results" / f"{path.stem}_0.bin")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if commands(page) and page.stem != "first-conversion"],
    ids=lambda page: page.name,
)
def test_the_commands_of_a_page(page, tmp_path, monkeypatch):
    script = "".join(commands(page))
    if "omforge-gui" in script and QT_FAULT:
        pytest.skip(QT_FAULT)
    furnish(tmp_path)
    if "omforge compare" in script:
        bring_results_from_the_board(tmp_path)
    with build_host("ssh" if "--ssh" in script else "local", tmp_path, monkeypatch) as machine:
        if machine.sshd:  # whatever machine and user a page names, this leads to the test's own sshd
            client = [shutil.which("ssh"), *machine.host.options, "-l", getpass.getuser()]
            write_tool(tmp_path, "ssh", f'exec {shlex.join(client)} "$@"')
        folders = (tmp_path / "bin", Path(sys.executable).parent)
        monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)), prepend=os.pathsep)
        subprocess.run(["bash", "-exc", script], cwd=tmp_path, check=True)


def test_the_first_conversion_ends_with_an_om(tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    subprocess.run(["bash", "-ec", "".join(blocks("first-conversion.md", "sh"))], cwd=tmp_path, check=True)
    assert (tmp_path / "out" / "net.om").is_file()


def test_the_api_examples(tmp_path, monkeypatch, capsys):
    write_example(tmp_path)
    monkeypatch.chdir(tmp_path)
    for example in blocks("api.md", "python"):
        exec(example, {})
    printed = capsys.readouterr().out
    assert printed.startswith("passed")
    assert "--dynamic_batch_size=1,4" in printed
    assert "Did you mean 'image'" in printed


def test_the_aipp_example(capsys):
    exec(blocks("aipp.md", "python")[0], {})
    assert "YUV420SP_U8" in capsys.readouterr().out


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor
