"""Build the operators whose spelling depends on the opset."""

from collections.abc import Sequence

import onnx_ir as ir

from omforge.passes.editor import Editor


def unsqueeze(editor: Editor, value: ir.Value, axes: Sequence[int]) -> ir.Value:
    return _with_axes(editor, "Unsqueeze", value, axes, 13)


def squeeze(editor: Editor, value: ir.Value, axes: Sequence[int]) -> ir.Value:
    return _with_axes(editor, "Squeeze", value, axes, 13)


def reduce(editor: Editor, op_type: str, value: ir.Value, axes: Sequence[int], keepdims: int = 1) -> ir.Value:
    return _with_axes(editor, op_type, value, axes, 13 if op_type == "ReduceSum" else 18, keepdims=keepdims)


def reshape(editor: Editor, value: ir.Value, target: Sequence[int]) -> ir.Value:
    return editor.add("Reshape", value, editor.constant(list(target)))


def cast(editor: Editor, value: ir.Value, dtype: ir.DataType) -> ir.Value:
    return value if editor.facts(value).dtype == dtype else editor.add("Cast", value, to=dtype.value)


def scalar_like(editor: Editor, number: float, value: ir.Value | None) -> ir.Value:
    return editor.constant(number, editor.facts(value).dtype)


def slice_(
    editor: Editor,
    value: ir.Value,
    starts: Sequence[int],
    ends: Sequence[int],
    axes: Sequence[int],
    steps: Sequence[int] | None = None,
) -> ir.Value:
    """Steps other than 1 need opset 10."""
    if editor.opset < 10:
        assert steps is None or set(steps) <= {1}
        return editor.add("Slice", value, starts=list(starts), ends=list(ends), axes=list(axes))
    columns = (starts, ends, axes, steps or [1] * len(axes))
    return editor.add("Slice", value, *(editor.constant(list(column)) for column in columns))


def split(editor: Editor, value: ir.Value, sizes: Sequence[int], axis: int) -> Sequence[ir.Value]:
    if editor.opset < 13:
        return editor.add_node(
            "Split", [value], {"axis": axis, "split": list(sizes)}, outputs=len(sizes)
        ).outputs
    inputs = [value, editor.constant(list(sizes))]
    return editor.add_node("Split", inputs, {"axis": axis}, outputs=len(sizes)).outputs


def _with_axes(
    editor: Editor, op_type: str, value: ir.Value, axes: Sequence[int], input_since: int, **attributes: int
) -> ir.Value:
    if editor.opset < input_since:
        return editor.add(op_type, value, axes=list(axes), **attributes)
    return editor.add(op_type, value, editor.constant(list(axes)), **attributes)
