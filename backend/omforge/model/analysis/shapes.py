"""Output shapes as formulas, for the operators where ONNX's inference gives up on anything but numbers."""

import math
from collections.abc import Callable, Sequence

import onnx_ir as ir

from omforge.model.analysis import dims
from omforge.model.analysis.dims import Dim, Shape
from omforge.model.analysis.onnx_inference import BrokenNodeError
from omforge.model.analysis.operands import Lookup, dim_list, pad_amounts, slice_cuts
from omforge.model.analysis.operators import BROADCASTING
from omforge.model.graphs import attribute, given_inputs, optional_input

PartialShape = Sequence[Dim | None]
ShapeRule = Callable[[ir.Node, list[Shape], Lookup], PartialShape | None]


def formula_shape(node: ir.Node, facts: Lookup) -> PartialShape | None:
    """The shape of each of the node's outputs (those listed here are all alike), as far as it is known."""
    rule = _RULES.get(node.op_type)
    if rule is None or node.domain:
        return None
    shapes = [facts(value).shape for value in given_inputs(node)]
    known = [shape for shape in shapes if shape is not None]
    return rule(node, known, facts) if len(known) == len(shapes) else None


def _reshape(node: ir.Node, shapes: list[Shape], facts: Lookup) -> PartialShape | None:
    target, source = dim_list(node, "shape", 1, facts), shapes[0]
    if target is None:
        return None
    sizes: list[Dim | None] = []
    for axis, size in enumerate(target):
        copied = source[axis] if axis < len(source) and not attribute(node, "allowzero") else size
        if size == 0:
            sizes.append(copied)
        else:
            sizes.append(size if dims.low(size) > 0 or (dims.low(size) == 0 and size == copied) else None)
    given = [size for size in sizes if size is not None]
    if len(given) == len(sizes) - 1:
        sizes[sizes.index(None)] = _quotient(source, given)
    total, wanted = dims.product(source), dims.product(size for size in sizes if size is not None)
    if None not in sizes and isinstance(total, int) and isinstance(wanted, int) and total != wanted:
        raise BrokenNodeError(f"{list(source)} has {total:,} elements, which do not fill {list(target)}")
    return sizes


def _quotient(whole: Shape, part: list[Dim]) -> Dim | None:
    top, bottom = list(whole), []
    for size in part:
        if size in top and size != 0:
            top.remove(size)
        else:
            bottom.append(size)
    divisor = dims.product(bottom)
    return None if divisor == 0 else dims.floor_divide(dims.product(top), divisor)


def _flatten(node: ir.Node, shapes: list[Shape], facts: Lookup) -> PartialShape:
    axis = attribute(node, "axis", 1)
    return [dims.product(shapes[0][:axis]), dims.product(shapes[0][axis:])]


def _expand(node: ir.Node, shapes: list[Shape], facts: Lookup) -> PartialShape | None:
    target = dim_list(node, "shape", 1, facts)
    return None if target is None else dims.broadcast_shapes(shapes[0], target)


def _gather(node: ir.Node, shapes: list[Shape], facts: Lookup) -> None:
    size, indices = shapes[0][attribute(node, "axis", 0)], facts(given_inputs(node)[1]).ints
    if indices and not -dims.high(size) <= min(indices) <= max(indices) < dims.high(size):
        raise BrokenNodeError(f"it picks index {max(indices, key=abs)} from an axis of {size}")


def _tile(node: ir.Node, shapes: list[Shape], facts: Lookup) -> PartialShape | None:
    repeats = dim_list(node, "repeats", 1, facts)
    if repeats is None or len(repeats) != len(shapes[0]):
        return None
    return [size * times for size, times in zip(shapes[0], repeats, strict=True)]


def _concat(node: ir.Node, shapes: list[Shape], facts: Lookup) -> PartialShape:
    axis = attribute(node, "axis")
    sizes: list[Dim | None] = [None] * len(shapes[0])
    sizes[axis] = sum(shape[axis] for shape in shapes)
    return sizes


def _slice(node: ir.Node, shapes: list[Shape], facts: Lookup) -> PartialShape | None:
    cuts = slice_cuts(node, facts)
    if cuts is None:
        return None
    sizes: list[Dim | None] = list(shapes[0])
    for axis, cut in cuts.items():
        resolved = cut.resolved(shapes[0][axis])
        sizes[axis] = resolved[1] if resolved else None
    return sizes


def _pad(node: ir.Node, shapes: list[Shape], facts: Lookup) -> PartialShape | None:
    amounts = pad_amounts(node, facts)
    if amounts is None:
        return None
    return [size + before + after for size, (before, after) in zip(shapes[0], amounts, strict=True)]


