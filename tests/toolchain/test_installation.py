import os
import platform
import shutil
import sys
from pathlib import Path

import pytest

from omforge.toolchain.installation import find_cann
from tests.support.atc import hide_cann, install_atc, write_cann


@pytest.fixture(autouse=True)
def _bare_machine(tmp_path, monkeypatch):
    hide_cann(tmp_path, monkeypatch)


def atc_in(environment):
    return Path(shutil.which("atc", path=environment["PATH"]))


def test_nothing_is_found_where_nothing_is_installed(tmp_path):
    runtime_only = tmp_path / "home/Ascend/cann"
    runtime_only.mkdir(parents=True)
    (runtime_only / "set_env.sh").write_text("export ASCEND_HOME_PATH=/nowhere\n", encoding="utf-8")
    assert find_cann() is None


@pytest.mark.parametrize(
    ("place", "variable", "value"),
    [
        ("home/Ascend/cann", "UNUSED", ""),
        ("home/Ascend/ascend-toolkit", "UNUSED", ""),
        ("opt/my cann", "ASCEND_HOME_PATH", "opt/my cann"),
        ("opt/toolkit", "ASCEND_HOME_PATH", "opt/toolkit/latest"),
    ],
)
def test_set_env_is_found_and_sourced(tmp_path, monkeypatch, place, variable, value):
    home = write_cann(tmp_path / place)
    monkeypatch.setenv(variable, str(tmp_path / value))
    environment = find_cann()
    assert atc_in(environment) == home / "bin/atc"
    libraries = environment["LD_LIBRARY_PATH"].split(":")
    assert (libraries[0], libraries[-1]) == (f"{home}/lib64", f"{home}/{platform.machine()}-linux/devlib")


def test_an_old_layout_needs_no_script(tmp_path, monkeypatch):
    write_cann(tmp_path / "latest/compiler")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path / "latest"))
    assert atc_in(find_cann()) == tmp_path / "latest/compiler/bin/atc"


def test_a_wrapper_around_omforge_is_passed_over(tmp_path, monkeypatch):
    install_atc(tmp_path, monkeypatch, 'exec omforge atc "$@"')
    assert find_cann() is None
    home = write_cann(tmp_path / "real")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{home}/bin")
    assert atc_in(find_cann()) == home / "bin/atc"


def test_the_path_wins_and_our_python_is_left_out(tmp_path, monkeypatch):
    write_cann(tmp_path / "home/Ascend/cann")
    chosen = write_cann(tmp_path / "chosen")
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    monkeypatch.setenv("PATH", f"{tmp_path}/venv/bin:{chosen}/bin", prepend=os.pathsep)
    monkeypatch.setenv("PYTHONHOME", str(tmp_path / "venv"))
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}/venv/lib:/opt/Ascend/python/site-packages")
    environment = find_cann()
    assert atc_in(environment) == chosen / "bin/atc"
    assert environment["PYTHONPATH"] == "/opt/Ascend/python/site-packages"
    assert not [name for name, value in environment.items() if f"{tmp_path}/venv" in value]
