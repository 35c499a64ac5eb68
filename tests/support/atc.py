"""Install the stand-in atc as CANN installs the real one, and run bundles through it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
STAND_IN = (
    f"PYTHONPATH={shlex.quote(str(REPOSITORY))} OMP_NUM_THREADS=1 "
    f'{shlex.quote(sys.executable)} -P -m tests.standin.atc "$@"'
)

# Scripts for an atc that is told --output=m, and what must be said of those that fail.
SUCCEED = "echo built >m.om; echo 'ATC run success'"
FAILED_BUILDS = [
    pytest.param(
        "echo built >m.om; echo 'ATC run failed, Please check'; echo 'EZ3003: No kernel for [n].'; exit 255",
        "EZ3003: No kernel for [n].",
        id="refusal",
    ),
    pytest.param("echo 'ERROR: unknown flag' >&2; echo 'ATC run failed'; exit 255", "unknown", id="syntax"),
    pytest.param(f"{SUCCEED}; kill -SEGV $$", "signal 11", id="crash-after-success"),
    pytest.param("echo half >m.om; exit 137", "memory ran out", id="out-of-memory"),
    pytest.param("echo built >m.om", "without reporting success", id="no-banner"),
    pytest.param("echo 'ATC run success'", "wrote no .om", id="no-file"),
    pytest.param(": >m.om; echo 'ATC run success'", "wrote no .om", id="empty-file"),
]


def write_tool(home, name, script):
    tool = home / "bin" / name
    tool.parent.mkdir(parents=True, exist_ok=True)
    tool.write_text(f"#!/bin/bash\n{script}\n", encoding="utf-8")
    tool.chmod(0o755)


def write_cann(home, script=STAND_IN):
    """An installation in `home` whose atc is this bash script."""
    if os.name != "posix":
        pytest.skip("atc and build.sh need a POSIX system")
    write_tool(home, "atc", script)
    # Like the vendor's, it reads variables that may be unset.
    (home / "set_env.sh").write_text(
        f"export ASCEND_HOME_PATH={shlex.quote(str(home))}\n"
        'export PATH="$ASCEND_HOME_PATH/bin:$PATH"\n'
        'export LD_LIBRARY_PATH="$ASCEND_HOME_PATH/lib64:$LD_LIBRARY_PATH"\n',
        encoding="utf-8",
    )
    return home


def install_atc(tmp_path, monkeypatch, script=STAND_IN):
    """Put an atc on PATH for this test and its child processes. Returns the installation's folder."""
    home = write_cann(tmp_path / "cann", script)
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    return home


def hide_cann(tmp_path, monkeypatch):
    """A user whose home is `tmp_path/home`, on a machine with no CANN."""
    if os.name != "posix" or shutil.which("atc") or Path("/usr/local/Ascend").exists():
        pytest.skip("needs a POSIX machine without CANN")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)


def run_build_script(folder, **environment):
    """Run a bundle's build.sh in place, from another folder."""
    return subprocess.run(
        ["bash", str(folder / "build.sh")],
        cwd=folder.anchor,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def build_bundle(folder):
    """Build a copy of a bundle with the stand-in, under a path that atc rejects. Returns the .om."""
    elsewhere = Path(tempfile.mkdtemp(prefix="another machine ", dir=folder.parent))
    home = write_cann(elsewhere / "cann")
    copy = shutil.copytree(folder, elsewhere / "bundle (copy)", ignore=shutil.ignore_patterns("*.om"))
    result = run_build_script(copy, PATH=f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}")
    assert result.returncode == 0, result.stdout + result.stderr
    return min(copy.rglob("*.om"))


def recorded_call(om):
    """The `flags` and the ASCEND_ `environment` with which the stand-in made this .om."""
    return json.loads(om.read_text(encoding="utf-8"))
