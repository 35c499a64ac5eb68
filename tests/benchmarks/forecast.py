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
from omforge.accuracy.verify import verify
from omforge.model.source import read_source
from omforge.passes.prepare import prepare
from omforge.settings.options import Settings
from omforge.spares import dismiss_spares
from omforge.views.forecast import figure
from tests.benchmarks.models import MODELS
from tests.support.forecasts import SATURATING, WITH_INFINITY, Graph, f32, forecast_of
from tests.support.t5 import SENTENCES, write_sentences, write_t5_encoder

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
    """The forecast follows verification, as in every conversion, and so takes over its child."""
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
            runs = [timed_forecast(source, settings, prepared) for _ in range(REPEATS)]
            took, view = min(runs, key=lambda run: run[0])
            ratios = f"{took / once:.1f}", f"{took / afresh:.1f}"
            row(name, chip, view.status, f"{view.comparison.cosine:.6f}", f"{took:.2f}", *ratios)


def timed_forecast(*arguments):
    dismiss_spares()
    verify(*arguments)
    took, done = timed(forecast, *arguments, repeats=1)
    return took, done.view


def mends(folder):
    """The share is of the prepared model's nodes before the mend adds any."""
    table(
        *(
            "On Ascend910B3",
            "Samples",
            "Cosine",
            "Mended",
            "Held out",
            "In fp32 (margin)",
            "Of nodes",
            "Share",
        ),
        *("Runs", "Planned time", "Forecast (s)"),
    )
    given = write_sentences(SENTENCES[:2], folder / "given")
    held_out = {
        "samples": write_sentences(SENTENCES[2:], folder / "held out"),
        "sample_count": len(SENTENCES),
    }
    for name in ("google/flan-t5-small", "google/flan-t5-base"):
        path = write_t5_encoder(name, folder / "t5.onnx")
        for samples in (None, given):
            took, view = timed_forecast(*opened(path, WITH_INFINITY, samples=samples))
            on_text = forecast(*opened(path, WITH_INFINITY, **held_out, **view.mend.remedy.changes)).view
            mend_row(name, view, took, cosine_of(on_text.comparison))
    model = MODELS["smollm2-dynamo"]
    took, view = timed_forecast(*opened(model.path, WITH_INFINITY, input_shape=model.input_shape))
    mend_row(model.name, view, took, "")


def mend_row(name, view, took, held_out):
    mend, count = view.mend, len(view.comparison.nodes)
    row(
        *(name, "none" if view.synthetic else len(view.samples)),
        *(cosine_of(view.comparison), cosine_of(mend.comparison), held_out),
        *(f"{len(mend.nodes)} ({len(mend.margin)})", count, f"{len(mend.nodes) / count:.1%}"),
        *(mend.runs, f"{mend.time_us / view.time_us - 1:+.0%}", f"{took:.1f}"),
    )


def cosine_of(comparison):
    return figure(comparison.cosine, ".6f")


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
