"""Group normalisation and its SiLU as NPUGroupNormSilu."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.dims import Shape
from omforge.model.graphs import attribute
from omforge.model.limits import require_modest_table
from omforge.passes.common.channels import by_channel, constant_floats
from omforge.passes.common.patterns import both_orders, first
from omforge.passes.editor import Editor
from omforge.passes.fuse.chip_limits import missing_on_chip, over_limit, wrong_type
from omforge.passes.fuse.match import Match, Trail

_OPERATOR = "NPUGroupNormSilu"


class _Core(NamedTuple):
    """`norm` has the epsilon, and a scale and a bias for each group."""

    norm: ir.Node
    channels: int
    groups: int
    build_input: Callable[[], ir.Value]


def find_group_norm(node: ir.Node, editor: Editor) -> Match | None:
    """Reshape, InstanceNormalization, Reshape, Mul, Add and SiLU -> NPUGroupNormSilu."""
    trail, result = Trail(editor), node.outputs[0]
    activated = _take_silu(trail, node)
    scaled, beta = trail.take_with_constant(trail.past_casts(activated or result), "Add")
    normalised, gamma = trail.take_with_constant(scaled, "Mul")
    shape = editor.facts(normalised).shape or ()
    core = _take_core(trail, trail.past_casts(normalised), shape)
    if core is None or shape != editor.facts(result).shape:
        return None
    factor = np.ones(1) if gamma is None else by_channel(editor, gamma, len(shape))
    offset = np.zeros(1) if beta is None else by_channel(editor, beta, len(shape))
    scale, bias = (constant_floats(editor, value) for value in core.norm.inputs[1:])
    if factor is None or offset is None or scale is None or bias is None:
        return None
    dtype = editor.facts(core.norm.outputs[0]).dtype

    def fused() -> ir.Value:
        require_modest_table(core.channels, "A group normalisation")
        gain, shift = (np.repeat(array, core.channels // core.groups) for array in (scale, bias))
        weights = (editor.constant(array, dtype) for array in (gain * factor, shift * factor + offset))
        attributes = {"num_groups": core.groups, "eps": float(attribute(core.norm, "epsilon", 1e-5))}
        return editor.add_node(_OPERATOR, [core.build_input(), *weights], attributes, outputs=3).outputs[0]

    refusal = (
        missing_on_chip(_OPERATOR, editor.settings)
        or wrong_type(_OPERATOR, dtype, editor.settings)
        or over_limit(_OPERATOR, "a rank", len(shape), 8)
        or ("" if activated else f"No SiLU follows it, and {_OPERATOR} always applies one.")
    )
    return Match(_OPERATOR, trail.nodes, fused, refusal)


def _take_silu(trail: Trail, node: ir.Node) -> ir.Value | None:
    for x, gate in both_orders(node) if node.op_type == "Mul" else ():
        if (sigmoid := trail.editor.producer(gate, "Sigmoid")) and first(sigmoid) is x:
            trail.nodes += [node, sigmoid]
            return x
    return None


def _take_core(trail: Trail, value: ir.Value, shape: Shape) -> _Core | None:
    editor = trail.editor
    if len(shape) < 2 or not isinstance(channels := shape[1], int):
        return None
    ungroup = trail.take(value, "Reshape")
    norm = ungroup and trail.take(first(ungroup), "InstanceNormalization")
    if ungroup is None or norm is None:
        return None
    grouped = editor.facts(first(norm)).shape or ()
    if len(grouped) < 3 or grouped[0] != shape[0] or not isinstance(groups := grouped[1], int):
        return None

    def ungrouped_input() -> ir.Value:
        group = editor.producer(first(norm), "Reshape")
        if group and editor.facts(first(group)).shape == shape:
            return first(group)
        return editor.rebuild(ungroup, [first(norm), *ungroup.inputs[1:]])[0]

    return _Core(norm, channels, groups, ungrouped_input) if groups and channels % groups == 0 else None
