"""Controls for lists and tables of names."""

from collections.abc import Sequence
from typing import Any

from omforge.chips.registry import ENTRY_FIELDS
from omforge.settings.declaration import Option
from omforge.settings.fusions import FUSION_PARAMETERS
from omforge.settings.groups.graph import FUSIONS
from omforge.settings.kinds.base import unique
from omforge.settings.kinds.lists import OptionMap, PassSwitches, Subject, Table
from omforge.settings.kinds.scalars import Choice, OutputType, Switch, types_by_output
from omforge.settings.kinds.sizes import Shapes
from omforge.settings.option_maps import known_keys
from omforge.settings.options import BY_ATC_FLAG, BY_GE_KEY
from omforge.settings.shapes import parse_shape, shape_text
from omforge.settings.side_files.known_names import ASCEND_TYPES, GRAPH_PASSES, UB_PASSES
from omforge.settings.typed_text import quote
from omforge_gui.form.control import Control
from omforge_gui.form.grid import Column, Grid, Row
from omforge_gui.form.simple_controls import ChoiceControl


def full_rows(grid: Grid, required: int | None = None) -> list[list[str]]:
    """Raises ValueError if one of the first `required` cells of a row is blank."""
    rows = grid.rows()
    for row in rows:
        for text, column in list(zip(row, grid.columns, strict=True))[:required]:
            if not text:
                raise ValueError(f"Fill in {quote(column.title)} for {quote(next(filter(None, row)))}.")
    return rows


class TableControl(Control):
    """A subclass says how its value becomes rows, and back."""

    required_cells: int | None = None

    def __init__(self, option: Option, columns: Sequence[Column], add_hint: str = "Add…") -> None:
        super().__init__(option)
        self.grid = Grid(add_hint)
        self.grid.set_columns(columns)
        self.grid.edited.connect(self._store)
        self.add_field(self.grid)

    def to_rows(self) -> Sequence[Row]:
        raise NotImplementedError

    def from_rows(self, rows: Sequence[Row]) -> Any:
        raise NotImplementedError

    def names(self, subject: Subject) -> Sequence[str]:
        vocabulary, summary = self.context.vocabulary, self.context.summary
        if subject is Subject.INPUT:
            return [port.name for port in summary.inputs] if summary else ()
        return {Subject.NODE: vocabulary.nodes, Subject.TENSOR: vocabulary.tensors}.get(subject, ASCEND_TYPES)

    def draw(self) -> None:
        self.grid.show_rows(self.to_rows())

    def _store(self) -> None:
        try:
            value = self.from_rows(full_rows(self.grid, self.required_cells))
        except ValueError as error:
            self.refused.emit(self.option.name, str(error))
        else:
            self.send(value)


class NameTable(TableControl):
    def __init__(self, option: Option, subject: Subject) -> None:
        column = Column(subject.name.capitalize(), words=lambda _: self._words(subject))
        noun = {Subject.OPERATOR: "an operator", Subject.NODE: "a node or a scope"}
        super().__init__(option, [column], f"Add {noun.get(subject, f'a {subject.name.lower()}')}…")

    def _words(self, subject: Subject) -> Sequence[str]:
        names = self.names(subject)
        if subject is not Subject.NODE:
            return names
        scopes = (name[: end + 1] for name in names for end in range(1, len(name)) if name[end] == "/")
        return [*dict.fromkeys(scopes), *names]

    def to_rows(self) -> Sequence[Row]:
        return [(name,) for name in self.value]

    def from_rows(self, rows: Sequence[Row]) -> Any:
        return [name for (name,) in rows]


class PairTable(TableControl):
    def __init__(self, option: Option, kind: Table, key: Column, value: Column) -> None:
        super().__init__(option, (key, value))
        self._kind = kind

    def to_rows(self) -> Sequence[Row]:
        return [(name, self._kind.value_text(value)) for name, value in self.value.items()]

    def from_rows(self, rows: Sequence[Row]) -> Any:
        return unique((name, self._kind.parse_value(self._kind.tidy(text))) for name, text in rows)


class PassTable(PairTable):
    def __init__(self, option: Option, kind: PassSwitches) -> None:
        name = Column("Pass", words=lambda _: GRAPH_PASSES + UB_PASSES)
        super().__init__(option, kind, name, Column("State", choices=lambda _: kind.values, fitted=True))


class ShapeTable(PairTable):
    def __init__(self, option: Option, kind: Shapes) -> None:
        key = Column("Input", words=lambda _: self.names(Subject.INPUT))
        if option.name == "input_hint_shape":
            key = Column("Position", words=lambda _: [str(n) for n in range(len(self.names(Subject.INPUT)))])
        super().__init__(option, kind, key, Column("Shape", numeric=True))


