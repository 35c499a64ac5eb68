"""The `omforge-gui` command."""

import argparse
import gc
import os
import signal
import sys
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from omforge import __version__
from omforge_gui.system_check import leaving_instead_of_aborting, why_qt_cannot_start

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication


def main() -> None:
    parser = _parser()
    arguments = parser.parse_args()
    if arguments.save_image:
        if not (arguments.file or arguments.example):
            parser.error("--save-image needs a model, or --example")
        if arguments.save_image.suffix.lower() not in (".png", ".svg"):
            parser.error("the name after --save-image must end in .png or .svg")
        if sys.platform == "linux":  # elsewhere there is always a display, and only it has the fonts
            os.environ["QT_QPA_PLATFORM"] = "offscreen"
    gc.disable()  # starting makes many objects and no garbage
    if fault := why_qt_cannot_start():
        sys.exit(fault)
    # Only now is it safe to import Qt.
    application = make_application()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would sit on Python's KeyboardInterrupt
    if arguments.save_image:
        _save_image(arguments.file, arguments.save_image)
    else:
        _open_window(application, arguments.file, example=arguments.example)


def make_application() -> "QApplication":
    from PySide6.QtGui import QIcon
    from PySide6.QtWidgets import QApplication

    from omforge_gui.widgets.focus_ring import mark_focus
    from omforge_gui.widgets.style import MendedFusion

    with leaving_instead_of_aborting():
        application = QApplication(["omforge"])
    application.setOrganizationName("omforge")
    application.setApplicationName("omforge")
    if application.style().name() == "fusion":
        application.setStyle(MendedFusion())
    application.focusChanged.connect(mark_focus)
    application.setWindowIcon(QIcon(str(files("omforge_resources") / "icons" / "omforge.svg")))
    return application


def _open_window(application: "QApplication", file: Path | None, *, example: bool) -> None:
    from PySide6.QtCore import QTimer

    from omforge_gui.main_window import MainWindow

    window = MainWindow()
    sys.excepthook = window.report_fault
    window.show()
    # Or each full collection would walk all of Qt. The second is for the panes, built later.
    gc.freeze()
    QTimer.singleShot(1000, gc.freeze)
    gc.enable()
    if example:
        QTimer.singleShot(0, lambda: window.files.open_example())
    elif file:
        QTimer.singleShot(0, lambda: window.files.open_paths([file]))
    sys.exit(application.exec())


def _save_image(file: Path | None, image: Path) -> None:
    from omforge.diagnostics import OmforgeError
    from omforge_gui import theme
    from omforge_gui.graph.image import save_image
    from omforge_gui.picture import first_scene

    gc.enable()
    theme.apply_scheme(theme.Scheme.LIGHT)
    try:
        save_image(first_scene(file), image)
    except OmforgeError as error:
        sys.exit(str(error))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("omforge-gui", description="Take an ONNX model to an Ascend NPU.")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("file", nargs="?", type=Path, metavar="MODEL | PROJECT | X.om", help="what to open")
    start.add_argument("--example", action="store_true", help="open a small built-in model")
    parser.add_argument(
        "--save-image", type=Path, metavar="FILE", help="save its graph as .png or .svg, and open no window"
    )
    parser.add_argument("--version", action="version", version=f"omforge {__version__}")
    return parser
