"""Install the stand-in atc as CANN installs the real one, and run bundles through it."""

import base64
import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.om import Op, om_bytes, stored_weights

REPOSITORY = Path(__file__).parents[2]
NPU_TABLE = """\
| NPU     Name      | Health          | Power(W)     Temp(C)           Hugepages-Usage(page) |
| Chip    Device    | Bus-Id          | AICore(%)    Memory-Usage(MB)                        |
| 0       {}     | OK              | 12.1         40                0    / 0              |
| 0       0         | 0000:01:00.0    | 0            1000 / 21000                            |"""


def stand_in(name):
    python = f"PYTHONPATH={shlex.quote(str(REPOSITORY))} OMP_NUM_THREADS=1 {shlex.quote(sys.executable)}"
    return f'{python} -P -m tests.standin.{name} "$@"'


def replaying(**orders):
    """The stand-in atc, told what else to do.

    fault: no-kernel, kernel-build, internal, out-of-memory, crash-after-success, truncated or slow-operator.
    layout: old, 8.0 or 8.5, for its errors. chatter: a number of further log lines.
    gate: a path. It hangs until that exists, and writes its own and its workers' pids to `<gate>.pids`.
    """
    told = (f"STANDIN_{name.upper()}={shlex.quote(str(value))}" for name, value in orders.items())
    return f"{' '.join(told)} {STAND_IN}; exit"


def succeeding(name="m", note="built"):
    """A quick atc that looks at nothing, and writes a readable .om with `note` for its weights."""
    om = om_bytes([Op("x", "Data"), Op("out", "NetOutput", ("x:0",))], weights=note.encode())
    return f"base64 -d <<<{base64.b64encode(om).decode()} >{name}.om; echo 'ATC run success'"


STAND_IN = stand_in("atc")
# Scripts for an atc that is told --output=m, and what must be said of those that fail.
SUCCEED = succeeding()
FAILED_BUILDS = [
    pytest.param(
        "echo built >m.om; echo 'ATC run failed, Please check'; echo 'EZ3003: No kernel for [n].'; exit 255",
        "No kernel for [n].",
        id="refusal",
    ),
    pytest.param("echo 'ERROR: unknown flag' >&2; echo 'ATC run failed'; exit 255", "unknown", id="syntax"),
    pytest.param(f"{SUCCEED}; kill -SEGV $$", "signal 11", id="crash-after-success"),
    pytest.param("echo half >m.om; exit 137", "memory ran out", id="out-of-memory"),
    pytest.param("echo built >m.om", "without reporting success", id="no-banner"),
    pytest.param("echo 'ATC run success'", "wrote no .om", id="no-file"),
    pytest.param(": >m.om; echo 'ATC run success'", "cannot be read", id="empty-file"),
    pytest.param(f"{SUCCEED}; truncate -s -1 m.om", "cannot be read", id="cut-short"),
    pytest.param("echo text >m.om; echo 'ATC run success'", "cannot be read", id="not-an-om"),
]


def write_tool(home, name, script):
    tool = home / "bin" / name
    tool.parent.mkdir(parents=True, exist_ok=True)
    tool.write_text(f"#!/bin/bash\n{script}\n", encoding="utf-8")
    tool.chmod(0o755)


def write_cann(home, script=STAND_IN):
    """An installation in `home` whose atc is this bash script."""
    if sys.platform != "linux":
        pytest.skip("atc and build.sh need Linux")
    write_tool(home, "atc", script)
    # Like the vendor's, it reads variables that may be unset.
    (home / "set_env.sh").write_text(
        f"export ASCEND_HOME_PATH={shlex.quote(str(home))}\n"
        'export PATH="$ASCEND_HOME_PATH/bin:$PATH"\n'
        'export LD_LIBRARY_PATH="$ASCEND_HOME_PATH/lib64:$LD_LIBRARY_PATH"\n',
        encoding="utf-8",
    )
    return home


def complete_cann(home, version="8.1.RC1", npu=None):
    """Adds what else an installation has: its version, one chip's package, aoe and, with `npu`, a driver."""
    system = home / f"{platform.machine()}-linux"
    kernels = {"Relu": {port: {"dtype": "float16", "format": "ND"} for port in ("input0", "output0")}}
    files = {
        system / "ascend_toolkit_install.info": f"package_name=Ascend-cann-toolkit\nversion={version}\n",
        system / "data/platform_config/Ascend310P3.ini": "[version]\nShort_SoC_version=Ascend310P\n",
        system / "data/platform_config/Ascend910B3.ini": "[version]\nShort_SoC_version=Ascend910B\n",
        home / "opp/built-in/op_impl/ai_core/tbe/config/ascend310p/aic-ascend310p-ops-info.json": json.dumps(
            kernels
        ),
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    write_tool(home, "aoe", stand_in("aoe"))
    if npu:
        write_tool(home, "npu-smi", f"echo '{NPU_TABLE.format(npu)}'")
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
    """The `flags`, `environment` and tuning `knowledge` with which the stand-in made this .om."""
    return json.loads(stored_weights(om))
