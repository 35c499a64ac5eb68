"""Keeps the work in step with the user's choices, and with the files that they name."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from omforge.diagnostics import Diagnostic, OmforgeError, Remedy, Severity
from omforge.protocol import Order
from omforge.settings.hosts import THIS_COMPUTER, Host
from omforge.settings.options import Settings
from omforge_gui.session import notices
from omforge_gui.session.document import Choices, Document
from omforge_gui.session.file_watch import FileWatch, files_named_by
from omforge_gui.session.findings import Findings
from omforge_gui.session.lane import Worker
from omforge_gui.session.notices import Notice
from omforge_gui.session.past_exports import PastExport, past_exports
from omforge_gui.session.results import Results
from omforge_gui.session.work import Work

EXAMPLE_CHIP = "Ascend310P3"


class Session:
    def __init__(
        self, worker: Worker, compile_worker: Worker, on_change: Callable[[], None], chip: str | None = None
    ) -> None:
        self.document = Document(Choices(settings=Settings(soc_version=chip)))
        self.findings = Findings()
        self.host = THIS_COMPUTER
        self.work = Work(self, worker, compile_worker, on_change)
        self.lane, self.compiler = self.work.lane, self.work.compiler
        self.notice: Notice | None = None
        self.example: Path | None = None
        self.exports: list[PastExport] = []  # of the open model, the latest first
        self._on_change = on_change
        self._choices = self.document.choices  # as last acted on
        self._watch = FileWatch()
        self._model_files: list[Path] = []
        self._files_revision = self._tables_revision = 0

    @property
    def model(self) -> Path | None:
        return self._choices.model

    @property
    def model_name(self) -> str:
        return self.model.name if self.model else ""

    @property
    def settings(self) -> Settings:
        return self._choices.settings

    @property
    def results(self) -> Results:
        return self.work.results

    @property
    def shows_only_a_build(self) -> bool:
        return self.model is None and bool(self.results.build_job or self.compiler.job)

    @property
    def subject(self) -> Path | None:
        """The model that is open, or the compiled one."""
        return self.model or (self.results.build_job.om if self.results.build_job else None)

    @property
    def problems(self) -> list[Diagnostic]:
        return self.findings.merged(self.results, (*self.work.exporter.problems, *self.compiler.problems))

    @property
    def blockers(self) -> list[Diagnostic]:
        return self.findings.blockers(self.results)

    @property
    def export_blockers(self) -> list[Diagnostic]:
        return [*self.findings.refused, *self.blockers]

    @property
    def can_restore_export(self) -> bool:
        return self.document.last_exported not in (None, self.settings)

    @property
    def fitting_export(self) -> PastExport | None:
        """The latest with these very settings, or else the latest for this chip."""
        for_chip = [one for one in self.exports if one.settings.soc_version == self.settings.soc_version]
        return min(for_chip, key=lambda export: export.settings != self.settings, default=None)

    def open(self, document: Document, problems: tuple[Diagnostic, ...] = ()) -> None:
        self.document, self.notice = document, None
        self.work.forget()
        self._follow_document(reopen=True, imported=problems)
        if document.project is None and self.can_restore_export:
            text = f"{self.model_name} was last exported to {self.exports[0].folder}, with other settings."
            self.tell(Notice(text, Severity.NOTE, command="restore"))

    def change(self, choices: Choices, problems: tuple[Diagnostic, ...] | None = None) -> None:
        """`problems` were met in importing these choices."""
        self.document.change(choices)
        self._follow_document(imported=problems)

    def edit(self, settings: Settings) -> None:
        if self.notice and self.notice.severity in (Severity.ERROR, Severity.NOTE):
            self.notice = None  # it was about the settings as they were
        self.change(replace(self._choices, settings=settings))

    def apply(self, remedy: Remedy) -> None:
        try:
            self.edit(self.settings.updated(remedy.changes))
        except OmforgeError as error:
            self.tell(notices.failure("That change does not apply.", error.problems))

    def restore_export(self) -> None:
        if settings := self.document.last_exported:
            self.edit(settings)
            self.look_for_build()

    def recall_exports(self) -> None:
        self.exports = past_exports(self.model) if self.model else []
        self.document.last_exported = self.exports[0].settings if self.exports else None

    def look_for_build(self) -> None:
        if (export := self.fitting_export) and export.is_intact and not self.compiler.job:
            self.work.show_earlier_build(export.folder, export.settings)

    def build_on(self, host: Host) -> None:
        """Also when the host is the same, but its tables are not."""
        self.host = host
        if self.compiler.problems and not self.results.compiled_summary:  # they may have been the old one's
            self.compiler.forget()
            self.notice = None
        self._tables_revision += 1
        self._revise(reopen=False)

    def undo(self) -> None:
        self.document.undo()
        self._follow_document(imported=())

    def redo(self) -> None:
        self.document.redo()
        self._follow_document()

    def reload(self) -> None:
        self.notice = None
        self._follow_document(reopen=True, imported=())

    def export(self, folder: Path, *, then_compile: bool = False) -> None:
        self.check_files(settled=False)
        self.notice = None
        self.work.export(folder, self._watch.stamps, then_compile=then_compile)

    def check_files(self, *, settled: bool = True) -> None:
        if changed := self._watch.changed(settled=settled):
            if self.results.source:
                text = f"{changed[0].name} changed on disk, so it is read again."
                self.notice = Notice(text, Severity.NOTE)
            self._files_revision += 1
            self._revise(reopen=not set(self._model_files).isdisjoint(changed))

    def tell(self, notice: Notice | None) -> None:
        self.notice = notice
        self._on_change()

    def adopt_example(self, model: Path) -> None:
        self.example = model
        self.open(Document(Choices(model, Settings(soc_version=EXAMPLE_CHIP))))

    def follow_model(self) -> None:
        """The settings are checked against what is known of it, and its files are watched."""
        from omforge.settings.checks import check_settings  # not needed to open the window

        begun = self._choices != Choices()
        self.findings.in_settings = tuple(check_settings(self.settings, self.results.inputs) if begun else ())
        self._model_files = self.results.files_of(self.model) if self.model else []
        self._watch.watch([*self._model_files, *files_named_by(self.settings)])

    def follow_report(self) -> None:
        self.findings.in_settings = ()  # the report has them, as they apply after the cuts

    def _follow_document(
        self, *, reopen: bool = False, imported: tuple[Diagnostic, ...] | None = None
    ) -> None:
        before, self._choices = self._choices, self.document.choices
        if imported is None:
            self.findings.follow_edit(before.settings, self.settings)
        else:
            self.findings.imported = imported
        if before.model != self.model:
            reopen = True
            self.work.forget()
        if reopen or before != self._choices:
            self._revise(reopen=reopen)
        else:
            self._on_change()

    def _revise(self, *, reopen: bool) -> None:
        self.follow_model()
        revisions = self._files_revision, self._tables_revision
        order = Order(self.model, self.settings, self.host, *revisions) if self.model else None
        if reopen:
            self.recall_exports()
        self.work.revise(order, reopen=reopen)
        if reopen:
            self.look_for_build()
