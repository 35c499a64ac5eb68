"""Every graph under its tab, the comparison of two, and the inspector that follows the one in use."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHBoxLayout, QSplitter, QTabBar, QToolButton, QVBoxLayout, QWidget

from omforge.diagnostics import Diagnostic
from omforge.settings.options import Settings
from omforge.views.details import Link
from omforge.views.scene import GRAPH_TITLES, Graph
from omforge.views.viewer import Move, Published, Sight, Unseen, ViewerReply
from omforge.views.weights import WeightId
from omforge_gui import theme
from omforge_gui.graph.colour_box import ColourBox
from omforge_gui.graph.menu import GraphMenu
from omforge_gui.graph.rule_list import RuleList
from omforge_gui.graph.tandem import Tandem
from omforge_gui.graph.view import GraphView
from omforge_gui.graph.weight_dialog import WeightDialog
from omforge_gui.graph.widen import WidenButton
from omforge_gui.panels.inspector import Inspector

_GRAPHS = list(Graph)
_PAIR = (Graph.SOURCE, Graph.PREPARED)
_ROOM_TO_COMPARE = 960  # pixels


class GraphPane(QWidget):
    asked = Signal(object)
    remedied = Signal(object)
    selected = Signal(object, str)
    turned = Signal(bool)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.graph = Graph.SOURCE
        self.weight_dialog: WeightDialog | None = None
        self._settings = Settings()
        self._problems: tuple[Diagnostic, ...] = ()
        self._colouring = ""
        self._horizontal = False
        self._selection = (self.graph, "")
        self.inspector = Inspector()
        self.inspector.followed.connect(self._follow)
        self.views = {graph: GraphView(graph) for graph in Graph}
        self.tabs = QTabBar(documentMode=True, drawBase=False, expanding=False, usesScrollButtons=False)
        for graph, view in self.views.items():
            self.tabs.addTab(GRAPH_TITLES[graph])
            view.asked.connect(self.asked)
            view.turned.connect(self._turn)
            view.seen.connect(self._inspect)
            view.menu_wanted.connect(partial(self._show_menu, view))
            view.canvas.entered.connect(partial(self._enter, graph))
        self.tabs.currentChanged.connect(lambda index: self.show_graph(_GRAPHS[index]))
        self._tandem = Tandem(*(self.views[graph] for graph in _PAIR))
        self.compare = QToolButton(autoRaise=True)
        self.compare.setText("Compare")
        self.compare.setCheckable(True)
        self.compare.setIcon(theme.icon("compare-horizontal"))
        self.compare.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.compare.setToolTip(
            "Source and Prepared side by side, with the rules that changed one into the other"
        )
        self.compare.toggled.connect(self._compare)
        self.rules = RuleList()
        self.rules.chosen.connect(self._choose_rule)
        self.rules.stepped.connect(self._next_change)
        self.colours = ColourBox()
        self.colours.chosen.connect(self.colour_by)
        self.widen = WidenButton()
        self._widened_to_compare = False
        self._lay_out()
        self.start_afresh()

    def _lay_out(self) -> None:
        head = QHBoxLayout()
        head.setContentsMargins(0, 0, theme.TIGHT, 0)
        head.setSpacing(theme.TIGHT)
        head.addWidget(self.tabs)
        head.addStretch()
        head.addWidget(self.compare)
        head.addWidget(self.colours)
        head.addWidget(self.widen)
        self._sides = QSplitter(childrenCollapsible=False)
        for view in self.views.values():
            self._sides.addWidget(view)
        rows = QSplitter(Qt.Orientation.Vertical)
        rows.addWidget(self._sides)
        rows.addWidget(self.rules)
        rows.setSizes([400, 130])
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(head)
        column.addWidget(rows, 1)

    @property
    def view(self) -> GraphView:
        return self.views[self.graph]

    def receive(self, reply: ViewerReply) -> None:
        if isinstance(reply, Published):
            self.views[reply.graph].published()
        elif isinstance(reply, Sight):
            self.views[reply.look.graph].receive(reply)
        elif isinstance(reply, Unseen):
            self.views[reply.graph].receive(reply)
        elif self.weight_dialog and reply.weight == self.weight_dialog.weight:
            self.weight_dialog.receive(reply)

    def set_placeholder(self, graph: Graph, text: str) -> None:
        """A sentence in place of the graph, or none to show it. The graph has a tab from then on."""
        self._offer(graph, True)
        self.views[graph].set_placeholder(text)

    def set_settings(self, settings: Settings) -> None:
        self._settings = settings

    def set_horizontal(self, horizontal: bool) -> None:
        self._horizontal = horizontal
        self._ask_all(horizontal=horizontal)

    def show_problems(self, problems: Iterable[Diagnostic]) -> None:
        placed = tuple(replace(problem, remedy=None) for problem in problems if problem.nodes)
        if placed != self._problems:
            self._problems = placed
            self._ask_all(problems=placed)

    def start_afresh(self) -> None:
        """For another model."""
        self._close_weight()
        self.widen.setChecked(False)
        self._colouring = ""
        for view in self.views.values():
            view.start_afresh()
            view.ask(problems=self._problems, horizontal=self._horizontal)
        self.show_only(*_PAIR)

    def show_only(self, *graphs: Graph) -> None:
        self.compare.setChecked(False)
        self.compare.setVisible(graphs == _PAIR)
        with QSignalBlocker(self.tabs):
            for graph in Graph:
                self._offer(graph, graph in graphs)
        self._use(graphs[0])

    def show_graph(self, graph: Graph) -> None:
        """What is selected finds its counterpart there."""
        before = self.view
        if graph is not self.graph and self.tabs.isTabVisible(_GRAPHS.index(graph)):
            self._use(graph)
            if before.selection and not self.compare.isChecked():
                self.view.select(before.selection, before.graph)

    def go_to(self, name: str, graph: Graph = Graph.SOURCE, named_in: Graph | None = None) -> None:
        self._use(graph)
        self.view.select(name, named_in)

    def colour_by(self, name: str, graph: Graph | None = None) -> None:
        self._colouring = name
        self._ask_all(colouring=name)
        self.show_graph(graph or self.graph)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_W and not event.modifiers():
            self.widen.toggle()
        else:
            super().keyPressEvent(event)

    def _offer(self, graph: Graph, offered: bool) -> None:
        # Setting a tab to what it is already makes Qt forget that the others need laying out.
        if self.tabs.isTabVisible(_GRAPHS.index(graph)) != offered:
            self.tabs.setTabVisible(_GRAPHS.index(graph), offered)
            self.tabs.updateGeometry()

    def _ask_all(self, **changes: object) -> None:
        for view in self.views.values():
            view.ask(**changes)

    def _use(self, graph: Graph) -> None:
        self.graph = graph
        with QSignalBlocker(self.tabs):
            self.tabs.setCurrentIndex(_GRAPHS.index(graph))
        if graph not in _PAIR:
            self.compare.setChecked(False)
        comparing = self.compare.isChecked()
        for own, view in self.views.items():
            view.setVisible(own in _PAIR if comparing else own is graph)
        self.rules.setVisible(comparing)
        self._sides.refresh()
        self._tandem.lead(self.view if comparing else None)
        self._inspect()

    def _turn(self, horizontal: bool) -> None:
        self.set_horizontal(horizontal)
        self.turned.emit(horizontal)

    def _enter(self, graph: Graph) -> None:
        if self.compare.isChecked() and graph in _PAIR and graph is not self.graph:
            self._use(graph)

    def _compare(self, comparing: bool) -> None:
        if self._widened_to_compare or (
            comparing and self.width() < _ROOM_TO_COMPARE and not self.widen.isChecked()
        ):
            self._widened_to_compare = comparing
            self.widen.setChecked(comparing)
        for graph in _PAIR:
            self.views[graph].ask(comparing=comparing, rule=self.rules.rule if comparing else "")
        self._use(self.graph if self.graph in _PAIR or not comparing else Graph.SOURCE)
        self._sides.setSizes([self.width()] * len(self.views))

    def _choose_rule(self, rule: str) -> None:
        for graph in _PAIR:
            self.views[graph].ask(rule=rule)
        self._next_change()

    def _next_change(self) -> None:
        """In Source, as every rule has something there, and one that only removes has nothing in Prepared."""
        if self.rules.rule:
            self._use(Graph.SOURCE)
            self.view.ask(move=Move.NEXT_MATCH)

    def _inspect(self) -> None:
        sight = self.view.sight if self.view.scene is not None else None
        if sight:
            self.inspector.show_details(sight.details)
            if sight.look.comparing:
                self.rules.show_firings(sight.firings)
        else:
            self.inspector.show_placeholder("Once there is a graph, its details appear here.")
        self.colours.offer(sight.colourings if sight else (), self._colouring)
        if self._selection != (selection := (self.graph, self.view.selection)):
            self._selection = selection
            self.selected.emit(*selection)

    def _follow(self, link: Link) -> None:
        if not link.slot:
            self.go_to(link.target, link.graph or self.graph)
            return
        self._close_weight()
        self.weight_dialog = WeightDialog(self, WeightId(link.graph or self.graph, link.target, link.slot))
        self.weight_dialog.asked.connect(self.asked)
        self.weight_dialog.start()

    def _close_weight(self) -> None:
        if self.weight_dialog:
            self.weight_dialog.close()
            self.weight_dialog.deleteLater()
        self.weight_dialog = None

    def _show_menu(self, view: GraphView, at: QPoint) -> None:
        if view.sight:
            GraphMenu(view, view.sight, self._settings, self.remedied.emit).popup(at)
