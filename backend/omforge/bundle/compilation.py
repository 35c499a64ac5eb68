"""Compile a bundle on a build host, and record what came of it."""

from dataclasses import replace
from pathlib import Path

from omforge.bundle import names
from omforge.bundle.delivery import Delivery
from omforge.bundle.manifest import MANIFEST, fingerprint, read_manifest
from omforge.bundle.page import write_reports
from omforge.bundle.reading import require_as_exported
from omforge.bundle.record import from_bundle, recorded_build, write_record
from omforge.bundle.workspace import move_all, workspace, writing_to
from omforge.diagnostics import Diagnostic, OmforgeError, worst_first
from omforge.settings.hosts import Host
from omforge.toolchain.board import built_for_the_host
from omforge.toolchain.commands import flags_of
from omforge.toolchain.hosts.call import Caller
from omforge.toolchain.hosts.faults import no_atc
from omforge.toolchain.inputs import read_input
from omforge.toolchain.installation import Installation, find_devices, survey
from omforge.toolchain.job import Job, folders_of
from omforge.toolchain.logs.results import read_results
from omforge.toolchain.logs.source_map import read_source_map
from omforge.toolchain.run import Outcome, Run
from omforge.toolchain.tuning import fit_tuning
from omforge.toolchain.watch import Reporter
from omforge.views.builds import BOARD_UNKNOWN, BuildRecord
from omforge.views.progress import Progress
from omforge.views.report import Compilation, Report

_ATC_FAILED = f"There is no .om, because the build failed. Its log is in {names.ATC_OUTPUT}/."
_UNFINISHED = "The last build was stopped while its .om was put in place. Compile again."


def compile_on(
    host: Host,
    folder: Path,
    report: Report,
    progress: Progress,
    *,
    may_skip: bool,
    rebuild: bool,
    share: int,
    overwrite: bool,
) -> Report:
    """With `may_skip`, a host that has no atc is no fault."""
    reporter = Reporter(host.title, report.soc_version or "", progress)
    caller = Caller(host, reporter.tick)
    if not may_skip:
        reporter.begin(f"Looking for CANN on {host.place}")
    try:
        installation = survey(Caller(host, lambda: None) if may_skip else caller, share)
    except OmforgeError as error:
        return report if may_skip else _not_built(report, error.problems)
    if installation is None:
        return report if may_skip else _not_built(report, (no_atc(host),))

    reporter.begin("Reading the bundle")
    for question in (problem for problem in report.problems if problem.code == BOARD_UNKNOWN):
        cause = f"{question.cause} It is being built for {installation.system}."
        reporter.tick(warning=replace(question, cause=cause))
    with workspace(folder) as stage:
        folder, made = stage.parent, stage / "made"
        require_as_exported(folder, report, reporter.tick)
        with writing_to(om_folder := from_bundle(folder, report.build.destination).parent, "The .om"):
            om_folder.mkdir(parents=True, exist_ok=True)
        made.mkdir()
        try:
            job, notes = _job(folder, report, caller, installation)
            outcome = Run(caller, job, folder, made, reporter).finish(rebuild=rebuild)
        except OmforgeError as error:
            return _not_built(report, error.problems)
        report = _conclude(folder, made, _with_problems(report, *notes), job, outcome, reporter, overwrite)
        _update_reports(stage, report)
    reporter.finish("Built" if outcome.models else "Failed")
    return report


def _job(
    folder: Path, report: Report, caller: Caller, installation: Installation
) -> tuple[Job, list[Diagnostic]]:
    recipe = report.build
    notes: list[Diagnostic] = []
    if recipe.aoe:
        recipe, notes = fit_tuning(recipe, caller.host, installation, find_devices(caller))
    links, copies = folders_of(folder, recipe, caller.host)
    paths = {name: folder / name for name in recipe.inputs} | copies
    inputs = {name: read_input(path, caller.tick) for name, path in paths.items()}
    return Job(recipe, inputs, links, installation), notes


def _conclude(
    folder: Path, made: Path, report: Report, job: Job, outcome: Outcome, reporter: Reporter, overwrite: bool
) -> Report:
    delivery = Delivery(folder, made, job.recipe)
    digests = {name: job.inputs[name].digest for name in job.recipe.inputs}
    problems = [*report.problems, *outcome.problems]
    if outcome.models:
        om = delivery.name_of(outcome.models[0])
        record = BuildRecord(
            om_sha256=read_input(outcome.models[0], reporter.tick).digest,
            inputs=digests,
            atc=job.atc,
            aoe=job.recipe.aoe,
            cann_version=job.installation.version,
            gains=tuple(tuning.text for tuning in read_results(made, read_source_map(folder)).tunings),
        )
        if host_bound := built_for_the_host(outcome.models[0].name, flags_of(job.atc)):
            problems = [problem for problem in problems if problem.code != BOARD_UNKNOWN] + host_bound
        with delivery.models_at_hand(outcome.models, reporter.tick):
            if report.om:  # so that after a kill the report does not speak of an .om that has gone
                unbuilt = replace(report, compilation=Compilation.NOT_RUN, om=None, built=None)
                _update_reports(made.parent, replace(unbuilt, om_reason=_UNFINISHED))
            replaced = recorded_build(folder, om)
            if replaced is None or _origin(replaced) != _origin(record):
                why = "It is not known to come from the same files, flags and CANN."
                problems += delivery.set_aside(why)
                problems += [] if overwrite else delivery.rescue(outcome.models, why)
        write_record(made, record)
        report = replace(report, compilation=Compilation.BUILT, om=om, built=record, om_reason="")
    else:
        earlier = recorded_build(folder, report.om) if report.om else None
        if earlier and earlier.inputs != digests:
            problems += delivery.set_aside("It was built from another model.")
            report = replace(report, om=None, built=None)
        report = replace(report, compilation=Compilation.FAILED, om_reason="" if report.om else _ATC_FAILED)
    delivery.keep_by_products()
    return replace(report, problems=worst_first(problems))


def _origin(record: BuildRecord) -> BuildRecord:
    return replace(record, om_sha256="", gains=())


def _with_problems(report: Report, *problems: Diagnostic) -> Report:
    """In place of what an earlier compile found."""
    kept = (problem for problem in report.problems if not problem.code.startswith("compile."))
    return replace(report, problems=worst_first((*kept, *problems)))


def _not_built(report: Report, problems: tuple[Diagnostic, ...]) -> Report:
    """The fault is not the bundle's, so nothing is written to it."""
    return replace(_with_problems(report, *problems), compilation=Compilation.FAILED)


def _update_reports(stage: Path, report: Report) -> None:
    write_reports(stage, report)
    reports = (names.REPORT_HTML, names.REPORT_JSON)
    manifest = read_manifest(stage.parent)
    marks = {name: fingerprint(stage / name) for name in reports}
    replace(manifest, files=manifest.files | marks).write(stage)
    move_all((stage / name, stage.parent / name) for name in (*reports, MANIFEST))
