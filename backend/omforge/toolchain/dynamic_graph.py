"""Foresee that the compiled graph will have dynamic shapes, which tie it to one kind of machine."""

import onnx_ir as ir

from omforge.diagnostics import Diagnostic
from omforge.model.graphs import name_of, walk
from omforge.settings.input_shapes import InputShapes
from omforge.settings.options import Settings
from omforge.settings.rules.model import SIZED_BY_DATA
from omforge.settings.shapes import is_static
from omforge.settings.typed_text import quote
from omforge.toolchain.board import board_warning
from omforge.views.builds import BOARD_UNKNOWN


def ask_for_board(model: ir.Model, settings: Settings, shapes: InputShapes) -> list[Diagnostic]:
    if settings.host_env_cpu or not (why := _why_dynamic(model, shapes)):
        return []
    summary = "This .om will load only on the kind of machine that builds it, unless the board's is given."
    return [board_warning(BOARD_UNKNOWN, summary, f"The compiled graph will have dynamic shapes, as {why}.")]


def _why_dynamic(model: ir.Model, shapes: InputShapes) -> str | None:
    """Each gear is compiled as a static graph."""
    open_inputs = [] if shapes.geared else [name for name, s in shapes.declared.items() if not is_static(s)]
    if open_inputs:
        return f"input {quote(open_inputs[0])} has an open size"
    for node in walk(model.graph):
        if node.op_type in SIZED_BY_DATA or (not shapes.geared and any(map(_has_open_size, node.outputs))):
            return f"the size of what {quote(name_of(node))} gives is known only when it runs"
    return None


def _has_open_size(value: ir.Value) -> bool:
    return value.shape is not None and not value.shape.is_static()
