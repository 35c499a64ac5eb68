"""Normalisations. ONNX's own bodies take the variance as E[x²] - E[x]², which cancels badly."""

from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.operators import schema_of
from omforge.model.graphs import attribute, optional_input
from omforge.model.limits import require_modest_table
from omforge.passes import build
from omforge.passes.common.sizes import along, shaped_like
from omforge.passes.editor import Editor, is_used
from omforge.passes.opset.draft import Draft
from omforge.passes.opset.expansion import checked, expansion, is_lacking
from omforge.passes.opset.forms import dtype_of, operands, plus, positive_attribute, shape_of, with_number
from omforge.passes.rule import Outcome, rule

LAYER_NORM_SINCE = 17


class _Normalised(NamedTuple):
    result: ir.Value
    mean: ir.Value | None
    inverse_deviation: ir.Value


@rule("expand-layer-norm", "LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization")
@checked
def expand_layer_norm(node: ir.Node, editor: Editor) -> Outcome:
    """Writes RMSNormalization, and LayerNormalization below opset 17, with ReduceMean, Sqrt and Div."""
    if not is_lacking(node, editor):
        # onnxruntime writes the same operator into older opsets.
        return None if schema_of(node) else Draft(node, editor).build()
    x, scale = operands(node, 2)
    axis, centred = attribute(node, "axis", -1), node.op_type == "LayerNormalization"
    first = axis if axis < 0 else axis - len(shape_of(editor, x))
    found = _normalise(editor, node, x, scale, first, attribute(node, "epsilon", 1e-5), centred=centred)
    statistics = [found.mean, found.inverse_deviation] if centred else [found.inverse_deviation]
    stash = ir.DataType(attribute(node, "stash_type", 1))
    statistics = [value and build.cast(editor, value, stash) for value in statistics]
    return [plus(editor, found.result, optional_input(node, 2)), *statistics][: len(node.outputs)]


@expansion(
    "expand-skip-layer-norm",
    "com.microsoft::SkipLayerNormalization",
    "com.microsoft::SkipSimplifiedLayerNormalization",
)
def expand_skip_layer_norm(node: ir.Node, editor: Editor) -> Outcome:
    """Writes SkipLayerNormalization and its simplified form as Add and a normalisation."""
    x, skip, scale = operands(node, 3)
    centred, epsilon = node.op_type == "SkipLayerNormalization", attribute(node, "epsilon", 1e-12)
    shift = optional_input(node, 3) if centred else None
    total = plus(editor, editor.add("Add", x, skip), optional_input(node, 4 if centred else 3))
    if centred and editor.opset >= LAYER_NORM_SINCE and not any(map(is_used, node.outputs[1:3])):
        result = editor.add("LayerNormalization", total, scale, shift, axis=-1, epsilon=epsilon)
        return [result, None, None, total][: len(node.outputs)]
    found = _normalise(editor, node, total, scale, -1, epsilon, centred=centred)
    return [plus(editor, found.result, shift), found.mean, found.inverse_deviation, total][
        : len(node.outputs)
    ]


def _normalise(
    editor: Editor, node: ir.Node, x: ir.Value, scale: ir.Value, first: int, epsilon: float, *, centred: bool
) -> _Normalised:
    """Over the axes from `first`, which is counted from the end."""
    axes, wide, mean = range(first, 0), _stashed(editor, node, x), None
    if centred:
        mean = build.reduce(editor, "ReduceMean", wide, axes)
        wide = editor.add("Sub", wide, mean)
    variance = build.reduce(editor, "ReduceMean", with_number(editor, "Pow", wide, 2), axes)
    deviation = editor.add("Sqrt", with_number(editor, "Add", variance, epsilon))
    unit = build.cast(editor, editor.add("Div", wide, deviation), dtype_of(editor, scale))
    return _Normalised(editor.add("Mul", unit, scale), mean, editor.add("Reciprocal", deviation))


def _stashed(editor: Editor, node: ir.Node, x: ir.Value) -> ir.Value:
    """The input in the type that the statistics are taken in. Runtimes never narrow it for that."""
    stash = ir.DataType(attribute(node, "stash_type", 1))
    return build.cast(editor, x, stash) if stash.bitwidth > dtype_of(editor, x).bitwidth else x


@expansion("expand-group-norm", "GroupNormalization")
def expand_group_norm(node: ir.Node, editor: Editor) -> Outcome:
    """Writes GroupNormalization as an InstanceNormalization of the groups."""
    x, scale, shift = operands(node, 3)
    groups, epsilon = positive_attribute(node, "num_groups"), attribute(node, "epsilon", 1e-5)
    grouped = build.reshape(editor, _stashed(editor, node, x), [0, groups, -1])
    dtype = dtype_of(editor, grouped)
    # Opset 18 has a scale for each group and 21 for each channel, but exporters have mixed the two up.
    per_group = editor.facts(scale).size == groups or (
        editor.facts(scale).size is None and (node.version or 0) < 21
    )
    if per_group:
        inner = [build.cast(editor, value, dtype) for value in (scale, shift)]
    else:
        require_modest_table(groups, "A GroupNormalization")
        inner = [editor.constant(np.full(groups, number), dtype) for number in (1, 0)]
    unit = editor.add("InstanceNormalization", grouped, *inner, epsilon=epsilon)
    result = build.cast(editor, shaped_like(editor, unit, x), dtype_of(editor, x))
    if per_group:
        return result
    along_channels = along(1, len(shape_of(editor, x)), -1)
    scaled = editor.add("Mul", result, build.reshape(editor, scale, along_channels))
    return editor.add("Add", scaled, build.reshape(editor, shift, along_channels))
