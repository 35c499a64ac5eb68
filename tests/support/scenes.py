"""Models for the viewer, read as a user's file is, and the geometry that every drawing must keep."""

from itertools import combinations, pairwise

import onnx

from omforge.model.source import read_source
from omforge.scene.build import build_scene
from omforge.views.progress import ignore_progress

HEADER = '<ir_version: 10, opset_import: ["" : 18, "acme" : 1]>\n'


def model_of(text, folder, edit=None):
    """`text` is a graph in ONNX's own syntax. `edit` changes its ModelProto before it is saved."""
    proto = onnx.parser.parse_model(HEADER + text)
    if edit:
        edit(proto)
    onnx.save(proto, folder / "model.onnx")
    return read_source(folder / "model.onnx").model


def scene_of(text, folder, edit=None):
    return build_scene(model_of(text, folder, edit), ignore_progress)


def steps(points):
    return pairwise(zip(points[::2], points[1::2], strict=True))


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
    boxes = [(box.x, box.y, box.x + box.width, box.y + box.height) for box in scene.boxes]
    assert_clean(boxes, [r.points for wire in scene.wires for r in wire.routes], scene.width, scene.height)
