"""Random valid graphs, rich in the chains that the rules look for and in the traps beside them.

Each step is tried in onnxruntime and kept only if it runs, so the steps themselves can be careless.
"""

import math

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tests.support.models import run

BATCHES = (2, 1, 3)
TYPES = [TensorProto.FLOAT, TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL, TensorProto.UINT8]


class GraphMaker:
    def __init__(self, random):
        self.random = random
        self.numbers = np.random.default_rng(random.randrange(2**32))
        self.opset = random.choice([9, 10, 11, 12, 13, 14, 17, 18, 19, 21])
        self.dynamic = random.random() < 0.5
        self.shape = [random.choice([1, 2, 3, 4, 6]) for _ in range(random.choice([1, 2, 3, 3]))]
        batches = BATCHES if self.dynamic else BATCHES[:1]
        self.feeds = [{"x": self.floats([batch, *self.shape])} for batch in batches]
        self.nodes, self.weights = [], []
        self.values = {"x": self.feeds[0]["x"]}

    def build(self, steps):
        for _ in range(steps):
            self.try_step()
        names = list(self.values)[1:] or [self.add("Relu", "x")]
        outputs = dict.fromkeys([names[-1], *self.random.choices(names, k=self.random.choice([0, 0, 1, 3]))])
        return self.model(outputs)

    def model(self, outputs):
        dims = ["n" if self.dynamic else BATCHES[0], *self.shape]
        inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, dims)]
        graph = helper.make_graph(
            self.nodes, "g", inputs, [onnx.ValueInfoProto(name=n) for n in outputs], self.weights
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)

    def try_step(self):
        nodes, weights = len(self.nodes), len(self.weights)
        name = self.pick()
        try:
            results = self.random.choice(STEPS)(self, name, self.values[name])
            results = [results] if isinstance(results, str) else results
            model = self.model(results)
            onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
            runs = [run(model, feed) for feed in self.feeds]
            usable = all(0 < a.size < 5000 and np.abs(a.astype(float)).max() < 200 for r in runs for a in r)
        except Exception:
            usable = False
        if usable:
            self.values.update(zip(results, runs[0], strict=True))
        else:
            del self.nodes[nodes:], self.weights[weights:]

    def pick(self):
        names = list(self.values)
        return names[-1] if self.random.random() < 0.7 else self.random.choice(names)

    def floats(self, shape):
        # Eighths add and multiply exactly, so regrouping cannot flip a comparison or a Cast.
        return np.asarray(self.numbers.integers(-16, 17, shape) / 8, np.float32)

    def constant(self, data, dtype=None):
        self.weights.append(numpy_helper.from_array(np.asarray(data, dtype), f"c{len(self.weights)}"))
        return self.weights[-1].name

    def ints(self, data):
        return self.constant(data, np.int64)

    def add(self, op_type, *inputs, outputs=1, **attributes):
        names = [f"t{len(self.nodes)}_{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(op_type, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def listed(self, op_type, x, name, numbers, since, **attributes):
        if self.opset < since:
            return self.add(op_type, x, **{name: numbers}, **attributes)
        return self.add(op_type, x, self.ints(numbers), **attributes)

    def axis(self, rank):
        return self.random.randrange(-rank if self.opset >= 11 else 0, rank)

    def size_of(self, x, axis):
        return self.add("Gather", self.add("Shape", x), self.ints([axis]))


def unary(g, x, a):
    return g.add(g.random.choice(["Relu", "Neg", "Abs", "Identity", "Not", "Dropout", "Floor"]), x)


def with_constant(g, x, a):
    shapes = [(), (1,), a.shape[-1:], (*a.shape[1:2], *[1] * (a.ndim - 2)), (1,) * (a.ndim + 1), a.shape]
    shape = g.random.choice(shapes)
    data = g.random.choice([np.zeros(shape), np.ones(shape), np.full(shape, 0.5), 2 * g.floats(shape)])
    op_type = g.random.choice(["Add", "Add", "Sub", "Mul", "Mul", "Max", "Min", "And", "Or", "Less", "Equal"])
    return g.add(op_type, *g.random.sample([x, g.constant(data, a.dtype)], 2))


def divide(g, x, a):
    divisor = g.constant(g.random.choice([1, 2, -2, 4]), a.dtype if a.dtype.kind != "u" else np.int8)
    return g.add(g.random.choice(["Div", "Div", "Mod"]), x, divisor)


def binary(g, x, a):
    return g.add(
        g.random.choice(["Add", "Sub", "Mul", "Greater", "MatMul"]), x, g.random.choice(list(g.values))
    )


def where(g, x, a):
    condition = g.random.choice([g.pick(), g.constant(g.random.choice([True, False, [True]]))])
    return g.add("Where", condition, *g.random.sample([x, g.random.choice(list(g.values))], 2))


def cast(g, x, a):
    to = g.random.choice(TYPES)
    return g.add("Cast", g.add("Abs", x) if to == TensorProto.UINT8 and a.dtype.kind == "f" else x, to=to)


def clip(g, x, a):
    least, most = sorted(g.random.choice([-1.0, 0.0, 0.5, 6.0]) for _ in range(2))
    if g.opset < 11:
        return g.add("Clip", x, min=least, max=most)
    return g.add(
        "Clip", x, *[g.constant(limit, a.dtype) for limit in (least, most)][: g.random.choice([1, 2])]
    )


def transpose(g, x, a):
    order = g.random.sample(range(a.ndim), a.ndim)
    return g.add("Transpose", x, **({"perm": order} if g.random.random() < 0.8 else {}))


def reshape(g, x, a):
    cut = g.random.randrange(a.ndim + 1)
    joined = [*a.shape[: cut - 2], -1, *a.shape[cut:]]
    targets = [[-1], [0, -1], [*[0] * cut, -1], [*a.shape[:cut], 1, *a.shape[cut:]], [0, 2, -1], joined]
    return g.add("Reshape", x, g.ints(g.random.choice(targets)))


def reshape_by_shape(g, x, a):
    other = g.random.choice([x, "x", g.pick()])
    parts = [g.size_of(other, axis) for axis in range(g.values[other].ndim)]
    parts[g.random.randrange(len(parts))] = g.random.choice([g.ints([-1]), parts[0]])
    if g.random.random() < 0.4:
        parts[:2] = [g.add("Mul", *parts[:2])]
    if g.random.random() < 0.3:
        g.random.shuffle(parts)
    return g.add(g.random.choice(["Reshape", "Reshape", "Expand"]), x, g.add("Concat", *parts, axis=0))


def squeeze(g, x, a):
    if g.random.random() < 0.3:
        return g.add("Flatten", x, axis=g.axis(a.ndim + 1))
    op_type = g.random.choice(["Squeeze", "Unsqueeze"])
    return g.listed(op_type, x, "axes", [g.axis(a.ndim + (op_type == "Unsqueeze"))], 13)


def slice_(g, x, a):
    axis, step = g.axis(a.ndim), g.random.choice([1, 1, 1, 2, -1])
    start, end = g.random.choice([0, 0, 1, -1, -2, 100]), g.random.choice([1, 2, -1, 2**63 - 1, -100])
    if g.opset < 10:
        return g.add("Slice", x, starts=[start], ends=[end], axes=[axis])
    computed = g.add("Sub", g.size_of(g.pick(), 0), g.ints([g.random.choice([0, 1])]))
    return g.add(
        "Slice",
        x,
        g.ints([start]),
        g.random.choice([g.ints([end]), computed]),
        g.ints([axis]),
        g.ints([step]),
    )


def concat(g, x, a):
    recent = list(g.values)[-3:]
    return g.add(
        "Concat", *g.random.choice([recent[-2:], recent, [x, x], [x], [x, g.pick()]]), axis=g.axis(a.ndim)
    )


def split(g, x, a):
    axis = g.axis(a.ndim)
    first = g.random.randrange(1, a.shape[axis])
    return g.listed("Split", x, "split", [first, a.shape[axis] - first], 13, axis=axis, outputs=2)


def gather(g, x, a):
    axis = g.axis(a.ndim)
    indices = g.random.choice([0, -1, [0], [1], list(range(a.shape[axis])), [[0, 0]]])
    return g.add("Gather", x, g.ints(indices), axis=axis)


def spread(g, x, a):
    sizes = [g.random.choice([1, 1, 2]) for _ in range(a.ndim)]
    return g.add(g.random.choice(["Expand", "Tile"]), x, g.ints(sizes))


def from_shape(g, x, a):
    if g.random.random() < 0.5:
        fill = numpy_helper.from_array(np.array([g.random.choice([0, 1])], a.dtype))
        return g.add("ConstantOfShape", g.add("Shape", x), value=fill)
    length = g.add("Gather", g.add("Shape", x), g.ints(g.axis(a.ndim)))
    return g.random.choice(
        [length, g.add("Range", g.ints(0), length, g.ints(1)) if g.opset >= 11 else length]
    )


def reduce(g, x, a):
    op_type = g.random.choice(["ReduceSum", "ReduceMax", "ReduceMin"])
    since = 13 if op_type == "ReduceSum" else 18
    return g.listed(op_type, x, "axes", [g.axis(a.ndim)], since, keepdims=g.random.choice([0, 1]))


def pad(g, x, a):
    pads = [
        g.random.choice([0, 1]) * (index % a.ndim >= g.random.choice([1, 2, 2, 2]))
        for index in range(2 * a.ndim)
    ]
    fill = g.random.choice([0.0, 0.0, 1.0])
    if g.opset < 11:
        return g.add("Pad", x, pads=pads, value=fill)
    return g.add(
        "Pad", x, g.ints(pads), g.constant(fill, a.dtype), mode=g.random.choice(["constant"] * 3 + ["edge"])
    )


def window(g, count):
    return {
        "kernel_shape": [g.random.choice([1, 2, 3]) for _ in range(count)],
        "strides": [g.random.choice([1, 1, 2]) for _ in range(count)],
        "pads": [g.random.choice([0, 0, 1]) for _ in range(2 * count)],
    }


def conv(g, x, a):
    attributes, groups = window(g, a.ndim - 2), math.gcd(a.shape[1], g.random.choice([1, 2]))
    op_type = g.random.choice(["Conv", "ConvTranspose"])
    channels = [2 * groups, a.shape[1] // groups] if op_type == "Conv" else [a.shape[1], 2]
    inputs = [
        g.constant(g.floats([*channels, *attributes["kernel_shape"]])),
        g.constant(g.floats([2 * groups])),
    ]
    return g.add(op_type, x, *inputs[: g.random.choice([1, 2])], group=groups, **attributes)


def pool(g, x, a):
    attributes = window(g, a.ndim - 2)
    if g.opset >= 10:
        attributes["ceil_mode"] = g.random.choice([0, 0, 1])
    if g.random.random() < 0.5:
        return g.add("MaxPool", x, **attributes)
    return g.add("AveragePool", x, count_include_pad=g.random.choice([0, 1]), **attributes)


def batch_norm(g, x, a):
    parts = [g.constant(g.floats(a.shape[1:2])) for _ in range(3)]
    return g.add(
        "BatchNormalization", x, *parts, g.constant(np.full(a.shape[1], 3.5), np.float32), epsilon=0.5
    )


def linear(g, x, a):
    if g.random.random() < 0.5:
        return g.add("MatMul", x, g.constant(g.floats([a.shape[-1], 3])))
    by_row = g.random.choice([0, 1])
    weight = g.constant(g.floats([3, a.shape[-1]] if by_row else [a.shape[-1], 3]))
    bias = g.constant(g.floats(g.random.choice([(), (3,), (1, 3), (a.shape[0], 1)])))
    return g.add(
        "Gemm",
        x,
        weight,
        bias,
        transB=by_row,
        alpha=g.random.choice([1.0, 0.5]),
        beta=g.random.choice([1.0, 2.0]),
    )


def branch(g, x, a):
    def side(op_type):
        node = helper.make_node(op_type, [x], [f"{op_type}{len(g.nodes)}"])
        return helper.make_graph([node], op_type, [], [onnx.ValueInfoProto(name=node.output[0])])

    condition = g.add("Greater", g.size_of(g.pick(), 0), g.ints([g.random.choice([0, 1])]))
    return g.add("If", condition, then_branch=side("Neg"), else_branch=side("Identity"))


def repeat(g, x, a):
    node = g.nodes[-1]
    g.nodes.append(onnx.NodeProto.FromString(node.SerializeToString()))
    g.nodes[-1].output[:] = [f"t{len(g.nodes) - 1}_{index}" for index in range(len(node.output))]
    return list(g.nodes[-1].output)


STEPS = [
    *[with_constant] * 4,
    *[transpose, reshape, slice_, concat, cast, conv, squeeze, unary] * 2,
    *(divide, binary, where, clip, reshape_by_shape, split, gather, spread, from_shape, reduce, pad, pool),
    *(batch_norm, linear, branch, repeat),
]
