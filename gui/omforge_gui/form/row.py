"""One row of the form: a label, a control, and what there is to say about them."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from omforge.diagnostics import Diagnostic
from omforge.settings.options import OPTIONS
from omforge_gui import theme
from omforge_gui.form.catalogue import Entry, make_control
from omforge_gui.form.control import Context
from omforge_gui.form.messages import Messages
from omforge_gui.form.simple_controls import SwitchControl
from omforge_gui.form.widgets import Caption
from omforge_gui.widgets.buttons import IconButton


def is_changed(entry: Entry, context: Context) -> bool:
    return any(context.value(name) != OPTIONS[name].default for name in entry.names)


class Row(QWidget):
    changed = Signal(object, object, bool)  # this row, the changes, and whether its control made them
    refusal_changed = Signal()

    def __init__(self, entry: Entry, parent: QWidget) -> None:
        super().__init__(parent)
        self.entry = entry
        self.refusal: tuple[Diagnostic, ...] = ()
        self._problems: Sequence[Diagnostic] = ()
        self.control = make_control(entry)
        self.control.changed.connect(self._forward)
        self.control.refused.connect(self._refuse_text)
        self.help, self.messages = Caption(), Messages(entry.label)
        self.messages.remedy_chosen.connect(self._forward_remedy)
        self.reset = IconButton("restore", f"Reset: {entry.label}")
        self.reset.clicked.connect(self._reset)
        self.explain = IconButton("help-circle-outline", f"Help: {entry.label}")
        self.explain.setCheckable(True)
        self.explain.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keyboard has F1
        self.explain.toggled.connect(self._show_help)
        self._lay_out()

    def _lay_out(self) -> None:
        labelled = isinstance(self.control, SwitchControl)
        self._title: QWidget = self.control if labelled else theme.ElidedLabel(self.entry.label)
        self._title.setToolTip(theme.tooltip(self.entry.help))
        self.explain.setToolTip(self._title.toolTip())
        heading = QHBoxLayout()
        heading.setSpacing(0)
        heading.addWidget(self._title, 1)
        heading.addWidget(self.reset)
        heading.addWidget(self.explain)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(heading)
        for widget in (self.help, *(() if labelled else (self.control,)), self.messages):
            column.addWidget(widget)

    def follow(self, context: Context, *, own_edit: bool = False, force: bool = False) -> None:
        if self.control.follow(context, own_edit=own_edit, force=force) or own_edit:
            self.refuse(())
        changed = is_changed(self.entry, context)
        # What is set stays within reach, so that it can be cleared; its problem then says why.
        reason = (
            None if changed or len(self.entry.names) > 1 else context.why_unavailable(self.entry.names[0])
        )
        self.control.setEnabled(reason is None or bool(self.refusal))
        self.messages.show_reason(reason or "")
        self._title.setFont(theme.heading_font() if changed else self.font())
        self.reset.setVisible(changed or bool(self.refusal))

    def show_problems(self, problems: Sequence[Diagnostic]) -> None:
        self._problems = [problem for problem in problems if problem.option in self.entry.names]
        self.messages.show_problems(self.refusal or self._problems)

    def refuse(self, problems: tuple[Diagnostic, ...]) -> None:
        """What was typed stays in the control, though the settings never got it."""
        if problems != self.refusal:
            self.refusal = problems
            self.reset.setVisible(bool(problems) or is_changed(self.entry, self.control.context))
            self.show_problems(self._problems)
            self.refusal_changed.emit()

    def _forward(self, changes: object) -> None:
        self.changed.emit(self, changes, True)

    def _forward_remedy(self, changes: object) -> None:
        self.changed.emit(self, changes, False)

    def _refuse_text(self, name: str, reason: str) -> None:
        summary = f"{name}: {reason}"
        fix = "Correct it, or clear it."
        self.refuse((Diagnostic(code="settings.wrong-value", summary=summary, fix=fix, option=name),))

    def _reset(self) -> None:
        self._forward_remedy(self.control.reset_changes() | dict.fromkeys(self.entry.names))
        self.follow(self.control.context, force=True)

    def _show_help(self, shown: bool) -> None:
        self.help.setText(self.entry.help if shown else "")
