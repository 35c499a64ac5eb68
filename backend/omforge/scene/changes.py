"""Which boxes to mark as removed or added."""

import onnx_ir as ir

from omforge.model.graphs import name_of, walk
from omforge.model.record import RewriteRecord
from omforge.views.scene import Changes


def changes_in(record: RewriteRecord, source: ir.Model) -> Changes:
    """Nodes that came and went between the two graphs are in neither, and are left out."""
    original = {name_of(node) for node in walk(source.graph)}
    removed = {name: rewrite.rule for rewrite in record.rewrites for name in rewrite.removed}
    added = {name: rewrite.rule for rewrite in reversed(record.rewrites) for name in rewrite.added}
    return Changes(
        removed={name: rule for name, rule in removed.items() if name in original},
        added={name: rule for name, rule in added.items() if name not in original and name not in removed},
    )
