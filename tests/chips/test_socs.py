import json
from pathlib import Path

import pytest

from omforge.chips.socs import all_chips, find_chip

VENDOR_TABLE = Path(__file__).parents[3] / "shared/reference/socs.json"


@pytest.mark.parametrize(
    ("name", "product", "gears"),
    [
        ("Ascend310", "310", 100),
        ("Ascend310B4", "310B", 100),
        ("Ascend910B", "910", 100),
        ("Ascend910B1", "A2", 100),
        ("Ascend910_9391", "A3", 100),
        ("Ascend950PR_9599", "950", 256),
    ],
)
def test_product_line(name, product, gears):
    assert (find_chip(name).product, find_chip(name).max_gears) == (product, gears)


@pytest.mark.skipif(not VENDOR_TABLE.exists(), reason="the vendor's table is not at hand")
def test_the_table_agrees_with_the_vendor():
    for name, facts in json.loads(VENDOR_TABLE.read_text(encoding="utf-8"))["socs"].items():
        for column in ("family", "ai_cores", "vector_cores", "bf16"):
            assert getattr(all_chips()[name], column) == facts[column], name
