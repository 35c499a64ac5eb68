"""Models for the viewer, read as a user's file is, and the geometry that every drawing must keep."""

import threading
from itertools import combinations, pairwise

import onnx

from omforge.model.source import read_source
from omforge.passes.prepare import prepare
from omforge.scene.viewer import Viewer
from omforge.settings.options import Settings
from omforge.views.progress import ignore_progress
from omforge.views.scene import Box, Graph, Label, Stroke, unpack
from omforge.views.viewer import Look, Sight

HEADER = '<ir_version: 10, opset_import: ["" : 18, "acme" : 1]>\n'


def source_of(text, folder, edit=None):
    """`text` is a graph in ONNX's own syntax. `edit` changes its ModelProto before it is saved."""
    proto = onnx.parser.parse_model(HEADER + text)
    if edit:
        edit(proto)
    onnx.save(proto, folder / "model.onnx")
    return read_source(folder / "model.onnx")


def layers(count, *, named=True, first=0):
    """A stack of like layers of ten nodes, each of which reads one mask."""
    steps = ("MatMul({}, w)", "Add({}, mask)", "Softmax({})", "Identity({})", "Relu({})")
    lines, last = [], "x"
    for layer in range(first, count):
        for part in ("attention", "output"):
            for number, step in enumerate(steps if part == "attention" else (*steps[:1], *["Tanh({})"] * 4)):
                name = f"/net/layer.{layer}/{part}/n{number}" if named else f"n{len(lines)}"
                lines.append(f'["{name}"] t{layer}{part}{number} = {step.format(last)}')
                last = f"t{layer}{part}{number}"
    weight = "<float[2,2] w = {1, 2, 3, 4}>"
    body = " ".join(lines)
    return f"g (float[2,2] x, float[2,2] mask) => (float[2,2] y) {weight} {{ {body} [end] y = Neg({last}) }}"


def show(viewer, source, **settings):
    """With settings, the prepared graph too."""
    viewer.show_source(source, ignore_progress)
    viewer.infer_shapes(ignore_progress)
    if settings:
        viewer.show_prepared(prepare(source, Settings(**settings), ignore_progress), ignore_progress)
    return viewer


def viewer_of(text, folder, edit=None, **settings):
    return show(Viewer(lambda reply: None), source_of(text, folder, edit), **settings)


def look(viewer, graph=Graph.SOURCE, **changes):
    sight = viewer.look(Look(graph, **changes), threading.Event())
    assert isinstance(sight, Sight), sight
    return sight


def boxes_of(scene):
    """By id, in the order that they run."""
    boxes = (box for tile in (*scene.boxes, *scene.frames) for box in unpack(tile, Box))
    return {box.id: box for box in sorted(boxes, key=lambda box: box.number)}


def strokes_of(scene):
    return [stroke for tile in scene.strokes for stroke in unpack(tile, Stroke)]


def labels_of(scene):
    return [label.text for tile in scene.labels for label in unpack(tile, Label)]


def steps(points):
    return pairwise(zip(points[::2], points[1::2], strict=True))


def crossings(paths):
    lines = {step for path in paths for step in steps(path)}
    pairs = combinations(lines, 2)
    return sum(
        max(ay, cy) < min(by, dy) and (ax - cx) * (bx - dx) < 0
        for ((ax, ay), (bx, by)), ((cx, cy), (dx, dy)) in pairs
    )


def overlap(a, b):
    """Of two rectangles as left, top, right, bottom. Touching is not overlapping."""
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def assert_clean(rectangles, paths, width, height):
    """No two rectangles overlap, no path enters one, and all lie inside the drawing."""
    for a, b in combinations(rectangles, 2):
        assert not overlap(a, b)
    swept = {
        (min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)) for p in paths for (x1, y1), (x2, y2) in steps(p)
    }
    for stretch in swept:
        assert not any(overlap(stretch, rectangle) for rectangle in rectangles)
    for left, top, right, bottom in (*rectangles, *swept):
        assert 0 <= left <= right <= width
        assert 0 <= top <= bottom <= height


def assert_clean_scene(scene):
    """As `assert_clean`. Frames nest, and every line goes on from a box or from another line."""
    strokes = strokes_of(scene)
    every = {box: (box.x, box.y, box.x + box.width, box.y + box.height) for box in boxes_of(scene).values()}
    solid = [rectangle for box, rectangle in every.items() if box.form != "open"]
    assert_clean(solid, [stroke[:4] for stroke in strokes], scene.width, scene.height)
    for frame in (rectangle for box, rectangle in every.items() if box.form == "open"):
        for other in (other for other in every.values() if overlap(frame, other)):
            assert _holds(frame, other) or _holds(other, frame)
    lines = [(min(s.x1, s.x2), min(s.y1, s.y2), max(s.x1, s.x2), max(s.y1, s.y2)) for s in strokes]
    for index, stroke in enumerate(strokes):
        for x, y in (stroke[:2], stroke[2:4]):
            others = (*solid, *lines[:index], *lines[index + 1 :])
            assert any(_holds(other, (x, y, x, y)) for other in others), stroke


def _holds(outer, inner):
    return outer[0] <= inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2] and inner[3] <= outer[3]
