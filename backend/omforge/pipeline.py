"""The stages in order: prepare, verify, write, compile. The shell, the window and the API all come here."""

from functools import cached_property
from pathlib import Path

from omforge.bundle.build import compile_bundle
from omforge.bundle.export import export_bundle
from omforge.bundle.report import build_report
from omforge.diagnostics import Diagnostic, SettingsError, Severity, errors_in
from omforge.model.normalisation import double_normalisation
from omforge.model.source import Source
from omforge.passes.edits import Edited, cut_and_override
from omforge.passes.prepare import Prepared, prepare
from omforge.settings.checks import check_settings
from omforge.settings.model_summary import ModelSummary
from omforge.settings.option_maps import fold_option_maps
from omforge.settings.options import Settings
from omforge.views.progress import Progress, ignore_progress
from omforge.views.report import CompileMode, Report
from omforge.views.verification import Verdict, Verification


class Conversion:
    """One model under one set of settings. Each stage runs once; a cancelled one can be asked for again."""

    def __init__(self, source: Source, settings: Settings, progress: Progress = ignore_progress) -> None:
        self.source, self.settings, self.progress = source, settings, progress
        self._found: list[Diagnostic] = []
        self._prepared: Prepared | None = None
        self._verification: Verification | None = None

    @cached_property
    def summary(self) -> ModelSummary:
        """The model after the user's cuts or, while those are wrong, as it was read."""
        try:
            return self.source.summary if self.source.problems else self._edited.summary
        except SettingsError:
            return self.source.summary

    @property
    def problems(self) -> tuple[Diagnostic, ...]:
        """What the stages so far have found, worst first."""
        found = [*self._found, *(self._prepared.problems if self._prepared else ())]
        unique = {(problem.code, problem.summary): problem for problem in found}
        return tuple(sorted(unique.values(), key=lambda problem: list(Severity).index(problem.severity)))

    def prepare(self) -> Prepared:
        if self._prepared is None:
            found = [] if self.source.problems else self._check_settings()
            if errors_in(found):
                raise SettingsError(*found)
            prepared = prepare(self.source, self.settings, self.progress)
            found += double_normalisation(prepared.reference, self.settings)
            self._found, self._prepared = found, prepared
        return self._prepared

    def verify(self) -> Verification:
        """Afterwards the prepared model may be another: one made without a rule that proved faulty."""
        prepared = self.prepare()
        if self._verification is None and self.settings.verify:
            from omforge.accuracy.verify import verify

            verified = verify(self.source, self.settings, prepared, self.progress)
            self.source.require_unchanged()
            self._prepared, self._verification = verified.prepared, verified.verification
            self._found += verified.problems
        return self._verification or Verification(Verdict.NOT_RUN, "Verification is switched off.")

    def report(self) -> Report:
        verification = self.verify()
        return build_report(self.source, self.prepare(), verification, self.problems)

    def export(self, folder: Path) -> Report:
        report = self.report()
        self._exported = export_bundle(folder, self.source, self.prepare(), report, self.progress)
        return self._exported

    def compile(self, folder: Path, mode: CompileMode) -> Report:
        """Compile what `export` has written to `folder`."""
        return compile_bundle(folder, self._exported, mode, self.progress)

    @cached_property
    def _edited(self) -> Edited:
        return cut_and_override(self.source, fold_option_maps(self.settings))

    def _check_settings(self) -> list[Diagnostic]:
        if self._edited.summary.inputs == self.source.summary.inputs:
            return check_settings(self.settings, self._edited.summary)
        return check_settings(self._edited.settings, self._edited.summary)
