"""Keep Python's cycle collector out of the way while a graph is being built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS_BETWEEN_COLLECTIONS = 2_000_000


def collect_seldom() -> None:
    """For a process whose imports and graphs live to its end, so that collecting among them is wasted."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


@contextmanager
def collector_paused() -> Iterator[None]:
    """A graph is many small objects that all stay alive, so scanning them again and again finds nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
