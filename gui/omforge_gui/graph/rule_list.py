"""The rules that fired. Choosing one shows its changes, and Enter steps through them."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QFrame, QHeaderView, QTreeWidget, QTreeWidgetItem

from omforge.views.viewer import Firing
from omforge_gui import theme

_RULE = Qt.ItemDataRole.UserRole
_NUMBERS = (1, 2, 3)


class RuleList(QTreeWidget):
    chosen = Signal(str)
    stepped = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._firings: tuple[Firing, ...] | None = None
        self.setAccessibleName("Rules that fired")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setRootIsDecorated(False)
        self.setHeaderLabels(["Rule", "Times", "Removed", "Added", "What it does"])
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(len(_NUMBERS) + 1, QHeaderView.ResizeMode.Stretch)
        self.currentItemChanged.connect(lambda: self.chosen.emit(self.rule))
        self.itemActivated.connect(lambda: self.stepped.emit())

    @property
    def rule(self) -> str:
        return str(row.data(0, _RULE)) if (row := self.currentItem()) else ""

    def show_firings(self, firings: tuple[Firing, ...]) -> None:
        if firings == self._firings:
            return
        self._firings, rule = firings, self.rule
        sums = [sum(getattr(firing, name) for firing in firings) for name in ("times", "removed", "added")]
        hint = "Choose a rule to see its changes; Enter steps through them." if firings else "No rule fired."
        with QSignalBlocker(self):
            self.clear()
            for name, *numbers, summary in (("", *sums, hint), *firings):
                row = QTreeWidgetItem(
                    self, [str(name or "All rules"), *(f"{n:,}" for n in numbers), str(summary)]
                )
                row.setData(0, _RULE, name)
                row.setToolTip(len(_NUMBERS) + 1, theme.tooltip(str(summary)))
                for column in _NUMBERS:
                    row.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                if name in ("", rule):
                    self.setCurrentItem(row)
        if self.rule != rule:
            self.chosen.emit(self.rule)
