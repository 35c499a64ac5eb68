"""The sizes at which to try axes that vary freely: both ends of a range, and two of our own for a -1."""

import sys

from omforge.settings.model_summary import ModelSummary, Port
from omforge.settings.open_sizes import Axis, fixed_size, symbol
from omforge.settings.shapes import Range, Shape

Sizes = dict[Axis, int]

# For a model whose strides leave nothing of the usual probes, such as one that takes raw audio.
LARGER_SCALES = (4, 64)


def probed_ends(summary: ModelSummary, declared: dict[str, Shape], scale: int = 1) -> tuple[Sizes, Sizes]:
    """The low and the high size of every axis that varies. `scale` enlarges the lengths that are ours."""
    sizes = [(port, axis, size) for port in summary.inputs for axis, size in enumerate(declared[port.name])]
    # Sizes of one name must be probed alike, or inputs that belong together would not fit.
    by_symbol: dict[str | Axis, Range] = {
        name: size if isinstance(size, Range) else Range(size, size)
        for port, axis, size in sizes
        if size != -1 and (name := symbol(port, axis))
    }
    ends: dict[Axis, Range] = {}
    for port, axis, size in sizes:
        if isinstance(size, Range):
            ends[port.name, axis] = size
        elif size == -1:
            probe = _probe(port, axis, len(declared[port.name]), scale)
            ends[port.name, axis] = by_symbol.setdefault(symbol(port, axis) or (port.name, axis), probe)
    # An empty tensor would show nothing about a model, so a range from 0 is probed from 1.
    low = {axis: min(max(end.low, 1), end.high) for axis, end in ends.items()}
    high = {axis: end.high for axis, end in ends.items()}
    return _with_room_for_cache(summary, declared, low), _with_room_for_cache(summary, declared, high)


def _probe(port: Port, axis: int, rank: int, scale: int) -> Range:
    if fixed := fixed_size(port, axis):
        return Range(fixed, 2 * fixed)
    if axis == 0 and rank > 1:
        return Range(1, 3)
    # Image models halve their input five or six times.
    low, high = (64, 128) if rank >= 4 and axis >= 2 else (16, 48)
    return Range(low * scale, high * scale)


def _cache_axes(summary: ModelSummary, declared: dict[str, Shape], sizes: Sizes) -> list[list[Axis]] | None:
    """For a decoder with a key cache: the length axes of its mask, its cache and its new tokens."""
    masks = [port for port in summary.inputs if "mask" in port.name.lower()]
    others = {port: declared[port.name] for port in summary.inputs if port not in masks}
    taken = {symbol(port, axis) for port, shape in others.items() for axis in range(len(shape))} - {None}
    totals = [(p.name, 1) for p in masks if len(declared[p.name]) == 2 and symbol(p, 1) not in taken]
    pasts = [
        (port.name, 2)
        for port, shape in others.items()
        if len(shape) == 4 and (port.name, 2) in sizes and (port.name, 3) not in sizes
    ]
    news = [(port.name, 1) for port, shape in others.items() if len(shape) in (2, 3)]
    return [totals, pasts, news] if len(totals) == 1 and len(pasts) > 1 and news else None


def _with_room_for_cache(summary: ModelSummary, declared: dict[str, Shape], sizes: Sizes) -> Sizes:
    """The mask spans the cached keys and the new tokens, so the three lengths cannot vary apart."""
    if (groups := _cache_axes(summary, declared, sizes)) is None:
        return sizes
    total, past, new = (_allowed(declared[name][axis]) for (name, axis), *_ in groups)
    past_size, new_size = sizes[groups[1][0]], sizes.get(groups[2][0], new.low)
    total_size = _clamped(past_size + new_size, total)
    past_size = _clamped(max(total_size - new_size, 1), past)
    wanted = (total_size, past_size, total_size - past_size)
    if _clamped(wanted[2], new) != wanted[2]:
        return sizes
    return sizes | {
        (name, axis): _clamped(size, _allowed(declared[name][axis]))
        for axes, size in zip(groups, wanted, strict=True)
        for name, axis in axes
        if (name, axis) in sizes and sizes[name, axis] == sizes.get(axes[0])
    }


def _allowed(size: int | Range) -> Range:
    return size if isinstance(size, Range) else Range(1, sys.maxsize) if size == -1 else Range(size, size)


def _clamped(size: int, allowed: Range) -> int:
    return min(max(size, allowed.low), allowed.high)
