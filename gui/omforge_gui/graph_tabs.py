"""The Source and Prepared graphs, and the inspector that follows the one on show."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget

from omforge.protocol import Describe
from omforge.settings.model_summary import ModelSummary
from omforge.views.details import Link, NodeDetails
from omforge.views.scene import Changes, Graph, Scene
from omforge_gui import theme
from omforge_gui.graph.view import GraphView
from omforge_gui.mirror import Mirror
from omforge_gui.panels.inspector import Inspector
from omforge_gui.session import status
from omforge_gui.session.session import Session


class GraphTabs(QTabWidget):
    def __init__(self, session: Session, mirror: Mirror) -> None:
        super().__init__(documentMode=True)
        self._session = session
        self.views = {graph: GraphView() for graph in Graph}
        self.inspector = Inspector()
        self.inspector.followed.connect(self._follow)
        for graph, view in self.views.items():
            self.addTab(view, graph.capitalize())
            view.selected.connect(self._select)
            mirror.bind(partial(self._content, graph), partial(self._draw, view))
        mirror.bind(self._changes, self._mark)
        mirror.bind(lambda: session.problems, self.views[Graph.SOURCE].show_problems)
        mirror.bind(self._inspected, self._inspect)
        counts = theme.Label(tone=theme.Tone.MUTED)
        counts.setContentsMargins(0, 0, theme.SNUG, theme.TIGHT)
        counts.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.setCornerWidget(counts)
        mirror.bind(lambda: status.node_counts(session), counts.setText)
        self.currentChanged.connect(self._select)

    @property
    def graph(self) -> Graph:
        return list(Graph)[self.currentIndex()]

    @property
    def view(self) -> GraphView:
        return self.views[self.graph]

    def show_graph(self, graph: Graph) -> None:
        self.setCurrentWidget(self.views[graph])

    def go_to(self, name: str, graph: Graph = Graph.SOURCE) -> None:
        self.show_graph(graph)
        self.view.select(name)

    def _content(self, graph: Graph) -> Scene | str:
        results = self._session.results
        if graph is Graph.SOURCE:
            return results.source_scene or status.source_placeholder(self._session)
        return results.prepared.scene if results.prepared else status.prepared_placeholder(self._session)

    def _draw(self, view: GraphView, content: Scene | str) -> None:
        if isinstance(content, Scene):
            view.show_scene(content)
        else:
            view.show_placeholder(content)
        self._select()

    def _changes(self) -> Changes:
        prepared = self._session.results.prepared
        return prepared.changes if prepared else Changes()

    def _mark(self, changes: Changes) -> None:
        self.views[Graph.SOURCE].show_changes(changes)
        # A removed name that is still in the prepared graph has passed to the node that took over its work.
        self.views[Graph.PREPARED].show_changes(Changes(added=changes.removed | changes.added))

    def _select(self) -> None:
        name = self.view.selection
        self._session.select(Describe(self.graph, name) if name else None)

    def _follow(self, link: Link) -> None:
        self.go_to(link.target, link.graph or self.graph)

    def _inspected(self) -> NodeDetails | tuple[str, ModelSummary] | None:
        results = self._session.results
        if self._session.selection and results.details:
            return results.details
        holder = results.source if self.graph is Graph.SOURCE else results.prepared
        if holder is None or results.source is None:
            return None
        name = results.source.model.name
        return name if self.graph is Graph.SOURCE else f"{name}, prepared", holder.summary

    def _inspect(self, subject: NodeDetails | tuple[str, ModelSummary] | None) -> None:
        if subject is None:
            self.inspector.show_placeholder("The details of a node appear here when you select it.")
        elif isinstance(subject, NodeDetails):
            self.inspector.show_details(subject)
        else:
            self.inspector.show_summary(*subject)
