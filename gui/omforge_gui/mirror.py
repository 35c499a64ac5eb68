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

    def show(self, read: Callable[[], Value], show: Callable[[Value], object]) -> None:
        """Binds, and shows at once: for a widget that is built late."""
        self.bind(read, show)
        self._refresh(len(self._bindings) - 1)

    def refresh(self) -> None:
        for index, _ in enumerate(self._bindings):  # which showing one may add to
            self._refresh(index)

    def _refresh(self, index: int) -> None:
        read, show = self._bindings[index]
        value, shown = read(), self._shown[index]
        self._shown[index] = value
        # Identity first: comparing a large value with itself is not free.
        if value is not shown and value != shown:
            show(value)
