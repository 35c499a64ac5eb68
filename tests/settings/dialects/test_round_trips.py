"""Any settings come back whole from a project file, and from the other dialects but for what those report."""

from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from omforge.diagnostics import SettingsError
from omforge.settings.dialects.atc import export_atc
from omforge.settings.dialects.files import read_settings_text
from omforge.settings.dialects.mslite import export_mslite
from omforge.settings.dialects.project import project_text
from omforge.settings.kinds import accuracy, lists, scalars, sizes
from omforge.settings.options import OPTIONS, Settings
from omforge.settings.shapes import Range

FOLDER = Path("/projects/one").absolute()
QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)

words = st.text("abX_1", min_size=1, max_size=4)
names = words | st.text("a1/.:;,=#$'\"`\\ []-~<>输，”\n", min_size=1, max_size=5)
counts = st.integers(1, 2**31 - 1)
numbers = st.integers(-(2**63), 2**63) | st.floats(allow_nan=False, allow_infinity=False)


def some(items):
    return st.lists(items, min_size=1, max_size=3)


def table(items, keys=names):
    return st.dictionaries(keys, items, min_size=1, max_size=3)


shapes = st.lists(counts | st.just(-1) | counts.map(lambda high: Range(1, high)), max_size=4)
BY_KIND = {
    accuracy.Similarity: st.sampled_from([0.5, 0.99999]),
    accuracy.PerChannel: st.sampled_from([(127.5,), (58.395, 57.12, 57.0)]),
    accuracy.Exponents: st.just({"/a/Conv": 4, "onnx::b": -2}),
    accuracy.Samples: st.just("/data/samples"),
    scalars.Switch: st.booleans(),
    scalars.ChipName: st.sampled_from(["Ascend310P3", "Ascend910B4-1", "Ascend910_9391"]),
    scalars.Place: names,
    scalars.Folder: names,
    scalars.File: st.tuples(st.sampled_from([FOLDER, FOLDER.parent]), names).map(
        lambda parts: parts[0] / f"f{parts[1].replace('/', '').replace(chr(10), '')}.cfg"
    ),
    lists.Names: some(names),
    lists.Switches: some(st.booleans()),
    lists.OptionMap: table(names | st.just(""), words),
    lists.PassSwitches: table(st.sampled_from(["on", "off"])),
    lists.NodesByFusion: table(some(names)),
    lists.Attributes: table(table(names)),
    sizes.Shapes: table(shapes),
    sizes.ShapeList: some(shapes),
    sizes.BatchGears: some(counts),
    sizes.Gears: some(some(counts)),
    sizes.FixedValues: table(some(numbers)),
    sizes.ValueRanges: table(st.lists(numbers, min_size=2, max_size=2).map(sorted)),
}


def values_of(kind):
    if isinstance(kind, scalars.Choice):
        return st.sampled_from(list(kind.values))
    if isinstance(kind, lists.Choices):
        return some(st.sampled_from(list(kind.values)))
    if isinstance(kind, scalars.Integer):
        return st.integers(kind.low, kind.high)
    if type(kind) is scalars.Text:
        return names | st.sampled_from([*kind.suggestions, "24|48"])
    return BY_KIND[type(kind)]


@st.composite
def any_settings(draw):
    drawn = Settings()
    for name in draw(st.lists(st.sampled_from(list(OPTIONS)), min_size=4, max_size=16)):
        with suppress(SettingsError):
            drawn = drawn.updated({name: draw(values_of(OPTIONS[name].kind))})
    return drawn


def assert_carried(original, exported):
    lost = {problem.option for problem in exported.problems}
    again = read_settings_text(exported.text, FOLDER).settings
    kept = [name for name in OPTIONS if name not in lost]
    assert {name: getattr(again, name) for name in kept} == {name: getattr(original, name) for name in kept}


@QUICK
@given(any_settings())
def test_the_project_file_carries_everything(original):
    imported = read_settings_text(project_text(original, FOLDER / "m.onnx", FOLDER), FOLDER)
    assert (imported.settings, imported.model) == (original, FOLDER / "m.onnx")
    assert list(imported.settings.input_shape) == list(original.input_shape)


@QUICK
@given(any_settings())
def test_an_atc_command_carries_all_that_it_does_not_report(original):
    assert_carried(original, export_atc(original, "m.onnx", original.om_file_path or ""))


@QUICK
@given(any_settings())
def test_a_lite_config_carries_all_that_it_does_not_report(original):
    assert_carried(original, export_mslite(original))


PIECES = [
    *"\"'`\\$;|&()<>{}[]#=-~“， \n\0",
    "atc ",
    "--log",
    "--model=",
    "a=",
    "${a",
    "<<",
    "[ascend_context]\n",
]


@settings(QUICK, max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=16).map("".join))
def test_any_text_is_read_or_refused_with_a_reason(text):
    try:
        problems = read_settings_text(f"atc --framework=5 {text}", FOLDER).problems
    except SettingsError as refusal:
        problems = refusal.problems
    assert problems
    assert all(problem.summary for problem in problems)
