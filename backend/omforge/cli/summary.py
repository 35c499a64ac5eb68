"""A conversion's report in a few lines."""

from collections.abc import Sequence
from pathlib import Path

import click

from omforge.cli.output import labelled, port_rows, show_rows
from omforge.cli.plan import plan_row
from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.typed_text import counted
from omforge.views.report import Compilation, Report, refusals_in, report_json
from omforge.views.verification import Verdict


def show_report(report: Report, folder: Path, *, as_json: bool) -> None:
    if as_json:
        click.echo(report_json(report), nl=False)
    else:
        show_summary(report, folder)


def show_summary(report: Report, folder: Path | None) -> None:
    """`folder` is None for a run that was only to check."""
    counts = report.node_counts
    rows = [
        ("Model", f"{report.model}, for {report.soc_version}"),
        *port_rows("Inputs", report.inputs),
        *port_rows("Outputs", report.outputs),
        ("Nodes", f"{counts.source:,} in the source, {counts.prepared:,} prepared"),
        ("Verification", f"{report.verification}. {report.verification_reason}"),
        ("Forecast", f"{report.forecast.status}. {report.forecast.reason}"),
        *([plan_row(report.plan)] if report.plan else []),
        ("Problems", _tally(report.problems)),
    ]
    if folder is not None and report.files:
        rows.append(("Bundle", str(folder)))
    if folder is not None and report.om:
        label = "Earlier .om" if report.compilation is Compilation.FAILED else "Compiled"
        rows.append((label, report.om if report.om.startswith("~/") else str(folder / report.om)))
    if report.built:
        rows += labelled("Tuning", map(str, report.built.gains))
    show_rows(rows)
    if folder is None or not report.files:
        refused = report.verification is not Verdict.FAILED and refusals_in(report.problems)
        click.echo(f"\n{'atc is expected to refuse this model. ' if refused else ''}Nothing was written.")
    elif report.om_reason:
        click.echo(f"\n{report.om_reason}")


def _tally(problems: Sequence[Diagnostic]) -> str:
    counts = {severity: sum(problem.severity is severity for problem in problems) for severity in Severity}
    parts = [counted(count, severity) for severity, count in counts.items() if count]
    return ", ".join(parts) or "none"
