"""The forecast on the graph: colours, and a section for the inspector."""

from collections.abc import Callable

from omforge.views.details import Entry
from omforge.views.diagram import Amounts, Categories, Colouring
from omforge.views.forecast import ERROR_COLOURING, Comparison, Forecast, Harm, NodeAccuracy, figure, percent

TITLE = "Accuracy (predicted)"


def colourings(forecast: Forecast) -> list[Colouring]:
    if forecast.comparison is None:
        return []
    harm = {node.node: str(node.harm) for node in forecast.comparison.nodes if node.harm}
    found: list[Colouring] = [_errors(ERROR_COLOURING, forecast.comparison)]
    if forecast.mend:
        found.append(_errors(f"{ERROR_COLOURING} once mended", forecast.mend.comparison))
    return [*found, Categories("Overflow", harm, (Harm.HARMFUL, Harm.HARMLESS))] if harm else found


def entries(forecast: Forecast) -> Callable[[str], list[Entry]]:
    def by_name(comparison: Comparison | None) -> dict[str, NodeAccuracy]:
        return {node.node: node for node in comparison.nodes} if comparison else {}

    planned, mended = (
        by_name(forecast.comparison),
        by_name(forecast.mend.comparison if forecast.mend else None),
    )

    def of(name: str) -> list[Entry]:
        if (node := planned.get(name)) is None:
            return []
        counts = {"Overflow": node.overflow, "Underflow": node.underflow, "NaN": node.nan}
        found = [
            Entry(
                "Error", value=percent(node.error), note=node.harm and f"What is lost here is {node.harm}."
            ),
            Entry("Cosine", value=figure(node.cosine, ".6f")),
            Entry("Largest error", value=figure(node.largest_error)),
            *(Entry(label, value=f"{count:,} elements") for label, count in counts.items() if count),
        ]
        if after := mended.get(name):
            found.append(Entry("Once mended", value=f"{percent(after.error)} {after.dtype}".strip()))
        return found

    return of


def _errors(name: str, comparison: Comparison) -> Amounts:
    """Past 100%, wrong is wrong."""
    errors = {
        node.node: 100 * min(1.0, 1.0 if node.error is None else node.error) for node in comparison.nodes
    }
    return Amounts(name, errors, unit="%")
