"""The form: every option, in groups that fold, under a search box."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QCoreApplication, QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QScrollArea, QVBoxLayout, QWidget

from omforge.diagnostics import Diagnostic, SettingsError
from omforge.settings.declaration import Group
from omforge.settings.model_summary import ModelSummary
from omforge.settings.option_maps import without_keys_of
from omforge.settings.options import Settings
from omforge.settings.typed_text import quote
from omforge.views.rules import Vocabulary
from omforge_gui import theme
from omforge_gui.form.catalogue import entries
from omforge_gui.form.control import Context
from omforge_gui.form.row import Row
from omforge_gui.form.section import Section
from omforge_gui.form.widgets import Caption

MINIMUM_WIDTH = 300


class SettingsForm(QWidget):
    """The owner keeps the settings: the form shows them, and says what the user made of them."""

    edited = Signal(object)  # the new Settings
    file_saved = Signal()  # a side file was rewritten, though the settings may be as they were
    refused_changed = Signal()

    def __init__(self) -> None:
        super().__init__(minimumWidth=MINIMUM_WIDTH)
        self._context = Context()
        self._problems: Sequence[Diagnostic] = ()
        self._rows: list[Row] = []
        self.search = QLineEdit(
            placeholderText="Search settings, atc flags and Lite keys", clearButtonEnabled=True
        )
        self.search.setAccessibleName("Search settings")
        self.search.addAction(
            theme.icon("magnify", theme.Tone.MUTED), QLineEdit.ActionPosition.LeadingPosition
        )
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._go_to_best_match)
        self.no_match = Caption()
        # The chip is chosen in the toolbar.
        self.sections = {group: Section(group) for group in Group if group is not Group.TARGET}
        for section in self.sections.values():
            section.row_built.connect(self._adopt)
        self._lay_out()
        self._filter()

    def _lay_out(self) -> None:
        self._page = QWidget()
        column = QVBoxLayout(self._page)
        column.setContentsMargins(theme.SNUG, 0, theme.SNUG, theme.SNUG)
        column.setSpacing(theme.TIGHT)
        for widget in (self.no_match, *self.sections.values()):
            column.addWidget(widget)
        column.addStretch(1)
        self.scroll_area = QScrollArea(widgetResizable=True)
        self.scroll_area.setFrameShape(QFrame.Shape.NoFrame)
        self.scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.scroll_area.setWidget(self._page)
        top = QVBoxLayout()
        top.setContentsMargins(theme.SNUG, theme.SNUG, theme.SNUG, 0)
        top.addWidget(self.search)
        whole = QVBoxLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.setSpacing(theme.SNUG)
        whole.addLayout(top)
        whole.addWidget(self.scroll_area)

    @property
    def refused(self) -> tuple[Diagnostic, ...]:
        """The faults of text that stands in the form but is not in the settings."""
        return tuple(problem for row in self._rows for problem in row.refusal)

    def set_settings(self, settings: Settings) -> None:
        self._show(replace(self._context, settings=settings))

    def set_model(self, summary: ModelSummary | None, vocabulary: Vocabulary) -> None:
        self._show(replace(self._context, summary=summary, vocabulary=vocabulary))

    def discard_drafts(self) -> None:
        """Drops refused text and goes back to the top, for when other settings take the place of these."""
        for row in self._rows:
            row.follow(self._context, force=True)
        if focused := self._page.focusWidget():
            focused.clearFocus()  # or the page would scroll to keep it still
        self.scroll_area.verticalScrollBar().setValue(0)

    def show_problems(self, problems: Sequence[Diagnostic]) -> None:
        self._problems = problems
        with self._focus_held_still():
            for section in self.sections.values():
                section.show_problems(problems)
            for row in self._rows:
                row.show_problems(problems)

    def reveal(self, option: str) -> Row | None:
        """Unfolds the option's group, scrolls to it and gives it the focus."""
        for section in self.sections.values():
            if entry := next((entry for entry in section.entries if option in entry.names), None):
                self.search.clear()
                section.set_open(True)
                row = section.rows[entry]
                row.control.reveal(option)
                self._settle()
                if row.visibleRegion().boundingRect() != row.rect():
                    top = row.mapTo(self._page, QPoint()).y()
                    self.scroll_area.verticalScrollBar().setValue(top - 2 * theme.WIDE)
                return row
        return None

    def keyPressEvent(self, event: QKeyEvent) -> None:
        focused = self.focusWidget()
        row = next((row for row in self._rows if focused and row.isAncestorOf(focused)), None)
        if event.key() == Qt.Key.Key_Escape and self.search.text():
            self.search.clear()
        elif event.key() == Qt.Key.Key_F1 and row:
            row.explain.toggle()
        else:
            super().keyPressEvent(event)

    def _filter(self) -> None:
        query = self.search.text().strip()
        found = [section.show_matches(query) for section in self.sections.values()]
        in_toolbar = entries(Group.TARGET)[0].matches(query)
        nothing = (
            "The target chip is chosen in the toolbar."
            if in_toolbar
            else f"No setting matches {quote(query)}."
        )
        self.no_match.setText("" if any(found) else nothing)

    def _go_to_best_match(self) -> None:
        """One that has the words in its label comes before one that has them only in its help."""
        words = self.search.text().lower().split()
        shown = (section.rows.get(entry) for section in self.sections.values() for entry in section.entries)
        usable = [row for row in shown if row and row.isVisible() and row.control.isEnabled()]
        if words and usable:
            row = max(usable, key=lambda row: sum(word in row.entry.label.lower() for word in words))
            row.control.setFocus()
            self.scroll_area.ensureWidgetVisible(row)

    def _adopt(self, row: Row) -> None:
        self._rows.append(row)
        row.follow(self._context)
        row.show_problems(self._problems)
        row.changed.connect(self._store)
        row.refusal_changed.connect(self.refused_changed)
        row.control.file_saved.connect(self.file_saved)

    def _store(self, row: Row, changes: Mapping[str, Any], typed: bool) -> None:
        before = self._context.settings
        try:
            settings = without_keys_of(before, changes).updated(changes)
        except SettingsError as error:
            row.refuse(error.problems)
            return
        self._show(replace(self._context, settings=settings), row if typed else None)
        if settings != before:
            self.edited.emit(settings)

    def _show(self, context: Context, origin: Row | None = None) -> None:
        self._context = context
        with self._focus_held_still():
            for section in self.sections.values():
                section.follow(context)
            for row in self._rows:
                row.follow(context, own_edit=row is origin)

    @contextmanager
    def _focus_held_still(self) -> Iterator[None]:
        """Scrolls by as much as rows above push the focused field, so that it stays under the eye."""
        focused = self.window().focusWidget()
        row = next((row for row in self._rows if focused and row.isAncestorOf(focused)), None)
        top = row.mapTo(self._page, QPoint()).y() if row else 0
        yield
        if row and row.isVisible():
            self._settle()
            bar = self.scroll_area.verticalScrollBar()
            bar.setValue(bar.value() + row.mapTo(self._page, QPoint()).y() - top)

    def _settle(self) -> None:
        """Lays the page out now. Each round of requests reaches one more level of widgets."""
        for _ in range(8):
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
