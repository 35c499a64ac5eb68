import re
from pathlib import Path

import pytest

import omforge
from omforge.settings.build_only import BUILD_ONLY, build_only_changes
from omforge.settings.options import Settings


def test_no_stage_before_the_bundle_reads_a_build_only_option():
    root = Path(omforge.__file__).parent
    reading = re.compile(rf"settings\.({'|'.join(BUILD_ONLY)})\b")
    files = [file for part in ("model", "passes", "plan", "accuracy") for file in (root / part).rglob("*.py")]
    assert len(files) > 100
    assert [(file, found) for file in files if (found := reading.findall(file.read_text("utf-8")))] == []


@pytest.mark.parametrize(
    ("changes", "is_free"),
    [
        ({"device_id": 2, "log": "debug"}, True),
        ({"device_id": 2, "precision_mode": "force_fp32"}, False),
        ({"custom_opp_path": "ops"}, False),
        ({"input_shape": "b:2;a:1"}, False),
    ],
)
def test_which_changes_are_free(changes, is_free):
    before = Settings(input_shape="a:1;b:2")
    found = build_only_changes(before, before.updated(changes))
    assert (found is not None) == is_free
    assert not is_free or found.items() >= changes.items()
