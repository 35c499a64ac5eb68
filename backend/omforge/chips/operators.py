"""Which operators atc's ONNX parser has a plugin for, and at which opsets.

The parser looks a node up by its domain, the version at which the model imports that domain, and its type,
with no fallback to a nearby version. docs/legalize.md gives the table's sources and age.
"""

import csv
import pkgutil
from functools import cache

PARSER_OPSETS = range(11, 19)


def plugin_opsets(op_type: str, domain: str = "") -> frozenset[int] | None:
    """Empty for an operator that is known to have no plugin; None for one that the table does not know."""
    return _plugins().get((domain, op_type))


def has_plugin(op_type: str, opset: int, domain: str = "") -> bool:
    return opset in (plugin_opsets(op_type, domain) or ())


@cache
def _plugins() -> dict[tuple[str, str], frozenset[int]]:
    table = (pkgutil.get_data("omforge_resources", "operators.csv") or b"").decode("utf-8")
    rows = csv.DictReader(table.splitlines())
    return {(row["domain"], row["operator"]): _opsets(row["opsets"]) for row in rows}


@cache
def _opsets(spans: str) -> frozenset[int]:
    ends = [span.split("-") for span in spans.split()]
    return frozenset(opset for end in ends for opset in range(int(end[0]), int(end[-1]) + 1))
