"""A cache for functions of one tensor of a graph."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Result = TypeVar("Result")


class _Memo(dict[Key, Result]):
    def __init__(self, work: Callable[[Key], Result]) -> None:
        self._work = work

    def __missing__(self, key: Key) -> Result:
        result = self[key] = self._work(key)
        return result


def memo(work: Callable[[Key], Result]) -> Callable[[Key], Result]:
    """`functools.cache` hashes a tuple, which scatters neighbours over a large table. An address does not."""
    return _Memo(work).__getitem__
