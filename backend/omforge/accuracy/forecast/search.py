"""The fewest nodes that pass, in a number of trials that grows with the logarithm of their count."""

from collections.abc import Callable, Sequence
from functools import cache


def minimal_set(
    enough: Sequence[str], passes: Callable[[frozenset[str]], bool], most_trials: int
) -> tuple[tuple[str, ...], bool]:
    """`enough` passes, and so does the result. Unless the trials ran out, no node of it can go."""
    remembered = cache(passes)

    def has_trials() -> bool:
        return remembered.cache_info().currsize < most_trials

    def still_passes(nodes: Sequence[str]) -> bool:
        return bool(nodes) and has_trials() and remembered(frozenset(nodes))

    kept = _shrink(list(enough), len(enough) // 2, still_passes)
    # Errors can cancel, so a node that was needed beside others may not be once they have gone.
    while len(fewer := _shrink(kept, 1, still_passes)) < len(kept):
        kept = fewer
    return tuple(kept), has_trials()


def _shrink(nodes: list[str], stride: int, passes: Callable[[Sequence[str]], bool]) -> list[str]:
    """Drops ever longer stretches, and bisects one that cannot go for its first needed node.

    So a node costs one trial where needed ones stand together, and a gap twice its logarithm.
    """
    needed: list[str] = []
    at = 0
    while at < len(nodes):
        end = min(len(nodes), at + max(1, stride))
        if passes(needed + nodes[end:]):
            at, stride = end, 2 * max(1, stride)
            continue
        while end - at > 1:
            middle = (at + end) // 2
            at, end = (middle, end) if passes(needed + nodes[middle:]) else (at, middle)
        needed.append(nodes[at])
        at, stride = at + 1, 1
    return needed
