"""Follow atc's stage markers. Releases differ in which they print, so the position only ever moves on."""

import re
from dataclasses import replace

from omforge.toolchain.logs.source_map import SourceMap
from omforge.views.atc_steps import AtcStep, Position

# atc logs a pass when it ends, so each leads to the step that follows it.
_AFTER_PASS = {
    name: step
    for step, names in {
        AtcStep.INFER: "InitPreparation HandleSummaryOp NormalizeGraph OptimizeGraphInit "
        "OptimizeGraphPrepare",
        AtcStep.FUSE: "Prepare",
        AtcStep.FORMATS: "OptimizeOriginalGraph PrepareRunningFormatRefiner RefineRunningPrecision "
        "AfterPrecisionRefine",
        AtcStep.OPTIMISE: "RefineRunningFormat SubexpressionMigration",
        AtcStep.KERNELS: "Optimize1 OptimizeAfterStage1 InferShape2 ProcessNullableOutput",
        AtcStep.MERGE: "OptimizeSubgraph OptimizeWholeGraph",
        AtcStep.LAY_OUT: "Optimize2 OptimizeGraphBeforeBuild OptimizeTensorMove MemConflictProc",
        AtcStep.SAVE: "Build",
    }.items()
    for name in names.split()
}
_AFTER_TEXT = {
    "GE Init Start": AtcStep.LOAD,
    "GELib::Initialize is": AtcStep.PARSE,
    "Start to generate offline model": AtcStep.COMPILE,
    "GraphBuilder::AssignMemory": AtcStep.LAY_OUT,
    "GraphBuilder::GetTaskInfo": AtcStep.LAY_OUT,
    "GE PreRun End": AtcStep.SAVE,
}
_PASS = re.compile(r"Run (\w+) on graph .* success")
_NODE = re.compile(r"Start parse node which name is (.*), type is ")
_GRAPH_SIZE = re.compile(r"PreRun start: ?graph node size (\d{1,9})")


class Stages:
    """Only the model's own nodes are counted, since atc also parses one for each input and weight."""

    def __init__(self, source_map: SourceMap) -> None:
        self.position = Position()
        self._unread, self._total = set(source_map.nodes), len(source_map.nodes)

    def add(self, line: str) -> bool:
        # Nearly every line is no marker, and substring tests say so several times faster than a pattern.
        likely = "Start" in line or " on graph " in line or "PreRun" in line or "time cost" in line
        return (likely or "GraphBuilder::" in line) and self._read(line)

    def reach(self, step: AtcStep) -> bool:
        if step <= self.position.step:
            return False
        self.position = Position(step, graph_nodes=self.position.graph_nodes)
        return True

    def _read(self, line: str) -> bool:
        if node := _NODE.search(line):
            return self._count(node[1])
        if ended := _PASS.search(line):
            return self.reach(_AFTER_PASS.get(ended[1], AtcStep.START))
        if (size := _GRAPH_SIZE.search(line)) and self.position.step <= AtcStep.COMPILE:
            self.position = Position(AtcStep.COMPILE, graph_nodes=int(size[1]))
            return True
        return self.reach(next((step for text, step in _AFTER_TEXT.items() if text in line), AtcStep.START))

    def _count(self, name: str) -> bool:
        moved = self.reach(AtcStep.PARSE)
        if self.position.step is not AtcStep.PARSE or name not in self._unread:
            return moved
        self._unread.remove(name)
        self.position = replace(self.position, done=self._total - len(self._unread), total=self._total)
        return True
