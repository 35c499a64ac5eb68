"""What the user has chosen: a model and its settings, with undo, and the project file that keeps them."""

from dataclasses import dataclass, field
from pathlib import Path

from omforge.settings.options import Settings


@dataclass(frozen=True)
class Choices:
    model: Path | None = None
    settings: Settings = field(default_factory=Settings)


class Document:
    def __init__(self, choices: Choices, project: Path | None = None) -> None:
        self.project = project
        self.last_exported: Settings | None = None  # the window can bring these back
        self._saved = choices
        self._history = [choices]
        self._position = 0

    @property
    def choices(self) -> Choices:
        return self._history[self._position]

    @property
    def can_undo(self) -> bool:
        return self._position > 0

    @property
    def can_redo(self) -> bool:
        return self._position < len(self._history) - 1

    @property
    def modified(self) -> bool:
        if self.project:
            return self.choices != self._saved
        if self.choices.settings == self.last_exported:
            return False
        # Without a project, a model and a chip are too little work to ask about.
        chip = {"soc_version": self._saved.settings.soc_version}
        return self.choices.settings.updated(chip) != self._saved.settings

    def change(self, choices: Choices) -> None:
        if choices != self.choices:
            self._position += 1
            self._history[self._position :] = [choices]

    def undo(self) -> None:
        self._position -= self.can_undo

    def redo(self) -> None:
        self._position += self.can_redo

    def saved_as(self, project: Path) -> None:
        self.project, self._saved = project, self.choices