def _range(node: ir.Node, shapes: list[Shape], facts: Lookup) -> PartialShape | None:
    start, limit, delta = (facts(value).dims for value in given_inputs(node))
    if not (start and limit and delta and isinstance(delta[0], int) and delta[0] > 0):
        return None
    return [dims.maximum(dims.ceil_divide(limit[0] - start[0], delta[0]), 0)]


def _matmul(node: ir.Node, shapes: list[Shape], facts: Lookup) -> PartialShape | None:
    left, right = shapes
    if len(left) < 2 or len(right) < 2:
        return None
    return [*dims.broadcast_shapes(left[:-2], right[:-2]), left[-2], right[-1]]


def _resize(node: ir.Node, shapes: list[Shape], facts: Lookup) -> PartialShape | None:
    if "axes" in node.attributes or attribute(node, "keep_aspect_ratio_policy", "stretch") != "stretch":
        return None
    if sizes := dim_list(node, "sizes", 3, facts):
        return sizes
    scales = optional_input(node, min(2, len(node.inputs) - 1))
    factors = None if scales is None else facts(scales).array
    cropped = attribute(node, "coordinate_transformation_mode") == "tf_crop_and_resize"
    if factors is None or factors.shape != (len(shapes[0]),) or cropped:
        return None
    pairs = zip(shapes[0], factors.tolist(), strict=True)
    return [size * int(factor) if float(factor).is_integer() else None for size, factor in pairs]


def _windowed(node: ir.Node, shapes: list[Shape], facts: Lookup) -> PartialShape | None:
    """Convolutions and pools."""
    kernel = attribute(node, "kernel_shape") or shapes[-1 if len(shapes) == 1 else 1][2:]
    count, padding = len(shapes[0]) - 2, attribute(node, "auto_pad", "NOTSET")
    transposed = node.op_type == "ConvTranspose"
    if len(kernel) != count or "output_shape" in node.attributes or (transposed and "SAME" in padding):
        return None
    if node.op_type in ("Conv", "ConvTranspose"):
        given, weight = shapes[0][1], shapes[1]
        if len(weight) != count + 2:
            raise BrokenNodeError(f"its weight has rank {len(weight)}, and its input {count + 2}")
        needed = weight[0] if transposed else weight[1] * attribute(node, "group", 1)
        if isinstance(given, int) and isinstance(needed, int) and given != needed:
            raise BrokenNodeError(f"its weight is for {needed} channels, and it gets {given}")
    pads = attribute(node, "pads", [0] * 2 * count) if padding == "NOTSET" else [0] * 2 * count
    sizes: list[Dim | None] = [None, None]
    for axis, size in enumerate(shapes[0][2:]):
        stride = attribute(node, "strides", [1] * count)[axis]
        reach = (kernel[axis] - 1) * attribute(node, "dilations", [1] * count)[axis] + 1
        slack = pads[axis] + pads[axis + count] - reach
        if transposed:
            sizes.append((size - 1) * stride - slack + attribute(node, "output_padding", [0] * count)[axis])
        elif "SAME" in padding:
            sizes.append(dims.ceil_divide(size, stride))
        elif attribute(node, "ceil_mode"):
            # Runtimes drop a window that would start in the padding, which older schemas overlook.
            windows = dims.ceil_divide(size + slack, stride) + 1
            sizes.append(dims.minimum(windows, dims.ceil_divide(size + pads[axis], stride)))
        elif node.op_type == "Conv" and dims.high(size + slack) < 0:
            raise BrokenNodeError(f"its window of {reach} is longer than an axis of {size} with its padding")
        elif node.op_type == "Conv" or dims.low(size + slack) >= 0:
            sizes.append(dims.floor_divide(size + slack, stride) + 1)
        else:
            # Runtimes round towards zero when a pool's window is larger than its input.
            sizes.append(math.trunc(size_ / stride) + 1 if isinstance(size_ := size + slack, int) else None)
    return sizes


def _depth_to_space(node: ir.Node, shapes: list[Shape], facts: Lookup) -> PartialShape | None:
    block = attribute(node, "blocksize")
    return (None, None, *(size * block for size in shapes[0][2:])) if len(shapes[0]) == 4 else None


_RULES: dict[str, ShapeRule] = {
    **dict.fromkeys(BROADCASTING, lambda node, shapes, facts: dims.broadcast_shapes(*shapes)),
    **dict.fromkeys(("AveragePool", "Conv", "ConvTranspose", "LpPool", "MaxPool"), _windowed),
    "Concat": _concat,
    "ConstantOfShape": lambda node, shapes, facts: dim_list(node, "shape", 0, facts),
    "DepthToSpace": _depth_to_space,
    "Expand": _expand,
    "Flatten": _flatten,
    "Gather": _gather,
    "MatMul": _matmul,
    "Pad": _pad,
    "Range": _range,
    "Reshape": _reshape,
    "Resize": _resize,
    "Slice": _slice,
    "Tile": _tile,
}
