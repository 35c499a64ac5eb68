"""Decide whether a bundle is compiled. The toolchain is loaded only if it is."""

from dataclasses import replace
from pathlib import Path

from omforge.diagnostics import errors_in, worst_first
from omforge.settings.hosts import Host, default_host
from omforge.toolchain.scripts import is_worth_a_survey
from omforge.views.progress import Progress
from omforge.views.report import CompileMode, Report


def compile_bundle(
    folder: Path,
    report: Report,
    mode: CompileMode,
    progress: Progress,
    host: Host | None = None,
    *,
    rebuild: bool = False,
    share: int = 1,
    overwrite: bool = False,
) -> Report:
    """`report` is the bundle's own. A build that fails, or cannot start, comes back as an error in it.

    The same build is picked up if the host is still at it, and taken from its cache unless `rebuild` is set.
    `share` is the number of builds that the host is given at once. With `overwrite`, no copy is kept of an
    .om that is replaced outside the bundle.
    """
    wanted = report.build.offline and not errors_in(report.problems)
    if mode == "never" or (mode == "auto" and not wanted):
        return report
    may_skip = mode == "auto" and host is None
    host, warnings = (host, []) if host else default_host()
    if not may_skip or is_worth_a_survey(host):
        from omforge.bundle.compilation import compile_on

        report = compile_on(
            host,
            folder,
            report,
            progress,
            may_skip=may_skip,
            rebuild=rebuild,
            share=share,
            overwrite=overwrite,
        )
    return replace(report, problems=worst_first((*report.problems, *warnings))) if warnings else report
