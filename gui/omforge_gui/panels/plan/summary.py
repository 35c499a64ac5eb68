"""The plan in a few lines."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QFormLayout, QFrame, QScrollArea, QWidget

from omforge.views import plan_text
from omforge.views.plan_sheet import PlanSheet
from omforge_gui import theme


class SummaryPage(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Summary of the plan")

    def show_sheet(self, sheet: PlanSheet) -> None:
        page = QWidget()
        form = QFormLayout(page)
        form.setContentsMargins(theme.NORMAL, theme.TIGHT, theme.NORMAL, 0)
        form.setHorizontalSpacing(theme.NORMAL)
        form.setVerticalSpacing(theme.TIGHT)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for label, text in plan_text.summary_rows(sheet):
            form.addRow(theme.Label(label, theme.Tone.MUTED), theme.Label(text, wrap=True))
        form.addRow(theme.Label(plan_text.PREDICTION, theme.Tone.MUTED, wrap=True))
        self.setWidget(page)
