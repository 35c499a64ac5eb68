"""The `omforge-gui` command."""

import argparse
import signal
import sys
from importlib.resources import files
from pathlib import Path

from omforge import __version__
from omforge_gui.system_check import leaving_instead_of_aborting, why_qt_cannot_start


def main() -> None:
    arguments = _parser().parse_args()
    if fault := why_qt_cannot_start():
        sys.exit(fault)

    # Only now is it safe to import Qt.
    from PySide6.QtCore import QTimer
    from PySide6.QtGui import QIcon
    from PySide6.QtWidgets import QApplication

    from omforge_gui.main_window import MainWindow
    from omforge_gui.outlines import OutlinedFusion

    with leaving_instead_of_aborting():
        application = QApplication(["omforge"])
    if application.style().name() == "fusion":
        application.setStyle(OutlinedFusion())
    application.setOrganizationName("omforge")
    application.setApplicationName("omforge")
    application.setWindowIcon(QIcon(str(files("omforge_resources") / "icons" / "omforge.svg")))
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would sit on Python's KeyboardInterrupt
    window = MainWindow()
    sys.excepthook = window.report_fault
    window.show()
    if arguments.example:
        QTimer.singleShot(0, window.files.open_example)
    elif arguments.file:
        QTimer.singleShot(0, lambda: window.files.open_paths([arguments.file]))
    sys.exit(application.exec())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("omforge-gui", description="Take an ONNX model to an Ascend NPU.")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("file", nargs="?", type=Path, metavar="MODEL | PROJECT", help="what to open")
    start.add_argument("--example", action="store_true", help="open a small built-in model")
    parser.add_argument("--version", action="version", version=f"omforge {__version__}")
    return parser
