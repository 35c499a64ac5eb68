"""The graph pane, kept in step with the session."""

from functools import partial

from omforge.views.scene import Graph
from omforge_gui.graph.pane import GraphPane
from omforge_gui.mirror import Mirror
from omforge_gui.session import status
from omforge_gui.session.session import Session


class GraphTabs(GraphPane):
    def __init__(self, session: Session, mirror: Mirror) -> None:
        super().__init__()
        self._session = session
        session.on_viewer_reply = self.receive
        self.asked.connect(session.ask)
        self.remedied.connect(session.apply)
        mirror.bind(lambda: session.results, lambda _: self.start_afresh())
        mirror.bind(self._source_placeholder, partial(self.set_placeholder, Graph.SOURCE))
        mirror.bind(self._prepared_placeholder, partial(self.set_placeholder, Graph.PREPARED))
        mirror.bind(lambda: session.settings, self.set_settings)
        mirror.bind(lambda: session.problems, self.show_problems)
        mirror.bind(lambda: status.node_counts(session), self.set_caption)

    def _source_placeholder(self) -> str:
        return "" if self._session.results.source_drawn else status.source_placeholder(self._session)

    def _prepared_placeholder(self) -> str:
        return "" if self._session.results.prepared else status.placeholder(self._session, "prepared graph")
