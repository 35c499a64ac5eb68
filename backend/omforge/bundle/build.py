"""Compile a bundle with this computer's atc, and record what came of it."""

import os
from dataclasses import replace
from pathlib import Path

from omforge.bundle import names
from omforge.bundle.export import write_reports
from omforge.bundle.manifest import MANIFEST, fingerprint, read_manifest
from omforge.bundle.workspace import inside, workspace
from omforge.diagnostics import Diagnostic, OmforgeError, errors_in
from omforge.toolchain.installation import find_cann
from omforge.toolchain.local import Outcome, build_locally, copy_file, from_bundle
from omforge.views.progress import Progress, ProgressEvent, Stage
from omforge.views.report import BuildRecipe, Compilation, CompileMode, Report, report_json

_NO_ATC = Diagnostic(
    code="compile.no-atc",
    summary="atc was not found on this computer.",
    cause="It is not on PATH, in ASCEND_HOME_PATH, or under ~/Ascend or /usr/local/Ascend.",
    fix="Install CANN and source its set_env.sh, or run the bundle's build.sh on a machine that has it.",
)
_ATC_FAILED = f"There is no .om, because the build failed. Its log is in {names.ATC_OUTPUT}/."


def compile_bundle(folder: Path, report: Report, mode: CompileMode, progress: Progress) -> Report:
    """`report` is the bundle's own. A build that fails comes back as an error in the report."""
    wanted = report.build.offline and not errors_in(report.problems)
    if mode == "never" or (mode == "auto" and not wanted):
        return report
    cann = find_cann()
    if cann is None:
        failed = replace(report, compilation=Compilation.FAILED, problems=(*report.problems, _NO_ATC))
        return failed if mode == "always" else report

    progress(ProgressEvent(Stage.COMPILE))
    with workspace(folder) as stage:
        folder = stage.parent
        _require_same_bundle(folder, report)
        from_bundle(folder, report.build.destination).parent.mkdir(parents=True, exist_ok=True)
        with build_locally(cann, folder, report.build, progress) as outcome:
            om = _deliver(outcome, folder, report.build, progress)
        kept = [problem for problem in report.problems if not problem.code.startswith("compile.")]
        report = replace(
            report,
            problems=(*kept, *outcome.problems),
            compilation=Compilation.BUILT if om else Compilation.FAILED,
            om=om or report.om,
            om_reason="" if om or report.om else _ATC_FAILED,
        )
        _update_reports(stage, report)
    progress(ProgressEvent(Stage.COMPILE, finished=True))
    return report


def _require_same_bundle(folder: Path, report: Report) -> None:
    written = folder / names.REPORT_JSON
    if not written.is_file() or written.read_bytes() != report_json(report).encode("utf-8"):
        raise OmforgeError(
            Diagnostic(
                code="bundle.changed",
                summary=f"{folder} no longer holds the bundle that was exported.",
                fix="Export it again, then compile.",
            )
        )


def _deliver(outcome: Outcome, folder: Path, recipe: BuildRecipe, progress: Progress) -> str | None:
    """Returns the .om's path as the recipe would spell it. Nothing is replaced until all is copied."""
    destination = from_bundle(folder, recipe.destination)
    endings = {model: model.name.removeprefix(recipe.output) for model in outcome.models}
    by_products = {
        path: Path(names.ATC_OUTPUT, path.relative_to(outcome.folder)) for path in outcome.by_products
    }
    targets = {
        **{path: folder / name for path, name in by_products.items() if inside(folder, str(name.parent))},
        **{path: destination.parent / path.relative_to(outcome.folder) for path in outcome.weights},
        **{model: Path(f"{destination}{ending}") for model, ending in endings.items()},
    }
    copies = {target: target.with_name(f".{target.name}.{os.getpid()}") for target in targets.values()}
    try:
        for origin, target in targets.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            copy_file(origin, copies[target], progress)
        for target, copy in copies.items():
            copy.replace(target)
    finally:
        for copy in copies.values():
            copy.unlink(missing_ok=True)
    return recipe.destination + endings[outcome.models[0]] if outcome.models else None


def _update_reports(stage: Path, report: Report) -> None:
    write_reports(stage, report)
    reports = (names.REPORT_HTML, names.REPORT_JSON)
    manifest = read_manifest(stage.parent)
    replace(manifest, files=manifest.files | {name: fingerprint(stage / name) for name in reports}).write(
        stage
    )
    for name in (*reports, MANIFEST):
        (stage / name).replace(stage.parent / name)
