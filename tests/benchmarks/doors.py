"""Each feature through the shell, the API and the window: `python -m tests.benchmarks.doors [MODEL ...]`.

Needs Linux. Compiles use an atc that answers at once, so their times are omforge's share alone.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from omforge import api
from omforge.model.example import write_example
from omforge.protocol import RunQueue
from omforge.settings.dialects.files import read_settings_file
from omforge.settings.hosts import THIS_COMPUTER
from omforge.settings.options import Settings
from omforge.views.builds import QueueOrder
from omforge.views.report import Compilation
from omforge.views.scene import Graph
from omforge_gui.hosts.errand import Errand
from omforge_gui.session.files import close, open_compiled
from omforge_gui.session.importing import import_settings
from omforge_gui.worker_client import WORKER_COMMAND
from tests.benchmarks.models import MODELS, UNTUNED
from tests.benchmarks.viewer import CHIP, Desk, offscreen_application
from tests.support.atc import succeeding, write_cann
from tests.support.om import Op, om_bytes

OTHERS = ("Ascend310B4", "Ascend910B3")
LOAD_AND_RUN = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
shapes = dict(entry.rsplit(":", 1) for entry in sys.argv[2].split(";"))
session.run(None, {
    port.name: numpy.ones([*map(int, shapes[port.name].split(","))], "int64" if "int" in port.type else "f")
    for port in session.get_inputs()
})
"""


def best_seconds(work, repeats=3):
    """`work` is given an empty folder."""
    times = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            work(Path(folder))
            times.append(time.perf_counter() - started)
    return min(times)


def python(*words):
    subprocess.run([sys.executable, *words], check=True, capture_output=True)


