import json
from pathlib import Path

import pytest

from omforge.chips.operators import has_plugin, parser_limits, plugin_opsets
from tests.standin.operators import PLUGINS

VENDOR_LIST = Path(__file__).parents[3] / "shared" / "reference" / "onnx-ops.json"


@pytest.mark.parametrize(
    ("op_type", "opset", "domain", "expected"),
    [
        ("Conv", 18, "", True),
        ("Conv", 19, "", False),
        ("conv", 18, "", False),
        ("Upsample", 10, "", False),
        ("Upsample", 11, "", True),
        ("LayerNormalization", 16, "", False),
        ("NPUGeluV2", 1, "npu", True),
        ("NPUGeluV2", 17, "", False),
    ],
)
def test_lookup_is_exact(op_type, opset, domain, expected):
    assert has_plugin(op_type, opset, domain) is expected


def test_unknown_is_not_the_same_as_unsupported():
    assert plugin_opsets("Loop") == frozenset()
    assert plugin_opsets("Mine", "my.domain") is None


def test_the_stand_in_takes_nothing_more():
    keys = (key.replace("ai.onnx", "").split("::") for key in PLUGINS)
    assert [key for key in keys if not has_plugin(key[2], int(key[1]), key[0])] == []


@pytest.mark.parametrize(
    ("op_type", "properties", "count"),
    [
        ("Conv", {"spatial_axes": 2}, 1),
        ("Conv", {"spatial_axes": 2, "pads": (0,) * 4, "auto_pad": "SAME_UPPER"}, 0),
        ("Conv", {"spatial_axes": 3, "strides": (1,) * 3, "auto_pad": "SAME_LOWER"}, 1),
        ("LRN", {"size": 4}, 1),
        ("LRN", {"size": 5}, 0),
        ("Upsample", {}, 0),
        ("Upsample", {"mode": "linear"}, 0),
        ("Upsample", {"mode": "bilinear"}, 1),
        ("MaxPool", {"outputs": 2, "storage_order": 1}, 2),
        ("DepthToSpace", {"blocksize": "two"}, 0),
    ],
)
def test_limits(op_type, properties, count):
    assert sum(limit.applies(properties) for limit in parser_limits(op_type)) == count


@pytest.mark.skipif(not VENDOR_LIST.exists(), reason="the vendor's list is not here")
def test_the_table_follows_the_vendors_list():
    listed = json.loads(VENDOR_LIST.read_text(encoding="utf-8"))
    for key, entry in {**listed["ops"], **listed["custom"]}.items():
        domain, _, op_type = key.removeprefix("ai.onnx").rpartition("::")
        if entry["status"] != "unknown":
            spans = entry.get("opsets") or ()
            assert plugin_opsets(op_type, domain) == {n for low, high in spans for n in range(low, high + 1)}
        if any(limit["effect"] == "reject" for limit in entry.get("constraints", ())):
            assert parser_limits(op_type)
