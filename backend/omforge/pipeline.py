"""The stages in order: prepare, plan, verify, forecast, write, compile. Every door leads here."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from omforge.bundle.build import compile_bundle
from omforge.bundle.export import export_bundle
from omforge.bundle.report import build_report
from omforge.chips.tables import DeviceTables
from omforge.diagnostics import Diagnostic, OmforgeError, SettingsError, Severity, errors_in, worst_first
from omforge.model.source import Source
from omforge.passes.edits import CUT, Edited, cut_and_override
from omforge.passes.prepare import Prepared, prepare_edited
from omforge.plan.findings import plan_problems
from omforge.plan.planner import make_plan, tables_for
from omforge.settings.build_only import build_only_changes
from omforge.settings.checks import check_settings
from omforge.settings.hosts import Host, find_host
from omforge.settings.model_summary import ModelSummary
from omforge.settings.options import Settings
from omforge.spares import start_spares
from omforge.toolchain.dynamic_graph import ask_for_board
from omforge.toolchain.tables import fetched_home
from omforge.views.forecast import FORECAST_OFF, Forecast
from omforge.views.plan import Plan
from omforge.views.plan_sheet import plan_sheet
from omforge.views.progress import Progress, Stage, ignore_progress
from omforge.views.report import CompileMode, Report
from omforge.views.verification import Verdict, Verification

if TYPE_CHECKING:
    from omforge.accuracy.spills import Spills


class Conversion:
    """One model under one set of settings. Each stage runs once; a cancelled one can be asked for again.

    `host` is where it will be compiled, by default this computer. That CANN's own tables feed the plan.
    """

    def __init__(
        self,
        source: Source,
        settings: Settings,
        progress: Progress = ignore_progress,
        host: Host | None = None,
    ) -> None:
        self.source, self.settings, self.progress, self.host = source, settings, progress, host
        self._found: dict[Stage, Sequence[Diagnostic]] = {}
        self._prepared: Prepared | None = None
        self._plan: Plan | None = None
        self._verification: Verification | None = None
        self._forecast: Forecast | None = None
        self._spills: Spills | None = None
        self._sample_files: dict[str, bytes] = {}

    def with_settings(self, settings: Settings) -> "Conversion":
        """Keeps the work done so far if the change bears only on the command."""
        changes = build_only_changes(self.settings, settings)
        if changes is None or self._prepared is None:
            return Conversion(self.source, settings, self.progress, self.host)
        follower = copy(self)
        follower.settings = settings
        follower._prepared = replace(self._prepared, settings=self._prepared.settings.updated(changes))
        follower._found = {stage: found for stage, found in self._found.items() if stage is not Stage.READ}
        follower._edited = replace(self._edited, settings=self._edited.settings.updated(changes))
        return follower

    @property
    def summary(self) -> ModelSummary:
        """The model after the user's cuts or, while those are wrong, as it was read."""
        return self._edited_if_valid.summary

    @property
    def cut_away(self) -> tuple[str, ...]:
        """The source nodes that the user's cuts leave out; none while those are wrong."""
        cuts = (rewrite for rewrite in self._edited_if_valid.rewrites if rewrite.rule == CUT)
        return tuple(name for cut in cuts for name in cut.removed)

    @property
    def problems(self) -> tuple[Diagnostic, ...]:
        """What the stages so far have found, whichever ran first."""
        found = {**self._found, Stage.SIMPLIFY: self._prepared.problems if self._prepared else ()}
        return worst_first(problem for stage in Stage for problem in found.get(stage, ()))

    def prepare(self) -> Prepared:
        if Stage.READ not in self._found:
            self._found[Stage.READ] = self._checked_settings()
        if self._prepared is None:
            if self.settings.verify:
                start_spares()  # they load onnxruntime while the passes run
            prepared = prepare_edited(self.source, self._edited, self.progress)
            found = list(ask_for_board(prepared.model, prepared.settings, prepared.shapes))
            if self.settings.insert_op_config_file_path:
                from omforge.model.normalisation import double_normalisation

                found += double_normalisation(prepared.reference, self.settings)
            self._found[Stage.LEGALIZE] = found
            self._prepared = prepared
        return self._prepared

    def plan(self) -> Plan:
        prepared = self.prepare()
        if self._plan is None:
            parts = (prepared.model, prepared.settings, prepared.shapes, prepared.record)
            plan = make_plan(*parts, self.progress, self.tables, self.source.model)
            self._found[Stage.COST] = plan_problems(plan, self.settings, prepared.shapes, prepared.problems)
            self._plan = plan
        return self._plan

    def verify(self) -> Verification:
        """Afterwards the prepared model may be another: one made without a rule that proved faulty."""
        prepared = self.prepare()
        if self._verification is None and self.settings.verify:
            from omforge.accuracy.verify import verify

            verified = verify(self.source, self.settings, prepared, self.progress)
            self._adopt(verified.prepared, Stage.VERIFY, verified.problems)
            self._verification, self._spills = verified.verification, verified.spills
        return self._verification or Verification(Verdict.NOT_RUN, "Verification is switched off.")

    def forecast(self) -> Forecast:
        """Afterwards the prepared model's settings may be others: those that mend its precision."""
        wanted = self.settings.verify and self.settings.forecast
        if self._forecast is None and wanted and self.verify().status is not Verdict.FAILED:
            from omforge.accuracy.forecast.stage import forecast

            spills, self._spills = self._spills, None
            done = forecast(self.source, self.settings, self.prepare(), self.progress, self.tables, spills)
            self._adopt(done.prepared, Stage.FORECAST, done.problems)
            self._forecast, self._sample_files = done.view, done.files
        return self._forecast or FORECAST_OFF

    def report(self) -> Report:
        self._plan_if_possible()
        self.verify()
        self.forecast()
        self._plan_if_possible()
        return self.interim_report()

    def interim_report(self) -> Report:
        """The report on the stages that have run."""
        prepared, pending = self.prepare(), self.settings.verify and self._verification is None
        verification = (
            Verification(Verdict.NOT_RUN, "Verification has not finished.") if pending else self.verify()
        )
        return replace(
            build_report(self.source, prepared, verification, self.problems),
            plan=plan_sheet(self._plan) if self._plan else None,
            forecast=(self._forecast or FORECAST_OFF).brief(),
        )

    def export(self, folder: Path) -> Report:
        report = self.report()
        self._exported = export_bundle(
            folder, self.source, self.prepare(), report, self.progress, self._sample_files
        )
        return self._exported

    def compile(self, folder: Path, mode: CompileMode, *, overwrite: bool = False) -> Report:
        """Compile what `export` has written to `folder`. With `overwrite`, a replaced .om is not kept."""
        return compile_bundle(folder, self._exported, mode, self.progress, self.host, overwrite=overwrite)

    @cached_property
    def _edited(self) -> Edited:
        return cut_and_override(self.source, self.settings)

    @cached_property
    def _edited_if_valid(self) -> Edited:
        try:
            return self._edited
        except OmforgeError:
            return Edited(self.source.model, self.source.summary, self.settings)

    @cached_property
    def tables(self) -> DeviceTables:
        """The host's own where they are at hand, else those that ship with omforge."""
        home = fetched_home(self.host or find_host(None))
        tables, self._found[Stage.SUPPORT] = tables_for(self.prepare().settings, home)
        return tables

    def _checked_settings(self) -> list[Diagnostic]:
        same_inputs = self._edited.summary.inputs == self.source.summary.inputs
        found = check_settings(self.settings if same_inputs else self._edited.settings, self._edited.summary)
        if errors_in(found):
            raise SettingsError(*found)
        return found

    def _adopt(self, prepared: Prepared, stage: Stage, problems: Sequence[Diagnostic]) -> None:
        self.source.require_unchanged()
        if prepared is not self._prepared:
            self._prepared, self._plan = prepared, None
        self._found[stage] = problems

    def _plan_if_possible(self) -> None:
        self.prepare()
        try:
            self.plan()
        except Exception as error:  # the plan is advice, so not even a fault in it may block an export
            self._found[Stage.COST] = [
                Diagnostic(
                    severity=Severity.WARNING,
                    code="plan.failed",
                    summary="No device plan could be made for this model.",
                    cause=f"That is a fault in omforge: {error!r}.",
                )
            ]
