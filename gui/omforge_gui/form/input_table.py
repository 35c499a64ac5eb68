"""The model's inputs: their shapes, the values that they take, or a fixed value."""

from collections.abc import Callable
from typing import Any, cast

from omforge.settings.declaration import Option
from omforge.settings.kinds.lists import Table
from omforge.settings.model_summary import Port
from omforge.settings.open_sizes import fill_shapes, given_shapes
from omforge.settings.options import OPTIONS
from omforge.settings.shape_edits import shape_changes
from omforge.settings.shapes import shape_text
from omforge.settings.typed_text import plain, quote
from omforge_gui.form.control import Control
from omforge_gui.form.grid import Column, Grid
from omforge_gui.form.size_fields import SizeFields
from omforge_gui.form.widgets import Caption, TabBar

NAME, TYPE, SHAPE, LOWEST, HIGHEST, FIXED = range(6)

# Six columns do not fit side by side, so each option has a page of them.
PAGES = {
    "input_shape": ("Shape", (TYPE, SHAPE)),
    "input_ranges": ("Value range", (LOWEST, HIGHEST)),
    "input_values": ("Fixed value", (TYPE, FIXED)),
}


class InputTable(Control):
    def __init__(self, option: Option) -> None:
        super().__init__(option)
        self.pages = TabBar()
        self.pages.setAccessibleName("What to set for the inputs")
        for title, _ in PAGES.values():
            self.pages.addTab(title)
        self.grid = Grid()
        numbers = [Column(title, numeric=True) for title in ("Shape", "Lowest", "Highest", "Fixed value")]
        self.grid.set_columns(
            [Column("Input", editable=False), Column("Type", editable=False, fitted=True), *numbers]
        )
        self.sizes, self._caption = SizeFields(), Caption()
        self.column.addWidget(self.pages)
        self.add_field(self.grid)
        self.column.addWidget(self._caption)
        self.column.addWidget(self.sizes)
        self.pages.currentChanged.connect(self.draw_hints)
        self.grid.edited.connect(self._store_table)
        self.sizes.committed.connect(self._store_sizes)

    def shows(self) -> object:
        return self._tables(), self.context.summary

    def reveal(self, option: str) -> None:
        self.pages.setCurrentIndex(list(PAGES).index(option))
        field = self.sizes.first_blank() if option == "input_shape" else None
        (field or self.grid).setFocus()

    def draw(self) -> None:
        self._draw_table()
        self.sizes.draw(self.context)

    def draw_hints(self) -> None:
        name, (_, columns) = list(PAGES.items())[self.pages.currentIndex()]
        for column in range(TYPE, FIXED + 1):
            self.grid.setColumnHidden(column, column not in columns)
        for page, (table, (title, _)) in enumerate(zip(self._tables(), PAGES.values(), strict=True)):
            self.pages.setTabText(page, f"{title} •" if table and page else title)
        summary = self.context.summary
        if summary:
            shapes = fill_shapes(self.context.effective, summary).shapes
            for row, port in enumerate(summary.inputs):
                self.grid.set_hint(row, SHAPE, _shape_hint(port, shapes[port.name]))
                self.grid.explain(row, SHAPE, f"In the model: {_shape_hint(port, port.shape)}")
        self.grid.setVisible(self.grid.rowCount() > 0)
        self.sizes.draw_hints(self.context)
        self.sizes.setVisible(name == "input_shape" and bool(self.sizes.fields))
        about = "" if name == "input_shape" else OPTIONS[name].help
        self._caption.setText(about if summary else "The inputs appear here once a model is open.")

    def _tables(self) -> list[dict[str, Any]]:
        settings = self.context.effective
        return [given_shapes(settings, self.context.summary), settings.input_ranges, settings.input_values]

    def _draw_table(self) -> None:
        shapes, ranges, values = self._tables()
        types = (
            {port.name: port.dtype for port in self.context.summary.inputs} if self.context.summary else {}
        )
        self.grid.show_rows(
            [
                [
                    name,
                    types.get(name, ""),
                    shape_text(shapes[name]) or "[]" if name in shapes else "",
                    *(str(end).removesuffix(".0") for end in ranges.get(name, ("", ""))),
                    ",".join(map(str, values.get(name, ()))),
                ]
                for name in dict.fromkeys([*types, *shapes, *ranges, *values])
            ]
        )

    def _store_table(self) -> None:
        rows = self.grid.rows()
        texts: dict[str, Callable[[list[str]], str]] = {
            "input_shape": lambda row: row[SHAPE],
            "input_ranges": lambda row: f"{row[LOWEST]} {row[HIGHEST]}".strip(),
            "input_values": lambda row: row[FIXED],
        }
        tables: dict[str, dict[str, Any]] = {name: {} for name in texts}
        for name, text_of in texts.items():
            for row in filter(text_of, rows):
                try:
                    tables[name][row[NAME]] = cast(Table, OPTIONS[name].kind).parse_value(plain(text_of(row)))
                except ValueError as error:
                    self.refused.emit(name, f"Input {quote(row[NAME])}: {error}")
                    return
        # Dimension gears go by the order in which the shapes were written, so that must not change.
        before, shapes = self._tables()[0], tables.pop("input_shape")
        ordered = {name: shapes[name] for name in [*before, *shapes] if name in shapes}
        self.changed.emit(
            tables
            | (
                shape_changes(self.context.effective, self.context.summary, ordered)
                if ordered != before
                else {}
            )
        )
        self.sizes.draw(self.context)

    def _store_sizes(self) -> None:
        try:
            shapes = self.sizes.shapes(self.context)
        except ValueError as error:
            self.refused.emit("input_shape", str(error))
        else:
            self.changed.emit(shape_changes(self.context.effective, self.context.summary, shapes))
            self._draw_table()
            self.draw_hints()


def _shape_hint(port: Port, shape: tuple[Any, ...] | None) -> str:
    """The shape, with the model's names for the sizes that are still open."""
    if shape is None:
        return "?"
    names = dict(enumerate(port.shape or ()))
    return (
        shape_text(tuple(names.get(axis) if size is None else size for axis, size in enumerate(shape)))
        or "[]"
    )
