"""Which rule turned which nodes into which.

A node's name is its id, unique across a model and its subgraphs from the moment that it is read. A node that
is rebuilt with the same operator keeps its name, and so is both removed and added by that rewrite.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Rewrite(NamedTuple):
    """`added` does the work of `removed`. It may name a node that was there already, as a merged twin is."""

    rule: str
    removed: tuple[str, ...]
    added: tuple[str, ...]


class RewriteRecord:
    def __init__(self, source_nodes: Iterable[str]) -> None:
        self.rewrites: list[Rewrite] = []
        self.source_nodes = frozenset(source_nodes)
        self._removed: set[str] = set()
        self._parents: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        self._children: dict[str, list[tuple[str, ...]]] = defaultdict(list)

    def add(self, rewrite: Rewrite) -> None:
        self.rewrites.append(rewrite)
        self._removed.update(rewrite.removed)
        self._removed.difference_update(rewrite.added)
        for old in rewrite.removed:
            self._children[old].append(rewrite.added)
        for new in rewrite.added:
            self._parents[new].append(rewrite.removed)

    def origins(self, name: str) -> tuple[str, ...]:
        """The source nodes whose work this node does, nearest first."""
        return tuple(found for found in _reachable(name, self._parents) if found in self.source_nodes)

    def successors(self, name: str) -> tuple[str, ...]:
        """The prepared nodes that do this node's work: itself if it survived, none if it vanished."""
        return tuple(found for found in _reachable(name, self._children) if found not in self._removed)

    def history(self, name: str) -> list[Rewrite]:
        """The rewrites that led to this node or followed from it, in order."""
        before, after = set(_reachable(name, self._parents)), set(_reachable(name, self._children))
        return [r for r in self.rewrites if before.intersection(r.added) or after.intersection(r.removed)]

    def counts(self) -> dict[str, int]:
        """How often each rule fired, in order of first use."""
        return dict(Counter(rewrite.rule for rewrite in self.rewrites))


def _reachable(start: str, links: Mapping[str, list[tuple[str, ...]]]) -> list[str]:
    found, seen = [start], {start}
    for name in found:
        for group in links.get(name, ()):
            fresh = [linked for linked in group if linked not in seen]
            seen.update(fresh)
            found += fresh
    return found
