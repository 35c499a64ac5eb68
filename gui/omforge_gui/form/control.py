"""What every control of the form has in common."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from omforge.settings.checks import why_unavailable
from omforge.settings.declaration import Option
from omforge.settings.model_summary import ModelSummary
from omforge.settings.option_maps import fold_option_maps
from omforge.settings.options import Settings
from omforge.views.rules import Vocabulary
from omforge_gui import theme


@dataclass(frozen=True)
class Context:
    """All that the form shows."""

    settings: Settings = field(default_factory=Settings)
    summary: ModelSummary | None = None
    vocabulary: Vocabulary = field(default_factory=Vocabulary)

    @cached_property
    def effective(self) -> Settings:
        """With raw GE keys in the options that they stand for, so that those show what will be used."""
        return fold_option_maps(self.settings)

    def value(self, name: str) -> Any:
        return getattr(self.settings if name.endswith("_options_map") else self.effective, name)

    def why_unavailable(self, name: str, value: str | None = None) -> str | None:
        return why_unavailable(name, self.effective, self.summary, value)


class Control(QWidget):
    """Edits one option, or a few that belong together.

    It is redrawn only when what it `shows` has changed, and never for its own edit, so text that the
    user is typing, or that was refused, stays as it is.
    """

    changed = Signal(object)  # new values by option, for Settings.updated
    refused = Signal(str, str)  # an option, and why what was typed cannot be read
    file_saved = Signal()

    def __init__(self, option: Option) -> None:
        super().__init__()
        self.option = option
        self.context = Context()
        self._shown: object = None
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(theme.TIGHT)

    @property
    def value(self) -> Any:
        return self.context.value(self.option.name)

    def follow(self, context: Context, *, own_edit: bool = False, force: bool = False) -> bool:
        """Whether the control was redrawn."""
        self.context = context
        shown, self._shown = self._shown, (self.shows(),)
        redraw = force or (shown != self._shown and not own_edit)
        if redraw:
            self.draw()
        self.draw_hints()
        return redraw

    def shows(self) -> object:
        return self.value

    def draw(self) -> None:
        """Put the value in the widgets."""
        raise NotImplementedError

    def draw_hints(self) -> None:
        """Update what is derived from the value, or from other options."""

    def reset_changes(self) -> dict[str, Any]:
        """What else must change when the control's own options are cleared."""
        return {}

    def reveal(self, option: str) -> None:
        self.setFocus()

    def add_field(self, widget: QWidget) -> None:
        """Adds the widget that stands for the option."""
        self.column.addWidget(widget)
        self.stand_for_option(widget)

    def stand_for_option(self, widget: QWidget) -> None:
        widget.setAccessibleName(self.option.label)
        widget.setAccessibleDescription(self.option.help)
        self.setFocusProxy(widget)

    def send(self, value: Any) -> None:
        self.changed.emit({self.option.name: value})
