import os
import subprocess
import sys

import pytest

from omforge_gui.system_check import explain_load_failure

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="other systems bring their own display")
START = "from omforge_gui.app import main; main()"


def run(code, **variables):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE")
    environment = {name: value for name, value in os.environ.items() if name not in unset} | variables
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", check=False)


@pytest.mark.parametrize(
    ("library", "package"),
    [
        ("libEGL.so.1", "libegl1"),
        ("libxcb-cursor.so.0", "libxcb-cursor0"),
        ("libxkbcommon-x11.so.0", "libxkbcommon-x11-0"),
        ("libdbus-1.so.3", "libdbus-1-3"),
        ("libglib-2.0.so.0", "libglib2.0-0"),
        ("libX11.so.6", "libx11-6"),
        ("libwayland-cursor.so.0", "libwayland-cursor0"),
    ],
)
def test_a_missing_library_is_named_by_its_package(library, package):
    message = f"{library}: cannot open shared object file: No such file or directory"
    assert f"apt install {package}`" in explain_load_failure(message)


NO_CURSOR_LIBRARY = """
import ctypes
def refuse(path): raise OSError("libxcb-cursor.so.0: cannot open shared object file")
ctypes.CDLL = refuse
"""


@linux_only
@pytest.mark.parametrize(
    ("prelude", "variables", "expected"),
    [
        pytest.param("", {}, "no display", id="no-display"),
        pytest.param("", {"QT_QPA_PLATFORM": "nonsense"}, "nonsense", id="qt-would-abort"),
        pytest.param(NO_CURSOR_LIBRARY, {"QT_QPA_PLATFORM": "xcb"}, "libxcb-cursor0", id="plugin-library"),
    ],
)
def test_a_window_that_cannot_open_says_why_in_one_line(prelude, variables, expected):
    result = run(prelude + START, **variables)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert expected in line
