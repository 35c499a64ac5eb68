"""The inspector's page for a whole model, and any page's sections as plain text."""

from collections.abc import Iterable

from omforge.settings.model_summary import ModelSummary, Port
from omforge.views.details import Entry, Link, NodeDetails, Section, size_text
from omforge.views.scene import Family, port_id, shape_text


def summary_page(name: str, summary: ModelSummary) -> NodeDetails:
    opsets = ", ".join(f"{domain} {version}".strip() for domain, version in summary.opsets.items())
    facts = {
        "Nodes": f"{sum(summary.operators.values()):,}",
        "Weights": size_text(summary.weight_bytes),
        "Opset": opsets,
        "Made by": summary.producer,
    }
    sections = (
        Section("Overview", tuple(Entry(label, value=value) for label, value in facts.items() if value)),
        Section("Inputs", _ports(Family.INPUT, summary.inputs)),
        Section("Outputs", _ports(Family.OUTPUT, summary.outputs)),
        Section("Operators", tuple(Entry(op, value=f"{count:,}") for op, count in summary.operators.items())),
    )
    hint = "Select a node to see its details."
    return NodeDetails("Model", name, hint, tuple(section for section in sections if section.entries))


def section_text(section: Section) -> str:
    lines = []
    for entry in section.entries:
        note = f"({entry.note})" if entry.note and entry.value else entry.note
        parts = (entry.name, entry.value, note, ", ".join(link.label for link in entry.links))
        said = " ".join(part for part in parts if part)
        lines.append(f"{entry.label} = {said}" if entry.label else said)
    return "\n".join(lines)


def _ports(family: Family, ports: Iterable[Port]) -> tuple[Entry, ...]:
    return tuple(
        Entry(
            port.name,
            value=port.dtype if port.shape is None else f"{port.dtype} {shape_text(port.shape)}",
            links=(Link("show in the graph", port_id(family, port.name)),),
        )
        for port in ports
    )
