"""Small models from ONNX text, converted and verified, and the blocks that PyTorch's exporters write."""

import numpy as np
import onnx

from omforge.accuracy.verify import verify
from omforge.model.source import read_source
from omforge.passes.prepare import prepare
from omforge.settings.options import Settings
from tests.support.models import parse_model, save


def write_text_model(folder, text, opset=17):
    """Inputs whose names begin with a capital become random weights."""
    model = parse_model(text, opset)
    rng = np.random.default_rng(0)
    for port in [port for port in model.graph.input if port.name[0].isupper()]:
        shape = [dim.dim_value for dim in port.type.tensor_type.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        weight = rng.uniform(-1, 1, shape).astype(dtype)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, port.name))
        model.graph.input.remove(port)
    for node in model.graph.node:
        node.name = f"make_{node.output[0]}"
    return save(model, folder)


def prepared_from(path, **options):
    source = read_source(path)
    settings = Settings().updated({"soc_version": "Ascend910B3", **options})
    return source, settings, prepare(source, settings)


def verified_from(path, **options):
    return verify(*prepared_from(path, **options))


def attention(scores=None, weights="p = Softmax<axis=-1>(s)", inputs="", shape="2,4,8,16", dtype="float"):
    """Takes q, k and v, and gives y. `scores` makes s from them, and `weights` makes p from s."""
    scores = scores or "kt = Transpose<perm=[0,1,3,2]>(k) qk = MatMul(q, kt) s = Mul(qk, quarter)"
    tensors = ", ".join(f"{dtype}[{shape}] {name}" for name in "qkv")
    return f"""g ({tensors}{inputs}) => ({dtype}[{shape}] y) <
        float[1] half = {{0.5}}, float zero = {{0}}, float four = {{4}}, float fourth = {{0.25}},
        float lowest = {{-3.4028234e38}}, float endless = {{-inf}},
        int64[3] merged = {{-1,8,16}}, int64[4] parted = {{2,4,16,8}}
    > {{
        quarter = Cast<to={getattr(onnx.TensorProto, dtype.upper())}>(fourth)
        {scores} {weights} y = MatMul(p, v)
    }}"""


def layer_norm(axes="-1", square="Pow(d, two)", quotient="n = Div(d, r)", tail=None, outputs=""):
    tail = tail or "t = Mul(n, Gamma) y = Add(t, Beta)"
    return f"""g (float[2,8,8] a, float[2,8,8] b, float[8] Gamma, float[8] Beta, float[8,1] Rows)
        => (float[2,8,8] y{outputs}) <float two = {{2}}, float three = {{3}}, float eps = {{0.01}}> {{
        x = Add(a, b) m = ReduceMean<axes=[{axes}]>(x) d = Sub(x, m) sq = {square}
        var = ReduceMean<axes=[{axes}]>(sq) e = Add(var, eps) r = Sqrt(e) {quotient} {tail}
    }}"""


def group_norm(tail="s = Sigmoid(z) y = Mul(z, s)", gamma="8,1,1", batch="2"):
    return f"""g (float[{batch},8,4,4] x, float[2] Scale, float[2] Bias,
        float[{gamma}] Gamma, float[8,1,1] Beta) => (float[{batch},8,4,4] y)
        <int64[3] grouped = {{0,2,-1}}> {{
        r = Reshape(x, grouped) n = InstanceNormalization<epsilon=0.01>(r, Scale, Bias)
        size = Shape(x) back = Reshape(n, size) t = Mul(back, Gamma) z = Add(t, Beta) {tail}
    }}"""


SLICED = "a = Slice(h, start, middle, last) b = Slice(h, middle, end, last)"
TANH_GELU = """b2 = Mul(b, b) b3 = Mul(b, b2) c = Mul(cubic, b3) u = Add(b, c) w = Mul(slope, u) t = Tanh(w)
    t1 = Add(one, t) bt = Mul(b, t1) gelu = Mul(half, bt)"""
ERF_GELU = "u = Div(b, root) t = Erf(u) t1 = Add(t, one) bt = Mul(b, t1) gelu = Mul(bt, half)"


def feed_forward(halves=SLICED, gelu=TANH_GELU):
    return f"""g (float[2,5,8] x, float[8,32] Up, float[32] Bias, float[16,8] Down) => (float[2,5,8] y) <
        int64[1] start = {{0}}, int64[1] middle = {{16}}, int64[1] end = {{32}}, int64[1] last = {{-1}},
        float one = {{1}}, float half = {{0.5}}, float root = {{1.4142135}}, float cubic = {{0.044715}},
        float slope = {{0.79788458}}
    > {{
        up = MatMul(x, Up) h = Add(Bias, up) {halves} {gelu} gated = Mul(a, gelu) y = MatMul(gated, Down)
    }}"""
