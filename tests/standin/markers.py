"""The log lines by which atc's stages can be told. They reach standard output only when asked for."""

import os

BEFORE_KERNELS = """InitPreparation HandleSummaryOp NormalizeGraph OptimizeGraphInit OptimizeGraphPrepare
    Prepare OptimizeOriginalGraph PrepareRunningFormatRefiner RefineRunningFormat SubexpressionMigration
    Optimize1 OptimizeAfterStage1 InferShape2"""


class Markers:
    def __init__(self, level):
        to_output = "1" in map(os.environ.get, ("ASCEND_SLOG_PRINT_TO_STDOUT", "ASCEND_LOG_PRINT_TO_STDOUT"))
        self._events = to_output and level != "null"
        self._details = to_output and level in ("info", "debug")

    def start(self):
        self._event("[GEPERFTRACE] GE Init Start")
        self._info("[GEPERFTRACE] The time cost of GELib::Initialize is [1200] micro seconds.")

    def parse(self, graph):
        nodes = [(port.name, "Input") for port in graph.input] + [(n.name, n.op_type) for n in graph.node]
        for name, kind in nodes:
            self._info(f"Start parse node which name is {name}, type is {kind}")
        self._info("Onnx model parser success.")
        self._info("Start to generate offline model.")

    def optimise(self, graph):
        self._event(f"PreRun start: graph node size {len(graph.node)}, session id 0, graph id 0.")
        self._passes(BEFORE_KERNELS)

    def finish(self):
        self._passes("OptimizeSubgraph OptimizeWholeGraph Optimize2")
        self._info("[GEPERFTRACE] The time cost of GraphBuilder::AssignMemory is [40] micro seconds.")
        self._passes("Build")
        self._event("[GEPERFTRACE] GE PreRun End")

    def _passes(self, names):
        for name in names.split():
            self._info(f"Run {name} on graph model(0) success.")

    def _info(self, text):
        if self._details:
            _log("INFO", text)

    def _event(self, text):
        if self._events:
            _log("EVENT", text)


def _log(level, text):
    pid = os.getpid()
    print(
        f"[{level}] GE({pid},atc.bin):2025-01-01-00:00:00.000.000 [graph_manager.cc:1]{pid} Run:{text}",
        flush=True,
    )
