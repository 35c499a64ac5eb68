"""The problem of a setting that names something which is not there."""

from collections.abc import Iterable

from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.typed_text import did_you_mean, quote


def unknown_name(
    option: str, kind: str, name: str, known: Iterable[str], severity: Severity = Severity.ERROR
) -> Diagnostic:
    return Diagnostic(
        severity=severity,
        code=f"graph.unknown-{kind}",
        summary=f"There is no {kind} {quote(name)}, which {option} names.",
        cause="Exporters choose new names with each export." if kind in ("node", "tensor") else "",
        fix=did_you_mean(name, list(known)).strip() or f"Choose another {kind}, or remove the entry.",
        option=option,
    )
