"""How much memory the activations take while a list of kernels runs."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

from omforge.plan.layouts import rounded_up

Block = TypeVar("Block", bound=Hashable)

_ALIGNMENT = 512
_ROUNDING = 32


class Memory(NamedTuple):
    """`live` has the bytes in use during each kernel, and `reserved` is what the model asks for."""

    live: list[int]
    reserved: int


def block_bytes(nbytes: int, padding: int) -> int:
    return rounded_up(max(rounded_up(nbytes, _ROUNDING) + padding, _ROUNDING), _ALIGNMENT)


class Lifetimes(Generic[Block]):
    """`touched` has the blocks that each kernel reads or writes.

    The model's inputs and outputs are `outer`: they may be swapped for the application's own memory, so
    nothing else ever shares theirs.
    """

    def __init__(self, touched: Sequence[Iterable[Block]], outer: Iterable[Block]) -> None:
        self._count, self._outer = len(touched), set(outer)
        self._spans: dict[Block, tuple[int, int]] = {}
        for position, blocks in enumerate(touched):
            for block in blocks:
                if block not in self._outer:
                    self._spans[block] = (self._spans.get(block, (position,))[0], position)

    def measure(self, size: Callable[[Block], int], reuse: bool = True) -> Memory:
        changes = [0] * (self._count + 1)
        for block, (first, last) in self._spans.items():
            nbytes = size(block)
            changes[first] += nbytes
            changes[last + 1 if reuse else -1] -= nbytes
        outer = sum(map(size, self._outer))
        live = [outer + nbytes for nbytes in accumulate(changes[:-1])]
        return Memory(live, max(live, default=outer))
