"""How far atc has come. Its log never gives a total for the whole run, so there is no percentage."""

from dataclasses import dataclass
from enum import IntEnum, auto


class AtcStep(IntEnum):
    """What atc is doing, in order. A quieter log skips some."""

    START = 0
    LOAD = auto()
    PARSE = auto()
    COMPILE = auto()
    INFER = auto()
    FUSE = auto()
    FORMATS = auto()
    OPTIMISE = auto()
    KERNELS = auto()
    MERGE = auto()
    LAY_OUT = auto()
    SAVE = auto()
    ENDED = auto()

    @property
    def label(self) -> str:
        return _LABELS[self]


_LABELS = {
    AtcStep.START: "Starting",
    AtcStep.LOAD: "Loading engines and operator libraries",
    AtcStep.PARSE: "Reading the model",
    AtcStep.COMPILE: "Compiling the graph",
    AtcStep.INFER: "Inferring shapes",
    AtcStep.FUSE: "Fusing operators",
    AtcStep.FORMATS: "Choosing types and formats",
    AtcStep.OPTIMISE: "Folding and tidying",
    AtcStep.KERNELS: "Building kernels",
    AtcStep.MERGE: "Optimising the merged graph",
    AtcStep.LAY_OUT: "Laying out memory and tasks",
    AtcStep.SAVE: "Saving the model",
    AtcStep.ENDED: "Ended",
}


@dataclass(frozen=True)
class Position:
    """`done` of `total` nodes are read, during that step only. `graph_nodes` is atc's own count."""

    step: AtcStep = AtcStep.START
    done: int = 0
    total: int = 0
    graph_nodes: int = 0

    @property
    def text(self) -> str:
        if self.total:
            return f"{self.step.label}: {self.done:,} of {self.total:,} nodes"
        if self.graph_nodes and self.step < AtcStep.SAVE:
            return f"{self.step.label} (the graph had {self.graph_nodes:,} nodes)"
        return self.step.label
