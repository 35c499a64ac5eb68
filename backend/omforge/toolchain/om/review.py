"""Everything that the window shows of a finished build, or of an .om opened by itself."""

from pathlib import Path
from typing import NamedTuple

from omforge.toolchain.logs.source_map import SourceMap
from omforge.toolchain.om.compare import compare_with_plan
from omforge.toolchain.om.diagram import compiled_diagram
from omforge.toolchain.om.read import read_om
from omforge.toolchain.om.summary import summarise
from omforge.views.comparison import PlanComparison
from omforge.views.compiled import CompiledSummary
from omforge.views.diagram import Categories, Diagram
from omforge.views.plan import Plan
from omforge.views.progress import Progress


class Review(NamedTuple):
    diagram: Diagram
    colourings: list[Categories]
    summary: CompiledSummary
    comparison: PlanComparison | None


def review(om: Path, source_map: SourceMap, plan: Plan | None, progress: Progress) -> Review:
    """`source_map` and `plan` are those of the bundle that `om` was built from, if it is known."""
    model = read_om(om, progress)
    comparison = compare_with_plan(model, plan, source_map) if plan else None
    return Review(*compiled_diagram(model, source_map, progress), summarise(model), comparison)
