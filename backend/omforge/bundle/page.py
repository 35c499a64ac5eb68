"""The report as one page that needs no other file."""

from omforge.bundle.plan_page import plan_context
from omforge.settings.model_summary import Port
from omforge.toolchain.scripts import read_template
from omforge.views.report import Report


def report_html(report: Report) -> str:
    import jinja2
    from markupsafe import Markup

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(read_template),
        autoescape=True,
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    template = environment.get_template("report.html")
    sides = (("Input", report.inputs), ("Output", report.outputs))
    before, after = report.source_operators, report.prepared_operators
    return template.render(
        vars(report),
        plan_section=Markup(environment.get_template("plan.html").render(plan_context(report.plan)))
        if report.plan
        else "",
        ports=[(side, port, _shape(port)) for side, ports in sides for port in ports],
        operators=[(name, before.get(name, 0), after.get(name, 0)) for name in after | before],
    )


def _shape(port: Port) -> str:
    if port.shape is None:
        return "unknown"
    return " × ".join("?" if size is None else str(size) for size in port.shape) or "scalar"
