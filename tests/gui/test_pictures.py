import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_every_picture_of_the_walk_through_can_be_remade(tmp_path):
    subprocess.run([sys.executable, DOCS / "make_pictures.py", tmp_path], check=True, timeout=120)
    shown = re.findall(r"\(images/(.*?)\)", (DOCS / "first-conversion.md").read_text(encoding="utf-8"))
    assert {file.name for file in tmp_path.iterdir()} == set(shown)
