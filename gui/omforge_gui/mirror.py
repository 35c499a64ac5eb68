"""Keeps widgets showing the session, touching only those whose part of it changed."""

from collections.abc import Callable
from typing import Any, TypeVar

Value = TypeVar("Value")
_NEVER_SHOWN = object()


class Mirror:
    def __init__(self) -> None:
        self._bindings: list[tuple[Callable[[], Any], Callable[[Any], object]]] = []
        self._shown: list[object] = []

    def bind(self, read: Callable[[], Value], show: Callable[[Value], object]) -> None:
        self._bindings.append((read, show))
        self._shown.append(_NEVER_SHOWN)

    def refresh(self) -> None:
        for index, (read, show) in enumerate(self._bindings):
            value, shown = read(), self._shown[index]
            self._shown[index] = value
            # Identity first: comparing a large scene with itself is not free.
            if value is not shown and value != shown:
                show(value)
