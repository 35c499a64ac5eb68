"""The children that run the models, and where those find their weights."""

import contextlib
import errno
from collections.abc import Iterator
from copy import copy
from functools import cache
from pathlib import Path

import onnx
import onnx_ir as ir

from omforge.accuracy.spills import Spills
from omforge.model.run import Runner
from omforge.model.tensors import DiskTensor
from omforge.model.write import Location, weightless_proto
from omforge.views.progress import Progress, ProgressEvent, Stage


def no_workplace(error: OSError) -> str:
    return f"The runs could not be set up in the temporary folder: {error.strerror}."


class _Status:
    """Apart from the workplace, so that its runners do not refer back to it and keep it alive."""

    def __init__(self, progress: Progress, stage: Stage) -> None:
        self._progress, self._event = progress, ProgressEvent(stage)

    def announce(self, message: str, done: int = 0, total: int = 0) -> None:
        self._event = ProgressEvent(self._event.stage, done, total, message)
        self.tick()

    def tick(self) -> None:
        self._progress(self._event)


class Workplace:
    def __init__(
        self, stack: contextlib.ExitStack, spills: Spills, memory_limit: int, progress: Progress, stage: Stage
    ) -> None:
        self._stack, self.spills = stack, spills
        self.memory_limit = memory_limit
        status = _Status(progress, stage)
        self.announce, self.tick = status.announce, status.tick
        # onnxruntime reads weights only below one folder, and ours lie in several.
        self.root = Path(spills.folder.anchor)

    def start_runner(self) -> Runner:
        runner = Runner(self.memory_limit, self.spills.folder, self.tick)
        return self._stack.enter_context(contextlib.closing(runner))

    def inner(self, stack: contextlib.ExitStack) -> "Workplace":
        """For a variant of the model at hand, whose computed weights need not be written again."""
        inner = copy(self)
        inner._stack = stack
        return inner

    @contextlib.contextmanager
    def weightless(self, model: ir.Model, *, keep: bool = False) -> Iterator[onnx.ModelProto]:
        """The model, its weights referred to where they lie.

        Computed ones are in a file while this lasts or, with `keep`, until the spills are cleared.
        """
        spill, readable = self.spills.add(), cache(self._readable)

        def locate(tensor: ir.TensorProtocol) -> Location:
            if isinstance(tensor, DiskTensor) and (path := readable(tensor.path)):
                offset = tensor.offset
            elif not readable(self.spills.folder):
                raise OSError(errno.EILSEQ, "Its name is not UTF-8")
            else:
                path, offset = self.spills.find(tensor) or (spill.path, spill.append(tensor, self.tick))
            return Location(path.relative_to(self.root).as_posix(), offset)

        try:
            yield weightless_proto(model, locate)
        finally:
            if not (keep and spill):
                self.spills.remove(spill)

    def _readable(self, path: Path) -> Path | None:
        """Its real path, if a model can refer to that: one below the root, and in UTF-8."""
        real = path.resolve()
        is_text = str(real).encode("utf-8", "replace").decode("utf-8") == str(real)
        return real if is_text and real.is_relative_to(self.root) else None


class Bench(Workplace):
    """For two models side by side."""

    def __init__(self, stack: contextlib.ExitStack, spills: Spills, memory_limit: int, progress: Progress):
        super().__init__(stack, spills, memory_limit, progress, Stage.VERIFY)
        self.reference, self.prepared = self.start_runner(), self.start_runner()
