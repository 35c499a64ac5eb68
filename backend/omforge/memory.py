"""Keep Python's cycle collector, and the allocator beneath it, out of the way of large models."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS_BETWEEN_COLLECTIONS = 2_000_000
_ALLOCATIONS_PER_NODE = 100  # a conversion keeps about 40
_LARGEST_REUSED_BYTES = 31 << 20  # glibc goes no further than 32 MB


def collect_seldom() -> None:
    """For a process whose imports and graphs live to its end, so that collecting among them is wasted."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


def allow_for(nodes: int) -> None:
    """Where collections are seldom, keeps them so for a large graph, all of which each one would scan."""
    if gc.get_threshold()[0] >= _ALLOCATIONS_BETWEEN_COLLECTIONS:
        gc.set_threshold(max(_ALLOCATIONS_BETWEEN_COLLECTIONS, _ALLOCATIONS_PER_NODE * nodes))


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


def reuse_large_blocks() -> None:
    """glibc keeps freed blocks up to the largest that it has seen, and pays page faults for the others."""
    bytes(_LARGEST_REUSED_BYTES)  # never touched, so it costs nothing
