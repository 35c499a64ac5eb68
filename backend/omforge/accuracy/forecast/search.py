"""The fewest nodes that pass, in a number of trials that grows with the logarithm of their count."""

from collections.abc import Callable, Sequence
from functools import cache


def minimal_set(
    enough: Sequence[str], passes: Callable[[frozenset[str]], bool], most_trials: int
) -> tuple[tuple[str, ...], bool]:
    """`enough` passes, and so does the result. Unless the trials ran out, no node of it can go.

    Every block that is needed is halved before any is halved again, so the set is small long before the end.
    """
    remembered, kept = cache(passes), frozenset(enough)

    def has_trials() -> bool:
        return remembered.cache_info().currsize < most_trials

    def drop(block: Sequence[str]) -> bool:
        nonlocal kept
        rest = kept.difference(block)
        if dropped := bool(rest) and has_trials() and remembered(rest):
            kept = rest
        return dropped

    def needed_parts(block: Sequence[str]) -> list[Sequence[str]]:
        if len(block) == 1:
            return [block]
        first, second = block[: len(block) // 2], block[len(block) // 2 :]
        return [second] if drop(first) else [first] if drop(second) else [first, second]

    blocks = [enough]
    while len(blocks) < len(kept) and has_trials():
        blocks = [part for block in blocks for part in needed_parts(block)]
    # Errors can cancel, so a node that was needed beside others may not be once they have gone.
    while has_trials() and sum(drop([node]) for node in enough if node in kept):
        pass
    return tuple(node for node in enough if node in kept), has_trials()
