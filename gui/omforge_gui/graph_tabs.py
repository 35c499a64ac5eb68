"""The graph pane, kept in step with the session."""

from PySide6.QtGui import QIcon

from omforge.views.scene import Graph
from omforge_gui import preferences, theme
from omforge_gui.graph.pane import GraphPane
from omforge_gui.mirror import Mirror
from omforge_gui.session import placeholders
from omforge_gui.session.results import Results
from omforge_gui.session.session import Session


class GraphTabs(GraphPane):
    def __init__(self, session: Session, mirror: Mirror) -> None:
        super().__init__()
        self._session = session
        session.work.on_viewer_reply = self.receive
        self.set_horizontal(preferences.graphs_are_horizontal())
        self.turned.connect(preferences.remember_horizontal)
        self.asked.connect(session.work.ask)
        self.remedied.connect(session.apply)
        mirror.bind(lambda: (session.results, session.shows_only_a_build), self._begin)
        mirror.bind(lambda: placeholders.for_graphs(session), self._show_placeholders)
        mirror.bind(lambda: session.work.build_is_outdated, self._mark_outdated)
        mirror.bind(lambda: session.settings, self.set_settings)
        mirror.bind(lambda: session.problems, self.show_problems)

    def _begin(self, _: tuple[Results, bool]) -> None:
        self.start_afresh()
        if self._session.shows_only_a_build:
            self.show_only(Graph.COMPILED)
        self._show_placeholders(placeholders.for_graphs(self._session))

    def _mark_outdated(self, is_outdated: bool) -> None:
        tab = list(Graph).index(Graph.COMPILED)
        self.tabs.setTabIcon(tab, theme.icon("history", theme.Tone.WARNING) if is_outdated else QIcon())
        self.tabs.setTabToolTip(tab, "It was built with other settings or files." if is_outdated else "")

    def _show_placeholders(self, texts: dict[Graph, str]) -> None:
        for graph, text in texts.items():
            self.set_placeholder(graph, text)
