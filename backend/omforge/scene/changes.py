"""What the passes did to each node of the two graphs, read from the rewrite record."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, cached_property

from omforge.model.record import RewriteRecord
from omforge.passes.catalogue import rule_infos
from omforge.passes.edits import CUT
from omforge.passes.overrides import OVERRIDE
from omforge.passes.working_copy import LIFT_CONSTANT
from omforge.views.scene import Graph
from omforge.views.viewer import Firing, Mark

# The record also holds these, which no setting can switch off.
_NOT_RULES = {
    LIFT_CONSTANT: "Stores the value of a Constant node as a weight.",
    CUT: "Leaves out what the outputs that you chose do not need.",
    OVERRIDE: "Gives a node the attributes that you set.",
}


@cache
def summary_of(rule: str) -> str:
    return next((info.summary for info in rule_infos() if info.name == rule), _NOT_RULES.get(rule, ""))


class Changes:
    """Nodes that came and went between the two graphs are in neither, and count for those that are."""

    def __init__(self, record: RewriteRecord, prepared: Iterable[str]) -> None:
        self.record = record
        self._prepared = frozenset(prepared)

    @cached_property
    def marks(self) -> dict[Graph, dict[str, Mark]]:
        source: dict[str, Mark] = {}
        prepared: dict[str, Mark] = {}
        for rewrite in self.record.rewrites:
            # A twin that takes over another's readers is itself as it was.
            new = [n for n in rewrite.added if n in rewrite.removed or not self._was_there(n, prepared)]
            if not new:
                mark = Mark.REMOVED
            elif (
                len(rewrite.removed) >= 2 * len(new)
                or prepared.get(next(iter(rewrite.removed), "")) is Mark.FUSED
            ):
                mark = Mark.FUSED
            else:
                mark = Mark.CHANGED
            for name in rewrite.removed:
                if name in self.record.source_nodes and (name not in source or mark is not Mark.CHANGED):
                    source[name] = mark
            for name in new:
                prepared[name] = Mark.ADDED if mark is Mark.CHANGED and name not in rewrite.removed else mark
        return {
            Graph.SOURCE: source,
            Graph.PREPARED: {name: mark for name, mark in prepared.items() if name in self._prepared},
        }

    def touched_by(self, rule: str, graph: Graph) -> set[str]:
        """The nodes of that graph which led to the rule's rewrites, or followed from them."""
        forwards = graph is not Graph.SOURCE
        found: set[str] = set()
        for rewrite in self.record.rewrites if forwards else reversed(self.record.rewrites):
            near, far = (rewrite.removed, rewrite.added) if forwards else (rewrite.added, rewrite.removed)
            if rewrite.rule == rule or not found.isdisjoint(near):
                found.update(far)
        return found & (self._prepared if forwards else self.record.source_nodes)

    @cached_property
    def firings(self) -> tuple[Firing, ...]:
        sums: dict[str, Counter[str]] = defaultdict(Counter)
        for rule, removed, added in self.record.rewrites:
            sums[rule].update(times=1, removed=len(removed), added=len(added))
        return tuple(
            Firing(rule, own["times"], own["removed"], own["added"], summary_of(rule))
            for rule, own in sums.items()
        )

    def _was_there(self, name: str, made: dict[str, Mark]) -> bool:
        return name in made or name in self.record.source_nodes
