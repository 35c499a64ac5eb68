"""An export, from the order to its outcome. It has settings of its own, whatever is edited meanwhile."""

from collections.abc import Callable

from omforge.diagnostics import Diagnostic
from omforge.protocol import Compile, Export, Finished
from omforge_gui.session import notices
from omforge_gui.session.compiler import Compiler
from omforge_gui.session.lane import Lane
from omforge_gui.session.notices import Notice


class Exporter:
    def __init__(self, lane: Lane, compiler: Compiler, tell: Callable[[Notice], None]) -> None:
        self.problems: tuple[Diagnostic, ...] = ()
        self._lane, self._compiler, self._tell = lane, compiler, tell
        self._then_compile = False

    def start(self, job: Export, *, then_compile: bool) -> None:
        self.problems, self._then_compile = (), then_compile
        self._compiler.forget()
        self._lane.add(job)

    def conclude(self, job: Export, reply: Finished) -> None:
        if reply.problems:
            self.problems = reply.problems
            self._tell(notices.failure("Nothing was exported.", reply.problems))
        elif reply.report and self._then_compile and not self._lane.abandoned:
            self._compiler.start(Compile(job.revision, job.folder, reply.report, job.order.host), job.order)
        elif reply.report:
            self._tell(notices.exported(job.folder, reply.report))
