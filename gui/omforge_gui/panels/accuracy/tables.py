"""The forecast's tables: outputs, nodes and precision modes."""

import math
from collections.abc import Sequence

from omforge.views.forecast import Forecast, Harm, ModeTrial, NodeAccuracy, OutputAccuracy, figure, percent
from omforge_gui.panels.plan.table import Rows, Table

_DISTANCES = ("Error", "Cosine", "Largest error")
_COUNTS = ("Overflow", "Underflow", "NaN")
_FIGURES = frozenset({*_DISTANCES, *_COUNTS, "Once mended", "Planned time"})
MENDED_COLUMN = 1 + len(_DISTANCES)


def output_table() -> Table:
    return Table("Outputs", ("Output", *_DISTANCES, "Once mended", "Verdict"), _FIGURES)


def node_table() -> Table:
    return Table("Worst nodes", ("Node", "Operator", "Effect", *_DISTANCES, *_COUNTS, "Type"), _FIGURES)


def mode_table() -> Table:
    return Table("Precision modes", ("Mode", "Cosine", "Planned time", "Verdict"), _FIGURES)


def output_rows(forecast: Forecast) -> Rows:
    outputs = forecast.comparison.outputs if forecast.comparison else ()
    mended = forecast.mend.comparison.outputs if forecast.mend else ()

    def cells(at: int) -> tuple[str, ...]:
        verdict = "right" if outputs[at].passed else "wrong unless mended" if mended else "wrong"
        return (
            outputs[at].name,
            *_distances(outputs[at]),
            percent(mended[at].error) if mended else "",
            verdict,
        )

    def number(at: int, heading: str) -> float:
        if heading in _DISTANCES:
            return _distance(outputs[at], heading)
        return _distance(mended[at], "Error") if mended else 0.0

    return Rows(
        range(len(outputs)),
        cells,
        number,
        lambda at: outputs[at].name,
        lambda at: None if outputs[at].passed else "Verdict",
    )


def node_rows(forecast: Forecast) -> Rows:
    assert forecast.comparison
    nodes, first = forecast.comparison.nodes, forecast.comparison.first_wrong
    kept = frozenset(forecast.mend.nodes if forecast.mend else ())
    rescaled = frozenset(forecast.mend.rescaled if forecast.mend else ())
    positions = {node.node: at for at, node in enumerate(nodes)}

    def cells(at: int) -> tuple[str, ...]:
        node = nodes[at]
        effects = (
            "first wrong" if node.node == first else node.harm,
            "needs fp32" if node.node in kept else "rescaled" * (node.node in rescaled),
        )
        counts = (f"{count:,}" if count else "" for count in _counts(node))
        return node.node, node.op, ", ".join(filter(None, effects)), *_distances(node), *counts, node.dtype

    def number(at: int, heading: str) -> float:
        return (
            _counts(nodes[at])[_COUNTS.index(heading)]
            if heading in _COUNTS
            else _distance(nodes[at], heading)
        )

    return Rows(
        [positions[node.node] for node in forecast.comparison.worst_nodes(len(nodes))],
        cells,
        number,
        lambda at: nodes[at].node,
        lambda at: "Node" if nodes[at].harm is Harm.HARMFUL else None,
    )


def mode_rows(trials: Sequence[ModeTrial]) -> Rows:
    fastest = min((trial.time_us for trial in trials if trial.time_us), default=None)

    def cells(at: int) -> tuple[str, ...]:
        trial = trials[at]
        if trial.obstacle:
            return trial.mode, "", "", trial.obstacle
        time = f"{trial.time_us / fastest:.2f} ×" if trial.time_us and fastest else "unknown"
        return trial.mode, figure(trial.cosine, ".6f"), time, "right" if trial.passed else "wrong"

    def number(at: int, heading: str) -> float:
        return (trials[at].cosine or -math.inf) if heading == "Cosine" else (trials[at].time_us or math.inf)

    return Rows(
        range(len(trials)),
        cells,
        number,
        lambda at: trials[at].obstacle or "The planned time is against that of the fastest mode.",
        lambda at: None if trials[at].passed else "Verdict",
    )


def _counts(node: NodeAccuracy) -> tuple[int, int, int]:
    return node.overflow, node.underflow, node.nan


def _distances(found: NodeAccuracy | OutputAccuracy) -> tuple[str, str, str]:
    return percent(found.error), figure(found.cosine, ".6f"), figure(found.largest_error)


def _distance(found: NodeAccuracy | OutputAccuracy, heading: str) -> float:
    number = (found.error, found.cosine, found.largest_error)[_DISTANCES.index(heading)]
    return (-math.inf if heading == "Cosine" else math.inf) if number is None else number
