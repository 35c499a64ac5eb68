"""What the prepared model says of its tensors, and their sizes at one set of input shapes."""

import ast
import math
from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial

import onnx_ir as ir

from omforge.model.analysis import dims
from omforge.model.analysis.annotate import with_inferred_shapes
from omforge.model.analysis.facts import Facts
from omforge.model.analysis.operands import Lookup
from omforge.model.graphs import name_of, walk
from omforge.model.summary import real_inputs
from omforge.model.tensors import held_by
from omforge.views.plan import Sizes

Shapes = Callable[[ir.Value], Sizes | None]

_UNKNOWN = dims.symbol("?")
_FUNCTIONS = {"min": min, "max": max, "broadcast": max}


def stated_facts(value: ir.Value) -> Facts:
    """The type, shape and constant that a value carries."""
    tensor, producer = value.const_value, value.producer()
    if tensor is None and producer:
        tensor = held_by(producer)
    if tensor is not None:
        return Facts.of_tensor(tensor)
    type_, shape = value.type, value.shape
    if not isinstance(type_, ir.TensorType):
        return Facts()
    return Facts(type_.dtype) if shape is None else _shaped(type_.dtype, shape.dims)


@lru_cache(maxsize=4096)
def _shaped(dtype: ir.DataType, shape: tuple[int | ir.SymbolicDim, ...]) -> Facts:
    sizes = (size if isinstance(size, int) else dims.symbol(size.value or "?") for size in shape)
    return Facts(dtype, tuple(sizes))


class Sizer:
    """Evaluates the formulas in the model's shapes, which is far quicker than inferring each gear."""

    def __init__(self, model: ir.Model, facts: Lookup) -> None:
        self._model, self._facts = model, facts
        self._stated = {value: facts(value).shape for value in _computed(model.graph)}
        shapes = filter(None, set(self._stated.values()))
        texts = sorted({size.text for shape in shapes for size in shape if not isinstance(size, int)})
        self._formulas = {text: _parsed(text) for text in texts}
        self._inference_helps = any(facts(value).static_shape is None for value in real_inputs(model.graph))

    def at(self, inputs: Mapping[str, tuple[int, ...]]) -> tuple[Shapes, object]:
        """The shapes, and a key that is equal for cases whose sizes are all aligned alike."""
        names = {
            size.text: actual
            for value in real_inputs(self._model.graph)
            for size, actual in zip(
                self._facts(value).shape or (), inputs.get(name_of(value), ()), strict=False
            )
            if not isinstance(size, int) and size != _UNKNOWN
        }
        sizes = {text: names.get(text, _evaluate(tree, names)) for text, tree in self._formulas.items()}

        @cache
        def evaluated(shape: dims.Shape | None) -> Sizes | None:
            if shape is None:
                return None
            return tuple(size if isinstance(size, int) else sizes[size.text] for size in shape)

        found = dict(zip(self._stated, map(evaluated, self._stated.values()), strict=True))
        learned = self._inferred(inputs, found) if self._inference_helps and None in sizes.values() else {}
        found |= learned
        varying = [*sizes.values(), *(size for shape in learned.values() for size in shape)]
        key = tuple(size and (size == 1, math.gcd(size, 32)) for size in varying)
        return lambda value: found[value] if value in found else self._facts(value).static_shape, key

    def _inferred(
        self, inputs: Mapping[str, tuple[int, ...]], found: Mapping[ir.Value, Sizes | None]
    ) -> dict[ir.Value, Sizes]:
        """Sizes whose formulas were too long to be written down."""
        twins = _computed(with_inferred_shapes(self._model, inputs).graph)
        learned = {}
        for value, twin in zip(self._stated, twins, strict=True):
            if twin.shape is not None and None in (found[value] or ()):
                shape = tuple(size if isinstance(size, int) else None for size in twin.shape.dims)
                if shape.count(None) < (found[value] or ()).count(None):
                    learned[value] = shape
        self._inference_helps = bool(learned)
        return learned


def _computed(graph: ir.Graph) -> list[ir.Value]:
    return real_inputs(graph) + [value for node in walk(graph) for value in node.outputs]


def _parsed(text: str) -> ast.expr | None:
    try:
        # "(a)//(b)" binds tighter in a formula than it would in Python, so it is read as a pair.
        return ast.parse(text.replace(")//(", ","), mode="eval").body
    except (SyntaxError, ValueError):
        return None


def _evaluate(tree: ast.expr | None, names: Mapping[str, int]) -> int | None:
    try:
        return max(_number(tree, names), 0)
    except (LookupError, ZeroDivisionError, ValueError):
        return None


def _number(tree: ast.expr | None, names: Mapping[str, int]) -> int:
    number = partial(_number, names=names)
    match tree:
        case ast.Constant(int(constant)):
            return constant
        case ast.Name(name):
            return names[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -number(operand)
        case ast.BinOp(left, ast.Mult(), right):
            return number(left) * number(right)
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
            return number(left) + number(right) * (1 if isinstance(sign, ast.Add) else -1)
        case ast.Tuple([dividend, divisor]):
            return number(dividend) // number(divisor)
        case ast.Call(ast.Name(function), arguments):
            return _FUNCTIONS[function](map(number, arguments))
    raise LookupError
