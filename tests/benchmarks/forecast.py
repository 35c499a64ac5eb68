"""What the forecast costs against loading and running the source once, and what a mend takes.

python -m tests.benchmarks.forecast
"""

import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

from omforge.accuracy.forecast.stage import forecast
from omforge.accuracy.inputs import InputSampler
from omforge.model.source import read_source
from omforge.passes.prepare import prepare
from omforge.settings.options import Settings
from tests.benchmarks.models import MODELS
from tests.support.forecasts import SATURATING, WITH_INFINITY, Graph, f32, forecast_of
from tests.support.t5 import write_t5_encoder

REPEATS = 3
LOAD_AND_RUN = """import sys, numpy, onnxruntime
onnxruntime.InferenceSession(sys.argv[1]).run(None, dict(numpy.load(sys.argv[2])))"""


def timed(work, *arguments, repeats=REPEATS):
    """The quickest of a few, and its result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work(*arguments)
        times.append(time.perf_counter() - start)
    return min(times), result


def load_and_run(path, feeds):
    onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(None, feeds)


def opened(path, chip, **options):
    source, settings = read_source(path), Settings(soc_version=chip, **options)
    return source, settings, prepare(source, settings)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |")


def table(*headings):
    print()
    row(*headings)
    row(*["---"] * len(headings))


def cost(folder):
    """The forecast starts a process, so loading and running is timed both without that and with it."""
    table("Model", "Chip", "Outlook", "Cosine", "Forecast (s)", "× a loaded runtime", "× a new process")
    for name in ("resnet50-script", "bert-script", "minilm"):
        for chip in (SATURATING, WITH_INFINITY):
            source, settings, prepared = opened(MODELS[name].path, chip, input_shape=MODELS[name].input_shape)
            feeds = InputSampler(prepared.reference, prepared.model, {}).sample(
                prepared.shapes.cases[0].shapes
            )
            once, _ = timed(load_and_run, MODELS[name].path, feeds)
            np.savez(folder / "feeds.npz", **feeds)
            command = [sys.executable, "-c", LOAD_AND_RUN, MODELS[name].path, folder / "feeds.npz"]
            afresh, _ = timed(subprocess.check_call, command)
            took, done = timed(forecast, source, settings, prepared)
            figures = (
                f"{done.view.comparison.cosine:.6f}",
                f"{took:.2f}",
                f"{took / once:.1f}",
                f"{took / afresh:.1f}",
            )
            row(name, chip, done.view.status, *figures)


def mends(folder):
    table(
        "Encoder on Ascend910B3",
        "Cosine",
        "Mended",
        "In fp32 (margin)",
        "Of source / prepared",
        "Runs",
        "Planned time",
        "Forecast (s)",
    )
    for name in ("google/flan-t5-small", "google/flan-t5-base"):
        arguments = opened(write_t5_encoder(name, folder / "t5.onnx"), WITH_INFINITY)
        took, done = timed(forecast, *arguments, repeats=1)
        view, mend = done.view, done.view.mend
        counts = f"{sum(arguments[0].summary.operators.values())} / {len(view.comparison.nodes)}"
        before = "NaN" if view.comparison.cosine is None else f"{view.comparison.cosine:.4f}"
        share, slower = f"{len(mend.nodes)} ({len(mend.margin)})", mend.time_us / view.time_us - 1
        row(
            name,
            before,
            f"{mend.comparison.cosine:.6f}",
            share,
            counts,
            mend.runs,
            f"{slower:+.0%}",
            f"{took:.1f}",
        )


def growth(folder):
    """A lost epsilon, which no large number gives away, in the middle of a chain."""
    table("Nodes", "log2", "Nodes in fp32", "Runs")
    for count in (32, 128, 512, 2048):
        steps = [f"t{at + 1} = {('Sin', 'Asinh')[at % 2]}(t{at})" for at in range(count - 4)]
        middle = len(steps) // 2
        steps[middle] = f"r = Relu(t{middle}) a = Add(r, eps) l = Log(a) t{middle + 1} = Sin(l)"
        body = f"t0 = Tanh(x) {' '.join(steps)} y = Add(t{count - 4}, l)"
        mend = forecast_of(Graph(body, {"eps": f32(1e-12)}), folder, SATURATING).view.mend
        row(count, f"{math.log2(count):.0f}", len(mend.nodes), mend.runs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        cost(Path(scratch))
        mends(Path(scratch))
        growth(Path(scratch))
