"""Small computations that conversions and expansions share. All are valid from opset 11 on."""

from collections.abc import Sequence

import onnx_ir as ir

from omforge.model.analysis.dims import Shape
from omforge.model.graphs import attribute
from omforge.passes import build
from omforge.passes.editor import Editor
from omforge.passes.opset.draft import ConversionError


def operands(node: ir.Node, count: int) -> list[ir.Value]:
    """The first inputs. Nothing has checked them where ONNX has no schema."""
    values = [value for value in node.inputs[:count] if value is not None]
    if len(values) < count:
        raise ConversionError("It lacks an input that it needs.")
    return values


def positive_attribute(node: ir.Node, name: str) -> int:
    number = attribute(node, name)
    if not isinstance(number, int) or number < 1:
        raise ConversionError(f"It needs a positive {name}.")
    return number


def shape_of(editor: Editor, value: ir.Value | None) -> Shape:
    shape = editor.facts(value).shape
    if shape is None:
        raise ConversionError("The rank of an input is known only when the model runs.")
    return shape


def dtype_of(editor: Editor, value: ir.Value | None) -> ir.DataType:
    dtype = editor.facts(value).dtype
    if dtype is None:
        raise ConversionError("The type of an input is not known.")
    return dtype


def fixed_size(editor: Editor, value: ir.Value | None, axis: int, what: str) -> int:
    shape = shape_of(editor, value)
    if not -len(shape) <= axis < len(shape):
        raise ConversionError(f"Its input has no axis {axis}.")
    if not isinstance(size := shape[axis], int):
        raise ConversionError(f"The {what} is not fixed.")
    return size


def fixed_ints(editor: Editor, value: ir.Value | None, what: str) -> tuple[int, ...]:
    """Empty for an input that is left out."""
    numbers = () if value is None else editor.facts(value).ints
    if numbers is None:
        raise ConversionError(f"The input '{what}' is not constant.")
    return numbers


def with_number(editor: Editor, op_type: str, value: ir.Value, number: float) -> ir.Value:
    return editor.add(op_type, value, editor.constant(number, dtype_of(editor, value)))


def plus(editor: Editor, value: ir.Value, optional: ir.Value | None) -> ir.Value:
    return value if optional is None else editor.add("Add", value, optional)


def cut(editor: Editor, value: ir.Value, axis: int, start: int, end: int, step: int = 1) -> ir.Value:
    return build.slice_(editor, value, [start], [end], [axis], [step])


def pick(editor: Editor, value: ir.Value, axis: int, index: int) -> ir.Value:
    return editor.add("Gather", value, editor.constant(index), axis=axis)


def stack(editor: Editor, values: Sequence[ir.Value], axis: int) -> ir.Value:
    return editor.add("Concat", *(build.unsqueeze(editor, value, [axis]) for value in values), axis=axis)


def swap_axes(editor: Editor, value: ir.Value, one: int, other: int) -> ir.Value:
    order = list(range(len(shape_of(editor, value))))
    order[one], order[other] = order[other], order[one]
    return editor.add("Transpose", value, perm=order)
