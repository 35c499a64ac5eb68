import re
from pathlib import Path

import pytest

import omforge
from omforge.diagnostics import SettingsError
from omforge.model.example import write_example
from omforge.model.source import read_source
from omforge.pipeline import Conversion
from omforge.settings.build_only import BUILD_ONLY, build_only_changes
from omforge.settings.kinds.lists import Choices, OptionMap
from omforge.settings.kinds.scalars import Choice, Integer, Switch
from omforge.settings.options import OPTIONS, Settings
from tests.support.bundles import contents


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


def other_value(option):
    kind = option.kind
    if isinstance(kind, Switch):
        return not option.default
    if isinstance(kind, Choice | Choices):
        return list(kind.values)[-1]
    return {Integer: "1", OptionMap: "device=1"}.get(type(kind), "somewhere")


def outcome(conversion, folder):
    try:
        conversion.export(folder)
    except SettingsError as error:
        return error.problems
    return contents(folder)


def test_after_any_free_change_the_bundle_is_what_a_fresh_start_writes(tmp_path):
    source = read_source(write_example(tmp_path))
    settings = Settings(soc_version="Ascend910B3", verify=False, out_nodes="/block/Add:0")
    conversion = Conversion(source, settings)
    model, written = conversion.prepare().model, 0
    for name in sorted(BUILD_ONLY):
        try:
            changed = settings.updated({name: other_value(OPTIONS[name])})
        except SettingsError:
            continue
        conversion = conversion.with_settings(changed)
        kept = outcome(conversion, tmp_path / name / "kept")
        assert kept == outcome(Conversion(source, changed), tmp_path / name / "fresh"), name
        written += isinstance(kept, dict)
    assert written > len(BUILD_ONLY) * 0.7
    assert conversion.with_settings(settings).prepare().model is model
