"""Holds every graph that the window can show, and answers all that it asks of them.

Jobs put graphs here from their own thread. A graph never changes once it is here, so queries need no lock.
"""

import threading
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import onnx_ir as ir

from omforge.diagnostics import OmforgeError
from omforge.memory import collector_paused
from omforge.model.record import RewriteRecord
from omforge.model.source import Source
from omforge.model.summary import summarise
from omforge.passes.prepare import Prepared
from omforge.scene.blocks.scopes import Scope
from omforge.scene.changes import Changes
from omforge.scene.details import ModelPages
from omforge.scene.layout.parts import Pulse
from omforge.scene.outline import Outline
from omforge.scene.sheet import Annotation, Sheet
from omforge.scene.sight import Looking
from omforge.scene.weights import answer_about
from omforge.settings.model_summary import ModelSummary
from omforge.views.diagram import Categories, Colouring, Diagram
from omforge.views.progress import Cancelled, Progress, ProgressEvent, Stage
from omforge.views.scene import Graph
from omforge.views.viewer import Folding, Look, Published, Stop, Unseen, ViewerQuery, ViewerReply
from omforge.views.weights import ReadPage, WeightNote, WeightQuery, WeightReply

_USUAL_TYPES = ("float32", "float16", "int64", "bool", "int32", "int8")


class Viewer:
    def __init__(self, send: Callable[[ViewerReply], None]) -> None:
        self._send = send
        self._sheets: dict[Graph, Sheet] = {}
        self._pages: dict[Graph, ModelPages] = {}
        self._changes: Changes | None = None
        self._name = ""
        self._stops: dict[Graph, threading.Event] = {}
        # Reading a whole weight must not hold up the graph or a page of its values.
        self._quick, self._slow = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def show_source(self, source: Source, progress: Progress) -> None:
        """Forgets every other graph."""
        self.forget(*Graph)
        self._name = source.path.name
        self._show_model(Graph.SOURCE, source.model, source.summary, None, progress)

    def show_prepared(self, prepared: Prepared, progress: Progress) -> None:
        self._show_model(Graph.PREPARED, prepared.model, summarise(prepared.model), prepared.record, progress)

    def show(self, graph: Graph, diagram: Diagram, progress: Progress) -> None:
        self._publish(self._sheet(graph, diagram, progress))

    def colour(self, graph: Graph, *colourings: Colouring) -> None:
        """Offer these on every graph. Their values are by the ids of this one."""
        if sheet := self._sheets.get(graph):
            sheet.colourings.update((colouring.name, colouring) for colouring in colourings)
            self._announce()

    def annotate(self, graph: Graph, title: str, annotation: Annotation) -> None:
        """Add a section to the inspector's page for this graph's items, and for their counterparts."""
        if sheet := self._sheets.get(graph):
            sheet.annotations[title] = annotation
            self._announce()

    def forget(self, *graphs: Graph) -> None:
        self._sheets = {graph: sheet for graph, sheet in self._sheets.items() if graph not in graphs}
        self._pages = {graph: pages for graph, pages in self._pages.items() if graph not in graphs}
        if Graph.PREPARED in graphs:
            self._changes = None

    def ask(self, query: ViewerQuery) -> None:
        """Returns at once. The reply comes through `send`."""
        if isinstance(query, Stop | Look) and query.graph in self._stops:
            self._stops[query.graph].set()
        if isinstance(query, Look):
            if query.graph not in self._sheets:
                return  # it is asked again when the graph is published
            stop = self._stops[query.graph] = threading.Event()
            self._quick.submit(lambda: self._send(self.look(query, stop)))
        elif not isinstance(query, Stop):
            lane = self._quick if isinstance(query, ReadPage) else self._slow
            lane.submit(lambda: self._send(self.weigh(query)))

    def look(self, look: Look, stop: threading.Event) -> ViewerReply:
        def pulse() -> None:
            if stop.is_set():
                raise Cancelled

        if look.graph not in (sheets := self._sheets):  # forgotten while the look waited
            return Unseen(look.graph, look.serial)
        try:
            with collector_paused():
                return Looking(look, sheets, self._changes, pulse).sight()
        except Cancelled:
            return Unseen(look.graph, look.serial)
        except Exception as error:
            return Unseen(look.graph, look.serial, _explained(error))

    def weigh(self, query: WeightQuery) -> WeightReply:
        weight = query.weight
        pages = self._pages.get(weight.graph)
        try:
            if found := pages.weight(weight.node, weight.slot) if pages else None:
                return answer_about(query, *found)
        except Exception as error:
            return WeightNote(weight, _explained(error), failed=True)
        return WeightNote(weight, "The graph no longer has this weight.", failed=True)

    @collector_paused()
    def _show_model(
        self,
        graph: Graph,
        model: ir.Model,
        summary: ModelSummary,
        record: RewriteRecord | None,
        progress: Progress,
    ) -> None:
        outline = Outline(model, record, self._source_scopes(), _pulse_of(progress))
        name = f"{self._name}, prepared" if record else self._name
        pages = ModelPages(model, outline.nodes, name, summary, record)
        sheet = self._sheet(graph, Diagram(outline.items, pages.page, outline.labels), progress)
        labels = {item.id: outline.labels.get(item.makes[0], "") for item in outline.items if item.makes}
        types = {name: label.split()[0] for name, label in labels.items() if label[:1].isalpha()}
        sheet.colourings["Data type"] = Categories("Data type", types, _USUAL_TYPES)
        self._pages = {**self._pages, graph: pages}
        if record:
            self._changes = Changes(record, outline.nodes)
            self._pages.get(Graph.SOURCE, pages).record = record
        self._publish(sheet)

    @collector_paused()
    def _sheet(self, graph: Graph, diagram: Diagram, progress: Progress) -> Sheet:
        sheet = Sheet(graph, diagram, self._source_scopes(), _pulse_of(progress))
        sheet.draw(sheet.open_blocks(Folding()), False, _pulse_of(progress))
        progress(ProgressEvent(Stage.DRAW, finished=True))
        return sheet

    def _source_scopes(self) -> Mapping[str, Scope]:
        source = self._sheets.get(Graph.SOURCE)
        return source.scopes if source else {}

    def _publish(self, sheet: Sheet) -> None:
        sheets = {**self._sheets, sheet.graph: sheet}
        self._sheets = {graph: sheets[graph] for graph in Graph if graph in sheets}
        self._announce()

    def _announce(self) -> None:
        """What is said of one graph shows in the others too."""
        for graph in self._sheets:
            self._send(Published(graph))


def _pulse_of(progress: Progress) -> Pulse:
    working = ProgressEvent(Stage.DRAW)
    return lambda: progress(working)


def _explained(error: Exception) -> str:
    if isinstance(error, OmforgeError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'The file'} cannot be used: {error.strerror}."
    traceback.print_exception(error)
    return f"omforge ran into a fault of its own ({type(error).__name__}). Please report it, with the Log."
