"""One sweep: shapes, constants and rewrites advance together from a worklist, so time grows linearly."""

from collections import deque
from collections.abc import Iterable, Sequence

import onnx_ir as ir

from omforge.model.graphs import name_of, subgraphs, use_count, walk
from omforge.passes.editor import Editor
from omforge.passes.rule import ANY_OPERATOR, Declined, Rule, Switchable, operator_key
from omforge.passes.splice import Change, discard_built, is_dead, replace
from omforge.passes.twins import Twins
from omforge.views.progress import Progress, ProgressEvent, Stage

DROP_DEAD = "drop-dead-node"
MAX_GENERATIONS = 200  # rules that undo each other stop here, with a graph that is still right
_FEW_READERS = 3  # a value that is left with this many readers may let one of them fuse with its producer


class Engine:
    """`refusals` maps a rule and a node that it declined to the reason."""

    def __init__(self, editor: Editor, progress: Progress) -> None:
        self.editor, self.progress = editor, progress
        self.refusals: dict[tuple[str, str], str] = {}
        self._stale = set(editor.graph)
        self._twins = Twins(editor)
        self._generation: dict[ir.Node, int] = {}
        self._stems: dict[str, str] = {}
        self._queue: deque[ir.Node] = deque()
        self._queued: set[ir.Node] = set()
        self._switched_off = set(editor.settings.disabled_rules)

    def enabled(self, rule: Switchable) -> bool:
        asked_for = not rule.opt_in or rule.name in self.editor.settings.enabled_rules
        return asked_for and rule.name not in self._switched_off

    def sweep(self, stage: Stage, rules: Sequence[Rule], tidy: Sequence[Rule] = ()) -> None:
        """Try `rules` on every node until none applies. `tidy` rules get only what that disturbs."""
        main, both = (
            _RuleIndex(filter(self.enabled, rules)),
            _RuleIndex(filter(self.enabled, (*rules, *tidy))),
        )
        nodes = list(walk(self.editor.graph))
        self._queue, self._queued = deque(nodes), set(nodes)
        self._disturbed: set[ir.Node] = set()
        unseen = set(nodes)
        for visits, node in enumerate(self._drain()):
            unseen.discard(node)
            if visits % 64 == 0:
                self.progress(ProgressEvent(stage, len(nodes) - len(unseen), len(nodes), "nodes"))
            if node.graph is not None:
                self._visit(node, both if node in self._disturbed else main)

    def _drain(self) -> Iterable[ir.Node]:
        while self._queue:
            node = self._queue.popleft()
            self._queued.discard(node)
            yield node

    def _visit(self, node: ir.Node, rules: "_RuleIndex") -> None:
        editor = self.editor
        editor.root_name = self._stems.get(name := name_of(node), name)
        if DROP_DEAD not in self._switched_off and is_dead(editor, node):
            self._apply(DROP_DEAD, node, ())
            return
        if node in self._stale:
            self._stale.discard(node)
            if editor.analysis.infer(node):
                self._revisit((reader for value in node.outputs for reader in value.consumers()), stale=True)
        if name in editor.pinned or node in editor.analysis.faults:
            return
        if self._generation.get(node, 0) < MAX_GENERATIONS and not self._try(rules[node], node):
            self._merge_twin(node)

    def _try(self, rules: Sequence[Rule], node: ir.Node) -> bool:
        """Applies the first rule that matches."""
        editor = self.editor
        for rule in rules:
            outcome = rule.rewrite(node, editor)
            if isinstance(outcome, Declined):
                self.refusals[rule.name, name_of(node)] = outcome.reason
            elif outcome is not None:
                self.refusals.pop((rule.name, name_of(node)), None)
                if self._apply(rule.name, node, [outcome] if isinstance(outcome, ir.Value) else outcome):
                    return True
            if editor.built:
                discard_built(editor)
        return False

    def _merge_twin(self, node: ir.Node) -> None:
        for rule, results in self._twins.find(node):
            if rule not in self._switched_off and self._apply(rule, node, results):
                return

    def _apply(self, rule: str, node: ir.Node, results: Sequence[ir.Value | None]) -> bool:
        change = replace(self.editor, rule, node, results)
        if change is not None:
            self._follow(node, change)
        return change is not None

    def _follow(self, root: ir.Node, change: Change) -> None:
        added = list(walk(change.added))
        for node in added:
            self._generation[node] = self._generation.get(root, 0) + 1
            self._stems.setdefault(name_of(node), self.editor.root_name)
            self._twins.inherit_place(node, root)
        self._disturbed.update(added)
        self._queued.update(added)
        self._queue.extendleft(reversed(added))
        self._revisit(change.rewired, stale=True)
        for value in change.freed:
            if use_count(value) <= _FEW_READERS:
                self._revisit(value.consumers())
                if (producer := value.producer()) and (len(producer.outputs) > 1 or subgraphs(producer)):
                    self._revisit([producer])

    def _revisit(self, nodes: Iterable[ir.Node], *, stale: bool = False) -> None:
        for node in nodes:
            self._disturbed.add(node)
            if stale:
                self._stale.add(node)
            if node not in self._queued:
                self._queued.add(node)
                self._queue.append(node)


class _RuleIndex:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules = list(rules)
        self._by_operator: dict[str, list[Rule]] = {}

    def __getitem__(self, node: ir.Node) -> list[Rule]:
        key = operator_key(node)
        if key not in self._by_operator:
            self._by_operator[key] = [
                r for r in self._rules if not r.operators.isdisjoint((key, ANY_OPERATOR))
            ]
        return self._by_operator[key]
