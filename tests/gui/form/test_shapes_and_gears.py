import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from omforge.diagnostics import errors_in
from omforge.settings.checks import check_settings
from omforge_gui.form.input_table import FIXED, LOWEST, SHAPE
from tests.support.form import User, choose, click, click_cell, enter_gears, fill, type_in
from tests.support.summaries import summary_of

BERT = "ids:batch,seq;mask:batch,seq"
IMAGE = "x:N,3,H,W"


def size_field(user, label):
    return next(
        field for size, field in user.control("input_shape").sizes.fields.items() if size.label == label
    )


def toggle_size(editor, label):
    editor.varying.menu().aboutToShow.emit()
    next(action for action in editor.varying.menu().actions() if action.text() == label).trigger()


def test_the_table_is_filled_from_the_model_and_looking_changes_nothing(qtbot):
    user = User(qtbot, summary_of(BERT, "int64"))
    grid = user.control("input_shape").grid
    assert [row[:2] for row in grid.rows()] == [["ids", "int64"], ["mask", "int64"]]
    assert click_cell(grid, 0, SHAPE).text() == "1,seq"
    user.form.search.setFocus()
    assert (user.edits, user.form.refused) == (0, ())


def test_an_open_size_is_asked_for_once_and_reaches_every_input(qtbot):
    user = User(qtbot, summary_of(BERT))
    assert "A size is needed for 'seq'" in user.reads("input_shape")
    assert size_field(user, "seq").hasFocus()
    type_in(size_field(user, "seq"), "1~128")
    assert user.changed == {"input_shape": "ids:1,1~128;mask:1,1~128"}
    type_in(size_field(user, "batch"), "4")
    type_in(size_field(user, "batch"), "")
    assert user.changed == {"input_shape": "ids:1,1~128;mask:1,1~128"}
    assert user.reads("input_shape") == "Inputs batch seq"


def test_a_size_waits_for_the_others_of_its_input(qtbot):
    user = User(qtbot, summary_of(IMAGE))
    before = user.settings
    type_in(size_field(user, "H"), "32")
    assert user.changed == {}
    type_in(size_field(user, "W"), "64")
    assert user.changed == {"input_shape": "x:1,3,32,64"}
    user.load(before)
    assert size_field(user, "H").text() == ""


def test_a_value_range_and_a_fixed_value(qtbot):
    user = User(qtbot, summary_of("x:1,3;scale:2"))
    fill(user.control("input_ranges").grid, 0, "-1", "2.5", column=LOWEST)
    fill(user.control("input_values").grid, 1, "0.5, 2", column=FIXED)
    assert user.changed == {"input_ranges": "x:-1~2.5", "input_values": "scale:0.5,2"}


def test_a_wrong_cell_names_its_input(qtbot):
    user = User(qtbot, summary_of(IMAGE))
    fill(user.control("input_shape").grid, 0, "1,3,H,8", column=SHAPE)
    assert "Input 'x': 'H' is not a whole number" in user.reads("input_shape")


@pytest.mark.parametrize(
    ("inputs", "shapes", "option", "gears", "expected"),
    [
        ("x:N,3;k:3", "", "dynamic_batch_size", ["1", "4"], ("x:-1,3", "1,4")),
        ("x:1,3;y:1;k:3", "", "dynamic_batch_size", ["1", "4"], ("x:-1,3;y:-1", "1,4")),
        (BERT, "ids:2,8", "dynamic_batch_size", ["1", "4"], ("ids:-1,8;mask:-1,8", "1,4")),
        (IMAGE, "x:2,3,8,8", "dynamic_image_size", ["8,8", "16,32"], ("x:2,3,-1,-1", "8,8;16,32")),
        ("x:1,3,8,8", "", "dynamic_image_size", ["8,8", "16,32"], ("x:1,3,-1,-1", "8,8;16,32")),
        (BERT, "", "dynamic_dims", ["8", "16"], ("ids:1,-1;mask:1,-1", "8,8;16,16")),
        (BERT, "ids:1,1~9", "dynamic_dims", ["8", "16"], ("ids:1,-1;mask:1,-1", "8,8;16,16")),
    ],
)
def test_gears_bring_the_shapes_that_they_need(qtbot, inputs, shapes, option, gears, expected):
    user = User(qtbot, summary_of(inputs), input_shape=shapes, input_format="NCDHW")
    enter_gears(user, option, *gears)
    assert user.changed == dict(zip(("input_shape", option), expected, strict=True))
    assert errors_in(check_settings(user.settings, user.summary)) == []


