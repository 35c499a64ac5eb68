"""What the inspector says of kernels, and of nodes on the device."""

import pytest

from omforge.plan.pages import PlanPages
from omforge.views.plan_sheet import plan_sheet
from omforge.views.scene import Family, Graph, port_id
from tests.support.sheets import mixed_model, planned


@pytest.fixture(scope="module")
def pages():
    plan, _ = planned(mixed_model())
    return PlanPages(plan.largest, plan_sheet(plan))


def by_label(page):
    return {entry.label: entry for section in reversed(page.sections) for entry in section.entries}


def test_a_kernel_has_its_formats_shapes_and_nodes(pages):
    entries = by_label(pages.page("conv"))
    assert (entries["Engine"].value, entries["Fuses"].note) == ("AI Core", "Conv2D, Relu")
    assert entries["0"].value == "float16 NC1HWC0 1x16x32x32"
    assert "held as 1x1x32x32x16" in entries["0"].note
    assert entries["outputs_shape"].value == "5,1,1,30,30,16,"
    assert " to " in entries["Time"].value
    assert "estimate" in entries["Time"].note
    assert [(link.target, link.graph) for link in entries["Stands for"].links] == [
        ("conv", Graph.SOURCE),
        ("relu", Graph.SOURCE),
    ]


def test_an_added_conversion_says_so(pages):
    (link,) = by_label(pages.page("conv"))["After"].links
    page = pages.page(link.target)
    assert page.title == "TransData"
    assert page.subtitle.endswith("added by the compiler")


@pytest.mark.parametrize(
    ("node", "engine", "kernel"),
    [("relu", "AI Core", "conv"), ("flat", "no kernel", None), ("mod", "AI CPU", "mod")],
)
def test_a_node_has_a_verdict_and_leads_to_its_kernel(pages, node, engine, kernel):
    entries = {entry.label: entry for entry in pages.of_node(node)}
    assert entries["Engine"].value == engine
    assert entries["Engine"].note
    assert entries["Confidence"].note
    assert (entries["Kernel"].links[0].target if "Kernel" in entries else None) == kernel


def test_ports_and_the_whole_have_pages_too(pages):
    assert by_label(pages.page(port_id(Family.INPUT, "n")))["Tensor"].value == "int64 ND 300"
    assert "prediction" in pages.page("").subtitle
    assert pages.of_node("absent") == []
