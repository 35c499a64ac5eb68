import queue
import threading
from contextlib import suppress

import pytest

from omforge.diagnostics import Diagnostic, OmforgeError, Severity
from omforge.model.record import Rewrite, RewriteRecord
from omforge.pipeline import Conversion
from omforge.protocol import BuildShown, ShowBuild
from omforge.scene.changes import Changes
from omforge.scene.viewer import Viewer
from omforge.settings.options import Settings
from omforge.views.details import Entry, NodeDetails
from omforge.views.diagram import Amounts, Categories, Diagram, Item
from omforge.views.progress import Cancelled, ProgressEvent, Stage, ignore_progress
from omforge.views.scene import Family, Graph, shown_name
from omforge.views.viewer import Folding, Light, Look, Mark, Move, Published, Sight, Trace, Unseen
from omforge.worker.gallery import Gallery
from tests.support.scenes import boxes_of, layers, look, show, source_of, viewer_of

CHIP = {"soc_version": "Ascend310P3"}
FORK = """g (float[2,4] x) => (float[4,2] y) {
    [k] two = Constant<value_float=2.0>() [scale] s = Mul(x, two) [left] p = LeakyRelu<alpha=0.2>(s)
    [right] q = Tanh(s) [join] j = Add(p, q) [turn] y = Transpose<perm=[1, 0]>(j) }"""


def having(sight, characters, wanted):
    return {shown_name(box.id) for box in boxes_of(sight.scene).values() if characters[box.number] == wanted}


@pytest.mark.parametrize(
    ("query", "matches", "first"),
    [
        ("tanh", 1, "right"),
        ("4x2", 2, "turn"),
        ("[2, 4] add", 1, "join"),
        ("float32 leaky", 1, "left"),
        ("alpha=0.2", 1, "left"),
        ("perm = [1, 0]", 1, "turn"),
        ("two", 1, "scale"),
        ("Conv", 0, ""),
    ],
)
def test_find(query, matches, first, tmp_path):
    sight = look(viewer_of(FORK, tmp_path), find=query, move=Move.MATCH)
    assert (sight.matches, sight.look.selection) == (matches, first)


def test_a_search_goes_into_closed_blocks_and_closes_them_behind_it(tmp_path):
    viewer = viewer_of(layers(12), tmp_path)
    first = look(viewer, find="softmax", move=Move.MATCH)
    assert (first.box.title, first.match, first.matches) == ("Softmax", 1, 12)
    assert len(having(first, first.shading.lights, Light.FOUND)) == 12
    last = look(
        viewer, find="softmax", move=Move.PREVIOUS_MATCH, selection=first.box.id, folding=first.look.folding
    )
    assert (last.match, first.box.id in boxes_of(last.scene)) == (12, False)


@pytest.mark.parametrize(
    ("trace", "dimmed"), [(Trace.UPSTREAM, "right join turn y"), (Trace.DOWNSTREAM, "x scale right")]
)
def test_a_trace_dims_what_has_no_part_in_it(trace, dimmed, tmp_path):
    sight = look(viewer_of(FORK, tmp_path), selection="left", trace=trace)
    assert having(sight, sight.shading.lights, Light.DIMMED) == set(dimmed.split())


def test_a_problem_marks_the_block_that_hides_its_node_in_every_graph(tmp_path):
    viewer, nodes = viewer_of(layers(12), tmp_path, **CHIP), ("/net/layer.5/output/n1", "absent")
    problems = (
        Diagnostic(severity=Severity.NOTE, code="n", summary="Slow.", nodes=nodes),
        Diagnostic(code="e", summary="Wrong.", nodes=nodes),
    )
    for graph in (Graph.SOURCE, Graph.PREPARED):
        sight = look(viewer, graph, problems=problems)
        assert having(sight, sight.shading.marks, Mark.ERROR) == {"net/layer.5"}
        assert list(sight.shading.notes.values()) == [("Wrong.", "Slow.")]


