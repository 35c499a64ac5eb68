"""What each input of a model is for, read from how the graph uses it and, failing that, from its name."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import onnx_ir as ir

from omforge.model.graphs import attribute, name_of


class Role(Enum):
    DATA = auto()
    INDEX = auto()
    POSITION = auto()
    MASK = auto()
    LENGTH = auto()
    IMAGE_SIZE = auto()
    COUNT = auto()
    TARGET_SHAPE = auto()
    POSITIVE = auto()
    ZOOM = auto()
    SAMPLE_RATE = auto()


@dataclass(frozen=True)
class Use:
    """An INDEX stays within `low` to `high`. A TARGET_SHAPE has `high` elements to arrange."""

    role: Role
    low: int = 0
    high: int | None = None


# Operators that hand on the values of these inputs (None: any), rearranged at most.
_CARRIERS: dict[str, set[int] | None] = {
    **dict.fromkeys(("Concat", "Max", "Min", "Sum"), None),
    **{
        op_type: {0}
        for op_type in (
            *("Cast", "CastLike", "Expand", "Flatten", "Gather", "GatherElements", "Identity", "Pad"),
            *("ReduceMax", "Reshape", "Slice", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"),
        )
    },
    "Where": {1, 2},
}
_INDEXERS = {"Gather", "GatherElements", "GatherND", "Scatter", "ScatterElements", "ScatterND"}
_ROLE_OF_SLOT = {
    **dict.fromkeys([("LSTM", 4), ("GRU", 4), ("RNN", 4), ("ReverseSequence", 1)], Role.LENGTH),
    **dict.fromkeys([("ConstantOfShape", 0), ("Expand", 1), ("Loop", 0), ("OneHot", 1)], Role.COUNT),
    **dict.fromkeys([("Range", 1), ("Range", 2), ("Resize", 3), ("Tile", 1), ("TopK", 1)], Role.COUNT),
    **dict.fromkeys([("Slice", 2), ("Slice", 4), ("NonMaxSuppression", 2)], Role.COUNT),
    **dict.fromkeys([("Log", 0), ("Sqrt", 0), ("Reciprocal", 0), ("Div", 1), ("Mod", 1)], Role.POSITIVE),
    **dict.fromkeys([("Resize", 2), ("Upsample", 1)], Role.ZOOM),
    ("BatchNormalization", 4): Role.POSITIVE,
}
_ROLE_OF_NAME = (
    (r"mask", Role.MASK),
    (r"position|pos_ids", Role.POSITION),
    (r"len(gth)?s?(\b|_)", Role.LENGTH),
    (r"^sr$|sampl\w*_rate", Role.SAMPLE_RATE),
    (r"size|shape|im_info", Role.IMAGE_SIZE),
    (r"scale|sigma|speed|temperature", Role.POSITIVE),
)


def use_of(value: ir.Value) -> Use:
    uses = list(_uses_in_graph(value))
    named = next(
        (role for pattern, role in _ROLE_OF_NAME if re.search(pattern, name_of(value).lower())), None
    )
    if tables := [use for use in uses if use.role is Role.INDEX]:
        high = min((use.high for use in tables if use.high is not None), default=None)
        role = named if named in (Role.POSITION, Role.MASK, Role.LENGTH) else Role.INDEX
        return Use(role, max(use.low for use in tables), high)
    if uses and (named is None or uses[0].role in (Role.LENGTH, Role.TARGET_SHAPE, Role.ZOOM)):
        return uses[0]
    return Use(named or Role.DATA)


def _uses_in_graph(start: ir.Value) -> Iterator[Use]:
    """Follows the input for as long as its values are only moved about, or shifted by a constant."""
    pending, seen = [(start, 0)], {start}
    for value, shift in pending:
        for node, slot in value.uses():
            if use := _use_by(node, slot, shift):
                yield use
                continue
            carried = _CARRIERS.get(node.op_type, set())
            step = 0 if carried is None or slot in carried else _constant_shift(node, slot)
            if step is not None:
                pending.extend((output, shift + step) for output in node.outputs if output not in seen)
                seen.update(node.outputs)


def _use_by(node: ir.Node, slot: int, shift: int) -> Use | None:
    if node.op_type in _INDEXERS and slot == 1:
        rows = _rows(node)
        return Use(Role.INDEX, max(0, -shift), None if rows is None else rows - 1 - shift)
    if (node.op_type, slot) == ("OneHot", 0):
        depth = _scalar(node.inputs[1])
        return Use(Role.INDEX, 0, None if depth is None else depth - 1)
    if (node.op_type, slot) == ("Reshape", 1):
        dims = _dims(node.inputs[0])
        known = [dim for dim in dims if dim is not None]
        return Use(Role.TARGET_SHAPE, high=math.prod(known) if dims and len(known) == len(dims) else -1)
    role = _ROLE_OF_SLOT.get((node.op_type, slot))
    return role and Use(role)


def _rows(node: ir.Node) -> int | None:
    dims = _dims(node.inputs[0])
    if node.op_type.endswith("ND"):
        depth = (_dims(node.inputs[1]) or [None])[-1]
        return min((dim for dim in dims[:depth] if dim is not None), default=None)
    axis: int = attribute(node, "axis", 0)
    return dims[axis] if -len(dims) <= axis < len(dims) else None


def _constant_shift(node: ir.Node, slot: int) -> int | None:
    if node.op_type != "Add" and (node.op_type, slot) != ("Sub", 0):
        return None
    amount = _scalar(node.inputs[1 - slot])
    return amount if amount is None or node.op_type == "Add" else -amount


def _dims(value: ir.Value | None) -> list[int | None]:
    tensor = None if value is None else ir.convenience.get_const_tensor(value)
    shape = tensor.shape if tensor is not None else value and value.shape
    return [dim if isinstance(dim, int) else None for dim in shape or ()]


def _scalar(value: ir.Value | None) -> int | None:
    tensor = None if value is None else ir.convenience.get_const_tensor(value)
    if tensor is None or tensor.size != 1 or not tensor.dtype.is_integer():
        return None
    return int(tensor.numpy().item())
