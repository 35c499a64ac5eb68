"""The scratch folder for weights that are in no file yet, which onnxruntime can read only from one."""

import contextlib
import itertools
import weakref
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import onnx_ir as ir

from omforge.model.tensors import data_chunks
from omforge.scratch import scratch_folder

_ALIGNMENT = 64


class Spill:
    """One file. It holds on to its tensors, as they are known by their identity."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._written: dict[int, tuple[ir.TensorProtocol, int]] = {}

    def __bool__(self) -> bool:
        return bool(self._written)

    def offset_of(self, tensor: ir.TensorProtocol) -> int | None:
        return self._written[id(tensor)][1] if id(tensor) in self._written else None

    def append(self, tensor: ir.TensorProtocol, tick: Callable[[], None]) -> int:
        with self.path.open("ab") as file:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            offset = file.tell()
            for chunk in data_chunks(tensor):
                file.write(chunk)
                tick()
        self._written[id(tensor)] = tensor, offset
        return offset

    def remove(self) -> None:
        self._written.clear()
        with contextlib.suppress(PermissionError):  # Windows keeps it until the child lets go
            self.path.unlink(missing_ok=True)


class Spills:
    """The folder is made when it is first needed, and goes on `close` or with the last reference to this."""

    def __init__(self) -> None:
        self.files: list[Spill] = []
        self._numbers = itertools.count()
        self._stack = contextlib.ExitStack()
        weakref.finalize(self, self._stack.close)

    @cached_property
    def folder(self) -> Path:
        return self._stack.enter_context(scratch_folder("omforge-verify-")).resolve()

    def add(self) -> Spill:
        self.files.append(Spill(self.folder / f"weights-{next(self._numbers)}"))
        return self.files[-1]

    def remove(self, spill: Spill) -> None:
        self.files.remove(spill)
        spill.remove()

    def clear(self) -> None:
        while self.files:
            self.files.pop().remove()

    def find(self, tensor: ir.TensorProtocol) -> tuple[Path, int] | None:
        places = ((spill.path, spill.offset_of(tensor)) for spill in self.files)
        return next(((path, offset) for path, offset in places if offset is not None), None)

    def close(self) -> None:
        self.files.clear()
        vars(self).pop("folder", None)
        self._stack.close()
