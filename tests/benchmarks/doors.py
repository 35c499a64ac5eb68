"""Each feature through the shell, the API and the window: `python -m tests.benchmarks.doors [MODEL ...]`.

Needs Linux. Compiles use an atc that answers at once, so their times are omforge's share alone.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from omforge import api
from omforge.model.example import write_example
from omforge.settings.options import Settings
from omforge.views.report import Compilation
from tests.benchmarks.models import MODELS, UNTUNED
from tests.benchmarks.viewer import CHIP, Desk, offscreen_application
from tests.support.atc import succeeding, write_cann

FEATURES = ("Open", "Check", "Convert, unverified", "Convert", "Convert and compile")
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


def shell(model, shape):
    def omforge(command, *flags):
        python("-m", "omforge.cli", command, model, "--soc-version", CHIP, "--input-shape", shape, *flags)

    return (
        lambda folder: python("-m", "omforge.cli", "inspect", model),
        lambda folder: omforge("check"),
        lambda folder: omforge("convert", "-o", folder, "--compile", "never", "--no-verify"),
        lambda folder: omforge("convert", "-o", folder, "--compile", "never"),
        lambda folder: omforge("convert", "-o", folder, "--compile", "always"),
    )


def library(model, shape):
    settings = Settings(soc_version=CHIP, input_shape=shape)

    def compiled(folder):
        assert api.convert(model, folder, settings, compile="always").compilation is Compilation.BUILT

    return (
        lambda folder: api.inspect(model),
        lambda folder: api.check(model, settings),
        lambda folder: api.convert(model, folder, settings.updated({"verify": False}), compile="never"),
        lambda folder: api.convert(model, folder, settings, compile="never"),
        compiled,
    )


def window(desk, model, shape):
    """Each starts from the choice of the file, and draws the graphs on the way."""
    session = desk.session

    def settle():
        desk.wait(lambda: not (session.lane.running or session.lane.jobs or session.compiler.is_busy))

    def check(folder):
        desk.open(model, shape)
        settle()
        assert session.results.report

    def export(folder, *, verify=True, then_compile=False):
        desk.open(model, shape)
        session.edit(session.settings.updated({"verify": verify}))
        session.export(folder, then_compile=then_compile)
        settle()
        assert any(folder.glob("*.om" if then_compile else "*.onnx")), session.notice

    return (
        lambda folder: desk.open(model, shape),
        check,
        lambda folder: export(folder, verify=False),
        export,
        lambda folder: export(folder, then_compile=True),
    )


def report(name, model, shape, desk, cann):
    write_cann(cann, succeeding(model.stem))
    peer = best_seconds(lambda folder: python("-c", LOAD_AND_RUN, model, shape))
    print(f"| **{name}**: onnxruntime loads and runs it | {peer:.2f} s | | |")
    for feature, *doors in zip(
        FEATURES, shell(model, shape), library(model, shape), window(desk, model, shape), strict=True
    ):
        cells = []
        for work in doors:
            seconds = best_seconds(work)
            desk.rest()
            cells.append(f"{seconds:.2f} s ({seconds / peer:.1f}x)")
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
