"""The types and shapes between nodes, which exports rarely store."""

import math
import re
import traceback

import onnx_ir as ir

from omforge.model.analysis.annotate import analyse
from omforge.model.analysis.inference import Analysis
from omforge.model.graphs import walk
from omforge.model.source import Source
from omforge.model.summary import dtype_name
from omforge.scene.layout.parts import Pulse, paced
from omforge.scene.values import declared_text, is_weight
from omforge.views.diagram import Categories, Diagram

_MOST_SIZES = 8
_MADE_UP = re.compile(r"unk__.*|.*_dim_\d+")  # by ONNX's inference, and by PyTorch's exporter
_USUAL_TYPES = ("float32", "float16", "int64", "bool", "int32", "int8")


def inferred_texts(source: Source, pulse: Pulse) -> dict[ir.Value, str]:
    """For each tensor of which more can be said than the file does."""
    try:
        analysis = analyse(source.model, pulse=pulse)
    except Exception:  # the graph is still worth seeing, with what it declares
        if not source.problems:
            traceback.print_exc()
        return {}
    made = (value for node in paced(walk(source.model.graph), pulse) for value in node.outputs)
    texts = ((value, _text(value, analysis)) for value in made if not is_weight(value))
    return {value: text for value, text in texts if text}


def data_types(diagram: Diagram) -> Categories:
    """A model's items by the type of their first output, with which its label begins."""
    firsts = ((item.id, diagram.labels.get(item.makes[0], "")) for item in diagram.items if item.makes)
    types = {name: label.split()[0] for name, label in firsts if label[:1].isalpha()}
    return Categories("Data type", types, _USUAL_TYPES)


def _text(value: ir.Value, analysis: Analysis) -> str:
    facts = analysis.facts(value)
    if facts.dtype is None or facts.container:
        return ""
    if facts.rank in (0, 1) and 0 < (facts.size or 0) <= _MOST_SIZES and facts.dtype.is_integer():
        # A shape that is being worked out says more by its value than by its length.
        sizes = ", ".join("?" if "?" in str(size) else str(size) for size in facts.dims or ())
        if sizes.strip("?, "):
            return f"{dtype_name(facts.dtype)} = {f'[{sizes}]' if facts.rank else sizes}"
    shape = analysis.shown_shape(value)
    if value.shape is not None and _vagueness(value.shape) <= _vagueness(shape):
        return ""
    return declared_text(ir.TensorType(facts.dtype), shape)


def _vagueness(shape: ir.Shape | None) -> float:
    if shape is None:
        return math.inf
    names = (size.value for size in shape if not isinstance(size, int))
    return sum(2 if name is None or _MADE_UP.fullmatch(name) else 1 for name in names)
