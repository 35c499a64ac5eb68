import struct

import pytest

from omforge.toolchain.logs.source_map import SourceMap
from omforge.toolchain.om.diagram import compiled_diagram
from omforge.toolchain.om.read import read_om
from omforge.views.details import Link
from omforge.views.scene import Family, Graph
from tests.support.om import Encoded, Op, block, description, entries, integer, varint

DESCRIPTION = description(Op("", "", shape=(2, -1)))
GROUP = block(1, "group") + entries(2, {"inner": 7})


def section(page, title):
    return next(part.entries for part in page.sections if part.title == title)


def test_weights_fold_into_readers_and_boxes_lead_to_the_source(opened):
    conv = Op("fused", "Conv2D", ("x:0", "w:0"), shape=(1, 1, 8, 8, 16), layout="NC1HWC0")
    conv.origin_shape = (1, 3, 8, 8)
    mod = Op("mod", "Mod", ("fused:0", "x:-1"), engine="aicpu_tf_kernel")
    model = opened([Op("x", "Data"), Op("w", "Const"), conv, mod, Op("out", "NetOutput", ("mod:0",))])
    diagram, (engines, _, formats) = compiled_diagram(model, SourceMap({"fused": ("conv", "norm")}))
    x, conv, mod, out = diagram.items
    assert (x.family, conv.family, out.family) == (Family.INPUT, Family.LAYER, Family.OUTPUT)
    assert (conv.members, conv.origins) == (("w",), ("conv", "norm"))
    assert set(mod.reads) == {*conv.makes, "x:-1"} <= {*conv.makes, *x.makes}
    assert "on AI CPU" in mod.lines
    assert (engines.values, formats.values["fused"]) == ({"fused": "AI Core", "mod": "AI CPU"}, "NC1HWC0")
    assert diagram.labels["fused:0"] == "float16 1×1×8×8×16 NC1HWC0"
    page = diagram.page("fused")
    assert section(page, "Made from")[0].links[0] == Link("conv", "conv", Graph.SOURCE)
    assert section(page, "Outputs")[0].note == "holds 1×3×8×8 NCHW"
    assert [diagram.page(name).title for name in ("w", "", "?")] == [
        "Const",
        "Compiled model",
        "Not in this graph",
    ]


def test_inner_graphs_are_blocks_of_their_host_and_repeated_names_stay_apart(opened):
    body = [Op("in", "Data", attributes={"_parent_node_index": 0}), Op("end", "NetOutput", ("in:0",))]
    main = [Op("x", "Data"), Op("case", "Case", ("x:0",), subgraphs=("gear0", "gear1"))]
    diagram, _ = compiled_diagram(opened(main, subgraphs={"gear0": body, "gear1": body}), SourceMap())
    assert [(item.id, item.scope, item.reads) for item in diagram.items] == [
        ("x", None, ()),
        ("in", ("case", "gear0"), ("x:0",)),
        ("end", ("case", "gear0"), ("in:0",)),
        ("in (2)", ("case", "gear1"), ("x:0",)),
        ("end (2)", ("case", "gear1"), ("in (2):0",)),
        ("case", ("case",), ("x:0", "end:-1", "end (2):-1")),
    ]


@pytest.mark.parametrize(
    ("value", "label", "text"),
    [
        ("<b>\n", "a", "'<b>\\n'"),
        (-3, "a", "-3"),
        (0.1, "a", "0.1"),
        (False, "a", "False"),
        (b"123", "a", "3 bytes of binary data"),
        (["x", "y"], "a", "['x', 'y']"),
        ([0.5, 2.0], "a", "[0.5, 2]"),
        ([True, False], "a", "[True, False]"),
        ([], "a", "[]"),
        (Encoded(b""), "a", ""),
        (Encoded(integer(15, 0)), "a", "float32"),
        (Encoded(block(1, block(12, varint(3), varint(9), varint(27)))), "a", "[int32, int64, bfloat16]"),
        (Encoded(block(17, "s0 * 2")), "a", "s0 * 2"),
        (Encoded(block(11, DESCRIPTION)), "a", "float16 2×? ND"),
        (Encoded(block(12, block(1, DESCRIPTION))), "a", "tensor float16 2×? ND"),
        (Encoded(block(1, block(9, block(1, DESCRIPTION)))), "a", "[tensor float16 2×? ND]"),
        (Encoded(block(13, block(1, "g"), block(6), block(6))), "a", "graph 'g' of 2 operators"),
        (Encoded(block(14, block(1, block(1, b"\1\2")), block(1))), "a", "[[1, 2], []]"),
        (Encoded(block(16, block(1, block(1, struct.pack("<f", 1.5))))), "a", "[[1.5]]"),
        (Encoded(block(10, GROUP)), "a.inner", "7"),
        (Encoded(block(1, block(11, GROUP))), "a[0].inner", "7"),
    ],
)
def test_every_kind_of_attribute_is_shown(opened, value, label, text):
    diagram, _ = compiled_diagram(opened([Op("n", "Relu", attributes={"a": value})]), SourceMap())
    (entry,) = section(diagram.page("n"), "Attributes")
    assert (entry.label, entry.value) == (label, text)


def test_real_names_lead_to_the_nodes_that_atc_itself_lists(cases):
    """The dump has both the names that atc ran together and the lists of their members."""
    operators = [op for op in read_om(cases / "tdnn.om.json").operators() if op.engine]
    listed = {name for op in operators for name in op.originals if name.count("_") == 1}
    source_map = SourceMap({name: (name,) for name in listed})
    for operator in operators:
        by_name, by_list = (set(source_map.sources(names)) for names in ([operator.name], operator.originals))
        assert by_name <= by_list
        assert by_name or not by_list
