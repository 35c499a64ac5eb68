"""Which operators atc's ONNX parser has a plugin for, at which opsets, and the forms that it mishandles.

The parser looks a node up by its domain, the version at which the model imports that domain, and its type,
with no fallback to a nearby version. docs/legalize.md gives the table's sources and age.
"""

import csv
import re
from collections.abc import Mapping
from enum import StrEnum
from functools import cache

from msgspec import Struct

from omforge.chips.resources import table_lines

PARSER_OPSETS = range(11, 19)


class Effect(StrEnum):
    REFUSED = "refused"
    IGNORED = "ignored"
    DOUBTED = "doubted"  # ruled out by an old list, or by the kernel and not the parser


class Limit(Struct, frozen=True):
    """`when` holds terms that must all be true: `a` (given), `!a`, `a=x|y`, `a!=x|y`, `a<n`, `a>n`, `a%n`."""

    when: str
    effect: Effect
    form: str

    def applies(self, properties: Mapping[str, object]) -> bool:
        """`properties` are a node's attributes and its numbers of `inputs`, `outputs` and `spatial_axes`."""
        return all(_holds(term, properties) for term in self.when.split())


def plugin_opsets(op_type: str, domain: str = "") -> frozenset[int] | None:
    """Empty for an operator that is known to have no plugin; None for one that the table does not know."""
    return _plugins().get((domain, op_type))


def has_plugin(op_type: str, opset: int, domain: str = "") -> bool:
    return opset in (plugin_opsets(op_type, domain) or ())


@cache
def parser_limits(op_type: str) -> tuple[Limit, ...]:
    rows = (row for row in _rows("parser_limits.csv") if op_type in row["operators"].split())
    return tuple(Limit(row["when"], Effect(row["effect"]), row["form"]) for row in rows)


def _holds(term: str, properties: Mapping[str, object]) -> bool:
    if term.startswith("!"):
        return term[1:] not in properties
    name, *comparison = re.split("(!=|[=<>%])", term)
    if name not in properties or not comparison:
        return name in properties
    actual, (test, operand) = properties[name], comparison
    if "=" in test:
        return (str(actual) in operand.split("|")) == (test == "=")
    limit = int(operand)
    return isinstance(actual, int) and (
        actual < limit if test == "<" else actual > limit if test == ">" else actual % limit == 0
    )


@cache
def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(table_lines(name)))


@cache
def _plugins() -> dict[tuple[str, str], frozenset[int]]:
    return {(row["domain"], row["operator"]): _opsets(row["opsets"]) for row in _rows("operators.csv")}


@cache
def _opsets(spans: str) -> frozenset[int]:
    ends = [span.split("-") for span in spans.split()]
    return frozenset(opset for end in ends for opset in range(int(end[0]), int(end[-1]) + 1))
