"""Write a bundle: the prepared model with everything that it takes to compile it anywhere."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from omforge.bundle import names
from omforge.bundle.layout import Layout
from omforge.bundle.manifest import Manifest, fingerprint
from omforge.bundle.page import write_reports
from omforge.bundle.record import recorded_build
from omforge.bundle.replacement import Replacement
from omforge.bundle.runtime_files import runtime_files
from omforge.bundle.script import build_script
from omforge.bundle.workspace import workspace
from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.model.source import Source
from omforge.model.write import write_model
from omforge.passes.prepare import Prepared
from omforge.settings.dialects.project import project_text
from omforge.toolchain.logs.source_map import SOURCE_MAP, source_map_of
from omforge.views.progress import Progress, ProgressEvent, Stage
from omforge.views.report import Compilation, Report
from omforge.views.verification import Verdict

_PROJECT_HEADING = """\
# The settings that compile the prepared model, which has its chip, shapes, cuts and mends built in.
# To change one of those, start again from the source model.
"""


def export_bundle(
    folder: Path,
    source: Source,
    prepared: Prepared,
    report: Report,
    progress: Progress,
    samples: Mapping[str, bytes],
) -> Report:
    """Returns the report as written. Whatever goes wrong, the folder stays as it was."""
    _require_trusted(report)
    progress(ProgressEvent(Stage.WRITE))
    layout = Layout(source.path, prepared)
    side_files = {name: _side_file(option, prepared) for option, name in layout.side_files.items()}
    with workspace(folder) as stage:
        small_files = {**side_files, **_settings_files(layout), **samples}
        small_files[SOURCE_MAP] = source_map_of(prepared).to_json().encode("utf-8")
        for name, content in small_files.items():
            (stage / name).write_bytes(content)
        in_use = [*(file.path for file in source.files), *layout.originals.values()]
        replacement = Replacement(stage, in_use, progress)
        # Asked here too, so that a refusal does not wait for gigabytes to be written.
        replacement.require_room([layout.model, *small_files, *names.FINISHING_FILES], layout.destination)

        written = write_model(prepared.model, stage / layout.model, progress)
        model_files = {path.name: mark for path, mark in written.items()}
        recipe = replace(report.build, inputs=(*model_files, *side_files))
        (stage / names.BUILD_SCRIPT).write_bytes(build_script(recipe).encode("utf-8"))
        with suppress(PermissionError):  # a memory stick has no such modes
            (stage / names.BUILD_SCRIPT).chmod(0o755)

        files = tuple(sorted({*model_files, *small_files, *names.FINISHING_FILES}))
        sources = (names.BUILD_SCRIPT, *reversed(recipe.inputs))  # the weights are compared last
        om = replacement.current_model(sources)
        notes = replacement.set_aside(files, models=om is None)
        report = replace(report, build=recipe, files=files, problems=(*report.problems, *notes))
        if om:
            built = recorded_build(folder, om)
            report = replace(report, compilation=Compilation.BUILT, om=om, om_reason="", built=built)
        write_reports(stage, report)

        progress(ProgressEvent(Stage.WRITE))  # the last moment to cancel
        source.require_unchanged()
        replacement.require_room(files, layout.destination)
        marks = {name: model_files.get(name) or fingerprint(stage / name) for name in files}
        external_weights = prepared.settings.external_weight not in (None, "0")
        replacement.carry_out(Manifest(marks, sources, layout.destination, external_weights))
    progress(ProgressEvent(Stage.WRITE, finished=True))
    return report


def _side_file(option: str, prepared: Prepared) -> bytes:
    from omforge.bundle.side_files import side_file_content  # most conversions have none

    return side_file_content(option, prepared)


def _settings_files(layout: Layout) -> dict[str, bytes]:
    texts = {
        names.PROJECT: _PROJECT_HEADING + project_text(layout.settings, Path(layout.model)),
        names.MSLITE_CONFIG: layout.mslite_config().text,
        **runtime_files(layout.settings, layout.output),
    }
    return {name: text.encode("utf-8") for name, text in texts.items()}


def _require_trusted(report: Report) -> None:
    if report.verification is Verdict.FAILED:
        raise OmforgeError(
            Diagnostic(
                code="bundle.not-equivalent",
                summary="Nothing was written, because the prepared model does not match the source.",
                cause=report.verification_reason,
                fix="Switch off the rules that touch the nodes named, or pin those nodes with keep_nodes.",
            )
        )
