"""A rule that has to see the whole graph at once, and edits it in place."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

from omforge.passes.editor import Editor

Rewriter = Callable[[Editor], None]


@dataclass(frozen=True)
class GraphRule:
    name: str
    rewrite: Rewriter
    opt_in: bool = False
    lossy: bool = False

    @property
    def summary(self) -> str:
        return " ".join((inspect.getdoc(self.rewrite) or "").partition("\n\n")[0].split())


def graph_rule(name: str, *, opt_in: bool = False, lossy: bool = False) -> Callable[[Rewriter], GraphRule]:
    return lambda rewrite: GraphRule(name, rewrite, opt_in or lossy, lossy)
