"""What a node's or a block's menu offers, each as a change of settings."""

from typing import NamedTuple

from omforge.diagnostics import Remedy
from omforge.settings.options import Settings
from omforge.views.viewer import Subject

_OPPOSITES = {
    "out_nodes": "cut_inputs",
    "cut_inputs": "out_nodes",
    "fp16_nodes": "fp32_nodes",
    "fp32_nodes": "fp16_nodes",
}


class Switch(NamedTuple):
    """Its remedy takes it back if it is `on`."""

    remedy: Remedy
    on: bool


def switches_for(subject: Subject, settings: Settings) -> list[Switch]:
    offers = (
        ("End the Model Here (Make It an &Output)", "out_nodes", subject.tensors),
        ("Start the Model Here (Make It an &Input)", "cut_inputs", subject.tensors),
        ("&Keep Untouched", "keep_nodes", subject.nodes),
        ("Pin to fp&16", "fp16_nodes", subject.nodes),
        ("Pin to fp&32", "fp32_nodes", subject.nodes),
    )
    return [_switch(label, option, names, settings) for label, option, names in offers if names]


def override(node: str, attribute: str, text: str, settings: Settings) -> Remedy:
    """With no text, the attribute is the model's own again."""
    own = {**settings.node_attributes.get(node, {}), attribute: text.strip()}
    merged = {**settings.node_attributes, node: {name: value for name, value in own.items() if value}}
    return Remedy(
        f"Override {attribute}", {"node_attributes": {n: set_ for n, set_ in merged.items() if set_}}
    )


def _switch(label: str, option: str, names: tuple[str, ...], settings: Settings) -> Switch:
    chosen = set(names)

    def others(field: str) -> list[str]:
        return [name for name in getattr(settings, field) if name not in chosen]

    on = chosen.issubset(getattr(settings, option))
    changes = {option: others(option) if on else [*others(option), *names]}
    if not on and option in _OPPOSITES:
        changes[_OPPOSITES[option]] = others(_OPPOSITES[option])
    return Switch(Remedy(label, changes), on)
