"""How results read in a shell. Problems go to standard error, so that standard output can be piped."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict

import click

from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.model_summary import Port
from omforge.settings.shapes import shape_text
from omforge.settings.typed_text import listing
from omforge.views.verification import Verdict

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def show_problems(problems: Iterable[Diagnostic]) -> None:
    from omforge.settings.audience import for_shell

    for problem in map(for_shell, problems):
        label = click.style(f"{problem.severity}:", fg=_COLOURS[problem.severity], bold=True)
        nodes = f"Nodes: {listing(problem.nodes)}" if problem.nodes else ""
        parts = (f"{problem.summary} [{problem.code}]", problem.cause, nodes, problem.fix)
        text = printable("\n".join(filter(None, parts))).replace("\n", "\n    ")
        click.echo(f"{label} {text}", err=True)


def show_file(text: str) -> None:
    """As UTF-8 with plain line ends on every system, since it is meant to be saved."""
    sys.stdout.flush()
    text = printable(text) if sys.stdout.isatty() else text
    click.echo(text.encode("utf-8", "surrogateescape"), nl=False)


def show_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def show_failure_json(problems: Iterable[Diagnostic]) -> None:
    """What stands in for the report when the work stopped before there was one."""
    show_json(
        {
            "verification": Verdict.NOT_RUN,
            "verification_reason": "The work stopped at an error.",
            "problems": [asdict(problem) for problem in problems],
            "om": None,
        }
    )


def show_rows(rows: Sequence[tuple[str, str]]) -> None:
    width = max(len(label) for label, _ in rows)
    for label, text in rows:
        row = f"{label:{width}}  {text}".rstrip()
        click.echo(printable(row).replace("\n", "\n" + " " * (width + 2)))  # so that none passes for a row


def labelled(label: str, lines: Iterable[str]) -> list[tuple[str, str]]:
    return [("" if index else label, line) for index, line in enumerate(lines)]


def port_rows(label: str, ports: Iterable[Port]) -> list[tuple[str, str]]:
    def shape(port: Port) -> str:
        return "of unknown shape" if port.shape is None else f"[{shape_text(port.shape)}]"

    return labelled(label, (f"{port.name}: {port.dtype} {shape(port)}" for port in ports))