@pytest.mark.parametrize(
    ("cut", "here", "away"),
    [
        ({"out_nodes": ["p"]}, "left", "right join turn y"),
        ({"cut_inputs": ["s"]}, "scale", "x"),
        ({"cut_inputs": ["p"], "out_nodes": ["j"]}, "left join", "turn y"),
        ({"out_nodes": ["misspelt"]}, "", ""),
    ],
)
def test_the_source_shows_a_cut_even_before_a_chip_is_chosen(cut, here, away, tmp_path):
    source, gallery = source_of(FORK, tmp_path), Gallery(lambda reply: None)
    gallery.show_source(source, ignore_progress)

    def marked(**settings):
        with suppress(OmforgeError):
            gallery.preview(1, Conversion(source, Settings(**settings)))
        sight = look(gallery.viewer)
        marks = sight.shading.marks.ljust(9)
        return having(sight, marks, Mark.CUT), having(sight, marks, Mark.CUT_AWAY)

    assert marked(**cut) == (set(here.split()), set(away.split()))
    assert marked(out_nodes=["no such tensor"]) == (set(), set())


def test_a_closed_block_shows_whether_a_cut_takes_all_of_it(tmp_path):
    source = source_of(layers(12), tmp_path)
    viewer = show(Viewer(lambda reply: None), source)
    conversion = Conversion(source, Settings(out_nodes=["t10attention2"]))
    viewer.show_cut(source.summary, conversion.summary, conversion.cut_away)
    sight = look(viewer)
    assert having(sight, sight.shading.marks, Mark.CUT) == {"net/layer.10"}
    assert having(sight, sight.shading.marks, Mark.CUT_AWAY) == {"net/layer.11", "end", "y"}


def test_a_job_waits_for_a_look_and_can_still_be_cancelled(tmp_path):
    release, events = threading.Event(), []
    viewer = Viewer(lambda reply: isinstance(reply, Sight) and release.wait())
    show(viewer, source_of(FORK, tmp_path)).ask(Look(Graph.SOURCE))

    def cancel_at_the_second(event):
        if events:
            raise Cancelled
        events.append(event)

    try:
        with pytest.raises(Cancelled):
            viewer.giving_way(cancel_at_the_second)(ProgressEvent(Stage.SIMPLIFY))
    finally:
        release.set()


def test_changes_are_told_apart_and_traced_to_their_rules():
    record = RewriteRecord(["a", "twin", "b", "conv", "norm", "drop"])
    record.add(Rewrite("merge", ("twin",), ("a",)))
    record.add(Rewrite("first", ("b",), ("passing",)))
    record.add(Rewrite("second", ("passing",), ("last",)))
    record.add(Rewrite("fold", ("conv", "norm"), ("conv",)))
    record.add(Rewrite("skip", ("drop",), ()))
    changes = Changes(record, ["a", "last", "conv"])
    assert changes.marks == {
        Graph.SOURCE: {"twin": "r", "b": "c", "conv": "f", "norm": "f", "drop": "r"},
        Graph.PREPARED: {"last": "a", "conv": "f"},
    }
    for rule in ("first", "second"):
        assert [changes.touched_by(rule, graph) for graph in changes.marks] == [{"b"}, {"last"}]
    assert changes.firings[3][:4] == ("fold", 1, 2, 1)


