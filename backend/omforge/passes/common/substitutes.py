"""Forms that stand in both for what an older opset lacks and for what atc's parser ignores."""

from collections.abc import Sequence

import onnx_ir as ir

from omforge.model.analysis.operands import TO_THE_END
from omforge.passes import build
from omforge.passes.common.sizes import axis_size
from omforge.passes.editor import Editor


def reversed_axis(editor: Editor, data: ir.Value, axis: int) -> ir.Value:
    return build.slice_(editor, data, [-1], [-TO_THE_END], [axis], [-1])


def mirrored_index(editor: Editor, index: ir.Value, data: ir.Value, axis: int) -> ir.Value:
    """The place in `data` of what has this index along the reversed axis."""
    return editor.add("Sub", editor.add("Sub", axis_size(editor, data, axis), editor.constant(1)), index)


def with_sign_of_divisor(editor: Editor, rest: ir.Value, divisor: ir.Value) -> ir.Value:
    """The floored remainder, from the truncated one."""
    signed = rest
    if editor.value_range(divisor)[0] < 0:
        signed = editor.add("Mul", editor.add("Sign", rest), editor.add("Sign", divisor))
    opposed = editor.add("Less", signed, build.scalar_like(editor, 0, divisor))
    return editor.add("Where", opposed, editor.add("Add", rest, divisor), rest)


def for_every_axis(
    editor: Editor, given: ir.Value, axes: Sequence[int], rest: ir.Value, rank: int
) -> ir.Value:
    """`given` has one or two rows with a number for each of `axes`; `rest` has those rows for all axes."""
    rows, axes = (editor.facts(rest).size or 0) // rank, [axis % rank for axis in axes]
    order = [
        row * len(axes) + axes.index(axis) if axis in axes else rows * len(axes) + row * rank + axis
        for row in range(rows)
        for axis in range(rank)
    ]
    return editor.add("Gather", editor.add("Concat", given, rest, axis=0), editor.constant(order))


def resize_inputs_for_every_axis(
    editor: Editor, inputs: Sequence[ir.Value | None], axes: Sequence[int], rank: int
) -> list[ir.Value | None]:
    """The entries of a Resize's roi, scales and sizes go to `axes`, and the other axes stay as they are."""
    spread = [inputs[0]]
    for given, neutral in zip(inputs[1:], ([0] * rank + [1] * rank, [1] * rank, None), strict=False):
        if given is not None and (known := editor.facts(given)).size != 0:
            rest = editor.constant(neutral, known.dtype) if neutral else editor.add("Shape", inputs[0])
            given = for_every_axis(editor, given, axes, rest, rank)
        spread.append(given)
    return spread
