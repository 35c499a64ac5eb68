"""What can be wrong in a table file. Whether a node exists is left to those who hold the model."""

import re
from collections.abc import Iterator, Sequence

from omforge.diagnostics import Severity
from omforge.settings.side_files.kinds import CUSTOMIZE_DTYPES, FUSION_SWITCHES, MIX_LIST
from omforge.settings.side_files.known_names import (
    ALWAYS_ON_PASSES,
    ASCEND_TYPE_OF,
    ASCEND_TYPES,
    GRAPH_PASSES,
    PASSES,
    UB_PASSES,
)
from omforge.settings.side_files.line_formats import BOTH_FAMILIES, COMMENT
from omforge.settings.side_files.table import PASS, TYPE, Row, SideFile
from omforge.settings.side_files.text import Finding
from omforge.settings.typed_text import quote

_TYPE_NAME = re.compile(r"[A-Z][a-zA-Z0-9]*")
_PASS_NAME = re.compile(r"\w+", re.ASCII)
_PASS_SPELLINGS = {name.lower(): name for name in PASSES}
_TYPE_SPELLINGS = {name.lower(): name for name in ASCEND_TYPES}
_FAMILY_OF = dict.fromkeys(GRAPH_PASSES, "GraphFusion") | dict.fromkeys(UB_PASSES, "UBFusion")


def check_rows(kind: SideFile, rows: Sequence[Row], product: str | None = None) -> list[list[Finding]]:
    """The findings of each row in turn. `product` is the chip's family of products, where known."""
    findings = []
    first: dict[tuple[str, str], Row] = {}
    for row in rows:
        found = [*_check_values(kind, row), *_check_name(kind, row, product)]
        earlier = (first.setdefault(subject, row) for subject in _subjects(kind, row))
        if rivals := [other for other in earlier if _disagree(kind, other, row)]:
            found.append(_conflict(kind, rivals[0], row))
        findings.append(found)
    return findings


def _warning(row: Row, code: str, summary: str, fix: str) -> Finding:
    return Finding(code, summary, fix, row.line, Severity.WARNING)


def _check_values(kind: SideFile, row: Row) -> Iterator[Finding]:
    for column, cell in zip(kind.columns, row.cells, strict=True):
        wrong = [word for word in column.words(cell) if word not in column.choices]
        if column.choices and wrong:
            summary = f"{column.title} cannot be {quote(wrong[0])}."
            yield Finding("side-file.value", summary, f"Allowed: {', '.join(column.choices)}.", row.line)
    if kind is CUSTOMIZE_DTYPES and not any(row.values):
        summary = "The entry sets no data type."
        yield Finding("side-file.value", summary, "Give input types, output types or both.", row.line)


def _check_name(kind: SideFile, row: Row, product: str | None) -> Iterator[Finding]:
    if not row.name:
        summary = f"{kind.columns[1].title} is empty."
        yield Finding("side-file.name", summary, "Fill it in, or remove the entry.", row.line)
    elif kind.name_kind(row) == TYPE:
        yield from _check_type(row)
    elif kind.name_kind(row) == PASS:
        yield from _check_pass(row, product)
    elif COMMENT.search(row.name):
        summary = f"{quote(row.name)} would be read as a comment."
        yield Finding("side-file.name", summary, "Rename the node, or name its type instead.", row.line)


def _check_type(row: Row) -> Iterator[Finding]:
    meant = ASCEND_TYPE_OF.get(row.name) or _TYPE_SPELLINGS.get(row.name.lower())
    if not _TYPE_NAME.fullmatch(row.name):
        fix = f"Write {meant}." if meant else "A type is a capital letter, then letters and digits: Conv2D."
        yield Finding("side-file.name", f"{quote(row.name)} is not an operator type.", fix, row.line)
    elif meant and meant != row.name:
        summary = f"atc calls the model's {row.name} nodes {meant}, so this entry would miss them."
        yield _warning(row, "side-file.onnx-type", summary, f"Write {meant}.")


def _check_pass(row: Row, product: str | None) -> Iterator[Finding]:
    meant = _PASS_SPELLINGS.get(row.name.lower(), row.name)
    family = _FAMILY_OF.get(row.name, row.scope)
    if not _PASS_NAME.fullmatch(row.name):
        fix = "A name has only letters, digits and _. A file in JSON must begin with {."
        yield Finding("side-file.name", f"{quote(row.name)} is not the name of a pass.", fix, row.line)
    elif meant != row.name:
        summary = f"atc would ignore {row.name}, because case matters."
        yield _warning(row, "side-file.no-effect", summary, f"Write {meant}.")
    elif row.name in ALWAYS_ON_PASSES and row.values == ("off",):
        summary = f"This file cannot turn {row.name} off."
        yield _warning(row, "side-file.no-effect", summary, "Remove the entry.")
    elif row.scope not in (family, BOTH_FAMILIES):
        summary = f"{row.name} is not a {row.scope} pass."
        yield _warning(row, "side-file.no-effect", summary, f"Move it to {family}.")
    elif family == "UBFusion" and product == "950":
        yield _warning(row, "side-file.no-effect", "Ascend 950 has no UB fusion.", "Remove the entry.")


def _subjects(kind: SideFile, row: Row) -> list[tuple[str, str]]:
    """What the row decides. Two rows that share a subject must agree."""
    if kind is FUSION_SWITCHES and row.scope == BOTH_FAMILIES:
        return [("GraphFusion", row.name), ("UBFusion", row.name)]
    if kind is MIX_LIST and row.values == ("to-add",):
        return [(row.scope, row.name), ("its list", row.name)]
    return [(row.scope, row.name)]


def _disagree(kind: SideFile, first: Row, second: Row) -> bool:
    return first.values != second.values or (kind is MIX_LIST and first.scope != second.scope)


def _conflict(kind: SideFile, first: Row, row: Row) -> Finding:
    place = f"on line {first.line}" if first.line else "above"
    summary = f"{quote(row.name)} is set otherwise {place}."
    if kind.first_entry_wins:
        return _warning(row, "side-file.repeated", summary, "atc uses the first; remove one of the two.")
    return Finding("side-file.repeated", summary, "Remove one of the two.", row.line)
