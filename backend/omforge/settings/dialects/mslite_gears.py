"""Shapes and gears in Lite's [ascend_context], where ';' parts inputs and `[1~4]` stands for four gears."""

import math
import re
from collections.abc import Mapping
from itertools import product
from typing import Any

from omforge.settings.kinds.sizes import MAX_GEARS
from omforge.settings.shapes import Range, Shape, parse_shape
from omforge.settings.typed_text import plain, quote

_PROFILES = re.compile(r"\[[^\[\]]*\](?:\s*,\s*\[[^\[\]]*\])*")

Gear = tuple[int, ...]


def context_gears(text: str, shapes: Mapping[str, Shape]) -> tuple[str, tuple[Any, ...]]:
    """The option that these profiles stand for, and its value. Raises ValueError, worded for the user."""
    groups = [_profiles(group.strip()) for group in plain(text).rstrip("; ").split(";")]
    dynamic = {name: shape for name, shape in shapes.items() if -1 in shape}
    if not dynamic:
        raise ValueError("It needs an input_shape with -1 for each size that changes.")
    if len(groups) == len(shapes):
        groups = [group for group, name in zip(groups, shapes, strict=True) if name in dynamic]
    elif len(groups) == 1:
        groups *= len(dynamic)
    if len(groups) != len(dynamic):
        raise ValueError(
            f"It has {len(groups)} lists of profiles for {len(shapes)} inputs; ';' parts inputs."
        )
    for (name, shape), group in zip(dynamic.items(), groups, strict=True):
        if any(len(profile) != shape.count(-1) for profile in group):
            raise ValueError(f"Each profile of {quote(name)} needs {shape.count(-1)} sizes, one for each -1.")

    gears = [_enumerated(group) for group in groups]
    if len({len(of_input) for of_input in gears}) > 1:
        raise ValueError("Its inputs have different numbers of gears.")
    if all(of_input == gears[0] for of_input in gears):
        if all(shape.count(-1) == 1 and shape[0] == -1 for shape in dynamic.values()):
            return "dynamic_batch_size", tuple(size for (size,) in gears[0])
        if all(len(shape) == 4 and shape.count(-1) == 2 and shape[0] != -1 for shape in dynamic.values()):
            return "dynamic_image_size", gears[0]
    return "dynamic_dims", tuple(sum(parts, ()) for parts in zip(*gears, strict=True))


def context_shape_fault(text: str, shapes: Mapping[str, Shape], *, has_profiles: bool) -> str:
    """What of these shapes the section does not take, though the others do. Empty if there is nothing."""
    if plain(text).count("[") < len(shapes):
        return "a shape without square brackets"
    if any(not shape or any(isinstance(size, Range) for size in shape) for shape in shapes.values()):
        return "a range or a scalar"
    ranks = {len(shape) for shape in shapes.values() if -1 in shape}
    if ranks and not has_profiles:
        return "a size of -1 without dynamic_dims"
    return "a size of -1 in an input that does not have four axes" if ranks - {4} else ""


def _profiles(group: str) -> list[Shape]:
    if not _PROFILES.fullmatch(group):
        raise ValueError(f"{quote(group)} is not a list of profiles in square brackets.")
    return [parse_shape(profile) for profile in re.findall(r"\[[^\]]*\]", group)]


def _enumerated(profiles: list[Shape]) -> tuple[Gear, ...]:
    spans = [
        [
            range(size.low, size.high + 1) if isinstance(size, Range) else range(size, size + 1)
            for size in profile
        ]
        for profile in profiles
    ]
    count = sum(math.prod(map(len, sizes)) for sizes in spans)
    if count > MAX_GEARS:
        raise ValueError(
            f"Here '~' lists every size as a gear, which makes {count}: more than any chip takes."
        )
    return tuple(gear for sizes in spans for gear in product(*sizes))