class Subject:
    """A model, with the bundle, the board's outputs and the .om that later features start from."""

    def __init__(self, model, shape, folder):
        self.model, self.shape = model, shape
        self.settings = Settings(soc_version=CHIP, input_shape=shape)
        self.bundle, self.outputs, self.om = folder / "bundle", folder / "outputs", folder / "compiled.om"
        with_samples = self.settings.updated({"bundle_samples": True})
        report = api.convert(model, self.bundle, with_samples, compile="never")
        self.outputs.mkdir()
        for reference in self.bundle.glob("sample-*-reference-*.npy"):
            shutil.copyfile(reference, self.outputs / reference.name.replace("-reference-", "_"))
        kernels = [Op(f"n{n + 1}", "Add", (f"n{n}:0",)) for n in range(len(report.plan.tasks))]
        weights = bytes(api.inspect(model).weight_bytes // 2)
        self.om.write_bytes(om_bytes([Op("n0", "Data"), *kernels], weights=weights))


def shell(subject):
    def omforge(*words):
        python("-m", "omforge.cli", *words)

    def on_model(command, *flags):
        omforge(command, subject.model, "--soc-version", CHIP, "--input-shape", subject.shape, *flags)

    def convert(*flags):
        return lambda folder: on_model("convert", "-o", folder, *flags)

    others = ",".join(OTHERS)
    return {
        "Open": lambda folder: omforge("inspect", subject.model),
        "Check": lambda folder: on_model("check"),
        "Convert, unverified": convert("--compile=never", "--no-verify"),
        "Convert": convert("--compile=never"),
        "Convert and compile": convert("--compile=always"),
        "Check, and compare three chips": lambda folder: on_model("check", "--compare-chips", others),
        "Build a queue of two chips": lambda folder: on_model("queue", "-o", folder, "--chips", others),
        "Open an .om": lambda folder: omforge("inspect", subject.om),
        "Read an atc script": lambda folder: omforge("settings", subject.bundle / "build.sh"),
        "Compare the board's outputs": lambda folder: omforge("compare", subject.bundle, subject.outputs),
    }


def library(subject):
    model, settings = subject.model, subject.settings
    unverified = settings.updated({"verify": False})

    def compiled(folder):
        assert api.convert(model, folder, settings, compile="always").compilation is Compilation.BUILT

    return {
        "Open": lambda folder: api.inspect(model),
        "Check": lambda folder: api.check(model, settings),
        "Convert, unverified": lambda folder: api.convert(model, folder, unverified, compile="never"),
        "Convert": lambda folder: api.convert(model, folder, settings, compile="never"),
        "Convert and compile": compiled,
    }


def window(subject, desk):
    """Each starts from the choice of the file, and draws the graphs on the way."""
    session = desk.session

    def settle():
        desk.wait(lambda: not (session.lane.running or session.lane.jobs or session.compiler.is_busy))

    def open_model(folder):
        desk.open(subject.model, subject.shape)

    def check(folder):
        open_model(folder)
        settle()
        assert session.results.report

    def export(folder, *, verify=True, then_compile=False):
        open_model(folder)
        session.edit(session.settings.updated({"verify": verify}))
        session.export(folder, then_compile=then_compile)
        settle()
        assert any(folder.glob("*.om" if then_compile else "*.onnx")), session.notice

    def compare(folder, chips=None):
        check(folder)
        session.work.compare(chips)
        settle()
        assert session.results.chips if chips else session.results.modes

    def queue(folder):
        errand, ended = Errand(desk.window, WORKER_COMMAND), []
        errand.ended.connect(ended.append)
        order = QueueOrder(models=(subject.model,), chips=OTHERS, settings=subject.settings, folder=folder)
        errand.start(RunQueue(0, order, THIS_COMPUTER))
        desk.wait(lambda: ended)
        assert len(list(folder.glob("*/*.om"))) == len(OTHERS), ended

    def open_om(folder):
        open_compiled(session, subject.om)
        desk.drawn(desk.pane.views[Graph.COMPILED])

    def read_script(folder):
        close(session)
        import_settings(session, read_settings_file(subject.bundle / "build.sh"))
        desk.window.repaint()

    return {
        "Open": open_model,
        "Check": check,
        "Convert, unverified": lambda folder: export(folder, verify=False),
        "Convert": export,
        "Convert and compile": lambda folder: export(folder, then_compile=True),
        "Check, and compare three chips": lambda folder: compare(folder, (CHIP, *OTHERS)),
        "Check, and compare precision modes": compare,
        "Build a queue of two chips": queue,
        "Open an .om": open_om,
        "Read an atc script": read_script,
    }


def report(name, model, shape, desk, cann):
    write_cann(cann, succeeding(model.stem))
    peer = best_seconds(lambda folder: python("-c", LOAD_AND_RUN, model, shape))
    print(f"| **{name}**: onnxruntime loads and runs it | {peer:.2f} s | | |")

    def cell(work):
        seconds = best_seconds(work)
        desk.rest()
        return f"{seconds:.2f} s ({seconds / peer:.1f}x)"

    with tempfile.TemporaryDirectory() as folder:
        subject = Subject(model, shape, Path(folder))
        doors = shell(subject), library(subject), window(subject, desk)
        for feature in doors[2] | doors[0]:
            cells = [cell(door[feature]) if feature in door else "" for door in doors]
            print(f"| {feature} | {' | '.join(cells)} |", flush=True)


def main():
    known = UNTUNED | MODELS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(UNTUNED), metavar="MODEL", help=", ".join(known))
    arguments = parser.parse_args()
    with offscreen_application() as scratch:
        cann, example = scratch / "cann", write_example(scratch)
        os.environ["PATH"] = f"{cann / 'bin'}{os.pathsep}{os.environ['PATH']}"
        desk = Desk(example)
        print("| | Shell | API | Window |\n|---|--:|--:|--:|")
        report("The example", example, "image:1,3,64,64", desk, cann)
        for name in arguments.models:
            report(name, known[name].path, known[name].input_shape, desk, cann)
        desk.window.worker.stop()


if __name__ == "__main__":
    main()
