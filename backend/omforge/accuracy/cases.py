"""The shapes to run: every gear, or both ends of the ranges, with an upper end lowered until it fits."""

from dataclasses import replace

from omforge.model.run import OutOfMemoryError
from omforge.settings.input_shapes import InputShapes, ShapeCase

# What each of the two runs may take, weights aside. The end of a range can give way; a fixed shape cannot.
_FIXED_SHAPE_BYTES = 6 << 30
_RANGE_BYTES = 3 << 29
# Inputs are held several times over on their way to the children.
_INPUT_SHARE_OF_MEMORY = 8


def is_ranged(shapes: InputShapes) -> bool:
    return len(shapes.cases) > 1 and not shapes.geared


def memory_limit(shapes: InputShapes) -> int:
    return _RANGE_BYTES if is_ranged(shapes) else _FIXED_SHAPE_BYTES


def require_room_for_inputs(byte_size: int, limit: int) -> None:
    if byte_size * _INPUT_SHARE_OF_MEMORY > limit:
        raise OutOfMemoryError("its inputs alone would take too much memory")


def smaller_case(shapes: InputShapes, case: ShapeCase) -> ShapeCase | None:
    """A step towards the lower end. The batch gives way first, since it matters least to what is computed."""
    if not is_ranged(shapes):
        return None
    lowest = shapes.cases[0].shapes
    for batch_only in (True, False):
        smaller = {
            name: tuple(
                _step_down(size, low)
                if not batch_only or (axis == 0 and size > 2 and len(shape) > 1)
                else size
                for axis, (size, low) in enumerate(zip(shape, lowest[name], strict=True))
            )
            for name, shape in case.shapes.items()
        }
        if smaller != case.shapes:
            label = "; ".join(
                f"{name} {'x'.join(map(str, shape))}" for name, shape in smaller.items() if shape
            )
            return replace(case, label=label, shapes=smaller)
    return None


def _step_down(size: int, low: int) -> int:
    """To a power of two, which strided layers divide evenly."""
    return max(low, 1 << max(0, (size - 1).bit_length() - 1)) if size > low else size
