"""An export, from the order to its outcome. It has settings of its own, whatever is edited meanwhile."""

from collections.abc import Callable

from omforge.diagnostics import Diagnostic
from omforge.protocol import Compile, Export, Finished
from omforge_gui.session import notices
from omforge_gui.session.compiler import Compiler
from omforge_gui.session.file_watch import Stamp, stamp_of
from omforge_gui.session.lane import Lane
from omforge_gui.session.notices import Notice
from omforge_gui.session.past_exports import PastExport


class Exporter:
    def __init__(
        self, lane: Lane, compiler: Compiler, tell: Callable[[Notice], None], recorded: Callable[[], None]
    ) -> None:
        self.problems: tuple[Diagnostic, ...] = ()
        self._lane, self._compiler, self._tell, self._recorded = lane, compiler, tell, recorded
        self._then_compile = False
        self._stamps: dict[str, Stamp] = {}

    @property
    def will_compile(self) -> bool:
        return self._then_compile and self._lane.holds(Export)

    def start(self, job: Export, stamps: dict[str, Stamp], *, then_compile: bool) -> None:
        """`stamps` are those of the files that the order names."""
        self.problems, self._stamps, self._then_compile = (), stamps, then_compile
        self._compiler.forget()
        self._lane.add(job)

    def conclude(self, job: Export, reply: Finished) -> None:
        if reply.problems:
            self.problems = reply.problems
            self._tell(notices.failure("Nothing was exported.", reply.problems))
        elif reply.report:
            self._record(job)
            if self._then_compile and not self._lane.abandoned:
                self._compiler.start(
                    Compile(job.revision, job.folder, reply.report, job.order.host), job.order
                )
            else:
                self._tell(notices.exported(job.folder, reply.report))

    def _record(self, job: Export) -> None:
        script = job.folder / "build.sh"  # every export writes it anew, and no compile does
        stamps = self._stamps | {str(script): stamp_of(script)}
        PastExport(job.order.model, job.folder, job.order.settings.stored(), stamps).remember()
        self._recorded()
