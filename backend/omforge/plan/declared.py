"""Sizes after a custom operator, going by what the source model declares of its results.

The passes cannot believe those: an exporter writes down the sizes of its one example, and a rewrite that
rested on them could change the results. A prediction can, as long as the inputs are the file's own.
"""

from collections.abc import Iterator

import onnx_ir as ir

from omforge.model.analysis.dims import Dim
from omforge.model.analysis.facts import Facts
from omforge.model.analysis.operators import schema_of
from omforge.model.analysis.vendor_operators import is_vendor_operator
from omforge.model.graphs import name_of
from omforge.model.summary import real_inputs
from omforge.plan.sizes import stated_facts


def declared_results(prepared: ir.Graph, source: ir.Graph) -> dict[ir.Value, Facts]:
    """For each result of a custom operator whose every size is declared, as a number or an input's size."""
    wanted = {
        name_of(value): value
        for node in prepared
        if node.domain and schema_of(node) is None and not is_vendor_operator(node)
        for value in node.outputs
        if stated_facts(value).static_shape is None
    }
    if not wanted:
        return {}
    sizes: dict[Dim, Dim] = {}
    for own, now in _input_sizes(prepared, source):
        if isinstance(own, int):
            if own != now:
                return {}
        elif own.text != "?" and sizes.setdefault(own, now) != now:
            return {}
    found = {}
    for value in (value for node in source for value in node.outputs if value.name in wanted):
        stated = stated_facts(value)
        # Exporters write an empty shape for an unknown one.
        if stated.shape and all(
            size in sizes or (isinstance(size, int) and size > 0) for size in stated.shape
        ):
            shape = tuple(sizes.get(size, size) for size in stated.shape)
            found[wanted[name_of(value)]] = Facts(stated.dtype, shape)
    return found


def _input_sizes(prepared: ir.Graph, source: ir.Graph) -> Iterator[tuple[Dim, Dim]]:
    """Each as the file has it, and as it is now."""
    shapes = {value.name: stated_facts(value).shape for value in real_inputs(prepared)}
    for value in real_inputs(source):
        yield from zip(stated_facts(value).shape or (), shapes.get(value.name) or (), strict=False)
