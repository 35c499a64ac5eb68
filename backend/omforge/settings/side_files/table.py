"""The one shape that all five table files have: a scope, a name, and what is set for it."""

from collections.abc import Callable
from dataclasses import dataclass

from omforge.settings.typed_text import model_name, plain, unfenced, unquoted

NODE, TYPE, PASS = "node", "type", "pass"


@dataclass(frozen=True)
class Row:
    """`comment` is what stood above or beside the entry. Line 0 is a row that no file holds yet."""

    scope: str
    name: str
    values: tuple[str, ...] = ()
    comment: str = ""
    line: int = 0

    @property
    def cells(self) -> tuple[str, ...]:
        return (self.scope, self.name, *self.values)


@dataclass(frozen=True)
class Table:
    """`remarks` are comments that belong to no row; `extras` are JSON members that rows cannot hold."""

    rows: tuple[Row, ...] = ()
    remarks: str = ""
    extras: tuple[tuple[str, object], ...] = ()


@dataclass(frozen=True)
class Column:
    """A cell holds one of `choices`, any number of them between commas if `many`, or a name if none."""

    title: str
    choices: tuple[str, ...] = ()
    many: bool = False

    def words(self, cell: str) -> list[str]:
        if not self.many:
            return [plain(cell)]
        return [plain(word) for word in plain(cell).split(",")] if plain(cell) else []

    def tidied(self, cell: str) -> str:
        """The cell in atc's own spelling, where only case, blanks and quotes differ from it."""
        spellings = {choice.lower(): choice for choice in self.choices}
        return ",".join(spellings.get(word.lower(), word) for word in self.words(cell))


@dataclass(frozen=True, kw_only=True)
class SideFile:
    """One kind of file. `names` is what its name column holds, or None where each row's scope says so."""

    option: str
    title: str
    purpose: str
    file_name: str
    columns: tuple[Column, ...]
    parse: Callable[[str], Table]
    write: Callable[[Table], str]
    names: str | None = None
    first_entry_wins: bool = False

    def name_kind(self, row: Row) -> str:
        return self.names or row.scope

    def names_node(self, row: Row) -> bool:
        return self.name_kind(row) == NODE

    def tidied(self, row: Row) -> Row:
        scope, name, *values = map(Column.tidied, self.columns, row.cells)
        if (self.names or scope) == NODE:
            name = model_name(unquoted(row.name))
        return Row(scope, name, tuple(values), row.comment, row.line)

    def blank_row(self) -> Row:
        scope, name, *values = (
            column.choices[0] if column.choices and not column.many else "" for column in self.columns
        )
        return Row(scope, name, tuple(values))

    def read(self, text: str) -> Table:
        """Raises UnreadableError. Wrong values still become rows, for `check_rows` to find."""
        table = self.parse(unfenced(text))
        return Table(tuple(map(self.tidied, table.rows)), table.remarks, table.extras)
