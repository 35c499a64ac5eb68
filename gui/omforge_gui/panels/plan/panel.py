"""What the chip is predicted to do: a summary, the kernels, their memory, and other chips beside it."""

from collections.abc import Sequence
from itertools import chain

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from omforge.views.plan import CONVERSIONS
from omforge.views.plan_sheet import ChipOutcome, PlanSheet
from omforge_gui import theme
from omforge_gui.form.widgets import ComboBox
from omforge_gui.panels.plan.chips import ChipPage
from omforge_gui.panels.plan.kernels import KernelPage
from omforge_gui.panels.plan.memory import MemoryChart
from omforge_gui.panels.plan.notice import Notice
from omforge_gui.panels.plan.summary import SummaryPage


class PlanPanel(QStackedWidget):
    kernel_chosen = Signal(str)
    case_chosen = Signal(int)
    comparison_wanted = Signal(object)
    chip_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        self._sheet: PlanSheet | None = None
        # The next sheet follows from a choice made here, which leaves a comparison as true as it was.
        self._keeps_comparison = False
        self.placeholder = Notice()
        self.summary, self.kernels, self.memory, self.chips = (
            SummaryPage(),
            KernelPage(),
            MemoryChart(),
            ChipPage(),
        )
        self.cases = ComboBox()
        self.cases.setAccessibleName("Input shapes")
        self.cases.setToolTip("The gear, or the end of the range, that the plan is shown for")
        self.cases.setMinimumContentsLength(10)
        self.heading = theme.ElidedLabel(tone=theme.Tone.MUTED)
        self._pages = QStackedWidget()
        self._tools: dict[QWidget, tuple[QWidget, ...]] = {
            self.summary: (self.heading,),
            self.kernels: (self.kernels.search, self.kernels.export),
            self.memory: (self.heading,),
            self.chips: (self.chips.choose, self.chips.compare, self.chips.target),
        }
        self.tabs = QTabBar(documentMode=True, drawBase=False, expanding=False, usesScrollButtons=False)
        self.tabs.setAccessibleName("Parts of the plan")
        self._content = QWidget()
        column = QVBoxLayout(self._content)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self._bar())
        column.addWidget(self._pages, 1)
        self.addWidget(self.placeholder)
        self.addWidget(self._content)

        self.tabs.currentChanged.connect(self._show_page)
        self.cases.activated.connect(self._choose_case)
        self.kernels.table.picked.connect(self._choose_kernel)
        self.memory.picked.connect(self._choose_kernel)
        self.chips.comparison_wanted.connect(self.comparison_wanted)
        self.chips.chip_chosen.connect(self._choose_chip)
        self._show_page()
        self.show_placeholder("The device plan appears once a model is open and a chip is chosen.")

    def show_placeholder(self, text: str) -> None:
        self._sheet = None
        self.placeholder.setText(text)
        self.setCurrentWidget(self.placeholder)
        if not self._keeps_comparison:
            self.show_comparison(())

    def show_sheet(self, sheet: PlanSheet) -> None:
        self._sheet = sheet
        self.cases.clear()
        self.cases.addItems([totals.label for totals in sheet.cases])
        self.cases.setCurrentIndex(sheet.case)
        self.heading.setText(f"Predicted for {sheet.chip}")
        for page in (self.summary, self.kernels, self.memory):
            page.show_sheet(sheet)
        if not self._keeps_comparison:
            self.show_comparison(())
        self._keeps_comparison = False
        self.chips.set_chip(sheet.chip)
        self._show_page()
        self.setCurrentWidget(self._content)

    def show_comparison(self, outcomes: Sequence[ChipOutcome]) -> None:
        self.chips.show_comparison(outcomes)

    def select_kernel(self, name: str) -> None:
        """By its own name, or by that of a source node in it."""
        tasks = self._sheet.tasks if self._sheet else ()
        named = (at for at, task in enumerate(tasks) if task.name == name)
        holding = (at for at, task in enumerate(tasks) if name in task.nodes and task.op not in CONVERSIONS)
        self._select(next(chain(named, holding), None))

    def _bar(self) -> QWidget:
        bar = QWidget(autoFillBackground=True)
        bar.setBackgroundRole(QPalette.ColorRole.Window)
        row = QHBoxLayout(bar)
        row.setContentsMargins(theme.SNUG, theme.TIGHT, theme.SNUG, 0)
        row.setSpacing(theme.TIGHT)
        for page, title in zip(self._tools, ("Summary", "Kernels", "Memory", "Chips"), strict=True):
            self.tabs.addTab(title)
            self._pages.addWidget(page)
        row.addWidget(self.tabs, alignment=Qt.AlignmentFlag.AlignBottom)
        row.addWidget(self.cases)
        row.addStretch(1)
        for tool in dict.fromkeys(tool for tools in self._tools.values() for tool in tools):
            row.addWidget(tool)
        # The bar keeps its height from page to page.
        row.addStrut(self.kernels.export.sizeHint().height())
        return bar

    def _show_page(self) -> None:
        page = list(self._tools)[self.tabs.currentIndex()]
        self._pages.setCurrentWidget(page)
        has_cases = self.cases.count() > 1 and page is not self.chips
        shown = [*self._tools[page], *[self.cases] * has_cases]
        # Hiding comes first, or the bar would push the panel wider for a moment.
        for tool in set[QWidget]((self.cases,)).union(*self._tools.values()).difference(shown):
            tool.hide()
        for tool in shown:
            tool.show()

    def _select(self, position: int | None) -> None:
        if position != self.kernels.table.position:
            self.kernels.table.select(position)
        self.memory.select(position)

    def _choose_kernel(self, position: int) -> None:
        if self._sheet:
            self._select(position)
            self.kernel_chosen.emit(self._sheet.tasks[position].name)

    def _choose_case(self, case: int) -> None:
        if self._sheet and case != self._sheet.case:
            self._keeps_comparison = True
            self.case_chosen.emit(case)

    def _choose_chip(self, chip: str) -> None:
        self._keeps_comparison = True
        self.chip_chosen.emit(chip)
