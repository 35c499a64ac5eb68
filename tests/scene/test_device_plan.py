"""The device plan in the viewer."""

import threading

import pytest

from omforge.model.source import read_source
from omforge.pipeline import Conversion
from omforge.plan.pages import ON_THE_DEVICE, PlanPages
from omforge.scene.device_plan import plan_diagram, show_plan
from omforge.scene.viewer import Viewer
from omforge.settings.options import Settings
from omforge.views.plan_sheet import plan_sheet
from omforge.views.progress import ignore_progress
from omforge.views.scene import Family, Graph
from omforge.views.viewer import Look, Move
from tests.support import architectures
from tests.support.models import save
from tests.support.plans import planner_of
from tests.support.sheets import mixed_model


@pytest.fixture
def conversion(tmp_path):
    settings = Settings(
        soc_version="Ascend310P3", input_shape="x:-1,16,32,32;n:300", dynamic_batch_size="1,8"
    )
    return Conversion(read_source(save(mixed_model(), tmp_path)), settings)


@pytest.fixture
def viewer(conversion):
    viewer = Viewer(lambda reply: None)
    viewer.show_source(conversion.source, ignore_progress)
    viewer.show_prepared(conversion.prepare(), ignore_progress)
    show_plan(viewer, conversion.plan())
    return viewer


def look(viewer, graph, **how):
    return viewer.look(Look(graph, **how), threading.Event())


@pytest.mark.parametrize("build", [architectures.yolov8, lambda: architectures.bert_layers(1, 64, 1, 8)])
def test_every_kernel_is_wired_through_views_and_free_concats(build):
    plan = planner_of(build(), "Ascend310B4").plan()
    sheet = plan_sheet(plan)
    items = plan_diagram(plan.largest, sheet, PlanPages(plan.largest, sheet)).items
    made, read = set(), {name for item in items for name in item.reads}
    for item in items:
        assert item.family is Family.INPUT or made.intersection(item.reads), item.id
        assert item.family is Family.OUTPUT or read.intersection(item.makes), item.id
        made.update(item.makes)
    assert len({item.id for item in items}) == len(items)
    assert {"Cast", "TransData"} <= {item.title for item in items}


@pytest.mark.parametrize(
    ("start", "name", "graph", "title"),
    [
        (Graph.SOURCE, "relu", Graph.PLAN, "Conv2D"),
        (Graph.PREPARED, "conv", Graph.PLAN, "Conv2D"),
        (Graph.PLAN, "mod", Graph.SOURCE, "Mod"),
    ],
)
def test_a_selection_maps_between_the_graphs(viewer, start, name, graph, title):
    assert look(viewer, graph, selection=name, named_in=start, move=Move.REVEAL).details.title == title


@pytest.mark.parametrize("graph", [Graph.SOURCE, Graph.PREPARED, Graph.PLAN])
def test_every_graph_gets_the_verdict_once_and_the_colours(viewer, graph):
    sight = look(viewer, graph, selection="mod", colouring="Engine")
    (section,) = [section for section in sight.details.sections if section.title == ON_THE_DEVICE]
    assert "AI CPU" in [entry.value for entry in section.entries]
    assert {"AI Core", "AI CPU"} <= set(sight.shading.legend)
    assert {"Engine", "Type on the chip", "Format", "Estimated time"} <= set(sight.colourings)


@pytest.mark.parametrize(("case", "batch"), [(0, 1), (None, 8), (7, 8)])
def test_a_gear_is_chosen_or_else_the_largest(viewer, conversion, case, batch):
    assert show_plan(viewer, conversion.plan(), case).totals.label == f"batch {batch}"
    sections = look(viewer, Graph.PLAN, selection="conv").details.sections
    assert next(s for s in sections if s.title == "Outputs").entries[0].value.endswith(f" {batch}x16x30x30")
