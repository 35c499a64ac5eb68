"""The report as JSON, and as one page that needs no other file."""

from pathlib import Path

from minijinja import Environment

from omforge.bundle import names
from omforge.bundle.plan_page import plan_context
from omforge.settings.audience import for_page
from omforge.settings.model_summary import Port
from omforge.toolchain.scripts import read_template
from omforge.views.report import Report, report_json


def write_reports(folder: Path, report: Report) -> None:
    (folder / names.REPORT_JSON).write_bytes(report_json(report).encode("utf-8"))
    (folder / names.REPORT_HTML).write_bytes(report_html(report).encode("utf-8"))


def report_html(report: Report) -> str:
    environment = Environment(
        loader=read_template,
        auto_escape_callback=lambda name: "html",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined_behavior="strict",
    )
    sides = (("Input", report.inputs), ("Output", report.outputs))
    before, after = report.source_operators, report.prepared_operators
    problems, plan = [*map(for_page, report.problems)], report.plan and plan_context(report.plan)
    return environment.render_template(
        "report.html",
        **vars(report) | {"problems": problems, "plan": plan},
        ports=[(side, port, _shape(port)) for side, ports in sides for port in ports],
        operators=[(name, before.get(name, 0), after.get(name, 0)) for name in after | before],
    )


def _shape(port: Port) -> str:
    if port.shape is None:
        return "unknown"
    return " × ".join("?" if size is None else str(size) for size in port.shape) or "scalar"
