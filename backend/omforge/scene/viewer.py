"""Holds every graph that the window can show, and answers all that it asks of them.

Jobs put graphs here from their own thread. What a query may be reading is replaced, never edited, so
queries need no lock.
"""

import threading
import traceback
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait

import onnx_ir as ir

from omforge.diagnostics import OmforgeError
from omforge.memory import collector_paused
from omforge.model.record import RewriteRecord
from omforge.model.source import Source
from omforge.model.summary import summarise
from omforge.passes.prepare import Prepared
from omforge.scene.blocks.scopes import Scope
from omforge.scene.blocks.tree import Tree
from omforge.scene.changes import Changes
from omforge.scene.cut import cut_marks
from omforge.scene.details import ModelPages
from omforge.scene.layout.parts import Pulse
from omforge.scene.outline import Outline
from omforge.scene.shapes import data_types, inferred_texts
from omforge.scene.sheet import Annotation, Sheet
from omforge.scene.sight import Looking
from omforge.scene.weights import Computed, answer_about
from omforge.settings.model_summary import ModelSummary
from omforge.views.diagram import Colouring, Diagram
from omforge.views.progress import Cancelled, Progress, ProgressEvent, Stage
from omforge.views.scene import Graph
from omforge.views.viewer import Folding, Look, Published, Stop, Unseen, ViewerQuery, ViewerReply
from omforge.views.weights import ReadPage, WeightNote, WeightQuery, WeightReply

_SECONDS_BETWEEN_PULSES = 0.05


class Viewer:
    def __init__(self, send: Callable[[ViewerReply], None]) -> None:
        self._send = send
        self._sheets: dict[Graph, Sheet] = {}
        self._pages: dict[Graph, ModelPages] = {}
        self._changes: Changes | None = None
        self._name = ""
        self._uninferred: Source | None = None
        self._looking: Future[None] | None = None
        self._stops: dict[Graph, threading.Event] = {}
        self._computed = Computed()
        # Reading a whole weight must not hold up a page of its values, and neither may hold up the graph.
        self._looks, self._paging, self._weighing = (ThreadPoolExecutor(1) for _ in range(3))

    def show_source(self, source: Source, progress: Progress) -> None:
        """Forgets every other graph."""
        self.forget(*Graph)
        self._name = source.path.name
        self._show_model(Graph.SOURCE, source.model, source.summary, None, progress)
        self._uninferred = source

    @collector_paused()
    def infer_shapes(self, progress: Progress) -> None:
        """Adds to the source, once it is on show, the shapes that its file does not store."""
        if self._uninferred:
            pages, sheet = self._pages[Graph.SOURCE], self._sheets[Graph.SOURCE]
            pages.inferred = inferred_texts(self._uninferred, _pulse_of(progress))
            if pages.inferred:
                self._publish(self._labelled(Graph.SOURCE, pages, sheet.tree, progress))
            else:
                progress(ProgressEvent(Stage.DRAW, finished=True))
            self._uninferred = None

    def giving_way(self, progress: Progress) -> Progress:
        """A listener that also holds its job while a look is answered, as they share one interpreter."""

        def listen(event: ProgressEvent) -> None:
            progress(event)
            while self._looking and not (event.finished or self._looking.done()):
                wait([self._looking], _SECONDS_BETWEEN_PULSES)
                progress(event)

        return listen

    def show_cut(self, before: ModelSummary, after: ModelSummary, gone: Collection[str]) -> None:
        """`gone` are the source's nodes that the user's cuts leave out."""
        sheet = self._sheets[Graph.SOURCE]
        is_cut = gone or (before.inputs, before.outputs) != (after.inputs, after.outputs)
        cuts = cut_marks(sheet.tree, before, after, set(gone)) if is_cut else {}
        if cuts != sheet.cuts:
            sheet.cuts = cuts
            self._send(Published(Graph.SOURCE))

    def show_prepared(self, prepared: Prepared, progress: Progress) -> None:
        self._show_model(Graph.PREPARED, prepared.model, summarise(prepared.model), prepared.record, progress)

    def show(self, graph: Graph, diagram: Diagram, progress: Progress) -> None:
        with collector_paused():
            tree = Tree(diagram.items, self._source_scopes(), _pulse_of(progress))
            self._publish(_drawn(Sheet(graph, diagram, tree), progress))

    def colour(self, graph: Graph, *colourings: Colouring) -> None:
        """Offer these on every graph. Their values are by the ids of this one."""
        if sheet := self._sheets.get(graph):
            sheet.add_colourings(*colourings)
            self._announce(graph)

    def annotate(self, graph: Graph, title: str, annotation: Annotation) -> None:
        """Add a section to the inspector's page for this graph's items, and for their counterparts."""
        if sheet := self._sheets.get(graph):
            sheet.annotations = sheet.annotations | {title: annotation}
            self._announce(graph)

    def forget(self, *graphs: Graph) -> None:
        self._sheets = {graph: sheet for graph, sheet in self._sheets.items() if graph not in graphs}
        self._pages = {graph: pages for graph, pages in self._pages.items() if graph not in graphs}
        if Graph.PREPARED in graphs:
            self._changes, self._computed = None, Computed()
        if Graph.SOURCE in graphs:
            self._uninferred = None

    def ask(self, query: ViewerQuery) -> None:
        """Returns at once. The reply comes through `send`."""
        if isinstance(query, Stop | Look) and query.graph in self._stops:
            self._stops[query.graph].set()
        if isinstance(query, Look):
            if query.graph not in self._sheets:
                return  # it is asked again when the graph is published
            stop = self._stops[query.graph] = threading.Event()
            self._looking = self._looks.submit(lambda: self._send(self.look(query, stop)))
        elif not isinstance(query, Stop):
            lane = self._paging if isinstance(query, ReadPage) else self._weighing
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
                return answer_about(query, found[0], self._computed.at_hand(found[1]))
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
        pages = ModelPages(model, outline, name, summary, record)
        tree = Tree(outline.items, self._source_scopes(), _pulse_of(progress))
        sheet = self._labelled(graph, pages, tree, progress)
        self._pages = {**self._pages, graph: pages}
        if record:
            self._changes, self._computed = Changes(record, outline.nodes), Computed()
            self._pages.get(Graph.SOURCE, pages).record = record
        self._publish(sheet)

    def _labelled(self, graph: Graph, pages: ModelPages, tree: Tree, progress: Progress) -> Sheet:
        sheet = Sheet(graph, pages.diagram(_pulse_of(progress)), tree)
        sheet.add_colourings(data_types(sheet.diagram))
        return _drawn(sheet, progress)

    def _source_scopes(self) -> Mapping[str, Scope]:
        source = self._sheets.get(Graph.SOURCE)
        return source.scopes if source else {}

    def _publish(self, sheet: Sheet) -> None:
        sheets = {**self._sheets, sheet.graph: sheet}
        self._sheets = {graph: sheets[graph] for graph in Graph if graph in sheets}
        self._announce(sheet.graph)

    def _announce(self, first: Graph) -> None:
        """What is said of one graph shows in the others too."""
        for graph in dict.fromkeys((first, *self._sheets)):
            self._send(Published(graph))


def _drawn(sheet: Sheet, progress: Progress) -> Sheet:
    sheet.draw(sheet.open_blocks(Folding()), False, _pulse_of(progress))
    progress(ProgressEvent(Stage.DRAW, finished=True))
    return sheet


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
