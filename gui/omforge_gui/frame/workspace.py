"""The panes round an open model: settings, graphs, inspector and the reports below."""

from collections.abc import Mapping

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QAction, QHideEvent
from PySide6.QtWidgets import QSplitter, QWidget

from omforge.settings.model_summary import ModelSummary
from omforge.settings.options import Settings
from omforge.views.rules import Vocabulary
from omforge.views.scene import Graph
from omforge_gui import preferences
from omforge_gui.form.settings_form import SettingsForm
from omforge_gui.frame.reports import Reports
from omforge_gui.graph_tabs import GraphTabs
from omforge_gui.mirror import Mirror
from omforge_gui.session.session import Session


class Workspace(QSplitter):
    chip_wanted = Signal()

    def __init__(self, session: Session, mirror: Mirror, actions: Mapping[str, QAction]) -> None:
        super().__init__(childrenCollapsible=False)
        self._session, self._mirror = session, mirror
        self._in_form: Settings | None = None
        self._had_inspector = True
        self.form = SettingsForm()
        self.graphs = GraphTabs(session, mirror)
        self.graphs.inspector.setMinimumWidth(220)
        self.reports = Reports(session, mirror, actions)
        self.graphs.widen.set_neighbours(self.form, self.reports)
        self.panes: list[QWidget] = [self.form, self.graphs, self.reports, self.graphs.inspector]
        self._middle = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        reports_height = min(230, self.screen().availableSize().height() // 3)
        _fill(self._middle, "rows", (self.graphs, 200, 1), (self.reports, reports_height, 0))
        _fill(self, "columns", (self.form, 330, 0), (self._middle, 300, 1), (self.graphs.inspector, 280, 0))

        self.form.edited.connect(self._edit)
        self.form.file_saved.connect(lambda: session.check_files(settled=False))
        self.form.refused_changed.connect(self._note_refusals)
        self.reports.node_chosen.connect(self.graphs.go_to)
        self.reports.colouring_wanted.connect(lambda name: self.graphs.colour_by(name, Graph.PREPARED))
        self.graphs.selected.connect(self._follow_selection)
        self.reports.option_chosen.connect(self.reveal)
        mirror.bind(lambda: session.shows_only_a_build, self.form.setHidden)
        mirror.bind(lambda: session.document, lambda _: self.form.discard_drafts())
        mirror.bind(lambda: session.document, lambda _: self.form.search.clear())
        mirror.bind(self._model_for_form, lambda model: self.form.set_model(*model))
        mirror.bind(lambda: session.settings, self._show_settings)
        mirror.bind(lambda: session.problems, self.form.show_problems)

    def reveal(self, option: str) -> None:
        if option == "soc_version":
            self.chip_wanted.emit()
        else:
            self.form.show()
            self.form.reveal(option)

    def find_setting(self) -> None:
        self.form.show()
        self.form.search.setFocus()
        self.form.search.selectAll()

    def minimumSizeHint(self) -> QSize:
        """The window must not outgrow its screen in the moment before a pane makes way."""
        return super().minimumSizeHint().boundedTo(self._room())

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._make_way()
        return super().event(event)

    def _room(self) -> QSize:
        return self.screen().availableSize().expandedTo(self.window().size())  # it may span two screens

    def _make_way(self) -> None:
        """A screen with no room for both side panes, as full HD at 200%, shows the one last asked for."""
        inspector = self.graphs.inspector
        has_both = not (inspector.isHidden() or self.form.isHidden())
        if has_both and super().minimumSizeHint().width() > self._room().width():
            (inspector if self._had_inspector else self.form).hide()
        self._had_inspector = not inspector.isHidden()

    def hideEvent(self, event: QHideEvent) -> None:
        for splitter in (self, self._middle):
            preferences.remember_layout(splitter.objectName(), splitter.saveState())

    def _follow_selection(self, graph: Graph, name: str) -> None:
        if graph is Graph.PLAN:
            self.reports.kernel_selected.emit(name)

    def _model_for_form(self) -> tuple[ModelSummary | None, Vocabulary]:
        results = self._session.results
        return results.inputs, results.source.vocabulary if results.source else Vocabulary()

    def _edit(self, settings: Settings) -> None:
        self._in_form = settings
        self._session.edit(settings)

    def _note_refusals(self) -> None:
        self._session.findings.refused = self.form.refused
        self._mirror.refresh()

    def _show_settings(self, settings: Settings) -> None:
        # The form's own edit must not come back to it while the user is still typing.
        if settings != self._in_form:
            self._in_form = settings
            self.form.set_settings(settings)


def _fill(splitter: QSplitter, name: str, *panes: tuple[QWidget, int, int]) -> None:
    """Each pane comes with its first size and its share of any more room."""
    splitter.setObjectName(name)
    for index, (pane, _, stretch) in enumerate(panes):
        splitter.addWidget(pane)
        splitter.setStretchFactor(index, stretch)
    splitter.setSizes([size for _, size, _ in panes])
    splitter.restoreState(preferences.layout(name))
