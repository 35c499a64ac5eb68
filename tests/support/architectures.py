"""Well-known networks, rebuilt from their published descriptions as PyTorch exports them.

The weights are random, and made only if something reads them.
"""

import math
from functools import partial

import numpy as np
import onnx_ir as ir

from omforge.model.analysis.annotate import with_inferred_shapes

FLOAT, INT64 = ir.DataType.FLOAT, ir.DataType.INT64


class Net:
    def __init__(self, shape, opset=13, dtype=FLOAT):
        self.graph = ir.Graph([], [], nodes=[], opset_imports={"": opset}, name="net")
        self.channels = {}
        self.x = self.input("x", shape, dtype)

    def input(self, name, shape, dtype=FLOAT):
        value = ir.Value(name=name, type=ir.TensorType(dtype), shape=ir.Shape(shape))
        self.graph.inputs.append(value)
        self.channels[value] = shape[1]
        return value

    def model(self, *outputs):
        self.graph.outputs.extend(outputs)
        return with_inferred_shapes(ir.Model(self.graph, ir_version=8))

    def op(self, op_type, *inputs, outputs=1, channels=None, **attributes):
        name = f"{op_type}_{len(self.graph)}"
        values = [value if isinstance(value, ir.Value | None) else self.constant(value) for value in inputs]
        node = ir.node(op_type, values, attributes, num_outputs=outputs, name=name)
        for index, value in enumerate(node.outputs):
            value.name = f"{name}.{index}"
            self.channels[value] = channels or self.channels.get(values[0])
        self.graph.append(node)
        return node.outputs[0] if outputs == 1 else node.outputs

    def constant(self, numbers):
        array = np.array(numbers)
        return self._initializer(ir.tensor(array.astype(np.float32) if array.dtype.kind == "f" else array))

    def weight(self, *shape):
        make = partial(_random, shape, len(self.graph.initializers))
        return self._initializer(ir.LazyTensor(make, FLOAT, ir.Shape(shape)))

    def _initializer(self, tensor):
        tensor.name = f"w{len(self.graph.initializers)}"
        value = ir.Value(
            name=tensor.name, type=ir.TensorType(tensor.dtype), shape=tensor.shape, const_value=tensor
        )
        self.graph.register_initializer(value)
        return value

    def conv(self, x, channels, kernel=1, stride=1, act=None, group=1, pad=None):
        weight = self.weight(channels, self.channels[x] // group, kernel, kernel)
        pads = [kernel // 2 if pad is None else pad] * 4
        window = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": pads, "group": group}
        return self.activate(
            self.op("Conv", x, weight, self.weight(channels), channels=channels, **window), act
        )

    def activate(self, x, act):
        if act in ("Sigmoid", "HardSigmoid"):
            return self.op("Mul", x, self.op(act, x, **({"alpha": 1 / 6} if act == "HardSigmoid" else {})))
        if act == "Clip":
            return self.op(act, x, 0.0, 6.0)
        return self.op(act, x) if act else x

    def pool(self, x, kernel=2, stride=2, pad=0):
        return self.op("MaxPool", x, kernel_shape=[kernel] * 2, strides=[stride] * 2, pads=[pad] * 4)

    def join(self, *parts):
        return self.op("Concat", *parts, axis=1, channels=sum(map(self.channels.get, parts)))

    def gemm(self, x, width, act=None, fan_in=None):
        weight = self.weight(width, fan_in or self.channels[x])
        return self.activate(self.op("Gemm", x, weight, self.weight(width), transB=1, channels=width), act)

    def linear(self, x, fan_in, width):
        return self.op("Add", self.weight(width), self.op("MatMul", x, self.weight(fan_in, width)))

    def pooled(self, x):
        return self.op("Flatten", self.op("GlobalAveragePool", x))

    def layer_norm(self, x, width):
        centred = self.op("Sub", x, self.op("ReduceMean", x, axes=[-1]))
        variance = self.op("ReduceMean", self.op("Pow", centred, 2.0), axes=[-1])
        normal = self.op("Div", centred, self.op("Sqrt", self.op("Add", variance, 1e-12)))
        return self.op("Add", self.op("Mul", normal, self.weight(width)), self.weight(width))

    def gelu(self, x):
        raised = self.op("Add", self.op("Erf", self.op("Div", x, 2**0.5)), 1.0)
        return self.op("Mul", self.op("Mul", x, raised), 0.5)


def _random(shape, seed):
    numbers = np.random.default_rng(seed).standard_normal(shape, np.float32)
    return ir.Tensor(numbers / np.float32(math.sqrt(math.prod(shape[1:]) if shape[1:] else 100)))


def resnet(depth, batch):
    net = Net([batch, 3, 224, 224])
    x = net.pool(net.conv(net.x, 64, 7, 2, "Relu"), 3, 2, 1)
    for stage, blocks in enumerate((2, 2, 2, 2) if depth == 18 else (3, 4, 6, 3)):
        for block in range(blocks):
            width, stride = 64 << stage, 2 if stage and not block else 1
            if depth < 50:
                y = net.conv(net.conv(x, width, 3, stride, "Relu"), width, 3)
            else:
                y = net.conv(net.conv(net.conv(x, width, act="Relu"), width, 3, stride, "Relu"), 4 * width)
            if net.channels[x] != net.channels[y]:
                x = net.conv(x, net.channels[y], 1, stride)
            x = net.op("Relu", net.op("Add", y, x))
    return net.model(net.gemm(net.pooled(x), 1000))


def vgg16(batch):
    net = Net([batch, 3, 224, 224])
    x = net.x
    for width, layers in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        for _ in range(layers):
            x = net.conv(x, width, 3, act="Relu")
        x = net.pool(x)
    x = net.gemm(net.op("Flatten", x), 4096, "Relu", fan_in=512 * 49)
    return net.model(net.gemm(net.gemm(x, 4096, "Relu"), 1000))


def unet(batch):
    net = Net([batch, 3, 572, 572])
    x, size, skips = net.x, 572, []

    def twice(x, width):
        return net.conv(net.conv(x, width, 3, act="Relu", pad=0), width, 3, act="Relu", pad=0)

    for width in (64, 128, 256, 512):
        skips.append((twice(x, width), size - 4))
        x, size = net.pool(skips[-1][0]), (size - 4) // 2
    x, size = twice(x, 1024), size - 4
    for skip, skip_size in reversed(skips):
        width, size = net.channels[skip], 2 * size
        weights = net.weight(2 * width, width, 2, 2), net.weight(width)
        x = net.op("ConvTranspose", x, *weights, kernel_shape=[2, 2], strides=[2, 2], channels=width)
        margin = (skip_size - size) // 2
        cropped = net.op("Slice", skip, [margin] * 2, [margin + size] * 2, [2, 3])
        x, size = twice(net.join(cropped, x), width), size - 4
    return net.model(net.conv(x, 2))


def mobilenet_v1(batch):
    net = Net([batch, 3, 224, 224])
    x = net.conv(net.x, 32, 3, 2, "Relu")
    for width in (64, 128, 128, 256, 256, *[512] * 6, 1024, 1024):
        stride = 2 if 64 < width != net.channels[x] else 1
        x = net.conv(net.conv(x, net.channels[x], 3, stride, "Relu", net.channels[x]), width, act="Relu")
    return net.model(net.gemm(net.pooled(x), 1000))


def inverted_residual(net, x, kernel, inner, width, act, stride, excite=None):
    y = x if inner == net.channels[x] else net.conv(x, inner, act=act)
    y = net.conv(y, inner, kernel, stride, act, inner)
    y = net.conv(excite(net, y) if excite else y, width)
    return net.op("Add", y, x) if stride == 1 and width == net.channels[x] else y


def mobilenet_v2(batch):
    net = Net([batch, 3, 224, 224])
    x = inverted_residual(net, net.conv(net.x, 32, 3, 2, "Clip"), 3, 32, 16, "Clip", 1)
    for width, blocks, stride in ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)):
        for block in range(blocks):
            x = inverted_residual(net, x, 3, 6 * net.channels[x], width, "Clip", 1 if block else stride)
    return net.model(net.gemm(net.pooled(net.conv(x, 1280, act="Clip")), 1000))


