"""How each stage grows from 10,000 to 100,000 nodes: `python -m tests.benchmarks.growth`. Needs Linux."""

import argparse
import re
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


def measure(small, model, checks):
    """By stage: our own CPU time, and the peak of memory so far. `small` pays for the imports."""
    from omforge.memory import collect_seldom

    collect_seldom()  # as the shell does
    list(stages(small, checks))
    idle, started, found = peak_megabytes(), time.process_time(), {}
    for name in stages(model, checks):
        found[name] = (time.process_time() - started, peak_megabytes() - idle)
        started = time.process_time()
    return found


def apart(function, *arguments):
    with ProcessPoolExecutor(1) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", action="store_true", help="verify and forecast too")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        small, *models = paths = [Path(folder) / f"{blocks}.onnx" for blocks in (1, 1000, 10_000)]
        for path in paths:
            apart(write_chain, path, int(path.stem), 8)
        runs = [
            [apart(measure, small, model, arguments.checks) for model in models]
            for _ in range(arguments.repeats)
        ]
    print("| Stage | 10,000 nodes | 100,000 | Times | Memory, MB | Times |\n|---|--:|--:|--:|--:|--:|")
    for name in runs[0][0]:
        (short, less), (long, more) = (min(run[size][name] for run in runs) for size in (0, 1))
        print(
            f"| {name} | {short:.2f} s | {long:.2f} s | {long / short:.1f} "
            f"| {less:.0f} / {more:.0f} | {more / less:.1f} |"
        )


if __name__ == "__main__":
    main()
