"""The same model on several chips, side by side."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QPushButton, QStackedWidget

from omforge.chips.socs import PRODUCT_TITLES, all_chips
from omforge.views import plan_text
from omforge.views.plan_sheet import ChipOutcome
from omforge_gui.panels.plan.notice import Notice
from omforge_gui.panels.plan.table import Rows, Table

_COMMON_CHIPS = ("Ascend310B4", "Ascend310P3", "Ascend910B3")
_INVITATION = (
    "Compare prepares and plans the model for other chips, with the present settings, at its largest shapes."
)


class ChipPage(QStackedWidget):
    """`choose`, `compare` and `target` are placed by the panel. The present chip is always compared."""

    comparison_wanted = Signal(object)
    chip_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._chip, self._others = "", list(_COMMON_CHIPS)
        self._outcomes: Sequence[ChipOutcome] = ()
        self.table = Table("Chips compared", plan_text.CHIP_HEADINGS)
        self.notice = Notice()
        self.choose = QPushButton("Choose")
        self.choose.setAccessibleName("Chips to compare")
        self.choose.setMenu(self._menu())
        self.compare = QPushButton("Compare")
        self.target = QPushButton("Make Target")
        self.addWidget(self.notice)
        self.addWidget(self.table)
        self.compare.clicked.connect(self._compare)
        self.target.clicked.connect(lambda: self.chip_chosen.emit(self._selected()))
        self.table.picked.connect(self._offer_target)
        self.show_comparison(())

    def set_chip(self, chip: str) -> None:
        self._chip = chip
        self._offer_target()

    def show_comparison(self, outcomes: Sequence[ChipOutcome]) -> None:
        self._outcomes = outcomes
        self.table.show_rows(
            Rows(
                range(len(outcomes)),
                lambda position: plan_text.chip_cells(outcomes[position]),
                lambda position, heading: _figure(outcomes[position], heading),
                lambda position: outcomes[position].obstacle,
                lambda position: "Chip" if outcomes[position].obstacle else None,
            )
        )
        self.table.fit_columns()
        self._invite()
        self.compare.setEnabled(True)
        self.setCurrentWidget(self.table if outcomes else self.notice)
        self._offer_target()

    def _menu(self) -> QMenu:
        menu = QMenu(self)
        for product, title in PRODUCT_TITLES.items():
            line = menu.addMenu(title)
            for name in (chip.name for chip in all_chips().values() if chip.product == product):
                action = line.addAction(name)
                action.setCheckable(True)
                action.setChecked(name in self._others)
                action.toggled.connect(lambda _, name=name: self._toggle(name))
        return menu

    def _toggle(self, chip: str) -> None:
        (self._others.remove if chip in self._others else self._others.append)(chip)
        self._invite()
        if self._outcomes:
            self._compare()

    def _invite(self) -> None:
        self.notice.setText(f"{_INVITATION} Chosen: {', '.join(self._others) or 'none'}.")

    def _compare(self) -> None:
        chips = tuple(dict.fromkeys((self._chip, *self._others)))
        self.show_comparison(())
        self.notice.setText(f"Planning for {', '.join(chips)}…")
        self.compare.setEnabled(False)
        self.comparison_wanted.emit(chips)

    def _selected(self) -> str:
        position = self.table.position
        return self._chip if position is None else self._outcomes[position].chip

    def _offer_target(self) -> None:
        is_other = self._selected() != self._chip
        self.target.setEnabled(is_other)
        self.target.setToolTip(
            "Build for the selected chip" if is_other else "Select another chip's row first"
        )


def _figure(outcome: ChipOutcome, heading: str) -> float:
    if (totals := outcome.totals) is None:
        return float("inf")
    counts = (totals.kernels, totals.conversions, totals.on_ai_cpu, totals.memory_bytes, totals.weight_bytes)
    return (totals.time.point, *counts)[plan_text.TOTALS_HEADINGS.index(heading)]
