"""The kernels in a table, to be sorted, searched and exported."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QPushButton, QStackedWidget

from omforge.diagnostics import OmforgeError
from omforge.settings.dialects.saving import save_text
from omforge.settings.typed_text import listing
from omforge.views import plan_text
from omforge.views.plan import Engine
from omforge.views.plan_csv import kernels_csv
from omforge.views.plan_sheet import PlanSheet, Task
from omforge_gui.dialogs import ask_save_path, warn
from omforge_gui.panels.plan.notice import Notice
from omforge_gui.panels.plan.table import Rows, Table


class KernelPage(QStackedWidget):
    """`search` and `export` are placed by the panel."""

    def __init__(self) -> None:
        super().__init__()
        self._sheet: PlanSheet | None = None
        self.table = Table("Kernels", plan_text.TASK_HEADINGS)
        self.nothing = Notice()
        self.search = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.search.setAccessibleName("Filter the kernels")
        self.export = QPushButton("Export CSV…")
        self.addWidget(self.table)
        self.addWidget(self.nothing)
        self.search.textChanged.connect(self._filter)
        self.export.clicked.connect(self._export)

    def show_sheet(self, sheet: PlanSheet) -> None:
        self._sheet = sheet
        self._filter()
        self.table.fit_columns()

    def _filter(self) -> None:
        if (sheet := self._sheet) is None:
            return
        tasks, wanted = sheet.tasks, self.search.text().strip().lower()
        positions = [position for position, task in enumerate(tasks) if not wanted or wanted in _words(task)]
        self.table.show_rows(
            Rows(
                positions,
                partial(plan_text.task_cells, sheet),
                lambda position, heading: position if heading == "#" else _time(tasks[position]),
                lambda position: _hint(tasks[position]),
                lambda position: None if tasks[position].engine is Engine.AICORE else "Engine",
            )
        )
        self.nothing.setText("No kernel matches the filter." if tasks else "The model needs no kernel.")
        self.setCurrentWidget(self.table if positions else self.nothing)

    def _export(self) -> None:
        if (sheet := self._sheet) is None:
            return
        try:
            if path := ask_save_path(self, "Kernels", Path(f"kernels-{sheet.chip}.csv")):
                save_text(path, kernels_csv(sheet))
        except OmforgeError as error:
            warn(self, "Export Kernels", str(error))


def _time(task: Task) -> float:
    return task.time.point if task.time else -1


def _words(task: Task) -> str:
    engine = plan_text.ENGINE_TITLES[task.engine]
    return "\n".join((task.name, task.op, engine, task.dtype, task.format, *task.fused, *task.nodes)).lower()


def _hint(task: Task) -> str:
    return f"{task.name}\nConfidence: {task.confidence}\nSource nodes: {listing(task.nodes, 6) or 'none'}"
