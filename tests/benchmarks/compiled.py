"""Time the reading of a large .om and of a million-line log: python -m tests.benchmarks.compiled"""

import os
import tempfile
import time
from pathlib import Path

from omforge.toolchain.logs.atc_log import AtcLog
from omforge.toolchain.logs.source_map import SourceMap
from omforge.toolchain.om.diagram import compiled_diagram
from omforge.toolchain.om.read import read_om
from omforge.toolchain.om.summary import summarise
from tests.support.om import Op, om_bytes

OPERATORS, LINES, BATCH = 10_000, 1_000_000, 2000


def cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def batches():
    for start in range(0, LINES, BATCH):
        yield "".join(
            f"[INFO] GE(30741,atc.bin):2025-12-09-16:10:22.{number:07} [manager.cc:{number % 997}]30741 "
            f"InferShape:node /encoder/layer.{number % 24}/attention/MatMul_{number} has its shape set\n"
            for number in range(start, start + BATCH)
        )


def reading():
    attributes = {f"_attribute_{index}": index for index in range(40)}
    operators = [Op(f"n{i}", "Add", (f"n{i - 1}:0",), attributes=attributes) for i in range(OPERATORS)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.om")
        path.write_bytes(om_bytes(operators, weights=bytes(100 << 20)))
        yield f"Inspect an .om of {OPERATORS:,} operators", cpu_seconds(lambda: summarise(read_om(path)))
        yield "Make its graph, before layout", cpu_seconds(compiled_diagram, read_om(path), SourceMap())


def parsing():
    log = AtcLog()
    times = (cpu_seconds(list, map(log.add, text.split("\n"))) for text in batches())
    yield f"Follow the stages through {LINES:,} lines", sum(times)


def showing():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtWidgets import QApplication

    from omforge_gui.panels.log import LogPanel

    application, panel = QApplication([]), LogPanel()
    panel.resize(900, 300)
    panel.show()
    application.processEvents()
    stalls = [cpu_seconds(panel.add, text) + cpu_seconds(application.processEvents) for text in batches()]
    yield f"Log panel: take them in batches of {BATCH:,}", sum(stalls)
    yield "Log panel: longest stall meanwhile", max(stalls)
    for text in ("MatMul_777777 ", "layer"):
        stalls = [cpu_seconds(panel.search.setText, text)]
        while "searching" in panel.count.text():
            stalls.append(cpu_seconds(application.processEvents))
        yield f"Log panel: search that finds {panel.count.text()}", sum(stalls)
        yield "Log panel: longest stall meanwhile", max(stalls)
    for name, action in (("clear the search", panel.search.clear), ("select all", panel.view.selectAll)):
        yield f"Log panel: {name}", cpu_seconds(action) + cpu_seconds(application.processEvents)


if __name__ == "__main__":
    print("| Task | CPU time, ms |\n|---|---:|")
    for part in (reading, parsing, showing):
        for task, seconds in part():
            print(f"| {task} | {seconds * 1000:,.0f} |", flush=True)
