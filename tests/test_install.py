"""omforge installs in each of the usual ways, and then runs from any folder with its resources."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from omforge.model.example import write_example
from tests.support.atc import REPOSITORY, build_bundle

pytestmark = pytest.mark.download
SOURCE_ROOTS = ("backend", "gui", "resources")


def run(*arguments, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(
        arguments, cwd=cwd, env=environment, capture_output=True, encoding="utf-8", check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """One new environment for all three ways, so that the dependencies are fetched once."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    return folder / ("Scripts" if sys.platform == "win32" else "bin")


def checkout(scripts, folder):
    return REPOSITORY


def wheel(scripts, folder):
    run(scripts / "pip", "wheel", "--no-deps", REPOSITORY, cwd=folder)
    return next(folder.glob("omforge-*.whl"))


def git_url(scripts, folder):
    """A repository of the tree as it stands, which need not have been committed."""
    copy = folder / "repository"
    for root in SOURCE_ROOTS:
        shutil.copytree(REPOSITORY / root, copy / root)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY / name, copy)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-mTree", cwd=copy)
    return f"git+{copy.as_uri()}"


def files_under(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in files}


@pytest.mark.parametrize("origin", [checkout, wheel, git_url])
def test_it_installs_and_runs_from_another_folder(scripts, tmp_path, origin):
    run(scripts / "pip", "uninstall", "--yes", "omforge", cwd=tmp_path)
    run(scripts / "pip", "install", "--no-compile", origin(scripts, tmp_path), cwd=tmp_path)

    where = "import omforge_resources, omforge_gui.app; print(*omforge_resources.__path__)"
    resources = Path(run(scripts / "python", "-c", where, cwd=tmp_path).strip())
    assert resources.is_relative_to(scripts.parent)
    assert files_under(resources) == files_under(REPOSITORY / "resources/omforge_resources")
    assert not any((resources.parent / root).exists() for root in SOURCE_ROOTS)

    model = write_example(tmp_path)
    options = ("-o", "out", "--soc-version", "Ascend310P3", "--compile", "never", "--json")
    report = json.loads(run(scripts / "omforge", "convert", model, *options, cwd=tmp_path))
    assert report["verification"] == "passed"
    assert "--example" in run(scripts / "omforge-gui", "--help", cwd=tmp_path)
    assert build_bundle(tmp_path / "out").is_file()
