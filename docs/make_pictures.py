"""Remake the pictures in docs/images from the real window, on the built-in example. It needs no display.

python docs/make_pictures.py [FOLDER]
"""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from PySide6.QtCore import QEventLoop, QPoint, QRect, QSettings
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QApplication, QWidget

from omforge.model.example import write_example
from omforge.views.scene import Graph
from omforge_gui import theme
from omforge_gui.app import make_application
from omforge_gui.main_window import MainWindow


def pictures(window: MainWindow) -> Iterator[tuple[str, QPixmap]]:
    session, workspace = window.session, window.workspace
    graphs, reports = workspace.graphs, workspace.reports
    views = graphs.views.values()

    def settle() -> None:
        wait_until(lambda: not session.lane.jobs and not any(view.asking.busy for view in views))

    def part(first: QWidget, last: QWidget) -> QPixmap:
        """From the top of one widget to the foot of another."""
        settle()
        area = QRect(first.mapTo(window, QPoint()), first.size())
        area.setBottom(last.mapTo(window, last.rect().bottomLeft()).y())
        return window.grab(area)

    session.adopt_example(write_example(Path.cwd()))
    settle()
    reports.show_report("accuracy")
    graphs.go_to("/stem/Conv", Graph.PLAN, Graph.SOURCE)
    yield "window", part(window, window)

    window.resize(1200, 760)
    session.edit(session.settings.updated({"input_shape": "image:-1,3,64,64", "dynamic_batch_size": "1,4,8"}))
    settle()
    gears = workspace.form.reveal("dynamic_batch_size")
    assert gears
    yield "gears", part(workspace.form, gears)

    reports.show_report("problems")
    yield "problems", part(reports, reports)

    window.resize(1140, 640)
    graphs.go_to("/stem/BatchNormalization")
    settle()
    graphs.compare.click()
    yield "compare", part(graphs, graphs)
    graphs.compare.click()

    session.export(Path("out"))  # a relative path, so that none of this machine's shows
    yield "export", part(window.banner, window.status_line)


def wait_until(condition: Callable[[], bool]) -> None:
    """The window's own timer wakes the loop."""
    while not condition():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    for _ in range(8):  # each round lays out one more level of widgets
        QApplication.processEvents()


def main() -> None:
    folder = Path(sys.argv[1]).absolute() if sys.argv[1:] else Path(__file__).absolute().with_name("images")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("screen.json").write_text('{"screens": [{"width": 1920, "height": 1200}]}', encoding="utf-8")
        os.environ |= {"QT_QPA_PLATFORM": "offscreen:configfile=screen.json", "XDG_CONFIG_HOME": scratch}
        make_application()
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
        window = MainWindow()
        theme.apply_scheme(theme.Scheme.LIGHT)
        window.show()
        for name, picture in pictures(window):
            picture.save(str(folder / f"{name}.png"), quality=0)  # for a PNG, the most compression
        window.close()


if __name__ == "__main__":
    main()
