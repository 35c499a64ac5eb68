"""The walk-through and the API page run as they are printed, and every link leads somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from omforge.model.example import write_example
from tests.support.atc import install_atc

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )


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
