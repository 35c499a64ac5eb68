"""Filling in the sizes that a model leaves open, as far as that takes no guess."""

import re

from msgspec import Struct, field

from omforge.settings.model_summary import ModelSummary, Port
from omforge.settings.options import Settings
from omforge.settings.shapes import Range, Shape

Axis = tuple[str, int]
"""An input's name, and a position in its shape."""

# What exporters write for a size that has no name: two of these need not be equal.
_NO_NAME = ("", "?", "-1", "None")
_CONTAINERS = ("sequence", "optional", "map")
_NOT_A_BATCH = r"(?i)seq|len|time|frame|sample|token|height|width|num|node|edge|point|box|^[hwtl]$"


def given_shapes(settings: Settings, summary: ModelSummary | None) -> dict[str, Shape]:
    """The shapes that the user stated, in the order written, which is that of a gear's sizes."""
    given = settings.input_shape | settings.input_shape_range
    if summary and len(settings.input_shape_map) == len(summary.inputs):
        for port, shape in zip(summary.inputs, settings.input_shape_map, strict=True):
            given.setdefault(port.name, shape)
    return given


def symbol(port: Port, axis: int) -> str | None:
    """The model's name for an open size."""
    size = port.shape[axis] if port.shape and axis < len(port.shape) else None
    return size if isinstance(size, str) and size not in _NO_NAME else None


def axes_by_symbol(summary: ModelSummary) -> dict[str, list[Axis]]:
    named: dict[str, list[Axis]] = {}
    for port in summary.inputs:
        for axis in range(len(port.shape or ())):
            if name := symbol(port, axis):
                named.setdefault(name, []).append((port.name, axis))
    return named


def fixed_size(port: Port, axis: int) -> int | None:
    size = port.shape[axis] if port.shape else None
    return size if isinstance(size, int) and size >= 0 else None


class FilledShapes(Struct):
    """None stands for a size, or a whole shape, that must be asked for."""

    shapes: dict[str, tuple[int | Range | None, ...] | None] = field(default_factory=dict)
    copied_from: dict[Axis, Axis] = field(default_factory=dict)
    batch_of_one: list[Axis] = field(default_factory=list)
    disputed: dict[str, list[Axis]] = field(default_factory=dict)  # one name, several sizes


def fill_shapes(settings: Settings, summary: ModelSummary) -> FilledShapes:
    """A shape for every input, in the model's order."""
    return _Filler(settings, summary).fill()


class _Filler:
    def __init__(self, settings: Settings, summary: ModelSummary) -> None:
        self._settings, self._ports = settings, summary.inputs
        self._given = given_shapes(settings, summary)
        self._filled = FilledShapes()
        self._axes_named = axes_by_symbol(summary)
        self._sources = self._find_sources()
        self._batch_names = self._find_batch_names()
        # Next to a batch of 4, a second batch of 1 would be a guess, and most likely a wrong one.
        self._other_batch_given = any(
            self._given[port.name][:1] not in ((1,), ())
            for port in self._ports
            if port.name in self._given and port.shape and self._is_batch(port, 0)
        )

    def fill(self) -> FilledShapes:
        for port in self._ports:
            if port.name not in self._given and port.dtype in _CONTAINERS:
                self._filled.shapes[port.name] = ()  # no size would help: it is the type that atc refuses
            elif port.name in self._given or port.shape is None:
                self._filled.shapes[port.name] = self._given.get(port.name)
            else:
                self._filled.shapes[port.name] = tuple(
                    self._size(port, axis) for axis in range(len(port.shape))
                )
        return self._filled

    def _find_sources(self) -> dict[str, Axis]:
        """For each named size, the axis on which the user gave it."""
        sources = {}
        for name, axes in self._axes_named.items():
            stated = [(port, axis) for port, axis in axes if axis < len(self._given.get(port, ()))]
            if len({self._given[port][axis] for port, axis in stated}) > 1:
                self._filled.disputed[name] = stated
            elif stated:
                sources[name] = stated[0]
        return sources

    def _find_batch_names(self) -> set[str]:
        if called_batch := {name for name in self._axes_named if "batch" in name.lower()}:
            return called_batch
        ranks = {port.name: len(port.shape or ()) for port in self._ports}
        return {
            name
            for name, axes in self._axes_named.items()
            if all(axis == 0 for _, axis in axes)
            and any(ranks[port] > 1 for port, _ in axes)
            and not re.search(_NOT_A_BATCH, name)
        }

    def _is_batch(self, port: Port, axis: int) -> bool:
        if name := symbol(port, axis):
            return name in self._batch_names
        # The only axis of an input is as likely to be its length.
        return axis == 0 and fixed_size(port, axis) is None and len(port.shape or ()) > 1

    def _size(self, port: Port, axis: int) -> int | Range | None:
        fixed, name, rank = fixed_size(port, axis), symbol(port, axis), len(port.shape or ())
        if fixed is not None:
            return fixed
        if name in self._sources:
            source, position = self._filled.copied_from[port.name, axis] = self._sources[name]
            return self._given[source][position]
        if name in self._filled.disputed:
            return None
        if rank == 1 and len(values := self._settings.input_values.get(port.name, ())) > 1:
            return len(values)
        if self._settings.dynamic_image_size and rank == 4 and axis >= 2:
            return -1
        if self._is_batch(port, axis) and self._settings.dynamic_batch_size:
            return -1
        if self._is_batch(port, axis) and not self._other_batch_given:
            self._filled.batch_of_one.append((port.name, axis))
            return 1
        return None
