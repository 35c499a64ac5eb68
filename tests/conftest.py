"""Every test gets its own home for settings and caches, and Qt tests are skipped where Qt cannot load."""

import os
from pathlib import Path

import pytest

from omforge_gui.system_check import why_qt_cannot_start

os.environ["QT_QPA_PLATFORM"] = "offscreen"
QT_FAULT = why_qt_cannot_start()
GUI_TESTS = Path(__file__).parent / "gui"

# pytest-qt imports Qt as it is configured, so pyproject.toml turns it off and it is loaded here instead.
pytest_plugins = [] if QT_FAULT else ["pytestqt.plugin"]


class WithoutQt(pytest.Directory):
    def collect(self):
        if os.environ.get("CI") == "true":
            pytest.fail(QT_FAULT, pytrace=False)
        pytest.skip(QT_FAULT)


def pytest_collect_directory(path, parent):
    return WithoutQt.from_parent(parent, path=path) if QT_FAULT and path == GUI_TESTS else None


def pytest_terminal_summary(terminalreporter):
    if QT_FAULT:
        terminalreporter.write_line(f"The window's tests did not run. {QT_FAULT}", yellow=True)


@pytest.fixture(scope="session")
def _downloads():
    """Downloaded models stay where they are when the cache folder moves."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    return os.environ.get("HF_HOME", str(cache / "huggingface"))


@pytest.fixture(autouse=True)
def user_folder(_downloads, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("HF_HOME", _downloads)
    for kind in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(folder / kind.lower()))
    return folder
