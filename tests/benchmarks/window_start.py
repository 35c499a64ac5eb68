"""Time until the window is on screen, against an empty PySide6 window with one qtawesome icon.

    python tests/benchmarks/window_start.py

Each run is a new process, timed from its launch to the end of its first frame. CPU time is that process's
own, without the worker that omforge starts beside it. It uses the display if there is one.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

RUNS = 9

# The first frame is on screen once the loop, having painted a window, comes round again.
STOP_AT_FIRST_FRAME = """
import os, time
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication

def report():
    print(time.time(), time.process_time(), flush=True)
    for window in QApplication.topLevelWidgets():
        window.close()  # which ends its worker
    os._exit(0)

class Watcher(QObject):
    def eventFilter(self, _, event):
        if event.type() == QEvent.Type.Paint:
            QTimer.singleShot(0, report)
        return False

def run(application, loop=QApplication.exec):
    watcher = Watcher()
    for window in application.topLevelWidgets():
        window.installEventFilter(watcher)
    loop()

QApplication.exec = run
"""
EMPTY = """
import qtawesome
from PySide6.QtWidgets import QMainWindow
application, window = QApplication([]), QMainWindow()
window.addToolBar("Tools").addAction(qtawesome.icon("mdi6.folder-open-outline"), "Open")
window.resize(1280, 720)
window.show()
application.exec()
"""
PROGRAMS = {"Empty window with one icon": EMPTY, "omforge-gui": "from omforge_gui.app import main; main()"}


def launch(program, environment):
    start = time.time()
    command = [sys.executable, "-c", STOP_AT_FIRST_FRAME + program]
    done = subprocess.run(command, env=environment, capture_output=True, check=True)
    shown, cpu = map(float, done.stdout.split())
    return shown - start, cpu


def main():
    has_display = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    with tempfile.TemporaryDirectory() as scratch:
        # The first round compiles the bytecode, as an installation would have, and is not counted.
        environment = os.environ | {"XDG_CONFIG_HOME": scratch, "PYTHONPYCACHEPREFIX": scratch}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        if not has_display:
            environment["QT_QPA_PLATFORM"] = "offscreen"
        rounds = [[launch(program, environment) for program in PROGRAMS.values()] for _ in range(RUNS + 1)]
    warm = zip(*rounds[1:], strict=True)
    medians = [[statistics.median(times) for times in zip(*runs, strict=True)] for runs in warm]
    print(f"Median of {RUNS} runs, {'on the display' if has_display else 'off screen'}.\n")
    print("| Program | On screen | Ratio | CPU time | Ratio |\n|---|--:|--:|--:|--:|")
    for name, times in zip(PROGRAMS, medians, strict=True):
        cells = (f"{ours:.3f} s | {ours / peer:.2f}" for ours, peer in zip(times, medians[0], strict=True))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
