"""Why Qt cannot start on this machine, in one sentence. Left to itself, Qt would abort."""

import ctypes
import importlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Debian names a library's package after its file (libxcb-cursor.so.0 is in libxcb-cursor0), except these.
_PACKAGES = {
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgthread-2.0.so.0": "libglib2.0-0",
    "libX11.so.6": "libx11-6",
    "libz.so.1": "zlib1g",
}
_PLUGINS = {"xcb": "libqxcb.so", "wayland": "libqwayland*.so", "offscreen": "libqoffscreen.so"}


def why_qt_cannot_start() -> str | None:
    try:
        importlib.import_module("PySide6.QtWidgets")
    except ImportError as error:
        return explain_load_failure(str(error))
    if sys.platform in ("win32", "darwin"):
        return None
    platforms = _platforms()
    if not platforms:
        return "There is no display for the window: start it on a desktop, or use `omforge convert`."
    faults = [_plugin_fault(platform) for platform in platforms]
    return faults[0] if all(faults) else None


@contextmanager
def leaving_instead_of_aborting() -> Iterator[None]:
    """For making the application: whether a display answers is known only once Qt has tried it."""
    from PySide6.QtCore import QtMsgType, qInstallMessageHandler

    heard: list[str] = []

    def hear(kind: QtMsgType, _: object, message: str) -> None:
        heard.append(message)
        if kind == QtMsgType.QtFatalMsg:
            reason = heard[0].strip().splitlines()[0]
            print(f"The window cannot be opened: check your display, as Qt says '{reason}'.", file=sys.stderr)
            os._exit(1)  # Qt aborts as soon as this returns

    qInstallMessageHandler(hear)
    yield
    qInstallMessageHandler(None)


def explain_load_failure(message: str) -> str:
    missing = re.search(r"(lib[\w.+-]+?)\.so\.(\d+): cannot open", message)
    if not missing:
        return f"Qt cannot be loaded: {message}"
    stem, version = missing.groups()
    library = f"{stem}.so.{version}"
    package = _PACKAGES.get(library, f"{stem.lower()}{'-' * stem[-1].isdigit()}{version}")
    return (
        f"The window needs the system library {library}: "
        f"install the package {package} (on Debian or Ubuntu, `sudo apt install {package}`)."
    )


def _platforms() -> list[str]:
    """The platform plugins that Qt will try, in its order."""
    if chosen := os.environ.get("QT_QPA_PLATFORM"):
        return [entry.partition(":")[0] for entry in chosen.split(";")]
    displays = {"wayland": "WAYLAND_DISPLAY", "xcb": "DISPLAY"}
    return [platform for platform, variable in displays.items() if os.environ.get(variable)]


def _plugin_fault(platform: str) -> str | None:
    from PySide6.QtCore import QLibraryInfo

    if platform not in _PLUGINS:
        return None
    folder = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath)) / "platforms"
    try:
        for plugin in folder.glob(_PLUGINS[platform]):
            ctypes.CDLL(str(plugin))
    except OSError as error:
        return explain_load_failure(str(error))
    return None
