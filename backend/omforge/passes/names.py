"""Names in settings are the source model's. Check them, and say what they are called once it is prepared."""

from collections.abc import Collection, Iterator

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, SettingsError, Severity
from omforge.model.record import RewriteRecord
from omforge.passes.rescale import factors_in
from omforge.passes.unknown_names import unknown_name
from omforge.settings.kinds.scalars import types_by_output
from omforge.settings.options import Settings
from omforge.settings.side_files.names import named_nodes
from omforge.settings.typed_text import listing

# These say something about one operator's ports or kernel, which would not be true of a node fused from it.
_TIED_TO_THE_OPERATOR = ("customize_dtypes", "op_precision_mode")


def nodes_named(settings: Settings, option: str, nodes: Collection[str]) -> frozenset[str]:
    """An entry that ends in a slash stands for the whole scope."""
    found: set[str] = set()
    for entry in getattr(settings, option):
        in_scope = [name for name in nodes if name.startswith(entry)] if entry.endswith("/") else []
        if entry not in nodes and not in_scope:
            raise SettingsError(unknown_name(option, "node", entry, sorted(nodes)))
        found.update(in_scope or [entry])
    return frozenset(found)


def pinned_by_side_files(settings: Settings) -> frozenset[str]:
    named = named_nodes(settings)
    return frozenset(name for option in _TIED_TO_THE_OPERATOR for name in named.get(option, ()))


def side_file_problems(settings: Settings, record: RewriteRecord) -> Iterator[Diagnostic]:
    """Only warnings: a name that the source lacks may be one that atc gives during its own fusion."""
    for option, names in named_nodes(settings).items():
        unknown = [name for name in names if name not in record.source_nodes]
        for name in unknown[:10]:
            yield unknown_name(option, "node", name, sorted(record.source_nodes), Severity.WARNING)
        if gone := [name for name in names if not record.successors(name)]:
            yield Diagnostic(
                severity=Severity.NOTE,
                code="graph.named-node-removed",
                summary=f"The {option} file names {listing(gone)}, which the prepared model does without.",
                cause="Nothing of that is left to run on the chip, so the bundle's copy leaves it out.",
                option=option,
                nodes=tuple(gone),
            )


def translated(settings: Settings, model: ir.Model, record: RewriteRecord) -> Settings:
    """The settings for the prepared model: its names, and none of the edits that it already has."""
    inputs = {value.name for value in model.graph.inputs}
    outputs = dict(zip(settings.out_nodes, model.graph.outputs, strict=False))
    by_port = any(":" in entry for entry in outputs)
    entries = {entry: _port(value) if by_port else entry for entry, value in outputs.items()}
    changes: dict[str, object] = {
        "cut_inputs": (),
        "node_attributes": {},
        "input_values": {},
        "samples": None,
        "rescale": {},
        "input_ranges": {name: bounds for name, bounds in settings.input_ranges.items() if name in inputs},
        "out_nodes": tuple(entries.values()),
    }
    factors = factors_in(record)
    for option in ("keep_nodes", "fp16_nodes", "fp32_nodes"):
        named = nodes_named(settings, option, record.source_nodes | factors)
        found = {name for source in named for name in record.successors(source)}
        changes[option] = tuple(sorted(found - (factors - named)))
    if settings.output_type and (types := types_by_output(settings.output_type)):
        changes["output_type"] = ";".join(f"{entries.get(key, key)}:{dtype}" for key, dtype in types.items())
    return settings.updated(changes)


def _port(value: ir.Value) -> str:
    node = value.producer()
    return f"{value.name}:0" if node is None else f"{node.name}:{value.index()}"
