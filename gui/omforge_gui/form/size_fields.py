"""A field for each size that the model leaves open, however many inputs share it."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from omforge.settings.gears import gear_option
from omforge.settings.open_sizes import Axis, given_shapes
from omforge.settings.shape_edits import Size, sizes_of, values_by_axis, with_sizes
from omforge.settings.shapes import Range, Shape, read_dimension
from omforge.settings.typed_text import plain, quote
from omforge_gui import theme
from omforge_gui.form.control import Context
from omforge_gui.form.widgets import LineEdit, empty_layout

# With more than these, the table is the quicker way.
MAX_FIELDS = 12


class SizeFields(QWidget):
    committed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[Size, LineEdit] = {}
        self._typed: set[Size] = set()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, theme.TIGHT, 0, 0)
        self._grid.setVerticalSpacing(theme.TIGHT)
        self._grid.setColumnStretch(0, 2)
        self._grid.setColumnStretch(1, 3)

    def first_blank(self) -> LineEdit | None:
        blank = [field for field in self.fields.values() if not field.text() and field.isEnabled()]
        return min(blank, key=lambda field: field.placeholderText().isdecimal(), default=None)

    def draw(self, context: Context) -> None:
        sizes = [size for size in sizes_of(context.summary) if size.is_open] if context.summary else []
        if sizes[:MAX_FIELDS] != list(self.fields):
            self._build(sizes[:MAX_FIELDS])
        self._typed.clear()
        given = given_shapes(context.effective, context.summary)
        for size, field in self.fields.items():
            stated = {str(given[name][axis]) for name, axis in size.axes if axis < len(given.get(name, ()))}
            geared = stated == {"-1"} and gear_option(context.effective)
            field.show_text(stated.pop() if len(stated) == 1 and not geared else "")

    def draw_hints(self, context: Context) -> None:
        values = values_by_axis(context.effective, context.summary) if context.summary else {}
        for size, field in self.fields.items():
            value = values.get(size.axes[0])
            geared = value == -1 and gear_option(context.effective) is not None and not field.hasFocus()
            field.setEnabled(not geared)
            field.setPlaceholderText("Set by the gears" if geared else str(value or "Size, or range: 1~512"))

    def shapes(self, context: Context) -> dict[str, Shape]:
        """The given shapes with what was typed here. Raises ValueError."""
        typed: dict[Axis, int | Range | None] = {}
        for size, field in self.fields.items():
            # A size waits in its field until the other open sizes of its input are known too.
            if size in self._typed or field.text():
                try:
                    typed |= dict.fromkeys(
                        size.axes, read_dimension(plain(field.text())) if field.text().strip() else None
                    )
                except ValueError as error:
                    raise ValueError(f"Size {quote(size.label)}: {error}") from None
        return with_sizes(context.effective, context.summary, typed) if context.summary else {}

    def _build(self, sizes: list[Size]) -> None:
        empty_layout(self._grid)
        self.fields = {size: LineEdit() for size in sizes}
        for row, (size, field) in enumerate(self.fields.items()):
            field.setAccessibleName(f"Size {size.label}")
            field.committed.connect(self._commit)
            self._grid.addWidget(theme.ElidedLabel(size.label), row, 0)
            self._grid.addWidget(field, row, 1)

    def _commit(self) -> None:
        self._typed |= {size for size, field in self.fields.items() if field is self.sender()}
        self.committed.emit()
