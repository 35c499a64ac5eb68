"""Gears as a table, with a row for each. The -1s in the input shapes follow by themselves."""

from typing import Any

from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QMenu, QPushButton

from omforge.settings.declaration import Option
from omforge.settings.gears import DIMS, GEAR_OPTIONS, gear_option
from omforge.settings.open_sizes import given_shapes
from omforge.settings.options import OPTIONS
from omforge.settings.shape_edits import Size, gear_changes, gear_table, sizes_of
from omforge.settings.typed_text import parse_integer, plain, split
from omforge_gui import theme
from omforge_gui.form.control import Control
from omforge_gui.form.grid import Column, Grid
from omforge_gui.form.table_controls import full_rows
from omforge_gui.form.widgets import Caption, ComboBox

MAX_LISTED_SIZES = 40


class _KindBox(ComboBox):
    stepping = False  # a key on the closed box may only be passing through a kind

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.stepping = True
        super().keyPressEvent(event)
        self.stepping = False


class GearEditor(Control):
    def __init__(self, option: Option) -> None:
        super().__init__(option)
        self._columns: list[Size] = []
        self._listed: list[Size] = []
        self.kind = _KindBox()
        self.kind.addItem("None", "")
        for name in GEAR_OPTIONS:
            self.kind.addItem(OPTIONS[name].label, name)
        self.varying = QPushButton("Sizes that vary")
        self._menu = QMenu(self)
        self.varying.setMenu(self._menu)
        self.grid, self._caption = Grid("Add a gear…"), Caption()
        self.grid.setAccessibleName("Gears")
        self.add_field(self.kind)
        for widget in (self.varying, self.grid, self._caption):
            self.column.addWidget(widget)
        self.kind.activated.connect(self._choose_kind)
        self._menu.aboutToShow.connect(self._list_sizes)
        self._menu.triggered.connect(self._toggle_size)
        self.grid.edited.connect(self._store)

    def shows(self) -> object:
        settings, summary = self.context.effective, self.context.summary
        in_use = gear_option(settings)
        return (
            [getattr(settings, name) for name in GEAR_OPTIONS],
            summary,
            in_use and given_shapes(settings, summary),
        )

    def draw(self) -> None:
        self.kind.setCurrentIndex(self.kind.findData(gear_option(self.context.effective) or ""))
        self._draw_table()

    def draw_hints(self) -> None:
        for index, name in enumerate(GEAR_OPTIONS, 1):
            option = OPTIONS[name]
            self.kind.describe_item(index, option.label, option.help, self.context.why_unavailable(name))
        chosen = self.kind.currentData()
        self.grid.setVisible(bool(chosen))
        self.varying.setVisible(chosen == DIMS and self.context.summary is not None)
        few = chosen and len(self.grid.rows()) == 0
        self._caption.setText("Add two gears or more. Each is compiled as a fixed shape." if few else "")

    def reset_changes(self) -> dict[str, Any]:
        return gear_changes(self.context.effective, self.context.summary, None, (), ())

    def _draw_table(self) -> None:
        if chosen := self.kind.currentData():
            columns, gears = gear_table(self.context.effective, self.context.summary, chosen)
            self._show(columns, [list(map(str, gear)) for gear in gears])

    def _show(self, columns: list[Size], rows: list[list[str]]) -> None:
        if columns != self._columns:
            self._columns = columns
            self.grid.set_columns([Column(size.label, numeric=True) for size in columns])
        self.grid.show_rows(rows)

    def _choose_kind(self) -> None:
        if self.kind.currentData() != gear_option(self.context.effective):
            self.changed.emit(self.reset_changes())
        self._draw_table()
        self.draw_hints()
        if self.kind.currentData() and not self.kind.stepping:
            self.grid.setCurrentCell(self.grid.rowCount() - 1, 0)
            self.grid.setFocus()

    def _list_sizes(self) -> None:
        self._menu.clear()
        known = sizes_of(self.context.summary)[:MAX_LISTED_SIZES] if self.context.summary else []
        self._listed = list(dict.fromkeys([*known, *(size for size in self._columns if size.axes)]))
        for position, size in enumerate(self._listed):
            action = self._menu.addAction(theme.plain_caption(size.label))
            action.setCheckable(True)
            action.setChecked(size in self._columns)
            action.setEnabled(self._columns != [size])
            action.setData(position)

    def _toggle_size(self, action: QAction) -> None:
        toggled = self._listed[action.data()]
        columns = [size for size in self._listed if (size in self._columns) != (size == toggled)]
        before = [dict(zip(self._columns, row, strict=True)) for row in self.grid.rows()]
        self._show(columns, [[row.get(size, "") for size in columns] for row in before])
        self._store()

    def _typed_gears(self) -> list[list[str]]:
        """With one size to a gear, a cell may list several, as "1,4,8" does for atc."""
        rows = [[plain(text) for text in row] for row in full_rows(self.grid)]
        if len(self._columns) == 1:
            return [[size] for (text,) in rows for size in split(text, ",;")]
        return rows

    def _store(self) -> None:
        chosen, context = self.kind.currentData(), self.context
        try:
            gears = [tuple(map(parse_integer, gear)) for gear in self._typed_gears()]
            changes = gear_changes(context.effective, context.summary, chosen, self._columns, gears)
        except ValueError as error:
            self.refused.emit(chosen, str(error))
        else:
            self.changed.emit(changes)
