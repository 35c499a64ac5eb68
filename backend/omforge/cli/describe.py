"""`omforge inspect` and `omforge rules`."""

from dataclasses import asdict
from pathlib import Path

import click

from omforge.cli.output import labelled, port_rows, show_json, show_rows
from omforge.cli.parameters import ANY_PATH, json_option


@click.command()
@click.argument("file", type=ANY_PATH)
@json_option
def inspect(file: Path, as_json: bool) -> None:
    """Show a model's inputs, outputs and operators.

    FILE is an .onnx file, an .om file or an .om's JSON dump.
    """
    from omforge.toolchain.om.read import is_compiled

    if is_compiled(file):
        _inspect_compiled(file, as_json)
    else:
        _inspect_onnx(file, as_json)


def _inspect_compiled(file: Path, as_json: bool) -> None:
    from omforge.toolchain.om.read import read_om
    from omforge.toolchain.om.summary import summarise

    summary = summarise(read_om(file))
    if as_json:
        show_json(asdict(summary))
    else:
        show_rows(summary.rows())


def _inspect_onnx(file: Path, as_json: bool) -> None:
    from omforge import api

    summary = api.inspect(file)
    if as_json:
        show_json(asdict(summary))
        return
    operators = sorted(summary.operators.items(), key=lambda item: (-item[1], item[0]))
    opsets = (f"{domain or 'ai.onnx'} {version}" for domain, version in summary.opsets.items())
    show_rows(
        [
            ("Producer", summary.producer or "not stated"),
            ("Opsets", ", ".join(opsets)),
            *port_rows("Inputs", summary.inputs),
            *port_rows("Outputs", summary.outputs),
            ("Weights", f"{summary.weight_bytes:,} bytes{', quantised' * summary.quantised}"),
            ("Nodes", f"{sum(summary.operators.values()):,}"),
            *labelled("Operators", (f"{operator}: {count:,}" for operator, count in operators)),
        ]
    )


@click.command()
@json_option
def rules(as_json: bool) -> None:
    """List the rewrite rules.

    These are the names that --disabled-rules and --enabled-rules take.
    """
    from omforge.passes.catalogue import rule_infos

    if as_json:
        show_json([asdict(rule) for rule in rule_infos()])
        return
    stages: dict[str, list[tuple[str, str]]] = {}
    for rule in rule_infos():
        remarks = " Off unless enabled." * rule.opt_in + " Changes results." * rule.lossy
        stages.setdefault(rule.stage, []).append((rule.name, rule.summary + remarks))
    formatter = click.get_current_context().make_formatter()
    for stage, rows in stages.items():
        with formatter.section(stage.capitalize()):
            formatter.write_dl(rows)
    click.echo(formatter.getvalue(), nl=False)
