"""The real window beside Netron: `python -m tests.benchmarks.viewer [--pictures FOLDER] [PART ...]`.

Needs the `benchmark` extra and Chromium. Qt paints in software, off screen. Prints Markdown tables.
"""

import argparse
import gc
import logging
import os
import statistics
import tempfile
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import onnx
import onnxruntime
from onnx import helper
from PySide6.QtCore import QEventLoop, QPointF, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from omforge.model.example import write_example
from omforge.protocol import Open
from omforge.settings.options import Settings
from omforge.views.scene import Graph
from omforge_gui.main_window import MainWindow
from omforge_gui.session.document import Choices, Document
from tests.benchmarks.models import MODELS
from tests.benchmarks.netron_page import netron_opener

SIZE = (1600, 1000)
CHIP = "Ascend310P3"


@contextmanager
def offscreen_application():
    """Gives a scratch folder, which also holds the preferences."""
    with tempfile.TemporaryDirectory() as scratch:
        logging.basicConfig()  # or Netron would have every library print among the tables
        os.environ.update(QT_QPA_PLATFORM="offscreen", XDG_CONFIG_HOME=scratch, XDG_STATE_HOME=scratch)
        application = QApplication(["omforge"])
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
        yield Path(scratch)
        application.quit()


class Desk:
    def __init__(self, example):
        self.window = MainWindow()
        self.window.showNormal()
        self.window.resize(*SIZE)
        self.session, self.pane = self.window.session, self.window.workspace.graphs
        self.view = self.pane.views[Graph.SOURCE]
        self.open(example)
        gc.freeze()  # as omforge-gui does once it has started

    def wait(self, condition):
        while not condition():
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def rest(self):
        self.window.commands["cancel"].trigger()
        self.wait(lambda: not self.session.lane.running and self.session.lane.worker.ready)

    def drawn(self, view):
        self.wait(lambda: view.scene is not None and not view.asking.busy)
        view.canvas.viewport().repaint()

    def open(self, path, shape="", *, expanded=False, shapes=False):
        """The preview starts behind it, as it does for a user. Inferred `shapes` follow the first paint."""
        self.rest()
        started = time.perf_counter()
        self.session.open(Document(Choices(path, Settings(soc_version=CHIP, input_shape=shape))))
        if expanded:
            self.view.open_all(True, side_work=True)
        self.wait(lambda: self.view.scene is not None)
        self.view.canvas.viewport().repaint()
        if shapes:
            self.wait(lambda: not self.session.lane.holds(Open))
            self.drawn(self.view)
        return time.perf_counter() - started

    def reshape(self, shape):
        """While the last settings are still being verified."""
        view = self.pane.views[Graph.PREPARED]
        started, held = time.perf_counter(), view.asking.look.held
        self.session.edit(self.session.settings.updated({"input_shape": shape}))
        self.wait(lambda: view.asking.look.held != held and self.session.results.current)
        view.canvas.viewport().repaint()
        return time.perf_counter() - started

    def frame_rate(self):
        """The lowest of a pan at each of many zooms, and of a zoom through them all."""
        canvas, rates = self.view.canvas, []
        canvas.fit()
        least, middle = canvas.zoom, canvas.atlas.whole.center()
        zooms = [least * (1.5 / least) ** (step / 15) for step in range(16)]
        for steps in (*([zoom] * 12 for zoom in zooms), zooms):
            started = time.perf_counter()
            for frame, canvas.zoom in enumerate(steps):
                canvas.place(middle, canvas.middle() + QPointF(15, 40) * frame)
                canvas.viewport().repaint()
                QApplication.processEvents()
            rates.append(len(steps) / (time.perf_counter() - started))
        return min(rates)


def write_graph(path, nodes):
    ports = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 64]) for name in ("x", "y")]
    nodes[-1].output[0] = "y"
    onnx.save(
        helper.make_model(
            helper.make_graph(nodes, "g", ports[:1], ports[1:]), opset_imports=[helper.make_opsetid("", 17)]
        ),
        path,
    )
    return path


def deep(count):
    """Residual layers of 20 nodes, which all read the input too."""
    nodes, last = [], "x"
    for number in range(count):
        if not number % 20:
            skip = last
        operator = ("Mul", "Tanh", "Sigmoid", "Neg", "Add")[number % 5]
        inputs = {"Mul": [last, "x" if not number % 20 else last], "Add": [last, skip]}.get(operator, [last])
        last = f"/net/layer.{number // 20}/part.{number % 20 // 10}/{operator}_{number % 10}"
        nodes.append(helper.make_node(operator, inputs, [last], last))
    return nodes


