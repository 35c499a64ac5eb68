"""Controls that pick any number of things from a list."""

from dataclasses import dataclass

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from omforge.settings.declaration import Option
from omforge.settings.kinds.lists import Choices, Subject, Switches
from omforge_gui import theme
from omforge_gui.form.control import Control
from omforge_gui.form.widgets import Caption

MAX_VISIBLE_ITEMS = 13


@dataclass(frozen=True)
class Tick:
    name: str
    on: bool
    meaning: str = ""


class CheckList(Control):
    nothing_to_list = "Open a model to fill this list."

    def __init__(self, option: Option) -> None:
        super().__init__(option)
        self.list = QListWidget()
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.itemChanged.connect(self._store)
        self.list.currentItemChanged.connect(self.draw_hints)
        self._caption = Caption()
        self.add_field(self.list)
        self.column.addWidget(self._caption)

    def ticks(self) -> list[Tick]:
        raise NotImplementedError

    def value_of(self, ticks: list[Tick]) -> object:
        return [tick.name for tick in ticks if tick.on]

    def shows(self) -> object:
        return self.ticks()

    def draw(self) -> None:
        ticks, row_height = self.ticks(), self.fontMetrics().height() + theme.TIGHT + 2
        with QSignalBlocker(self.list):
            if [tick.name for tick in ticks] != [item.text() for item in self._items()]:
                self.list.clear()
                self.list.addItems([tick.name for tick in ticks])
            for tick, item in zip(ticks, self._items(), strict=True):
                item.setCheckState(Qt.CheckState.Checked if tick.on else Qt.CheckState.Unchecked)
                item.setSizeHint(QSize(0, row_height))
                item.setToolTip(theme.tooltip(f"{tick.name}\n{tick.meaning}".strip()))
                item.setData(Qt.ItemDataRole.AccessibleDescriptionRole, tick.meaning)
        rows = min(len(ticks), MAX_VISIBLE_ITEMS)
        self.list.setFixedHeight(rows * row_height + 2 * self.list.frameWidth())
        self.list.setVisible(bool(ticks))

    def draw_hints(self) -> None:
        item = self.list.currentItem()
        meaning = f"{item.text()}: {item.data(Qt.ItemDataRole.AccessibleDescriptionRole)}" if item else ""
        self._caption.setText(meaning.removesuffix(": ") if self.list.count() else self.nothing_to_list)

    def _items(self) -> list[QListWidgetItem]:
        return [self.list.item(row) for row in range(self.list.count())]

    def _store(self) -> None:
        self.send(
            self.value_of(
                [Tick(item.text(), item.checkState() == Qt.CheckState.Checked) for item in self._items()]
            )
        )


class ChoiceList(CheckList):
    def __init__(self, option: Option, kind: Choices) -> None:
        super().__init__(option)
        self._values = kind.values

    def ticks(self) -> list[Tick]:
        # Lite's 'None' is what no ticks say, so it is listed only to be taken off.
        listed = [name for name in self._values if name != "None" or name in self.value]
        return [Tick(name, name in self.value, self._values[name]) for name in listed]


class NameList(CheckList):
    """Inputs or rules. A rule that runs by default is ticked unless the option names it."""

    def __init__(self, option: Option, subject: Subject) -> None:
        super().__init__(option)
        self._subject = subject
        self._inverted = subject is Subject.RULE

    def ticks(self) -> list[Tick]:
        if self._subject is Subject.INPUT:
            known = (
                {port.name: port.dtype for port in self.context.summary.inputs}
                if self.context.summary
                else {}
            )
        else:
            rules = [rule for rule in self.context.vocabulary.rules if rule.opt_in != self._inverted]
            known = {rule.name: rule.summary + " It changes the results." * rule.lossy for rule in rules}
        named = dict.fromkeys(self.value, "Unknown.")
        return [
            Tick(name, (name in named) != self._inverted, known.get(name) or named.get(name, ""))
            for name in known | named
        ]

    def value_of(self, ticks: list[Tick]) -> object:
        return [tick.name for tick in ticks if tick.on != self._inverted]


class SwitchList(CheckList):
    nothing_to_list = ""

    def __init__(self, option: Option, kind: Switches) -> None:
        super().__init__(option)
        self._per = kind.per

    def ticks(self) -> list[Tick]:
        switches = dict(enumerate(self.value))
        return [
            Tick(name, switches.get(position, False))
            for position, name in enumerate(self.context.value(self._per))
        ]

    def value_of(self, ticks: list[Tick]) -> object:
        switches = [tick.on for tick in ticks]
        return switches if any(switches) else ()