def test_batch_gears_may_come_before_the_other_sizes(qtbot):
    user = User(qtbot, summary_of(BERT))
    enter_gears(user, "dynamic_batch_size", "1", "4")
    type_in(size_field(user, "seq"), "8")
    assert user.changed == {"input_shape": "ids:-1,8;mask:-1,8", "dynamic_batch_size": "1,4"}


def test_choosing_which_sizes_vary(qtbot):
    user = User(qtbot, summary_of(BERT), input_shape="ids:1,-1", dynamic_dims="8;16")
    editor = user.control("dynamic_dims")
    toggle_size(editor, "batch")
    assert "Fill in 'batch'" in user.reads("dynamic_dims")
    fill(editor.grid, 0, "2")
    fill(editor.grid, 1, "4")
    assert user.changed == {"input_shape": "ids:-1,-1;mask:-1,-1", "dynamic_dims": "2,8,2,8;4,16,4,16"}
    toggle_size(editor, "seq")
    assert user.changed == {"input_shape": "ids:-1,8;mask:-1,8", "dynamic_dims": "2,2;4,4"}


def test_gears_stay_right_when_another_size_is_changed(qtbot):
    user = User(qtbot, summary_of(BERT), input_shape="mask:1,-1", dynamic_dims="8;16")
    type_in(size_field(user, "batch"), "2")
    assert user.changed == {"input_shape": "mask:2,-1;ids:2,-1", "dynamic_dims": "8,8;16,16"}
    assert user.control("dynamic_dims").grid.rows() == [["8"], ["16"]]


@pytest.mark.parametrize("how", ["choice", "reset"])
def test_dropping_the_gears_leaves_no_dynamic_model_behind(qtbot, how):
    user = User(qtbot, summary_of(BERT), input_shape="ids:-1,8", dynamic_batch_size="1,2")
    row = user.form.reveal("dynamic_batch_size")
    choose(row.control.kind, "None") if how == "choice" else click(row.reset)
    assert user.changed == {"input_shape": "ids:1,8;mask:1,8"}


@pytest.mark.parametrize(("summary", "gears"), [(None, "1,2;3,4"), (summary_of(BERT), "1,2;3,4,5")])
def test_gears_that_fit_no_model_are_shown_as_they_are(qtbot, summary, gears):
    user = User(qtbot, summary, dynamic_dims=gears)
    grid = user.control("dynamic_dims").grid
    assert ";".join(",".join(filter(None, row)) for row in grid.rows()) == gears


@pytest.mark.parametrize("onward", [Qt.Key.Key_Tab, Qt.Key.Key_Return])
def test_gears_are_typed_one_after_another(qtbot, onward):
    user = User(qtbot, summary_of(IMAGE))
    editor = user.control("dynamic_image_size")
    choose(editor.kind, "dynamic_image_size")
    for size in "1234":
        QTest.keyClick(QApplication.focusWidget(), size)
        QTest.keyClick(QApplication.focusWidget(), onward)
        QApplication.processEvents()
    assert user.changed["dynamic_image_size"] == "1,2;3,4"


@pytest.mark.parametrize("cells", [["1,4,8"], ["1; 4; 8;"], ["1", "4, 8"]])
def test_one_cell_may_list_several_batch_gears(qtbot, cells):
    user = User(qtbot, summary_of("x:N,3"))
    editor = user.control("dynamic_batch_size")
    choose(editor.kind, "dynamic_batch_size")
    for row, text in enumerate(cells):
        fill(editor.grid, row, text)
    assert (user.changed["dynamic_batch_size"], user.form.refused) == ("1,4,8", ())


def test_arrow_keys_pass_through_the_kinds_of_gear(qtbot):
    user = User(qtbot, summary_of(IMAGE))
    kind = user.control("dynamic_image_size").kind
    kind.setFocus()
    for _ in range(2):
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Down)
    assert kind.currentIndex() == 2
