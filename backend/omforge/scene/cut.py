"""What the user's cuts leave of the source graph."""

from collections.abc import Collection

from omforge.scene.blocks.tree import Tree
from omforge.settings.model_summary import ModelSummary
from omforge.views.scene import Family, port_id
from omforge.views.viewer import Mark


def cut_marks(
    tree: Tree, before: ModelSummary, after: ModelSummary, gone: Collection[str]
) -> dict[str, Mark]:
    """By item. `gone` are the nodes that the cuts leave out."""
    marks: dict[str, Mark] = {}
    is_gone = False
    for item in reversed(tree.items):
        # The input of a subgraph is no node, and shares the fate of those that follow it.
        is_gone = item.origins[0] in gone if item.origins else is_gone and item.scope is not None
        if is_gone:
            marks[item.id] = Mark.CUT_AWAY
    for family, old, new in (
        (Family.INPUT, before.inputs, after.inputs),
        (Family.OUTPUT, before.outputs, after.outputs),
    ):
        had, has = {port.name for port in old}, {port.name for port in new}
        marks.update((port_id(family, name), Mark.CUT_AWAY) for name in had - has)
        marks.update((tree.id_of(tree.maker[name]), Mark.CUT) for name in has - had if name in tree.maker)
    return marks
