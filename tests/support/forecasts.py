"""Small graphs with known faults in fp16, and a forecast of any graph."""

from dataclasses import dataclass, field

import numpy as np

from omforge.accuracy.forecast.stage import forecast
from omforge.model.source import read_source
from omforge.passes.prepare import prepare
from omforge.settings.options import Settings
from tests.support.models import parse_model, save

CHIPS = SATURATING, WITH_INFINITY = "Ascend310P3", "Ascend910B3"


def f32(value):
    return np.asarray(value, np.float32)


def normal(*shape, scale=1.0, seed=0):
    return f32(np.random.default_rng(seed).standard_normal(shape) * scale)


@dataclass(frozen=True)
class Graph:
    """`first` is the node at which it goes wrong, if any, and `said` a part of the reason."""

    body: str
    weights: dict = field(default_factory=dict)
    first: str | None = None
    said: str = ""
    ports: str = "(float[8,16] x) => (float[8,16] y)"

    def save(self, folder):
        return save(parse_model(f"g {self.ports} {{ {self.body} }}", **self.weights), folder)


def forecast_of(graph, folder, chip=WITH_INFINITY, **options):
    source, settings = read_source(graph.save(folder)), Settings(soc_version=chip, **options)
    return forecast(source, settings, prepare(source, settings))


_LAYERS = " ".join(f"[layer{i}] m{i} = MatMul(r{i - 1}, w) [relu{i}] r{i} = Relu(m{i})" for i in range(1, 6))
FAULTS = {
    "large constant": Graph(
        "[grow] a = Mul(x, big) [size] b = Abs(a) [root] y = Sqrt(b)",
        {"big": f32(3e5)},
        "grow",
        "past float16",
    ),
    "epsilon": Graph(
        "[cut] r = Relu(x) [guard] a = Add(r, eps) [log] y = Log(a)",
        {"eps": f32(1e-12)},
        "guard",
        "too small",
    ),
    "variance": Graph(
        """[scale] s = Mul(x, big) [square] q = Mul(s, s) [mean] v = ReduceMean<axes=[1]>(q)
        [root] d = Sqrt(v) [divide] y = Div(s, d)""",
        {"big": f32(400)},
        "square",
        "past float16",
    ),
    "indices": Graph(
        """[real] f = Cast<to=1>(x) [shift] s = Add(f, offset) [whole] i = Cast<to=6>(s)
        [look] y = Gather(table, i)""",
        {"offset": f32(4096), "table": normal(4200)},
        "shift",
        "Whole numbers",
        "(int32[64] x) => (float[64] y)",
    ),
    "cancellation": Graph(
        "[lift] a = Add(x, far) [cut] r = Relu(a) [drop] y = Sub(r, far)",
        {"far": f32(3000.5)},
        "drop",
        "digits",
    ),
    "underflow": Graph(
        "[shrink] a = Mul(x, small) [square] q = Mul(a, a) [root] y = Sqrt(q)", {"small": f32(1e-4)}, "square"
    ),
}
GROWTH = Graph(
    f"[relu0] r0 = Relu(x) {_LAYERS} [norm] y = LayerNormalization(r5, gain)",
    {"w": f32(np.eye(16) * 16 + normal(16, 16, scale=0.5)), "gain": np.ones(16, np.float32)},
    "layer4",
    "past float16",
)
MASKED_ATTENTION = Graph(
    """m = Cast<to=1>(mask) hidden = Sub(one, m) [hide] bias = Mul(hidden, lowest)
    s = Mul(x, spread) [add] scores = Add(s, bias) [softmax] y = Softmax(scores)""",
    {"one": f32(1), "lowest": f32(np.finfo(np.float32).min), "spread": f32(16)},
    ports="(float[8,16] x, int32[8,16] mask) => (float[8,16] y)",
)
# As in a language model, one feature of the residual stream is huge, and each layer normalises it.
_BLOCKS = " ".join(
    f"""[square{i}] q{i} = Pow(r{i}, two) [mean{i}] m{i} = ReduceMean<axes=[1]>(q{i}) e{i} = Add(m{i}, eps)
    s{i} = Sqrt(e{i}) i{i} = Reciprocal(s{i}) n{i} = Mul(r{i}, i{i}) r{i + 1} = Add(r{i}, n{i})"""
    for i in range(6)
)
RESIDUAL = Graph(
    f"r0 = Mul(x, gains) {_BLOCKS} y = Neg(n5)",
    {"gains": f32([5e4] + [50] * 255), "two": f32(2), "eps": f32(1e-6)},
    ports="(float[8,256] x) => (float[8,256] y)",
)
