"""Work out at conversion time whatever does not depend on the inputs' values."""

import math

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.evaluate import MAX_RUNTIME_ELEMENTS, evaluate
from omforge.model.analysis.facts import Facts, is_float
from omforge.model.analysis.operators import attributes_key
from omforge.model.graphs import given_inputs, in_dependency_order, name_of
from omforge.model.tensors import tensor_of
from omforge.passes.editor import Editor, is_used
from omforge.passes.rule import ANY_OPERATOR, Declined, Outcome, rule

_BLOATS = Declined("The result is much larger than what it is computed from, so the file would grow.")


@rule("fold-constants", ANY_OPERATOR)
def fold_constants(node: ir.Node, editor: Editor) -> Outcome:
    """Replaces a node by its result where constants and sizes decide it, unless the file would bloat."""
    outputs = [editor.facts(value) for value in node.outputs]
    tensors = [facts.tensor for facts in outputs if facts.tensor is not None]
    inputs = given_inputs(node)
    if node.op_type == "Identity" or not outputs:
        return None
    if len(tensors) == len(outputs):
        return _as_constants(node, editor, tensors) or _BLOATS
    withheld = editor.analysis.withheld
    if not inputs or any(value.const_value is None and value not in withheld for value in inputs):
        return None
    key = (node.op_type, node.version, node.inputs, attributes_key(node), tuple(map(is_used, node.outputs)))
    if key not in editor.copy.constants.folded:
        # Asked first, so that a huge result is never computed.
        size = sum(
            math.ceil((f.size or 0) * f.dtype.itemsize)
            for f in outputs
            if f.dtype and f.dtype.name != "STRING"
        )
        if not editor.copy.constants.has_room(size, _freed(inputs)):
            withheld.update(node.outputs)
            return _BLOATS
        results = _evaluate_from_constants(node, editor)
        if results is None or (constants := _as_constants(node, editor, results)) is None:
            return None
        editor.copy.constants.folded[key] = constants
    return editor.copy.constants.folded[key]


def _evaluate_from_constants(node: ir.Node, editor: Editor) -> list[ir.TensorProtocol] | None:
    """A small result may come by way of large ones, as a feature map's mask does from the image's."""
    known: dict[ir.Value, Facts] = {}
    results = None
    assert isinstance(node.graph, ir.Graph)
    for step in in_dependency_order(node.graph, [node]):
        if step is not node and any((editor.facts(v).size or 0) > MAX_RUNTIME_ELEMENTS for v in step.outputs):
            return None
        if (results := evaluate(step, lambda value: known.get(value) or editor.facts(value))) is None:
            return None
        known.update(zip(step.outputs, map(Facts.of_tensor, results), strict=True))
    return results


def _as_constants(
    node: ir.Node, editor: Editor, tensors: list[ir.TensorProtocol]
) -> list[ir.Value | None] | None:
    pool, pairs = editor.copy.constants, list(zip(node.outputs, tensors, strict=True))
    size = sum(tensor.nbytes for value, tensor in pairs if is_used(value) and not pool.holds(tensor))
    if not pool.book(size, _freed(given_inputs(node))):
        return None
    return [
        pool.get(tensor, name_of(value), claimed=not value.is_graph_output()) if is_used(value) else None
        for value, tensor in pairs
    ]


def _freed(inputs: list[ir.Value]) -> list[ir.Value]:
    """The constants that will leave the file: those whose every reader can be folded."""
    return [
        value
        for value in inputs
        if value.const_value is not None
        and value.const_value.size > 256
        and all(
            other.const_value is not None for reader in value.consumers() for other in given_inputs(reader)
        )
    ]


@rule("decide-comparison", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
def decide_comparison(node: ir.Node, editor: Editor) -> Outcome:
    """Replaces a comparison of integers by its answer where their ranges do not overlap."""
    left, right = given_inputs(node)
    shape = editor.facts(node.outputs[0]).static_shape
    if (
        shape is None
        or editor.facts(left).dtype in (None, ir.DataType.STRING)
        or is_float(editor.facts(left).dtype)
    ):
        return None
    (a_low, a_high), (b_low, b_high) = editor.value_range(left), editor.value_range(right)
    below, above = a_high < b_low, a_low > b_high
    always, never = {
        "Equal": (False, below or above),
        "Greater": (above, a_high <= b_low),
        "GreaterOrEqual": (a_low >= b_high, below),
        "Less": (below, a_low >= b_high),
        "LessOrEqual": (a_high <= b_low, above),
    }[node.op_type]
    if not (always or never) or not editor.copy.constants.book(math.prod(shape)):
        return None
    return editor.constant(tensor_of(np.full(shape, always), ir.DataType.BOOL))


@rule("inline-function", ANY_OPERATOR)
def inline_function(node: ir.Node, editor: Editor) -> Outcome:
    """Replaces a call of a local function by its body, as atc cannot see functions."""
    functions = editor.copy.original.functions
    function = functions.get(node.op_identifier()) if functions else None
    if function is None:
        return None
    arguments = {**function.attributes, **node.attributes}
    results = editor.inline(
        function.graph, node.inputs, arguments, {**function.opset_imports, **editor.opsets}
    )
    return results[: len(node.outputs)]


@rule("take-constant-branch", "If")
def take_constant_branch(node: ir.Node, editor: Editor) -> Outcome:
    """Replaces an If whose condition is known by the branch that it takes."""
    condition = editor.facts(node.inputs[0]).ints
    if condition is None or len(condition) != 1:
        return None
    branch = node.attributes["then_branch" if condition[0] else "else_branch"].as_graph()
    return editor.adopt(branch)