def _excite(net, x):
    width = net.channels[x]
    gate = net.conv(net.op("GlobalAveragePool", x), -(-width // 32) * 8, act="Relu")
    return net.op("Mul", net.op("HardSigmoid", net.conv(gate, width), alpha=1 / 6), x)


def mobilenet_v3_small(size=112, classes=7):
    """At opset 13, where hard swish is a HardSigmoid and a Mul."""
    net, hard = Net([1, 3, size, size]), "HardSigmoid"
    x = net.conv(net.x, 16, 3, 2, hard)
    for block in (
        (3, 16, 16, "Relu", 2, _excite),
        (3, 72, 24, "Relu", 2),
        (3, 88, 24, "Relu", 1),
        (5, 96, 40, hard, 2, _excite),
        *[(5, 240, 40, hard, 1, _excite)] * 2,
        (5, 120, 48, hard, 1, _excite),
        (5, 144, 48, hard, 1, _excite),
        (5, 288, 96, hard, 2, _excite),
        *[(5, 576, 96, hard, 1, _excite)] * 2,
    ):
        x = inverted_residual(net, x, *block)
    return net.model(net.gemm(net.gemm(net.pooled(net.conv(x, 576, act=hard)), 1024, hard), classes))


def yolov8(width=16, batch=1):
    """A width of 16 is YOLOv8n, and 32 is YOLOv8s."""
    net = Net([batch, 3, 640, 640])
    conv = partial(net.conv, act="Sigmoid")

    def c2f(x, channels, blocks=1, shortcut=False):
        half = channels // 2
        parts = list(net.op("Split", conv(x, channels), [half, half], axis=1, outputs=2, channels=half))
        for _ in range(blocks):
            y = conv(conv(parts[-1], half, 3), half, 3)
            parts.append(net.op("Add", parts[-1], y) if shortcut else y)
        return conv(net.join(*parts), channels)

    def doubled(x):
        return net.op("Resize", x, None, [1.0, 1.0, 2.0, 2.0], mode="nearest")

    levels = [conv(net.x, width, 3, 2)]
    for scale, blocks in ((2, 1), (4, 2), (8, 2), (16, 1)):
        levels.append(c2f(conv(levels[-1], scale * width, 3, 2), scale * width, blocks, shortcut=True))
    pools = [conv(levels[4], 8 * width)]
    for _ in range(3):
        pools.append(net.pool(pools[-1], 5, 1, 2))
    top = conv(net.join(*pools), 16 * width)
    middle = c2f(net.join(doubled(top), levels[3]), 8 * width)
    heads = [c2f(net.join(doubled(middle), levels[2]), 4 * width)]
    for lateral in (middle, top):
        smaller = conv(heads[-1], net.channels[heads[-1]], 3, 2)
        heads.append(c2f(net.join(smaller, lateral), net.channels[lateral]))

    def branches(inner, channels):
        maps = [net.conv(conv(conv(head, inner, 3), inner, 3), channels) for head in heads]
        return net.op("Concat", *(net.op("Reshape", map_, [batch, channels, -1]) for map_ in maps), axis=2)

    bins = net.op("Transpose", net.op("Reshape", branches(64, 64), [batch, 4, 16, -1]), perm=[0, 3, 1, 2])
    bins = net.op("Transpose", net.op("Softmax", bins, axis=3), perm=[0, 3, 2, 1], channels=16)
    sides = net.op("Reshape", net.conv(bins, 1), [batch, 4, -1])
    near = net.op("Sub", net.weight(1, 2, 8400), net.op("Slice", sides, [0], [2], [1]))
    far = net.op("Add", net.weight(1, 2, 8400), net.op("Slice", sides, [2], [4], [1]))
    boxes = net.op("Concat", net.op("Div", net.op("Add", near, far), 2.0), net.op("Sub", far, near), axis=1)
    scores = net.op("Sigmoid", branches(max(4 * width, 80), 80))
    return net.model(net.op("Concat", net.op("Mul", boxes, net.weight(1, 8400)), scores, axis=1))


def _attention(net, x, width, mask=None):
    def heads(order):
        split = net.op("Reshape", net.linear(x, width, width), [0, 0, width // 64, 64])
        return net.op("Transpose", split, perm=order)

    query, key = (net.op("Mul", heads(order), 64**-0.25) for order in ([0, 2, 1, 3], [0, 2, 3, 1]))
    scores = net.op("MatMul", query, key)
    weights = net.op("Softmax", net.op("Add", scores, mask) if mask else scores, axis=-1)
    mixed = net.op("Transpose", net.op("MatMul", weights, heads([0, 2, 1, 3])), perm=[0, 2, 1, 3])
    return net.linear(net.op("Reshape", mixed, [0, 0, width]), width, width)


def _feed_forward(net, x, width):
    return net.linear(net.gelu(net.linear(x, width, 4 * width)), 4 * width, width)


def bert_layers(layers, width, batch, tokens):
    net = Net([batch, tokens, width])
    x, mask = net.x, net.input("mask", [batch, 1, 1, tokens])
    for _ in range(layers):
        x = net.layer_norm(net.op("Add", _attention(net, x, width, mask), x), width)
        x = net.layer_norm(net.op("Add", _feed_forward(net, x, width), x), width)
    return net.model(x)


def vit_base(batch):
    net = Net([batch, 3, 224, 224])
    patches = net.op("Reshape", net.conv(net.x, 768, 16, 16, pad=0), [0, 768, -1])
    x = net.op("Concat", net.weight(batch, 1, 768), net.op("Transpose", patches, perm=[0, 2, 1]), axis=1)
    x = net.op("Add", x, net.weight(1, 197, 768))
    for _ in range(12):
        x = net.op("Add", x, _attention(net, net.layer_norm(x, 768), 768))
        x = net.op("Add", x, _feed_forward(net, net.layer_norm(x, 768), 768))
    return net.model(net.gemm(net.op("Gather", net.layer_norm(x, 768), 0, axis=1), 1000, fan_in=768))


def x_vector():
    """A time-delay network over 1,800 frames, with statistics pooling."""
    net = Net([1, 1800, 23])
    flip = partial(net.op, "Transpose", perm=[0, 2, 1])

    def normalised(x, width):
        x = flip(net.op("LeakyRelu", x))
        return net.op("BatchNormalization", x, *(net.constant([1.0] * width) for _ in range(4)))

    x, fan_in = flip(net.x), 23
    for width, kernel, dilation in ((512, 5, 1), (512, 3, 2), (512, 3, 3), (512, 1, 1), (1500, 1, 1)):
        margin = kernel // 2 * dilation
        padded = net.op("Pad", x, [0, 0, margin] * 2, mode="reflect")
        weights = net.weight(width, fan_in, kernel), net.weight(width)
        x, fan_in = net.op("Conv", padded, *weights, kernel_shape=[kernel], dilations=[dilation]), width
        x = normalised(flip(x), width)
    x = flip(x)
    centred = net.op("Sub", x, mean := net.op("ReduceMean", x, axes=[1]))
    deviation = net.op("Sqrt", net.op("ReduceMean", net.op("Mul", centred, centred), axes=[1]))
    x, fan_in = net.op("Concat", mean, deviation, axis=2), 3000
    for _ in range(2):
        x, fan_in = flip(normalised(net.linear(x, fan_in, 512), 512)), 512
    return net.model(net.op("LogSoftmax", net.linear(x, 512, 28), axis=-1))
