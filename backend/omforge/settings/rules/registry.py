"""A project's own entries in the device plan's operator registry."""

from collections.abc import Iterator

from omforge.chips.registry import read_entry
from omforge.diagnostics import Diagnostic
from omforge.settings.options import Settings
from omforge.settings.remedies import remedy, renamed, title
from omforge.settings.typed_text import quote


def check_registry(settings: Settings) -> Iterator[Diagnostic]:
    entries = settings.operator_registry
    for name, fields in entries.items():
        try:
            read_entry(name, fields)
        except ValueError as error:
            yield Diagnostic(
                code="registry.wrong-entry",
                summary=f"The entry for {quote(name)} in {title('operator_registry')} is wrong.",
                fix=str(error),
                option="operator_registry",
                remedy=remedy("Remove the entry", operator_registry=renamed(entries, name, None)),
            )
