"""The inspector's page for a selection in any graph, and what settings can say of that selection."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from omforge.scene.attributes import MOST_LINKS, described
from omforge.scene.blocks.group import Group, Unit, main_operators
from omforge.scene.blocks.scopes import common_scope
from omforge.scene.blocks.tree import span_of
from omforge.scene.details import DOCUMENTATION, METADATA
from omforge.scene.shading import amount_text, combined, values_on
from omforge.scene.sheet import Sheet
from omforge.views.details import Entry, Link, NodeDetails, sections_of
from omforge.views.diagram import Amounts
from omforge.views.scene import GRAPH_TITLES, PORTS, Graph, shown_name
from omforge.views.viewer import Subject

_MOST_ANNOTATED = 4


def page_of(sheet: Sheet, name: str, unit: Unit | None, sheets: Mapping[Graph, Sheet]) -> NodeDetails:
    if unit is None:
        return sheet.diagram.page("")
    if isinstance(unit, Group):
        if unit.host is None:
            return _block_page(sheet, unit, sheets.values())
        name, unit = sheet.tree.id_of(unit.host), unit.host
    page = sheet.diagram.page(name)
    if name != sheet.tree.id_of(unit):  # a constant, which is folded into that box
        return page
    own = {section.title for section in page.sections}
    added = sections_of(
        *(part for part in _annotations(sheet, unit, sheets.values()) if part[0] not in own),
        ("In other graphs", _elsewhere(sheet, unit, sheets.values())),
    )
    sections = sorted(
        (*page.sections, *added), key=lambda section: section.title in (METADATA, DOCUMENTATION)
    )
    return replace(page, sections=tuple(sections))


def subject_of(sheet: Sheet, unit: Unit | None, source: Sheet | None) -> Subject:
    if unit is None or source is None:
        return Subject()
    items = [item for index in span_of(unit) if (item := sheet.tree.items[index]).family not in PORTS]
    nodes = list(dict.fromkeys(origin for item in items for origin in item.origins))
    made = sheet.tree.makes(unit) if items else []
    tensors = tuple(tensor for tensor in made if tensor in source.tree.maker and tensor == shown_name(tensor))
    if len(nodes) != 1:
        return Subject(_as_scope(nodes, source), tensors)
    sections = source.diagram.page(nodes[0]).sections
    entries = (entry for section in sections if section.title == "Attributes" for entry in section.entries)
    attributes = {entry.label: entry.value for entry in entries if entry.value and "\n" not in entry.value}
    return Subject(tuple(nodes), tensors, attributes)


def _as_scope(nodes: list[str], source: Sheet) -> tuple[str, ...]:
    """One entry that ends in a slash, where that names just these nodes."""
    named = set(nodes)
    scope = "/".join(common_scope(tuple(name.split("/")[:-1]) for name in nodes) or ()) + "/"
    inside = (item.id for item in source.tree.items if item.id.startswith(scope))
    return (scope,) if len(scope) > 1 and named.issuperset(inside) else tuple(nodes)


def _annotations(sheet: Sheet, index: int, sheets: Iterable[Sheet]) -> Iterator[tuple[str, list[Entry]]]:
    for other in sheets:
        for title, annotation in other.annotations.items():
            theirs = other.counterparts(index, sheet)[:_MOST_ANNOTATED]
            yield title, [entry for hit in theirs for entry in annotation(other.tree.id_of(hit))]


def _elsewhere(sheet: Sheet, index: int, sheets: Iterable[Sheet]) -> Iterator[Entry]:
    for other in sheets:
        if other is not sheet:
            hits = [other.tree.items[hit] for hit in other.counterparts(index, sheet)]
            links = (Link(described(i.title, shown_name(i.id)), i.id, other.graph) for i in hits[:MOST_LINKS])
            note = f"{len(hits):,} nodes, of which the first {MOST_LINKS}" if len(hits) > MOST_LINKS else ""
            yield Entry(GRAPH_TITLES[other.graph], note=note if hits else "no node", links=tuple(links))


def _block_page(sheet: Sheet, group: Group, sheets: Iterable[Sheet]) -> NodeDetails:
    tree, span = sheet.tree, span_of(group)

    def crossing(tensor: str, word: str, ends: Iterable[int]) -> Entry:
        items = [tree.items[end] for end in ends if end not in span][:_MOST_ANNOTATED]
        links = tuple(Link(f"{word} {described(i.title, shown_name(i.id))}", i.id) for i in items)
        return Entry(shown_name(tensor), value=sheet.diagram.labels.get(tensor, ""), links=links)

    sections = sections_of(
        ("Inputs", (crossing(t, "from", [tree.maker[t]]) for t in tree.reads(group)[:MOST_LINKS])),
        ("Outputs", (crossing(t, "to", tree.readers[t]) for t in tree.makes(group)[:MOST_LINKS])),
        ("In all", _totals(sheet, span, sheets)),
        (
            "Operators",
            (Entry(op, value=f"{n:,}") for op, n in main_operators(tree.items[span.start : span.stop])),
        ),
    )
    subtitle = f"{group.caption or 'A block'}, {len(span):,} nodes. Enter opens and closes it."
    return NodeDetails(group.title, shown_name(group.id), subtitle, sections)


def _totals(sheet: Sheet, span: range, sheets: Iterable[Sheet]) -> Iterator[Entry]:
    for owner in sheets:
        for colouring in owner.colourings.values():
            if isinstance(colouring, Amounts):
                values = values_on(sheet, owner, colouring)
                if own := [value for index in span for value in values.get(index, ())]:
                    text = amount_text(combined(colouring, own), colouring.unit)
                    yield Entry(colouring.name, value=text, note="" if colouring.additive else "at most")
