"""Finds the rules without which a conversion is right."""

import bisect
from collections.abc import Callable, Iterable

from omforge.accuracy.trial import Fault
from omforge.model.record import RewriteRecord

# Beyond this many guesses, halving the list of rules is quicker.
_MOST_GUESSES = 3


def rules_at_fault(
    fault: Fault,
    record: RewriteRecord,
    switchable: Iterable[str],
    right_without: Callable[[frozenset[str]], bool],
) -> frozenset[str]:
    """Empty if no choice of rules helps.

    Switching off a rule that only paved the way for the faulty one helps too, so later rules are tried first.
    """
    allowed = set(switchable)
    for rule in [rule for rule in _suspects(fault, record) if rule in allowed][:_MOST_GUESSES]:
        if right_without(frozenset([rule])):
            return frozenset([rule])

    fired = [rule for rule in record.counts() if rule in allowed]
    if not fired or not right_without(frozenset(fired)):
        return frozenset()
    guilty: frozenset[str] = frozenset()
    while fired and not (guilty and right_without(guilty)):
        # It is right with none of `fired` and wrong with all: find the first rule that tips it.
        def wrong_up_to(last: int, fired: list[str] = fired, guilty: frozenset[str] = guilty) -> bool:
            return not right_without(guilty.union(fired[last + 1 :]))

        first = bisect.bisect_left(range(len(fired) - 1), True, key=wrong_up_to)
        guilty, fired = guilty | {fired[first]}, fired[first + 1 :]
    return guilty


def _suspects(fault: Fault, record: RewriteRecord) -> list[str]:
    """The rules that touched the step that makes the first wrong tensor, latest first."""
    if fault.tensor is None:
        return []
    nodes = {*fault.tensor.reference_nodes, *fault.tensor.prepared_nodes}
    rules: dict[str, None] = {}
    for rewrite in reversed(record.rewrites):
        if not nodes.isdisjoint((*rewrite.added, *rewrite.removed)):
            nodes.update(rewrite.removed)
            rules[rewrite.rule] = None
    return list(rules)