def test_another_graph_takes_blocks_counterparts_colours_and_sections_through_origins(tmp_path):
    viewer = viewer_of(layers(12), tmp_path)
    items = [
        Item(
            f"k{n}",
            "Kernel",
            Family.LAYER,
            (f"t{n - 1}",),
            (f"t{n}",),
            origins=(f"/net/layer.{n // 5}/output/n{n % 5}",),
        )
        for n in range(60)
    ]
    viewer.show(Graph.PLAN, Diagram(items, lambda name: NodeDetails("Kernel", name)), ignore_progress)
    times = Amounts("Time", {item.id: 1 for item in items} | {"k16": 596}, "µs", additive=True)
    viewer.colour(Graph.PLAN, times, Categories("Engine", {"k16": "CPU", "k17": "Core"}, ("Core", "CPU")))
    viewer.annotate(Graph.PLAN, "On the device", lambda name: [Entry("Kernel", value=name)])

    assert look(viewer, Graph.PLAN, selection="k16", folding=Folding(False)).box.title == "layer.3"
    source = look(viewer, selection="k16", named_in=Graph.PLAN, colouring="Time")
    assert source.look.selection == "/net/layer.3/output/n1"
    assert next(s for s in source.details.sections if s.title == "On the device").entries[0].value == "k16"
    assert (having(source, source.shading.tints, "4"), source.shading.legend[4]) == (
        {"net/layer.3"},
        "from 200 µs",
    )
    block = look(viewer, selection=source.box.id, colouring="Engine")
    assert next(s for s in block.details.sections if s.title == "In all").entries[0].value == "600 µs"
    assert block.shading.legend[int(block.shading.tints[block.box.number])] == "mixed"


def test_in_a_comparison_a_change_shows_over_a_note_and_a_namesake_guides_the_view(tmp_path):
    viewer, dropped = viewer_of(layers(3), tmp_path, **CHIP), "/net/layer.1/attention/n3"
    note = Diagnostic(severity=Severity.NOTE, code="n", summary="Slow.", nodes=(dropped,))
    for comparing, mark in ((False, Mark.NOTE), (True, Mark.REMOVED)):
        sight = look(viewer, problems=(note,), comparing=comparing, selection=dropped)
        assert sight.shading.marks[sight.box.number] == mark
    kernel = Item("k", "Kernel", Family.LAYER, origins=(dropped,))
    viewer.show(Graph.PLAN, Diagram([kernel], lambda name: NodeDetails("", name)), ignore_progress)
    assert look(viewer, landmarks=("k", "end"), landmarks_in=Graph.PLAN).landmark[0] == "end"


def test_a_build_that_made_an_exeom_is_shown_without_a_graph(tmp_path):
    (om := tmp_path / "model.exeom").write_bytes(b"not read")
    Gallery((heard := []).append).show_build(ShowBuild(0, om, None, alone=False), None, ignore_progress)
    assert [(type(reply), reply.summary) for reply in heard] == [(BuildShown, None)]


def test_the_subject_of_a_menu_is_in_the_sources_names(tmp_path):
    viewer = viewer_of(layers(12), tmp_path, **CHIP)
    block = look(viewer, selection="/net/layer.3/output/n1").box.id
    subject = look(viewer, selection=block).subject
    assert (subject.nodes, subject.tensors) == (("/net/layer.3/",), ("t3output4",))
    assert look(viewer, Graph.PREPARED, selection="/net/layer.0/attention/n2").subject.attributes == {
        "axis": "-1"
    }


def test_a_scene_that_the_pane_holds_is_not_sent_again(tmp_path):
    viewer = viewer_of(FORK, tmp_path)
    assert look(viewer, held=look(viewer).look.held, selection="join").scene is None


def test_layout_can_be_cancelled_in_a_job_and_in_a_look(tmp_path):
    source, events, viewer = source_of(layers(300), tmp_path), [], Viewer(lambda reply: None)
    viewer.show_source(source, events.append)

    def cancel(event):
        if events.pop() and len(events) < 10:
            raise Cancelled

    stop = threading.Event()
    stop.set()
    assert viewer.look(Look(Graph.SOURCE, 7, folding=Folding(True)), stop) == Unseen(Graph.SOURCE, 7)
    assert len(events) > 30
    with pytest.raises(Cancelled):
        viewer.show_source(source, cancel)


def test_queries_are_answered_from_a_thread_of_its_own(tmp_path):
    replies = queue.Queue()
    viewer = Viewer(replies.put)
    viewer.ask(Look(Graph.SOURCE))
    viewer.show_source(source_of(FORK, tmp_path), ignore_progress)
    viewer.ask(Look(Graph.SOURCE, 2))
    assert replies.get() == Published(Graph.SOURCE)
    assert isinstance(sight := replies.get(timeout=30), Sight)
    assert sight.look.serial == 2
