"""The user's model as it was read. Nothing edits it."""

from dataclasses import dataclass
from pathlib import Path

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.memory import allow_for, collector_paused
from omforge.model.faults import sort_and_check
from omforge.model.graphs import UniqueNames, name_of, walk
from omforge.model.read import read_model
from omforge.model.summary import summarise
from omforge.model.tensors import StampedFile
from omforge.settings.model_summary import ModelSummary


@dataclass(frozen=True)
class Source:
    """`files` are the model's own, then its external data. With any of `problems` it cannot be prepared."""

    path: Path
    model: ir.Model
    summary: ModelSummary
    problems: tuple[Diagnostic, ...]
    files: tuple[StampedFile, ...]

    def changed(self) -> bool:
        return any(file.changed() for file in self.files)

    def require_unchanged(self) -> None:
        for file in self.files:
            file.require_unchanged()


@collector_paused()
def read_source(path: Path) -> Source:
    path = path.absolute()
    try:
        model, files = read_model(StampedFile.of(path))
    except OSError as error:
        raise OmforgeError(
            Diagnostic(
                code="model.unreadable",
                summary=f"{error.filename or path} cannot be opened.",
                cause=f"{error.strerror}.",
                fix="Check the path, and that it is an .onnx file that you may read.",
            )
        ) from error
    _name_nodes(model)
    problems = sort_and_check(model)
    source = Source(path, model, summarise(model), tuple(problems), tuple(files))
    source.require_unchanged()
    allow_for(sum(source.summary.operators.values()))
    return source


def _name_nodes(model: ir.Model) -> None:
    """Make names unique, as they serve as ids. The first node to bear a name keeps it."""
    nodes = list(walk(model.graph))
    names, seen = UniqueNames(map(name_of, nodes)), set[str]()
    unnamed = 0
    for node in nodes:
        if not node.name:
            node.name = names.claim(f"{node.op_type}_{unnamed}")  # as atc would name it
            unnamed += 1
        elif node.name in seen:
            node.name = names.claim(node.name)
        seen.add(node.name)
