"""The problems that the window finds by itself, and how they merge with the worker's."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from omforge.diagnostics import Diagnostic, errors_in
from omforge.settings.audience import for_window
from omforge.settings.options import Settings
from omforge_gui.session.results import Results


@dataclass
class Findings:
    in_settings: tuple[Diagnostic, ...] = ()
    imported: tuple[Diagnostic, ...] = ()  # met in reading the settings from a file or a command
    refused: tuple[Diagnostic, ...] = ()  # typed into the form, but not a value
    _found: tuple[Diagnostic, ...] = ()
    _merged: list[Diagnostic] = field(default_factory=list)

    def follow_edit(self, before: Settings, after: Settings) -> None:
        edited = {name for name, value in vars(after).items() if value != getattr(before, name)}
        self.imported = tuple(problem for problem in self.imported if problem.option not in edited)

    def merged(self, results: Results, others: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Worst first. The window and the worker both check the settings, so each is listed once."""
        checked = {(problem.code, problem.option) for problem in self.in_settings}
        found = (
            *results.read_problems,
            *self.refused,
            *self.imported,
            *others,
            *results.build_problems,
            *self.in_settings,
            *(p for p in results.preview_problems if (p.code, p.option) not in checked),
        )
        if found != self._found:  # this is asked at every refresh
            unique = {(problem.code, str(problem), problem.nodes): for_window(problem) for problem in found}
            self._merged = sorted(unique.values(), key=lambda problem: problem.severity.rank)
            self._found = found
        return self._merged

    def blockers(self, results: Results) -> list[Diagnostic]:
        """The errors that stop the model from being prepared at all."""
        refused = () if results.report else results.preview_problems
        return list(map(for_window, errors_in((*results.read_problems, *self.in_settings, *refused))))
