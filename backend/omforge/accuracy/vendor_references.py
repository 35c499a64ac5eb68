"""What the vendor's fused operators compute, in plain ONNX, so that a model that holds them runs on a CPU.

Each is written from the operator's definition and not from the pattern that it replaces, so a fusion that
matched the wrong thing shows as a difference. The arithmetic is float32: this checks the mathematics, not the
chip's rounding.
"""

import math
from collections.abc import Callable
from typing import Any

import onnx

from omforge.accuracy.fragment import Fragment, attributes_of

_HIDDEN = -3e38


def _softmax(f: Fragment, scores: str) -> str:
    # On the last axis, Softmax means the same at every opset.
    return f.Softmax(scores, axis=-1)


def _prompt_flash_attention(f: Fragment, inputs: list[str], attributes: dict[str, Any]) -> list[str]:
    layout, heads = attributes["input_layout"].decode(), attributes["num_heads"]
    shared_heads = attributes.get("num_key_value_heads") or heads

    def by_head(x: str, count: int) -> str:
        if not layout.startswith("BNSD"):
            x = f.Transpose(f.Reshape(x, [0, 0, count, -1]), perm=[0, 2, 1, 3])
        return f.Gather(x, [head * count // heads for head in range(heads)], axis=1)

    query, key, value = map(by_head, inputs, (heads, shared_heads, shared_heads))
    scores = f.Mul(f.MatMul(query, f.Transpose(key, perm=[0, 1, 3, 2])), attributes.get("scale_value", 1.0))
    if len(inputs) > 3:
        shift, mask = inputs[3:]
        size = f.Shape(scores)
        rows, columns = f.Gather(size, 2), f.Gather(size, 3)
        # With a mask, only a band round the diagonal is computed.
        ahead = f.Sub(f.count_to(columns), f.Reshape(f.count_to(rows), [-1, 1]))
        outside = f.Or(
            f.Greater(ahead, attributes.get("next_tokens", 0)),
            f.Less(ahead, -attributes.get("pre_tokens", 0)),
        )
        per_sample = f.Concat([-1, 1], f.Gather(size, [2, 3]), axis=0)
        hidden = f.Reshape(f.Cast(mask, to=onnx.TensorProto.BOOL), per_sample)
        scores = f.Where(f.Or(hidden, outside), _HIDDEN, f.Add(scores, shift))
    result = f.MatMul(_softmax(f, scores), value)
    if layout != "BNSD":
        result = f.Transpose(result, perm=[0, 2, 1, 3])
    return [f.Reshape(result, [0, 0, -1]) if layout == "BSH" else result]


def _flash_attention_tik(f: Fragment, inputs: list[str], attributes: dict[str, Any]) -> list[str]:
    query, key, value = inputs
    scores = f.FusedMatMul(query, key, transB=1, domain="com.microsoft")
    return [f.MatMul(_softmax(f, scores), value)]


def _geglu(f: Fragment, inputs: list[str], attributes: dict[str, Any]) -> list[str]:
    (x,) = inputs
    length = f.Gather(f.Shape(x), [-1])
    half = f.Div(length, 2)
    left, right = f.Slice(x, [0], half, [-1]), f.Slice(x, half, length, [-1])
    cubic = f.Add(right, f.Mul(f.Pow(right, 3.0), 0.044715))
    gelu = f.Mul(f.Mul(right, 0.5), f.Add(f.Tanh(f.Mul(cubic, math.sqrt(2 / math.pi))), 1.0))
    return [f.Mul(left, gelu), gelu]


def _group_norm_silu(f: Fragment, inputs: list[str], attributes: dict[str, Any]) -> list[str]:
    x, gamma, beta = inputs
    grouped = f.Reshape(x, [0, attributes.get("num_groups") or attributes["group"], -1])
    mean = f.mean(grouped, 2)
    centred = f.Sub(grouped, mean)
    variance = f.mean(f.Mul(centred, centred), 2)
    rstd = f.Reciprocal(f.Sqrt(f.Add(variance, attributes.get("eps", 1e-5))))
    by_channel = f.Reshape(f.Mul(centred, rstd), f.Concat(f.Gather(f.Shape(x), [0, 1]), [-1], axis=0))
    z = f.Add(f.Mul(by_channel, f.Reshape(gamma, [-1, 1])), f.Reshape(beta, [-1, 1]))
    return [f.Reshape(f.Mul(z, f.Sigmoid(z)), f.Shape(x)), f.Reshape(mean, [0, 0]), f.Reshape(rstd, [0, 0])]


# By operator: the definition, and the numbers of inputs that it covers.
_REFERENCES: dict[str, tuple[Callable[[Fragment, list[str], dict[str, Any]], list[str]], set[int]]] = {
    "NPUPromptFlashAttention": (_prompt_flash_attention, {3, 5}),
    "FlashAttentionTik": (_flash_attention_tik, {3}),
    "NPUGeglu": (_geglu, {1}),
    "NPUGroupNormSilu": (_group_norm_silu, {3}),
}


def has_reference(node: onnx.NodeProto) -> bool:
    return node.op_type in _REFERENCES and len(node.input) in _REFERENCES[node.op_type][1]


def reference_outputs(f: Fragment, node: onnx.NodeProto, dtype: int) -> list[str]:
    inputs = [f.Cast(name, to=onnx.TensorProto.FLOAT) for name in node.input]
    results = _REFERENCES[node.op_type][0](f, inputs, attributes_of(node))
    return [f.Cast(result, to=dtype) for result in results]