def wide(count):
    """Branches of four nodes, all abreast."""
    nodes = [
        helper.make_node(operator, [f"t{branch}_{step - 1}" if step else "x"], [f"t{branch}_{step}"])
        for branch in range(count // 4)
        for step, operator in enumerate(("Tanh", "Neg", "Sigmoid", "Abs"))
    ]
    return [*nodes, helper.make_node("Sum", [f"t{branch}_3" for branch in range(count // 4)], ["y"])]


def opening(desk, folder, arguments):
    print("| Model | Nodes | Netron | omforge | Times faster | All open | Times faster | With shapes |")
    print("|---|" + "--:|" * 7)
    with netron_opener(folder / "example.onnx", SIZE) as netron_seconds:
        for name in arguments.models or MODELS:
            model, pictures = MODELS[name], arguments.pictures
            whole, first, shaped = (
                statistics.median(desk.open(model.path, model.input_shape, **how) for _ in range(3))
                for how in ({"expanded": True}, {}, {"shapes": True})
            )
            nodes = sum(desk.session.results.source.summary.operators.values())
            if pictures:
                desk.window.grab().save(str(pictures / f"{name}-omforge.png"))
            desk.rest()
            theirs = netron_seconds(model.path, pictures and pictures / f"{name}-netron.png")
            cells = [
                f"{ours:.2f} s | " + ("" if isinstance(theirs, str) else f"{theirs / ours:.1f}")
                for ours in (first, whole)
            ]
            shown = theirs if isinstance(theirs, str) else f"{theirs:.2f} s"
            print(f"| {name} | {nodes:,} | {shown} | {' | '.join(cells)} | {shaped:.2f} s |", flush=True)


def reshaping(desk, folder, arguments):
    model = MODELS["bert-script"]
    desk.open(model.path, model.input_shape)
    desk.pane.show_graph(Graph.PREPARED)
    desk.drawn(desk.pane.view)
    ours = [desk.reshape(model.input_shape.replace("128", str(length))) for length in (64, 96, 32, 48, 80)]
    desk.rest()
    theirs = []
    for _ in range(3):
        started = time.perf_counter()
        onnxruntime.InferenceSession(model.path, providers=["CPUExecutionProvider"])
        theirs.append(time.perf_counter() - started)
    print(f"| BERT-base: changed shape to refreshed preview | {statistics.median(ours):.2f} s |")
    print(f"| BERT-base: onnxruntime loads and optimises it | {statistics.median(theirs):.2f} s |")


def panning(desk, folder, arguments):
    for label, nodes in (("in 500 layers", deep(10_000)), ("2,500 abreast", wide(10_000))):
        desk.open(write_graph(folder / "many.onnx", nodes), expanded=True)
        desk.rest()
        print(f"| 10,000 open nodes, {label}: slowest pan or zoom | {desk.frame_rate():.0f} frames/s |")


def largest(desk, folder, arguments):
    path, beats = write_graph(folder / "most.onnx", deep(100_000)), []
    heart = QTimer(interval=2)
    heart.timeout.connect(lambda: beats.append((time.perf_counter(), time.thread_time())))
    heart.start()
    print(f"| 100,000 nodes: file chosen to graph drawn | {desk.open(path):.1f} s |")
    desk.wait(lambda: desk.session.results.report)
    desk.drawn(desk.pane.views[Graph.PLAN])
    desk.rest()
    desk.view.ask()
    desk.drawn(desk.view)
    desk.view.open_all(True)
    desk.wait(desk.view.status.isVisible)
    started = time.perf_counter()
    desk.view.give_up()
    desk.view.ask()
    desk.drawn(desk.view)
    print(f"| 100,000 nodes: Cancel, to the next answer | {time.perf_counter() - started:.2f} s |")
    started = time.perf_counter()
    desk.view.open_all(True)
    desk.drawn(desk.view)
    print(f"| 100,000 nodes: opening every block | {time.perf_counter() - started:.1f} s |")
    desk.frame_rate()
    desk.pane.go_to("/net/layer.4000/part.1/Neg_3")
    desk.drawn(desk.view)
    desk.open(folder / "example.onnx")
    clock, own = (max(b - a for a, b in pairwise(times)) * 1000 for times in zip(*beats, strict=True))
    print(f"| 100,000 nodes: the window's longest stall | {clock:.0f} ms ({own:.0f} ms of CPU) |")


def main():
    parts = {part.__name__: part for part in (opening, reshaping, panning, largest)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--models", nargs="*", choices=MODELS)
    parser.add_argument("--pictures", type=Path, help="a folder for screenshots of both")
    arguments = parser.parse_args()
    with offscreen_application() as folder:
        desk = Desk(write_example(folder))
        chosen = arguments.parts or list(parts)
        for name in chosen:
            if name == next((name for name in chosen if name != "opening"), None):
                print("\n| | omforge |\n|---|--:|")
            parts[name](desk, folder, arguments)
        desk.window.worker.stop()


if __name__ == "__main__":
    main()
