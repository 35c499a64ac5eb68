"""How each stage grows from 10,000 to 100,000 nodes: `python -m tests.benchmarks.growth`. Needs Linux."""

import argparse
import operator
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.benchmarks.scale import write_chain


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def stages(model, checks):
    """Runs a stage each time that it is asked, and gives its name."""
    from omforge.model.source import read_source
    from omforge.pipeline import Conversion
    from omforge.scene.viewer import Viewer
    from omforge.settings.options import Settings
    from omforge.views.progress import ignore_progress

    source = read_source(model)
    yield "Read"
    Viewer(lambda reply: None).show_source(source, ignore_progress)
    yield "Draw"
    conversion = Conversion(source, Settings(soc_version="Ascend310P3", verify=checks))
    conversion.prepare()
    yield "Passes"
    conversion.plan()
    yield "Plan"
    if checks:
        conversion.verify()
        yield "Verify"
        conversion.forecast()
        yield "Forecast"
    with tempfile.TemporaryDirectory() as folder:
        conversion.export(Path(folder))
    yield "Write"


def clocks():
    return time.process_time(), time.perf_counter()


def measure(small, model, checks):
    """By stage: our own CPU time, the time that passed, and the peak of memory so far.

    `small` pays for the imports.
    """
    from omforge.memory import collect_seldom

    collect_seldom()  # as the shell does
    list(stages(small, checks))
    idle, started, found = peak_megabytes(), clocks(), {}
    for name in stages(model, checks):
        found[name] = (*map(operator.sub, clocks(), started), peak_megabytes() - idle)
        started = clocks()
    return found


def apart(function, *arguments):
    with ProcessPoolExecutor(1) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--checks",
        choices=("sound", "faulty"),
        help="verify and forecast too, on chains that bear fp16 or on chains that need a search",
    )
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    short_runs, long_runs = [], []
    with tempfile.TemporaryDirectory() as folder:
        small, short, long = paths = [Path(folder) / f"{blocks}.onnx" for blocks in (1, 1000, 10_000)]
        for path in paths:
            apart(write_chain, path, int(path.stem), 8, arguments.checks != "sound")
        for _ in range(arguments.repeats):
            for runs, model in ((short_runs, short), (long_runs, long), (short_runs, short)):
                runs.append(apart(measure, small, model, bool(arguments.checks)))
    print("| Stage | CPU, s | Times | Elapsed, s | Times | Memory, MB | Times |\n|---" + "|--:" * 6 + "|")
    for name in short_runs[0]:
        # Not the least: a short run can fall into a quiet moment of the machine, and a long one cannot.
        less, more = (
            [statistics.median(figures) for figures in zip(*(run[name] for run in runs), strict=True)]
            for runs in (short_runs, long_runs)
        )
        cells = (
            f"{few:.{digits}f} / {many:.{digits}f} | {many / few:.1f}"
            for few, many, digits in zip(less, more, (2, 2, 0), strict=True)
        )
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
