"""Find the files that hold a model's weights, and refuse those that are not the model's own."""

import os
from pathlib import Path, PureWindowsPath

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.model.tensors import DiskTensor, StampedFile

IN_MODEL_FILE = "<model>"  # the location that the reader gives to weights left inside the .onnx


class WeightFiles:
    def __init__(self, model_file: StampedFile) -> None:
        self.files = {IN_MODEL_FILE: model_file}
        # A Hugging Face cache links both the model and its data into one folder of blobs.
        self._folders = (model_file.path.parent.resolve(), model_file.path.resolve().parent)

    def on_disk(self, tensor: ir.ExternalTensor) -> DiskTensor:
        location = str(tensor.location)
        if location not in self.files:
            self.files[location] = self._find(location)
        file, offset = self.files[location], tensor.offset or 0
        if tensor.length and tensor.length != tensor.nbytes:
            raise wrong_size(tensor, tensor.length)
        if offset + tensor.nbytes > file.size:
            raise OmforgeError(
                Diagnostic(
                    code="model.external-data-truncated",
                    summary=f"The weights file '{location}' is too short.",
                    cause=f"It has {file.size:,} bytes, and '{tensor.name}' ends at byte "
                    f"{offset + tensor.nbytes:,}. It was cut short, belongs to another export, or is a "
                    "Git LFS pointer.",
                    fix="Download or export the model and its weights again.",
                )
            )
        return DiskTensor(file, offset, tensor.dtype, tensor.shape.numpy())

    def _find(self, location: str) -> StampedFile:
        relative = PureWindowsPath(location)  # reads both separators, whichever system wrote the model
        if relative.anchor or "\0" in location:
            raise _outside(location)
        for folder in self._folders:
            path = folder.joinpath(*relative.parts)
            real = Path(os.path.realpath(path))  # before Python 3.13, Path.resolve raises for a loop of links
            if not (real.is_relative_to(folder) or real.parent == self._folders[1]):
                raise _outside(location)
            if real.is_file():
                return StampedFile.of(path)
        raise OmforgeError(
            Diagnostic(
                code="model.external-data-missing",
                summary=f"The weights file '{location}' is missing.",
                cause="The model keeps its weights as external data, and that file is not beside it.",
                fix=f"Put '{location}' in the model's folder, under that name.",
            )
        )


def wrong_size(tensor: ir.TensorProtocol, stored: int) -> OmforgeError:
    return OmforgeError(
        Diagnostic(
            code="model.damaged",
            summary=f"The weight '{tensor.name}' is damaged.",
            cause=f"Its type and shape {tensor.shape} need {tensor.nbytes:,} bytes, and it has {stored:,}.",
            fix="Export the model again.",
        )
    )


def _outside(location: str) -> OmforgeError:
    return OmforgeError(
        Diagnostic(
            code="model.external-data-outside",
            summary=f"The model's external data {location!r} lies outside the model's folder.",
            cause="Reading it could copy a private file into the bundle, so it is refused.",
            fix="If you trust the model, save it again with its weights file beside it, not as a link.",
        )
    )
