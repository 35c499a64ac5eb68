"""Fourier transforms as products with a fixed basis."""

import numpy as np
import onnx_ir as ir

from omforge.model.graphs import attribute, given_inputs, optional_input
from omforge.model.tensors import Array
from omforge.passes import build
from omforge.passes.editor import Editor
from omforge.passes.opset.draft import ConversionError
from omforge.passes.opset.expansion import expansion
from omforge.passes.opset.forms import cut, dtype_of, fixed_ints, fixed_size, shape_of, swap_axes
from omforge.passes.rule import Outcome

MAX_LENGTH = 4096  # the basis grows with its square


@expansion("expand-stft", "STFT")
def expand_stft(node: ir.Node, editor: Editor) -> Outcome:
    """Writes an STFT with a fixed step, and frames of up to 4,096 samples, as a Conv."""
    signal, window = given_inputs(node)[0], optional_input(node, 2)
    if len(shape_of(editor, signal)) == 2:  # as PyTorch writes a real signal
        signal = build.unsqueeze(editor, signal, [2])
    [step] = fixed_ints(editor, node.inputs[1], "frame_step")
    if window is None:
        given = fixed_ints(editor, optional_input(node, 3), "frame_length")
        length = given[0] if given else fixed_size(editor, signal, 1, "length of a frame")
    else:
        length = fixed_size(editor, window, 0, "length of a frame")
    bins = length // 2 + 1 if attribute(node, "onesided", 1) else length
    basis = _basis(length, length, bins, fixed_size(editor, signal, 2, "last axis"), sign=-1)
    basis = basis.transpose(2, 3, 1, 0).reshape(2 * bins, -1, length)
    dtype, fixed_window = dtype_of(editor, signal), editor.facts(window).tensor
    weight = editor.constant(basis if fixed_window is None else basis * fixed_window.numpy(), dtype)
    if window is not None and fixed_window is None:
        weight = editor.add("Mul", weight, window)
    spectra = editor.add(
        "Conv", swap_axes(editor, signal, 1, 2), weight, kernel_shape=[length], strides=[step]
    )
    return build.reshape(editor, swap_axes(editor, spectra, 1, 2), [0, 0, bins, 2])


@expansion("expand-dft", "DFT")
def expand_dft(node: ir.Node, editor: Editor) -> Outcome:
    """Writes a DFT of a fixed length, up to 4,096, as a MatMul."""
    signal = given_inputs(node)[0]
    rank, inverse, onesided = (
        len(shape_of(editor, signal)),
        attribute(node, "inverse"),
        attribute(node, "onesided"),
    )
    default_axis = attribute(node, "axis", 1 if (node.version or 0) < 20 else -2)
    [axis] = fixed_ints(editor, optional_input(node, 2), "axis") or [default_axis]
    samples, to_real = fixed_size(editor, signal, axis, "length of the signal"), inverse and onesided
    [length] = fixed_ints(editor, optional_input(node, 1), "dft_length") or [
        2 * (samples - 1) if to_real else samples
    ]
    half = length // 2 + 1
    samples, bins = min(samples, half if to_real else length), half if onesided and not inverse else length
    basis = _basis(length, samples, bins, fixed_size(editor, signal, -1, "last axis"), 1 if inverse else -1)
    if to_real:
        # Each frequency stands for its mirror image too, unless it is its own.
        counts = np.where(2 * np.arange(samples) % length == 0, 1, 2)
        basis = basis[..., :1] * counts[:, None, None, None]
    matrix = basis.reshape(-1, bins * basis.shape[3]) / (length if inverse else 1)
    rows = swap_axes(editor, cut(editor, signal, axis, 0, samples), axis, -2)
    rows = build.reshape(editor, rows, [0] * (rank - 2) + [len(matrix)])
    spectra = editor.add("MatMul", rows, editor.constant(matrix, dtype_of(editor, signal)))
    return swap_axes(
        editor, build.reshape(editor, spectra, [0] * (rank - 2) + [bins, basis.shape[3]]), axis, -2
    )


def _basis(length: int, samples: int, bins: int, parts: int, sign: int) -> Array:
    """What each sample's real and imaginary part adds to those of each bin: [samples, parts, bins, 2]."""
    if not 0 < length <= MAX_LENGTH:
        raise ConversionError(f"It transforms {length:,} samples at once, and the limit is {MAX_LENGTH:,}.")
    roots = np.exp(sign * 2j * np.pi * np.arange(length) / length)
    effects = np.stack([roots, 1j * roots][:parts], axis=1)
    table = np.stack([effects.real, effects.imag], axis=2)
    return np.asarray(table[np.outer(np.arange(samples), np.arange(bins)) % length].transpose(0, 2, 1, 3))
