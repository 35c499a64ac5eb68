"""The encoder of a FLAN-T5 model as ONNX, from its published weights and without PyTorch, and text for it."""

import json
import math
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from omforge.accuracy.fragment import Fragment

LENGTH = 128
_BUCKETS, _FARTHEST = 32, 128
_END_OF_TEXT = 1
SENTENCES = (
    "Translate English to German: How old are you?",
    "Hi",
    "Summarize: The committee met on Tuesday to discuss the budget, which had grown by 12 percent since "
    "2019, and voted to postpone the new bridge until the river survey is complete.",
    "Is this review positive or negative? The soup was cold, the waiter rude, and I loved every minute.",
    "Answer the question. What is the boiling point of nitrogen?",
    "def add(a, b): return a + b # 12345 67890",
    "Q: If Ann has 3 apples and buys 14 more, how many does she have? Let's think step by step.",
    "Bonjour, je voudrais une baguette.",
    "!!! ??? ... ,,, ---",
    "the the the the the the the the the the the the the the",
    "Premise: A man is playing a guitar. Hypothesis: Someone makes music. Does it follow? Yes or no. " * 6,
    "Please write a short poem about rain on a tin roof.",
)


def write_sentences(sentences, folder):
    """As samples. All FLAN-T5 models share one vocabulary, and a text takes its likeliest split."""
    from huggingface_hub import hf_hub_download

    tokenizer = json.loads(Path(hf_hub_download("google/flan-t5-small", "tokenizer.json")).read_bytes())
    pieces = {piece: (score, token) for token, (piece, score) in enumerate(tokenizer["model"]["vocab"])}
    folder.mkdir()
    for number, sentence in enumerate(sentences):
        text, best = "".join(f"\u2581{word}" for word in sentence.split()), [(0.0, [])]
        for end in range(1, len(text) + 1):
            known = ((best[start], pieces.get(text[start:end])) for start in range(end))
            best.append(max((score + piece[0], [*ids, piece[1]]) for (score, ids), piece in known if piece))
        ids = [*best[-1][1][: LENGTH - 1], _END_OF_TEXT]
        padded = np.pad(np.array([ids], np.int64), ((0, 0), (0, LENGTH - len(ids))))
        np.savez(folder / f"{number:02}.npz", input_ids=padded, attention_mask=np.sign(padded))
    return folder


def _read_weights(path):
    with Path(path).open("rb") as file:
        size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(size))
    return {
        name: np.memmap(path, np.float32, "r", 8 + size + entry["data_offsets"][0], tuple(entry["shape"]))
        for name, entry in header.items()
        if name.startswith(("encoder.", "shared."))
    }


def _position_bias(table):
    """Near distances have a bucket each, and far ones share by their logarithm."""
    ahead = np.arange(LENGTH) - np.arange(LENGTH)[:, None]
    distance, half, near = np.abs(ahead), _BUCKETS // 2, _BUCKETS // 4
    far = near + (np.log(np.maximum(distance, 1) / near) / math.log(_FARTHEST / near) * near).astype(int)
    buckets = half * (ahead > 0) + np.where(distance < near, distance, np.minimum(far, half - 1))
    return np.ascontiguousarray(table[buckets].transpose(2, 0, 1))


def write_t5_encoder(name, path):
    from huggingface_hub import hf_hub_download

    weights, f = _read_weights(hf_hub_download(name, "model.safetensors")), Fragment(17, prefix="t5")
    bias = _position_bias(weights["encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight"])

    def norm(x, key):
        variance = f.mean(f.Pow(x, 2.0), -1)
        return f.Mul(f.Mul(x, f.Div(1.0, f.Sqrt(f.Add(variance, 1e-6)))), weights[f"{key}layer_norm.weight"])

    def linear(x, key):
        return f.MatMul(x, weights[f"{key}.weight"].T)

    def heads(x, order):
        return f.Transpose(f.Reshape(x, [1, LENGTH, len(bias), -1]), perm=order)

    hidden = f.Sub(1.0, f.Cast("attention_mask", to=onnx.TensorProto.FLOAT))
    shift = f.Add(bias, f.Mul(hidden, float(np.finfo(np.float32).min)))
    x = f.Gather(weights["shared.weight"], "input_ids")
    for block in range(sum(key.endswith("SelfAttention.q.weight") for key in weights)):
        first, second = (f"encoder.block.{block}.layer.{layer}." for layer in range(2))
        normed = norm(x, first)
        q, k, v = (linear(normed, f"{first}SelfAttention.{part}") for part in "qkv")
        scores = f.Add(f.MatMul(heads(q, [0, 2, 1, 3]), heads(k, [0, 2, 3, 1])), shift)
        mixed = f.Transpose(f.MatMul(f.Softmax(scores), heads(v, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        x = f.Add(x, linear(f.Reshape(mixed, [1, LENGTH, -1]), f"{first}SelfAttention.o"))
        normed = norm(x, second)
        gate, value = (linear(normed, f"{second}DenseReluDense.wi_{part}") for part in range(2))
        curve = f.Tanh(f.Mul(f.Add(gate, f.Mul(f.Pow(gate, 3.0), 0.044715)), math.sqrt(2 / math.pi)))
        gated = f.Mul(f.Mul(f.Mul(gate, 0.5), f.Add(curve, 1.0)), value)
        x = f.Add(x, linear(gated, f"{second}DenseReluDense.wo"))
    f.Identity(norm(x, "encoder.final_"), output="output")
    names = ("input_ids", "attention_mask")
    inputs = [helper.make_tensor_value_info(name, onnx.TensorProto.INT64, [1, LENGTH]) for name in names]
    output = helper.make_tensor_value_info("output", onnx.TensorProto.FLOAT, [1, LENGTH, None])
    graph = helper.make_graph(f.take(), "encoder", inputs, [output])
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path
