"""The legalize stage: mend what atc would refuse, suit the rest to the chips, and check the result."""

from omforge.model.graphs import walk
from omforge.passes.engine import Engine
from omforge.passes.legalize import (
    indexing,
    integers,
    lifting,
    masks,
    plain_forms,
    pools,
    ports,
    quantised,
    resize,
    retyping,
    windows,
)
from omforge.passes.legalize.check import remaining_problems
from omforge.passes.legalize.integer_operators import EXPANSIONS
from omforge.passes.simplify.rules import SIMPLIFY_RULES, TIDY_RULES
from omforge.views.progress import Stage

_MENDS = (
    plain_forms.spell_perm,
    plain_forms.reverse_for_last_index,
    plain_forms.drop_unit_blocks,
    plain_forms.resolve_empty_axes,
    plain_forms.floor_remainder,
    plain_forms.complete_clip,
    plain_forms.expand_even_lrn,
    indexing.index_batch_axes,
    indexing.multiply_then_scatter,
    windows.spell_kernel_shape,
    windows.spell_same_pads,
    pools.compute_pool_indices,
    pools.pool_axis_by_axis,
    resize.spell_resize_axes,
    resize.mend_resize_sampling,
    ports.name_empty_outputs,
    ports.fill_empty_inputs,
)
_NODE_RULES = (
    resize.resize_nearest,
    masks.clamp_mask_constants,
    *_MENDS,
    plain_forms.mend_prelu_slope,
    indexing.count_from_front,
    pools.split_large_pool,
)
# Each sees what the ones before it made.
_GRAPH_RULES = (
    retyping.float64_to_float32,
    integers.int32_inputs_outputs,
    integers.int64_to_int32,
    integers.cast_topk_indices,
    lifting.lift_conv1d,
    ports.relay_outer_values,
)
LEGALIZE_RULES = (plain_forms.widen_stored_type, quantised.dequantise, *_NODE_RULES, *_GRAPH_RULES)


def undo_quantisation(engine: Engine) -> None:
    """Before the opset is chosen, as the newer quantised forms do not exist at any that atc takes."""
    editor = engine.editor
    casts = (node for node in walk(editor.graph) if node.op_type == "Cast")
    if any(editor.facts(node.inputs[0]).tensor is not None for node in casts):
        engine.sweep(Stage.LEGALIZE, (plain_forms.widen_stored_type,), TIDY_RULES)
    if engine.enabled(quantised.dequantise):
        engine.sweep(Stage.LEGALIZE, (quantised.dequantise, *EXPANSIONS), SIMPLIFY_RULES)
        engine.sweep(Stage.LEGALIZE, (quantised.spell_out,), SIMPLIFY_RULES)


def legalize(engine: Engine) -> None:
    engine.sweep(Stage.LEGALIZE, _NODE_RULES, TIDY_RULES)
    for rule in _GRAPH_RULES:
        if engine.enabled(rule):
            rule.rewrite(engine.editor)
    engine.editor.problems += list(remaining_problems(engine, _MENDS))
