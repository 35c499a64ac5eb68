"""The geometry of convolutions and pools."""

from typing import NamedTuple

import onnx_ir as ir

from omforge.model.graphs import attribute
from omforge.passes.editor import Editor


class Window(NamedTuple):
    """How a kernel moves along one axis."""

    size: int
    stride: int = 1
    before: int = 0
    after: int = 0
    dilation: int = 1

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1


def windows_of(node: ir.Node, editor: Editor) -> list[Window] | None:
    """SAME padding is not in these."""
    kernel = attribute(node, "kernel_shape")
    if kernel is None and len(node.inputs) > 1:
        kernel = (editor.facts(node.inputs[1]).shape or ())[2:]
    if not kernel or not all(isinstance(size, int) for size in kernel):
        return None
    ones, pads = [1] * len(kernel), attribute(node, "pads", [0] * 2 * len(kernel))
    strides, dilations = attribute(node, "strides", ones), attribute(node, "dilations", ones)
    return list(map(Window, kernel, strides, pads, pads[len(kernel) :], dilations))


def pads_of(windows: list[Window]) -> list[int]:
    return [*(window.before for window in windows), *(window.after for window in windows)]


def pads_same(node: ir.Node) -> bool:
    return "SAME" in attribute(node, "auto_pad", "")
