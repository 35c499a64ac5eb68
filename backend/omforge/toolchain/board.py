"""An .om with dynamic shapes loads only on the system and processor that it was built for."""

import re

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, Severity
from omforge.model.graphs import name_of, walk
from omforge.settings.input_shapes import InputShapes
from omforge.settings.options import Settings
from omforge.settings.remedies import SHELL_ADVICE, remedy
from omforge.settings.rules.model import SIZED_BY_DATA
from omforge.settings.shapes import is_static
from omforge.settings.typed_text import quote
from omforge.views.builds import BOARD_UNKNOWN

_FIX = (
    "Give the system and processor of the machine that will load it. "
    f"{SHELL_ADVICE} --host-env-os linux --host-env-cpu aarch64, or x86_64."
)
_REMEDY = remedy("Build for Linux on aarch64", host_env_os="linux", host_env_cpu="aarch64")


def ask_for_board(model: ir.Model, settings: Settings, shapes: InputShapes) -> list[Diagnostic]:
    if settings.host_env_cpu or not (why := _why_dynamic(model, shapes)):
        return []
    summary = "This .om will load only on the kind of machine that builds it, unless the board's is given."
    return [_warning(BOARD_UNKNOWN, summary, f"The compiled graph will have dynamic shapes, as {why}.")]


def built_for_the_host(om_name: str, flags: dict[str, str]) -> list[Diagnostic]:
    """atc's own name for the file tells, even where no dynamic shape was foreseen."""
    named = re.fullmatch(r"_([a-z]+)_(\w+)\.om", om_name.removeprefix(flags["output"]))
    if not named or "host_env_cpu" in flags:
        return []
    summary = f"The .om loads only on {named[1]} with an {named[2]} processor, like the host that built it."
    return [_warning("compile.host-bound", summary, "The compiled graph has dynamic shapes.")]


def _warning(code: str, summary: str, cause: str) -> Diagnostic:
    return Diagnostic(
        severity=Severity.WARNING,
        code=code,
        summary=summary,
        cause=cause,
        fix=_FIX,
        option="host_env_cpu",
        remedy=_REMEDY,
    )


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
