"""The children that run the models, and the scratch folder for weights that are in no file yet."""

import contextlib
import itertools
from collections.abc import Iterator
from copy import copy
from pathlib import Path

import onnx
import onnx_ir as ir

from omforge.model.run import Runner
from omforge.model.tensors import DiskTensor, data_chunks
from omforge.model.write import Location, weightless_proto
from omforge.scratch import scratch_folder
from omforge.views.progress import Progress, ProgressEvent, Stage

_ALIGNMENT = 64


def no_workplace(error: OSError) -> str:
    return f"The runs could not be set up in the temporary folder: {error.strerror}."


class Workplace:
    def __init__(self, stack: contextlib.ExitStack, memory_limit: int, progress: Progress, stage: Stage):
        self._stack = stack
        self.memory_limit = memory_limit
        self._progress = progress
        self._event = ProgressEvent(stage)
        self._scratch = stack.enter_context(scratch_folder("omforge-verify-")).resolve()
        self._spills = itertools.count()
        self._spilled: dict[int, Location] = {}  # by the identity of a tensor
        # onnxruntime reads weights only below one folder, and ours lie in several.
        self.root = Path(self._scratch.anchor)

    def start_runner(self) -> Runner:
        runner = Runner(self.memory_limit, self._scratch, self.tick)
        return self._stack.enter_context(contextlib.closing(runner))

    def inner(self, stack: contextlib.ExitStack) -> "Workplace":
        """For a variant of the model at hand, whose computed weights need not be written again."""
        inner = copy(self)
        inner._stack = stack
        return inner

    def announce(self, message: str, done: int = 0, total: int = 0) -> None:
        self._event = ProgressEvent(self._event.stage, done, total, message)
        self.tick()

    def tick(self) -> None:
        self._progress(self._event)

    @contextlib.contextmanager
    def weightless(self, model: ir.Model) -> Iterator[onnx.ModelProto]:
        """The model, its weights referred to where they lie. Computed ones are in a file while this lasts."""
        spill = self._scratch / f"weights-{next(self._spills)}"
        real_paths: dict[Path, Path] = {}
        written: dict[int, Location] = {}
        with spill.open("wb") as file:

            def locate(tensor: ir.TensorProtocol) -> Location:
                if isinstance(tensor, DiskTensor):
                    if tensor.path not in real_paths:
                        real_paths[tensor.path] = tensor.path.resolve()
                    if (path := real_paths[tensor.path]).is_relative_to(self.root):
                        return Location(path.relative_to(self.root).as_posix(), tensor.offset)
                if known := self._spilled.get(id(tensor)):
                    return known
                file.write(bytes(-file.tell() % _ALIGNMENT))
                offset = file.tell()
                for chunk in data_chunks(tensor):
                    file.write(chunk)
                    self.tick()
                written[id(tensor)] = Location(spill.relative_to(self.root).as_posix(), offset)
                return written[id(tensor)]

            proto = weightless_proto(model, locate)
        outer, self._spilled = self._spilled, self._spilled | written
        try:
            yield proto
        finally:
            self._spilled = outer
        with contextlib.suppress(PermissionError):  # Windows keeps it until the child lets go
            spill.unlink()


class Bench(Workplace):
    """For two models side by side."""

    def __init__(self, stack: contextlib.ExitStack, memory_limit: int, progress: Progress) -> None:
        super().__init__(stack, memory_limit, progress, Stage.VERIFY)
        self.reference, self.prepared = self.start_runner(), self.start_runner()


@contextlib.contextmanager
def open_bench(memory_limit: int, progress: Progress) -> Iterator[Bench]:
    with contextlib.ExitStack() as stack:
        yield Bench(stack, memory_limit, progress)
