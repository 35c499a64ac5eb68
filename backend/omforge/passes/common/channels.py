"""Constants with one number for each channel, read as float64."""

from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from omforge.model.graphs import attribute
from omforge.model.tensors import Array
from omforge.passes.editor import Editor


class Affine(NamedTuple):
    """y = x * scale + shift along axis 1."""

    scale: Array
    shift: Array


def constant_floats(editor: Editor, value: ir.Value | None) -> Array | None:
    tensor = editor.facts(value).tensor
    return None if tensor is None else tensor.numpy().astype(np.float64)


def by_channel(editor: Editor, value: ir.Value | None, rank: int) -> Array | None:
    """The numbers of a constant that, broadcast to this rank, varies along axis 1 or not at all."""
    known = editor.facts(value)
    if known.tensor is None or known.shape is None or len(known.shape) > rank:
        return None
    if any(size != 1 for axis, size in enumerate(known.shape, rank - len(known.shape)) if axis != 1):
        return None
    return known.tensor.numpy().astype(np.float64).ravel()


def is_inference_norm(node: ir.Node) -> bool:
    is_training = len(node.outputs) > 1 or attribute(node, "training_mode")
    return not is_training and attribute(node, "spatial", 1) == 1


def batch_norm_affine(editor: Editor, node: ir.Node) -> Affine | None:
    parts = [array for value in node.inputs[1:] if (array := constant_floats(editor, value)) is not None]
    if len(parts) != 4 or not is_inference_norm(node):
        return None
    gamma, beta, mean, variance = parts
    with np.errstate(all="ignore"):
        scale = gamma / np.sqrt(variance + attribute(node, "epsilon", 1e-5))
        return Affine(scale, beta - mean * scale)
