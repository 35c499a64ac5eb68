"""omforge beside the simplifiers, as whole processes: `python -m tests.benchmarks.simplifiers [MODEL ...]`.

Needs the `benchmark` extra, on Linux or macOS. Prints a Markdown table.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.models import MODELS

SIMPLIFIERS = ("onnxslim", "onnxsim", "onnxscript")
COUNT_NODES = (
    "import onnx, sys; model = onnx.load(sys.argv[1], load_external_data=False);"
    "print(sum(node.op_type != 'Constant' for node in model.graph.node))"
)


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    nodes: int


def measure(command, count_nodes):
    """Peak memory is that of the largest process. This one stays small, as a child starts at its size."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        process = subprocess.Popen([*command, folder], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
        return Run(
            seconds,
            usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
            count_nodes(Path(folder)),
        )


def our_nodes(folder):
    return json.loads((folder / "report.json").read_text(encoding="utf-8"))["node_counts"]["simplified"]


def their_nodes(folder):
    return int(subprocess.check_output([sys.executable, "-c", COUNT_NODES, folder / "model.onnx"]))


def compare(model, repeats):
    path = str(model.path)
    ours = [sys.executable, "-m", "omforge.cli", "convert", path, "--soc-version", "Ascend310P3"]
    ours += ["--input-shape", model.input_shape, "--compile", "never"]
    peers = Path(__file__).with_name("peers.py")
    contenders = {
        "omforge": ([*ours, "--no-verify", "-o"], our_nodes),
        "verified": ([*ours, "--no-forecast", "-o"], our_nodes),
        **{
            peer: ([sys.executable, peers, peer, path, model.input_shape], their_nodes)
            for peer in (*SIMPLIFIERS, "onnxruntime")
        },
    }
    best = {name: measure(*contender) for name, contender in contenders.items()}
    for _ in range(repeats - 1):
        fastest = min(best[peer].seconds for peer in SIMPLIFIERS)
        for name, contender in contenders.items():
            # A peer that is far behind another cannot become the one to beat.
            if name not in SIMPLIFIERS or best[name].seconds < 1.5 * fastest:
                best[name] = min(best[name], measure(*contender), key=lambda run: run.seconds)
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), metavar="MODEL", help=", ".join(MODELS))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("| Model | omforge | Fastest simplifier | Ratio | onnxruntime | Verified | Memory, MB | Nodes |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    ratios = []
    for name in arguments.models:
        runs = compare(MODELS[name], arguments.repeats)
        ours, peers = runs["omforge"], [runs[peer] for peer in SIMPLIFIERS]
        fastest = min(SIMPLIFIERS, key=lambda peer: runs[peer].seconds)
        ratios.append(runs[fastest].seconds / ours.seconds)
        least_memory = min(run.megabytes for run in (*peers, runs["onnxruntime"]))
        fewest_nodes = min(run.nodes for run in peers)
        print(
            f"| {name} | {ours.seconds:.2f} s | {runs[fastest].seconds:.2f} s {fastest} | {ratios[-1]:.1f}x "
            f"| {runs['onnxruntime'].seconds:.2f} s | {runs['verified'].seconds:.2f} s "
            f"| {ours.megabytes:.0f} / {least_memory:.0f} | {ours.nodes} / {fewest_nodes} |",
            flush=True,
        )
    print(f"\nGeometric mean of the ratio: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
