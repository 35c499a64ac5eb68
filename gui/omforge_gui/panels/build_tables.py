"""What the Build panel lists, as plain tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from omforge.views.build_results import BuildResults, Precheck, Tuning
from omforge.views.comparison import Measure, PlanComparison
from omforge.views.units import size_text

_MEASURES = ("Predicted", "Built", "Difference")


class Row(NamedTuple):
    """`node` is the source node that the row leads to."""

    cells: tuple[str, ...]
    node: str = ""


@dataclass(frozen=True)
class Table:
    """The last `figures` columns hold numbers."""

    title: str
    caption: str
    headings: tuple[str, ...]
    rows: list[Row]
    figures: int = 0


def comparison_tables(comparison: PlanComparison) -> Iterator[Table]:
    rows = list(map(_measure, comparison.totals))
    yield Table("Against the plan", comparison.text, ("Measure", *_MEASURES), rows, 3)
    caption = "A fused kernel counts under one of its members' types, and atc may pick another than we do."
    yield Table("Kernels", caption, ("Type", *_MEASURES), list(map(_measure, comparison.kernels)), 3)
    rows = [
        Row((one.node, one.op, one.predicted, one.built), next(iter(one.source_nodes), ""))
        for one in comparison.differences
    ]
    caption = "These run on another engine, or fused otherwise." if rows else "Every node runs as predicted."
    yield Table(f"Differences ({len(rows):,})", caption, ("Node", "Operator", "Predicted", "Built"), rows)


def result_tables(results: BuildResults) -> Iterator[Table]:
    if results.precheck:
        yield _precheck(results.precheck)
    if fusions := results.fusions:
        rows = [
            Row(
                (
                    one.name,
                    "buffer" if one.buffer else "graph",
                    *map(_count, (one.matched, one.applied, one.from_bank)),
                )
            )
            for one in fusions
        ]
        caption = (
            f"{sum(one.applied > 0 for one in fusions):,} of the {len(fusions):,} passes listed took effect."
        )
        yield Table("Fusions", caption, ("Pass", "Kind", "Matched", "Applied", "From bank"), rows, 3)
    if results.tunings:
        headings = ("Job", "Result", "Before", "After", "Gain", "Took", "Banked")
        yield Table(
            "Tuning", "Measured by aoe on the device.", headings, list(map(_tuning, results.tunings)), 5
        )
    if results.problems:
        rows = [Row((problem.summary, problem.cause)) for problem in results.problems]
        yield Table("Not shown", "The files are in the bundle's atc-output folder.", ("File", "Why"), rows)


def _precheck(precheck: Precheck) -> Table:
    rows = [Row((one.name, one.op, one.reason), next(iter(one.nodes), "")) for one in precheck.refused]
    caption = f"atc's check of names and plugins refused {len(rows):,} of {precheck.total:,} nodes."
    return Table(f"Precheck ({len(rows):,})", caption, ("Node", "Operator", "Reason"), rows)


def _tuning(tuning: Tuning) -> Row:
    before, after = ("" if ms is None else f"{ms:,.3f} ms" for ms in (tuning.before_ms, tuning.after_ms))
    took = "" if tuning.seconds is None else f"{tuning.seconds:,.0f} s"
    return Row(
        (tuning.job, tuning.result, before, after, tuning.improvement, took, _count(tuning.bank_added))
    )


def _count(number: int | None) -> str:
    return "" if number is None else f"{number:,}"


def _measure(measure: Measure) -> Row:
    text = size_text if measure.in_bytes else _count
    if measure.built is None:
        return Row((measure.name, text(measure.predicted), "not stated", ""))
    change = measure.built - measure.predicted
    difference = f"{'+' if change > 0 else '−'}{text(abs(change))}" if change else "same"
    return Row((measure.name, text(measure.predicted), text(measure.built), difference))
