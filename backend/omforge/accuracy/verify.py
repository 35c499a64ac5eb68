"""Checks a prepared model against its source and, if they differ, remakes it without the rule at fault."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from omforge.accuracy import wording
from omforge.accuracy.bench import Bench, no_workplace
from omforge.accuracy.blame import rules_at_fault
from omforge.accuracy.cases import memory_limit
from omforge.accuracy.spills import Spills
from omforge.accuracy.trial import Findings, run_trial
from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.model.source import Source
from omforge.passes.catalogue import rule_infos
from omforge.passes.prepare import Prepared, prepare
from omforge.settings.options import Settings
from omforge.views.progress import Progress, ProgressEvent, Stage, ignore_progress
from omforge.views.verification import Verdict, Verification


@dataclass(frozen=True)
class Verified:
    """`prepared` is the model that the verdict is about: the one given, or one made without a faulty rule.

    `spills` has its computed weights, for the forecast. They take room on disk for as long as they are held.
    """

    verification: Verification
    prepared: Prepared
    problems: tuple[Diagnostic, ...]
    spills: Spills | None = None


@dataclass(frozen=True)
class _Attempt:
    """`findings` judge the model as it is without the `lossy` rules, and `measured` is what those add."""

    prepared: Prepared
    exact: Prepared
    findings: Findings
    lossy: tuple[str, ...] = ()
    measured: Findings | None = None


def verify(
    source: Source, settings: Settings, prepared: Prepared, progress: Progress = ignore_progress
) -> Verified:
    progress(ProgressEvent(Stage.VERIFY))
    try:
        with ExitStack() as unless_handed_on:
            spills = unless_handed_on.enter_context(closing(Spills()))
            with ExitStack() as stack:
                bench = Bench(stack, spills, memory_limit(prepared.shapes), progress)
                verified = _Verifier(bench, source, settings).verify(prepared)
            if spills.files and settings.forecast and verified.verification.status is not Verdict.FAILED:
                verified = replace(verified, spills=spills)
                unless_handed_on.pop_all()
    except OSError as error:
        source.require_unchanged()
        reason = no_workplace(error)
        verified = Verified(Verification(Verdict.NOT_RUN, reason), prepared, (wording.not_verified(reason),))
    progress(ProgressEvent(Stage.VERIFY, message=verified.verification.status, finished=True))
    return verified


class _Verifier:
    def __init__(self, bench: Bench, source: Source, settings: Settings) -> None:
        self._bench = bench
        self._source = source
        self._settings = settings
        self._verdicts: dict[frozenset[str], bool] = {}
        self._right: dict[frozenset[str], _Attempt] = {}

    def verify(self, prepared: Prepared) -> Verified:
        attempt = self._attempt(prepared, frozenset())
        fault = attempt.findings.fault
        if fault is None:
            return _conclude(attempt)
        switchable = (info.name for info in rule_infos())
        guilty = rules_at_fault(fault, attempt.exact.record, switchable, self._right_without)
        if not guilty:
            return Verified(
                Verification(Verdict.FAILED, fault.description), prepared, (wording.failed(fault),)
            )
        return _conclude(self._right[guilty], wording.rules_dropped(sorted(guilty), fault, self._settings))

    def _right_without(self, rules: frozenset[str]) -> bool:
        if rules not in self._verdicts:
            self._bench.announce(f"trying without {', '.join(sorted(rules))}")
            try:
                attempt = self._attempt(self._prepare_without(rules), rules)
            except OmforgeError:  # the model cannot be prepared at all without them
                self._source.require_unchanged()
                self._verdicts[rules] = False
            else:
                self._verdicts[rules] = attempt.findings.fault is None
                if self._verdicts[rules]:
                    self._right[rules] = attempt
        return self._verdicts[rules]

    def _attempt(self, prepared: Prepared, disabled: frozenset[str]) -> _Attempt:
        all_lossy = [info.name for info in rule_infos() if info.lossy]
        lossy = tuple(rule for rule in prepared.record.counts() if rule in all_lossy)
        exact = self._prepare_without(disabled.union(all_lossy)) if lossy else prepared
        findings = run_trial(self._bench, exact, self._settings)
        measured = None
        if lossy and findings.fault is None:
            measured = run_trial(self._bench, prepared, self._settings, judge=False)
            if measured.fault:
                exact, findings = prepared, measured
        # A file that is overwritten under a child gives nonsense, for which no rule is to blame.
        self._source.require_unchanged()
        return _Attempt(prepared, exact, findings, lossy, measured)

    def _prepare_without(self, rules: frozenset[str]) -> Prepared:
        settings = self._settings.updated(wording.without_rules(self._settings, sorted(rules)))
        return prepare(self._source, settings, lambda _: self._bench.tick())


def _conclude(attempt: _Attempt, *earlier: Diagnostic) -> Verified:
    findings, problems = attempt.findings, list(earlier)
    if reason := wording.reason_unverified(findings, attempt.prepared.shapes):
        verification = Verification(Verdict.NOT_RUN, reason)
        problems.append(wording.not_verified(reason, values_may_help=not findings.runs_on_nothing))
    else:
        verification = Verification(Verdict.PASSED, wording.reason_passed(findings, attempt.lossy))
        problems += wording.caveats(findings)
    if attempt.measured and attempt.measured.output_changes:
        problems.append(wording.lossy_change(attempt.lossy, attempt.measured))
    return Verified(verification, attempt.prepared, tuple(problems))