class MapTable(PairTable):
    def __init__(self, option: Option, kind: OptionMap) -> None:
        self._keys = known_keys(kind.stage)
        self._options = BY_ATC_FLAG if kind.stage == "aoe" else BY_GE_KEY
        self.required_cells = 1 if kind.stage == "aoe" else 2  # aoe has flags without a value
        key = Column("Key", words=lambda _: sorted(self._keys))
        super().__init__(option, kind, key, Column("Value", choices=self._choices))

    def _choices(self, row: Row) -> Sequence[str]:
        kind = self._options[row[0]].kind if row[0] in self._options else None
        if isinstance(kind, Switch):
            return kind.words
        if isinstance(kind, Choice) and not isinstance(kind, OutputType):
            return list(kind.values)
        return ("1", "2") if row[0] == "job_type" else ()

    def draw_hints(self) -> None:
        for row in range(self.grid.rowCount()):
            self.grid.explain(row, 0, self._keys.get(self.grid.row_texts(row)[0], ""))


class ShapeListTable(TableControl):
    def __init__(self, option: Option) -> None:
        super().__init__(option, [Column("Shape", numeric=True)], "Add the next input's shape…")

    def to_rows(self) -> Sequence[Row]:
        return [(shape_text(shape) or "[]",) for shape in self.value]

    def from_rows(self, rows: Sequence[Row]) -> Any:
        return [parse_shape(self.option.kind.tidy(text)) for (text,) in rows]


class FusionNodeTable(TableControl):
    def __init__(self, option: Option) -> None:
        node = Column("Node", words=lambda _: self.names(Subject.NODE))
        super().__init__(option, [Column("Fusion", choices=lambda _: list(FUSIONS)), node])

    def to_rows(self) -> Sequence[Row]:
        return [(fusion, node) for fusion, nodes in self.value.items() for node in nodes]

    def from_rows(self, rows: Sequence[Row]) -> Any:
        table: dict[str, list[str]] = {}
        for fusion, node in rows:
            table.setdefault(fusion, []).append(node)
        return table


def _parameter_values(row: Row) -> Sequence[str]:
    kind = FUSION_PARAMETERS.get(row[0], {}).get(row[1])
    return list(kind.values) if isinstance(kind, Choice) else ()


class AttributeTable(TableControl):
    def __init__(self, option: Option, subject: Subject) -> None:
        if subject is Subject.NODE:
            columns = [
                Column("Node", words=lambda _: self.names(subject)),
                Column("Attribute", words=lambda row: self.context.vocabulary.attributes_of(row[0])),
                Column("Value"),
            ]
        elif option.name == "operator_registry":
            columns = [
                Column("Operator", words=lambda _: sorted(self.context.vocabulary.attributes)),
                Column("Key", choices=lambda _: list(ENTRY_FIELDS)),
                Column("Value", choices=lambda row: ENTRY_FIELDS.get(row[1], ())),
            ]
        else:
            columns = [
                Column("Fusion", choices=lambda _: list(FUSION_PARAMETERS)),
                Column("Parameter", choices=lambda row: list(FUSION_PARAMETERS.get(row[0], ()))),
                Column("Value", choices=_parameter_values, fitted=True),
            ]
        super().__init__(option, columns)

    def to_rows(self) -> Sequence[Row]:
        return [(owner, *pair) for owner, attributes in self.value.items() for pair in attributes.items()]

    def from_rows(self, rows: Sequence[Row]) -> Any:
        pairs: dict[str, list[tuple[str, str]]] = {}
        for owner, attribute, text in rows:
            pairs.setdefault(owner, []).append((attribute, text))
        return {owner: unique(attributes) for owner, attributes in pairs.items()}


class OutputTypeControl(ChoiceControl):
    """One type for all outputs, or a table of them."""

    _EACH = "each"

    def __init__(self, option: Option, kind: OutputType) -> None:
        super().__init__(option, kind.values)
        self.combo.addItem("For each output…", self._EACH)
        self.grid = Grid("Add node:index…")
        output = Column("Output", words=lambda _: self.context.value("out_nodes"))
        self.grid.set_columns([output, Column("Type", choices=lambda _: list(kind.values))])
        self.grid.setAccessibleName("Type of each output")
        self.grid.edited.connect(self.store)
        self.column.addWidget(self.grid)

    def store(self) -> None:
        if self.combo.currentData() != self._EACH:
            super().store()
            return
        try:
            self.send(";".join(":".join(row) for row in full_rows(self.grid)))
        except ValueError as error:
            self.refused.emit(self.option.name, str(error))

    def draw(self) -> None:
        types = types_by_output(self.value)
        self.combo.setCurrentIndex(self.combo.findData(self._EACH if types else self.value or ""))
        self.grid.show_rows(list(types.items()))

    def draw_hints(self) -> None:
        super().draw_hints()
        self.grid.setVisible(self.combo.currentData() == self._EACH)
