"""The forecast: the verdict, the error along the graph, and the modes compared."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from omforge.diagnostics import Remedy, Severity
from omforge.views.forecast import ERROR_COLOURING, Forecast, ModeTrial, NodeAccuracy, Outlook, headline
from omforge_gui import theme
from omforge_gui.panels.accuracy import tables
from omforge_gui.panels.accuracy.plot import ErrorPlot
from omforge_gui.panels.plan.notice import Notice
from omforge_gui.panels.status_icon import StatusIcon
from omforge_gui.widgets.buttons import IconButton

_SEVERITIES = {
    Outlook.MENDED: Severity.WARNING,
    Outlook.UNCERTAIN: Severity.WARNING,
    Outlook.WRONG: Severity.ERROR,
}
_INVITATION = "Compare plans and emulates the model in each precision mode that this chip has."


class AccuracyPanel(QStackedWidget):
    node_chosen = Signal(str)  # of the prepared model
    remedied = Signal(object)
    modes_wanted = Signal()
    colouring_wanted = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        self._nodes: Sequence[NodeAccuracy] = ()
        self._trials: Sequence[ModeTrial] = ()
        self._remedy: Remedy | None = None
        self.placeholder, self.invitation = Notice(), Notice(_INVITATION)
        self.verdict, self._icon = theme.ElidedLabel(), StatusIcon()
        self.verdict.elide_mode = Qt.TextElideMode.ElideRight  # the cosines stand in the middle
        self.plot = ErrorPlot()
        self.nodes, self.outputs, self.modes = tables.node_table(), tables.output_table(), tables.mode_table()
        self.mend = QPushButton(theme.icon("auto-fix"), "")
        self.colour = IconButton("palette-outline", "Colour the graph by error")
        self.compare, self.use_mode = QPushButton("Compare"), QPushButton("Use Mode")
        self.tabs = QTabBar(documentMode=True, drawBase=False, expanding=False, usesScrollButtons=False)
        self.tabs.setAccessibleName("Parts of the forecast")
        self._pages, self._mode_page, self._content = QStackedWidget(), QStackedWidget(), QWidget()
        self._lay_out()

        self.tabs.currentChanged.connect(self._show_page)
        self.plot.picked.connect(self._choose_node)
        self.nodes.picked.connect(self._choose_node)
        self.modes.picked.connect(self._offer_mode)
        self.mend.clicked.connect(lambda: self.remedied.emit(self._remedy))
        self.use_mode.clicked.connect(
            lambda: self.remedied.emit(self._trials[self.modes.position or 0].remedy)
        )
        self.colour.clicked.connect(lambda: self.colouring_wanted.emit(ERROR_COLOURING))
        self.compare.clicked.connect(self._compare)
        self.show_placeholder("The accuracy forecast appears once a model is open and a chip is chosen.")

    def show_placeholder(self, text: str) -> None:
        self.placeholder.setText(text)
        self.setCurrentWidget(self.placeholder)
        self.show_modes(())

    def show_forecast(self, forecast: Forecast) -> None:
        if forecast.comparison is None:
            self.show_placeholder(forecast.reason)
            return
        self._nodes = forecast.comparison.nodes
        self._icon.show_state(_SEVERITIES.get(forecast.status))
        self.verdict.setText(headline(forecast))
        self.verdict.setAccessibleDescription(forecast.reason)
        on_offer = forecast.mend if forecast.status is Outlook.WRONG else None
        self._remedy = on_offer.remedy if on_offer else forecast.rescaling
        self.mend.setText(self._remedy.label if self._remedy else "")
        self.plot.show_forecast(forecast)
        for table, rows in ((self.nodes, tables.node_rows), (self.outputs, tables.output_rows)):
            table.show_rows(rows(forecast))
            table.fit_columns()
        self.outputs.setColumnHidden(tables.MENDED_COLUMN, forecast.mend is None)
        self.show_modes(())
        self._show_page()
        self.setCurrentWidget(self._content)

    def show_modes(self, trials: Sequence[ModeTrial]) -> None:
        self._trials = trials
        self.modes.show_rows(tables.mode_rows(trials))
        self.modes.fit_columns()
        self.invitation.setText(_INVITATION)
        self.compare.setEnabled(True)
        self._mode_page.setCurrentWidget(self.modes if trials else self.invitation)
        self._offer_mode()

    def _lay_out(self) -> None:
        self._mode_page.addWidget(self.invitation)
        self._mode_page.addWidget(self.modes)
        pages = {"Plot": self.plot, "Nodes": self.nodes, "Outputs": self.outputs, "Modes": self._mode_page}
        for title, page in pages.items():
            self.tabs.addTab(title)
            self._pages.addWidget(page)
        bar = QWidget(autoFillBackground=True)
        bar.setBackgroundRole(QPalette.ColorRole.Window)
        tools = QHBoxLayout(bar)
        tools.setContentsMargins(theme.SNUG, theme.TIGHT, theme.SNUG, 0)
        tools.setSpacing(theme.TIGHT)
        tools.addWidget(self.tabs, alignment=Qt.AlignmentFlag.AlignBottom)
        tools.addStretch(1)
        for tool in (self.mend, self.compare, self.use_mode, self.colour):
            tools.addWidget(tool)
        tools.addStrut(self.compare.sizeHint().height())
        line = QHBoxLayout()
        line.setContentsMargins(theme.NORMAL, theme.TIGHT, theme.NORMAL, theme.TIGHT)
        line.setSpacing(theme.SNUG)
        line.addWidget(self._icon)
        line.addWidget(self.verdict, 1)
        column = QVBoxLayout(self._content)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(bar)
        column.addLayout(line)
        column.addWidget(self._pages, 1)
        self.addWidget(self.placeholder)
        self.addWidget(self._content)

    def _show_page(self) -> None:
        self._pages.setCurrentIndex(self.tabs.currentIndex())
        of_modes = self._pages.currentWidget() is self._mode_page
        self.mend.hide()  # first, or the bar would push the panel wider for a moment
        self.compare.setVisible(of_modes)
        self.use_mode.setVisible(of_modes)
        self.mend.setVisible(self._remedy is not None and not of_modes)

    def _choose_node(self, position: int) -> None:
        self.plot.select(position)
        if position != self.nodes.position:
            self.nodes.select(position)
        self.node_chosen.emit(self._nodes[position].node)

    def _compare(self) -> None:
        self.show_modes(())
        self.invitation.setText("Emulating each precision mode…")
        self.compare.setEnabled(False)
        self.modes_wanted.emit()

    def _offer_mode(self) -> None:
        position = self.modes.position
        usable = position is not None and not self._trials[position].obstacle
        self.use_mode.setEnabled(usable)
        self.use_mode.setToolTip(
            "Set the selected mode" if usable else "Select a mode that this chip can run"
        )
