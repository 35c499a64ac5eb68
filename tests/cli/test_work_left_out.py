"""Work past a limit is left out, by a process with little memory and time, and the conversion goes on."""

import json
from pathlib import Path

import onnx
import pytest

from tests.support.capped import run_capped
from tests.support.models import parse_model

CHECK = ("check", "m.onnx", "--soc-version=Ascend310P3", "--json")


def loop(turns, source, result, body):
    """`body` makes `<result>t` from `<result>s`."""
    return f"""{result}n = Constant <value = int64 {{{turns}}}> ()
        {result} = Loop ({result}n, , {source}) <body =
            b (int64 {result}i, bool {result}c, float[2] {result}s)
            => (bool {result}d, float[2] {result}t) {{ {result}d = Identity ({result}c)  {body} }}>"""


def sines(count, source, result):
    names = [source, *(f"{result}{index}" for index in range(1, count)), result]
    return " ".join(f"{names[index + 1]} = Sin ({names[index]})" for index in range(count))


def loops(*turns, nodes=1, source="x", result="y"):
    if not turns:
        return sines(nodes, source, result)
    return loop(
        turns[0], source, result, loops(*turns[1:], nodes=nodes, source=f"{result}s", result=f"{result}t")
    )


def scans(*turns):
    def level(rest, state, rows, result):
        if not rest:
            return f"{result} = Add ({state}, {rows})"
        shape = ",".join(map(str, [*rest[1:], 2]))
        body = level(rest[1:], f"{state}s", f"{rows}r", f"{result}t")
        return f"""{result} = Scan ({state}, {rows}) <num_scan_inputs = 1,
            body = b (float[2] {state}s, float[{shape}] {rows}r) => (float[2] {result}t) {{ {body} }}>"""

    return (
        f"g (float[2] x, float[{','.join(map(str, turns))},2] r) => (y) {{ {level(turns, 'x', 'r', 'y')} }}"
    )


def graph(nodes):
    return f"g (float[2] x, bool c) => (float[2] y) {{ {nodes} }}"


def branches(one, other):
    return graph(f"""y = If (c) <then_branch = t () => (float[2] a) {{ {one} }},
        else_branch = e () => (float[2] z) {{ {other} }}>""")


def report_on(text, *flags, before=""):
    onnx.save(parse_model(text), "m.onnx")
    return json.loads(run_capped(*CHECK, *flags, before=before).stdout)


TURNS, NODES, POINTS = "more than 1,024 turns", "limit of 50,000 nodes", "4,096"
STFT = """g (float[1,2000000,1] x) => (y) <int64 step = {1}, int64 size = {1000000}> {
    y = STFT (x, step, , size) }"""
EXPANSIONS = {
    "one turn too many": (graph(loops(1025)), "Loop", TURNS),
    "a vast Loop": (graph(loops(2_000_000_000)), "Loop", TURNS),
    "a long body": (graph(loops(1000, nodes=50)), "Loop", NODES),
    "nested Loops": (graph(loops(*[1024] * 8)), "Loop", NODES),
    "branches": (branches(loops(999, nodes=2, result="a"), loops(999, nodes=49, result="z")), "Loop", NODES),
    "a long Scan": (scans(1025), "Scan", TURNS),
    "nested Scans": (scans(1000, 1000, 1000), "Scan", NODES),
    "DFT": ("g (float[1,1000000,1] x) => (y) { y = DFT (x) }", "DFT", POINTS),
    "STFT": (STFT, "STFT", POINTS),
}


@pytest.mark.parametrize("case", EXPANSIONS)
def test_a_vast_expansion(omforge, case):
    text, operator, words = EXPANSIONS[case]
    report = report_on(text, "--no-verify")
    assert operator in report["prepared_operators"]
    assert report["node_counts"]["prepared"] < 5000
    assert any(words in problem["cause"] for problem in report["problems"])


# The clock is short, and what is still alive after each run that it ends is written down.
SHORT_CLOCK = """
from pathlib import Path
from omforge.model import run as runs
runs.TIME_LIMIT_SECONDS = 2
wait = runs.Runner.result

def result(runner, pending):
    process = f"/proc/{runner._child.pid}"
    try:
        return wait(runner, pending)
    except runs.RunError:
        with open("runaways", "a") as file:
            print("alive" if Path(process).exists() else "gone", file=file)
        raise

runs.Runner.result = result
"""


def test_a_model_that_never_ends(omforge):
    report = report_on(graph(loops(2**62)), before=SHORT_CLOCK)
    assert report["verification"] == "not run"
    assert "still running after 2 seconds" in report["verification_reason"]
    assert set(Path("runaways").read_text(encoding="utf-8").split()) == {"gone"}
