"""A small image classifier, written the way exporters write them, with work in it for every stage."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

_CLASSES = 10


def write_example(folder: Path) -> Path:
    """The same bytes every time. A copy that is already right is left alone: it may be open elsewhere."""
    path = folder / "example.onnx"
    content = _classifier().SerializeToString()
    if not path.is_file() or path.read_bytes() != content:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return path


def _classifier() -> onnx.ModelProto:
    net = _Network()
    x = net.node("Relu", "stem", net.conv_norm("stem", "image", 3, 16, stride=2))
    x = _residual_block(net, "block", x, 16)
    _head(net, x, 16)
    graph = helper.make_graph(
        net.nodes,
        "example",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 64, 64])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["batch", _CLASSES])],
        net.weights,
    )
    # Gelu arrived with opset 20, which is past what atc reads.
    opsets = [helper.make_opsetid("", 20)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9, producer_name="omforge")


def _residual_block(net: "_Network", scope: str, x: str, channels: int) -> str:
    y = net.node("Gelu", scope, net.conv_norm(scope, x, channels, channels))
    # A gate that was traced twice, once for each use: its second Sigmoid is a duplicate.
    gated = net.node("Mul", f"{scope}/gate", y, net.node("Sigmoid", f"{scope}/gate", y))
    skipped = net.node("Mul", f"{scope}/skip", x, net.node("Sigmoid", f"{scope}/skip", y))
    return net.node("Add", scope, gated, skipped)


def _head(net: "_Network", x: str, channels: int) -> None:
    pooled = net.node("GlobalAveragePool", "head", x)
    # Left over from training: nothing reads it.
    net.node("ReduceL2", "head/penalty", pooled)
    # x.view(x.size(0), -1), as a tracer spells it.
    shape = net.node("Shape", "head/view", pooled)
    batch = net.node("Gather", "head/view", shape, net.constant("head.view.axis", np.array([0], np.int64)))
    rest = net.constant("head.view.rest", np.array([-1], np.int64))
    flat = net.node("Reshape", "head/view", pooled, net.node("Concat", "head/view", batch, rest, axis=0))
    weight = net.random("head.fc.weight", (_CLASSES, channels), spread=1.0)
    features = _rms_norm(net, "head/norm", flat, channels)
    logits = net.node("Gemm", "head/fc", features, weight, net.random("head.fc.bias", (_CLASSES,)), transB=1)
    net.node("Softmax", "head", logits, axis=1)
    net.nodes[-1].output[0] = "scores"


def _rms_norm(net: "_Network", scope: str, x: str, channels: int) -> str:
    # Training let this gain grow, as the norm undoes it. In float16 the squares then overflow.
    x = net.node("Mul", scope, x, net.random("head.norm.gain", (channels,), centre=2000, spread=500))
    squares = net.node("Pow", scope, x, net.constant("head.norm.two", np.array(2, np.float32)))
    mean = net.node("ReduceMean", scope, squares, net.constant("head.norm.axes", np.array([1], np.int64)))
    return net.node("Div", scope, x, net.node("Sqrt", scope, mean))


class _Network:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        # NumPy promises that this generator's stream never changes.
        self._random = np.random.RandomState(0)

    def node(self, operator: str, scope: str, *inputs: str, **attributes: Any) -> str:
        name = f"/{scope}/{operator}"
        self.nodes.append(helper.make_node(operator, inputs, [f"{name}_output_0"], name, **attributes))
        return self.nodes[-1].output[0]

    def constant(self, name: str, values: NDArray[Any]) -> str:
        self.weights.append(numpy_helper.from_array(values, name))
        return name

    def random(self, name: str, shape: tuple[int, ...], centre: float = 0.0, spread: float = 0.2) -> str:
        values = self._random.uniform(centre - spread, centre + spread, shape)
        return self.constant(name, values.astype(np.float32))

    def conv_norm(self, scope: str, x: str, inputs: int, outputs: int, stride: int = 1) -> str:
        kernel = self.random(f"{scope}.conv.weight", (outputs, inputs, 3, 3))
        y = self.node("Conv", scope, x, kernel, kernel_shape=[3, 3], pads=[1] * 4, strides=[stride] * 2)
        centres = {"weight": 1.0, "bias": 0.0, "running_mean": 0.0, "running_var": 1.0}
        statistics = [self.random(f"{scope}.norm.{key}", (outputs,), at) for key, at in centres.items()]
        return self.node("BatchNormalization", scope, y, *statistics, epsilon=1e-5)
