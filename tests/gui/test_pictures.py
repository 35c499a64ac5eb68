import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_every_picture_of_the_manual_can_be_remade(tmp_path):
    subprocess.run([sys.executable, DOCS / "make_pictures.py", tmp_path], check=True, timeout=120)
    assert {file.name for file in tmp_path.iterdir()} == {file.name for file in (DOCS / "images").iterdir()}
