"""A node on its way from one opset to another."""

from collections.abc import Callable, Sequence
from typing import Any

import onnx_ir as ir

from omforge.passes.editor import Editor

Values = Sequence[ir.Value]


class ConversionError(Exception):
    """There is no exact form. The message is a sentence for the user, the same for all such nodes."""


class Draft:
    """Steps edit the draft. Whatever else they need, they build at the target opset."""

    def __init__(self, node: ir.Node, editor: Editor) -> None:
        self.node, self.editor = node, editor
        self.op_type, self.outputs = node.op_type, len(node.outputs)
        self.inputs = list(node.inputs)
        self.attributes: dict[str, Any] = dict(node.attributes)
        self._afterwards: list[Callable[[Values], Values]] = []

    @property
    def data(self) -> ir.Value:
        assert self.inputs[0] is not None
        return self.inputs[0]

    @property
    def unchanged(self) -> bool:
        node = self.node
        ports = (self.op_type, tuple(self.inputs), self.outputs)
        same_ports = ports == (node.op_type, tuple(node.inputs), len(node.outputs))
        return same_ports and self.attributes == dict(node.attributes) and not self._afterwards

    def get(self, name: str, default: Any = None) -> Any:
        found = self.attributes.get(name, default)
        return found.value if isinstance(found, ir.Attr) else found

    def take(self, name: str, default: Any = None) -> Any:
        found = self.get(name, default)
        self.attributes.pop(name, None)
        return found

    def set(self, name: str, value: Any) -> None:
        if self.get(name) != value:
            self.attributes[name] = value

    def input(self, index: int) -> ir.Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def set_input(self, index: int, value: ir.Value | None) -> None:
        self.inputs += [None] * (index + 1 - len(self.inputs))
        self.inputs[index] = value
        while self.inputs and self.inputs[-1] is None:
            self.inputs.pop()

    def then(self, step: Callable[[ir.Value], ir.Value]) -> None:
        """Pass the first output through `step`."""
        self.then_all(lambda values: [step(values[0]), *values[1:]])

    def then_all(self, step: Callable[[Values], Values]) -> None:
        self._afterwards.append(step)

    def build(self) -> Values:
        return self.finish(
            self.editor.add_node(self.op_type, self.inputs, self.attributes, outputs=self.outputs).outputs
        )

    def finish(self, values: Values) -> Values:
        for step in reversed(self._afterwards):
            values = step(values)
        return values


# A step returns values only where other operators take over the node's work altogether.
Step = Callable[[Draft], Values | None]
Steps = dict[tuple[str, int], Step]


def steps(version: int, operators: str, step: Step) -> Steps:
    return {(op_type, version): step for op_type in operators.split()}
