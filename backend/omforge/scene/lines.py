"""The lines that leave a box: which tensors share one, and which have a label."""

from collections.abc import Container, Hashable, Mapping

from msgspec import Struct

from omforge.scene.blocks.tree import Tree
from omforge.scene.cards import Card
from omforge.views.scene import Family, Form

_MOST_APART, _MOST_LABELS = 2, 4

# By tensor, the places in a frame that it goes to.
Ways = dict[str, list[int]]


class Line(Struct, gc=False):
    """A `label` of None has no room kept for it."""

    tensors: Ways
    label: str | None = None

    @property
    def targets(self) -> tuple[int, ...]:
        return tuple({place: None for places in self.tensors.values() for place in places})


def lines_from(
    card: Card, made: Ways, frames: Container[int], tree: Tree, labels: Mapping[str, str]
) -> list[Line]:
    """Out of a closed block all side work shares a line, and a crowd has one for each way that it goes.

    What goes to one of the open `frames` stays apart, as each tensor has an inlet of its own there.
    """
    # An input's box gives its type already, and an open block's lines are labelled inside it.
    has_labels = card.family is not Family.INPUT and card.form is not Form.OPEN
    if len(made) == 1:
        return [Line(made, _label(list(made), labels) if has_labels else None)]
    sides = {tensor for tensor in made if tree.is_side_work(tree.maker[tensor])}
    crowded = len(made) - len(sides) > _MOST_APART
    bundles: dict[Hashable, Ways] = {}
    for tensor, places in made.items():
        key: Hashable = tensor
        if card.form is Form.CLOSED and not any(place in frames for place in places):
            key = () if tensor in sides else tuple(places) if crowded else tensor
        bundles.setdefault(key, {})[tensor] = places
    labelled = {key for key, bundle in bundles.items() if len(bundles) == 1 or not sides.issuperset(bundle)}
    if not has_labels or len(labelled) > _MOST_LABELS:
        labelled.clear()
    return [Line(own, _label(list(own), labels) if key in labelled else None) for key, own in bundles.items()]


def _label(tensors: list[str], labels: Mapping[str, str]) -> str:
    return labels.get(tensors[0], "") if len(tensors) == 1 else f"{len(tensors):,} tensors"
