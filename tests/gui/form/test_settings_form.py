from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from omforge.settings.declaration import Group
from omforge.settings.options import OPTIONS
from omforge.views.rules import RuleInfo, Vocabulary
from omforge_gui.editors import open_editor
from omforge_gui.form.chip_picker import ChipPicker
from tests.support.form import User, choose, click, click_cell, fill, type_in
from tests.support.summaries import summary_of

MODEL = summary_of("x:1,3,8,8;y:1")
NAMES = Vocabulary(
    nodes=("/block/conv", "/block/relu"),
    tensors=("features",),
    operators=("Conv", "Relu"),
    attributes={"Conv": ("group", "pads"), "Relu": ()},
    rules=(RuleInfo("fold", "simplify", "Folds."), RuleInfo("approximate", "fuse", "Rounds.", True, True)),
)


def visible_options(form):
    rows = (row for section in form.sections.values() for row in section.rows.values())
    return {name for row in rows if row.isVisible() for name in row.entry.names}


def test_every_option_has_a_named_control_and_none_widens_the_form(qtbot):
    long_name = "/encoder/layer.0" * 20
    user = User(
        qtbot,
        summary_of(f"{long_name}:N,{'s' * 99}"),
        NAMES,
        keep_nodes=long_name,
        keep_dtype=long_name,
        input_ranges=f"{long_name}x:0~1",
    )
    assert [group for group, section in user.form.sections.items() if section.rows] == [Group.INPUTS]
    for section in list(user.form.sections.values())[1:]:
        click(section.header)
    QApplication.processEvents()
    assert visible_options(user.form) == set(OPTIONS) - {"soc_version"}
    assert all(
        row.control.focusProxy().accessibleName()
        for section in user.form.sections.values()
        for row in section.rows.values()
    )
    assert user.form.scroll_area.horizontalScrollBar().maximum() == 0
    assert user.edits == 0


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("--insert_op_conf", {"insert_op_config_file_path"}),
        ("GE.OPDEBUGLEVEL", {"op_debug_level"}),
        ("input_shape_vector", {"input_shape_map"}),
        ("enforce_fp32", {"precision_mode"}),
        ("host-env-cpu", {"host_env_cpu"}),
        ("nv12 camera", {"insert_op_config_file_path"}),
        ("var_reci_chn_0", {"insert_op_config_file_path"}),
        ("cut tensors", {"out_nodes", "cut_inputs"}),
        ("<b>nothing", set()),
    ],
)
def test_search(qtbot, query, found):
    form = User(qtbot).form
    QTest.keyClicks(form.search, query)
    assert visible_options(form) == found
    assert form.no_match.text() == ("" if found else f"No setting matches '{query}'.")
    QTest.keyClick(form.search, Qt.Key.Key_Escape)
    assert "input_shape" in visible_options(form)
    assert found.isdisjoint(visible_options(form))


def test_a_folded_group_says_what_was_changed(qtbot):
    user = User(qtbot, log="info", deterministic=True)
    assert user.form.sections[Group.ADVANCED].summary.text() == "Changed: Repeatable results, Log level"
    click(user.form.reveal("log").reset)
    assert user.changed == {"deterministic": "1"}


def test_a_problem_stands_beside_its_field_and_its_button_mends_it(qtbot):
    user = User(qtbot, precision_mode="force_fp32", precision_mode_v2="fp16")
    assert "cannot be combined with 'Precision mode'" in user.reads("precision_mode_v2")
    user.press("precision_mode_v2", "Clear 'Precision mode v2'")
    assert user.changed == {"precision_mode": "force_fp32"}
    assert not user.control("precision_mode_v2").isEnabled()
    assert user.reads("precision_mode_v2") == "Precision mode v2 Not together with 'Precision mode'."


def test_a_value_that_the_chip_lacks_is_disabled_and_says_so(qtbot):
    user = User(qtbot)
    combo = user.control("precision_mode").combo
    item = combo.model().item(combo.findData("allow_fp32_to_bf16"))
    assert not item.isEnabled()
    assert "Not available on Ascend310P3" in item.text()


def test_wrong_text_is_kept_and_explained_until_it_is_corrected(qtbot):
    user = User(qtbot)
    field = user.control("aicore_num").edit
    with qtbot.waitSignal(user.form.refused_changed):
        type_in(field, "many", finish=False)
    user.load(user.settings.updated({"log": "info"}))
    assert field.text() == "many"
    assert "'many' cannot be read" in user.reads("aicore_num")
    assert [problem.option for problem in user.form.refused] == ["aicore_num"]
    type_in(field, "4")
    assert (user.changed["aicore_num"], user.form.refused) == ("4", ())
    type_in(field, "few")
    user.form.discard_drafts()
    assert (field.text(), user.form.refused) == ("4", ())


def test_new_settings_leave_typing_alone_and_leaving_the_field_keeps_it(qtbot):
    user = User(qtbot)
    field = user.control("dump_model_name").edit
    type_in(field, "half ", finish=False)
    user.load(user.settings.updated({"dump_model_name": "other", "rank_id": 2}))
    QTest.keyClicks(field, "done")
    user.form.search.setFocus()
    assert user.changed == {"rank_id": "2", "dump_model_name": "half done"}


def test_a_cell_is_stored_in_a_pause_and_typing_goes_on(qtbot):
    user = User(qtbot, MODEL)
    editor = click_cell(user.control("input_shape").grid, 0, 2)
    with qtbot.waitSignal(user.form.edited):
        type_in(editor, "2, 3, ", finish=False)
    QTest.keyClicks(editor, "8, 8")
    user.form.search.setFocus()
    assert user.changed == {"input_shape": "x:2,3,8,8"}


def test_escape_leaves_a_cell_as_it_was(qtbot):
    user = User(qtbot, MODEL)
    editor = click_cell(user.control("input_shape").grid, 0, 2)
    type_in(editor, "9", finish=False)
    QTest.keyClick(editor, Qt.Key.Key_Escape)
    assert user.changed == {}


@pytest.mark.parametrize(("option", "part"), [("precision_mode", "combo"), ("max_opset", "spin")])
def test_the_wheel_changes_no_value(qtbot, option, part):
    user = User(qtbot)
    no_keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(QPointF(4, 4), QPointF(4, 4), QPoint(), QPoint(0, -120), *no_keys, False)
    QApplication.sendEvent(getattr(user.control(option), part), event)
    assert user.edits == 0
    assert not event.isAccepted()


def test_f1_explains_the_field_in_use(qtbot):
    user = User(qtbot, MODEL)
    QTest.keyClick(user.control("rank_id").spin, Qt.Key.Key_F1)
    assert "distributed inference" in user.reads("rank_id")


def test_a_message_above_does_not_move_the_field_in_use(qtbot):
    user = User(qtbot, MODEL)
    user.control("log")
    field = user.control("max_opset").spin
    before = field.mapTo(user.form, QPoint())
    user.load(user.settings.updated({"input_shape": "x:1"}))
    assert field.mapTo(user.form, QPoint()) == before


def test_names_are_completed_added_and_removed(qtbot):
    user = User(qtbot, MODEL, NAMES, keep_nodes="/block/conv")
    grid = user.control("keep_nodes").grid
    editor = click_cell(grid, 1, 0)
    QTest.keyClicks(editor, "RELU")
    QTest.keyClick(editor.completer().popup(), Qt.Key.Key_Down)
    QTest.keyClick(editor.completer().popup(), Qt.Key.Key_Return)
    QApplication.processEvents()
    assert user.settings.keep_nodes == ("/block/conv", "/block/relu")
    click_cell(grid, 0, 1)
    assert user.settings.keep_nodes == ("/block/relu",)


@pytest.mark.parametrize(
    ("option", "cells", "text"),
    [
        ("cut_inputs", ["features"], "features"),
        ("node_attributes", ["/block/conv", "pads", "1,1"], "/block/conv:pads=1,1"),
        ("operator_registry", ["Conv", "engine", "aicpu"], "Conv:engine=aicpu"),
        ("rescale", ["/block/conv", "4"], "/block/conv:4"),
        ("optimization_switch", ["SoftmaxFusionPass", "off"], "SoftmaxFusionPass:off"),
        ("input_shape_range", ["x", "1~2,3,8,8"], "x:[1~2,3,8,8]"),
    ],
)
def test_a_row_is_stored_once_it_is_whole(qtbot, option, cells, text):
    user = User(qtbot, MODEL, NAMES)
    grid = user.control(option).grid
    fill(grid, 0, *cells[:-1])
    assert (user.changed, len(user.form.refused)) == ({}, int(len(cells) > 1))
    fill(grid, 0, cells[-1], column=len(cells) - 1)
    assert (user.changed, user.form.refused) == ({option: text}, ())


def test_lists_of_ticks(qtbot):
    user = User(qtbot, MODEL, NAMES)
    user.tick("disabled_rules", "fold")
    user.tick("enabled_rules", "approximate")
    assert "It changes the results" in user.reads("enabled_rules")
    user.tick("input_fp16_nodes", "x")
    user.tick("is_input_adjust_hw_layout", "x")
    assert user.changed == {
        "input_fp16_nodes": "x",
        "disabled_rules": "fold",
        "enabled_rules": "approximate",
        "is_input_adjust_hw_layout": "true",
    }


def test_a_type_for_each_output(qtbot):
    user = User(qtbot, MODEL, out_nodes="conv:0")
    control = user.control("output_type")
    choose(control.combo, "For each output…")
    fill(control.grid, 0, "conv:0", "FP16")
    assert user.settings.output_type == "conv:0:FP16"


def test_a_raw_key_shows_in_its_option_and_gives_way_to_an_edit(qtbot):
    user = User(qtbot, init_options_map="ge.bufferOptimize=off_optimize")
    combo = user.control("buffer_optimize").combo
    assert combo.currentText() == "off_optimize"
    choose(combo, "l1_optimize")
    assert user.changed == {"buffer_optimize": "l1_optimize"}


def test_a_side_file_is_made_in_its_editor(qtbot, monkeypatch, tmp_path):
    monkeypatch.setattr(open_editor, "edit_side_file", lambda _, option, *rest: tmp_path / option)
    user = User(qtbot)
    user.press("keep_dtype", "New…")
    assert user.settings.keep_dtype == Path(tmp_path, "keep_dtype")
    with qtbot.waitSignal(user.form.file_saved):
        user.press("keep_dtype", "Edit…")


def test_the_chip_picker_starts_empty_and_reports_only_the_users_choice(qtbot):
    picker, chosen = ChipPicker(), []
    qtbot.addWidget(picker)
    picker.chosen.connect(chosen.append)
    assert picker.currentText() == ""
    picker.set_chip("Ascend910B")
    assert picker.currentText() == "Ascend910B"
    choose(picker, "Ascend310P3")
    assert chosen == ["Ascend310P3"]


@pytest.mark.parametrize("typed", ["310P3", "310p3", "ascend310p3", "910B4", "310"])
def test_a_chip_is_found_by_typing_its_name(qtbot, typed):
    picker = ChipPicker()
    qtbot.addWidget(picker)
    picker.showPopup()
    QTest.keyClicks(picker.view(), typed)
    QTest.keyClick(picker.view(), Qt.Key.Key_Return)
    assert picker.currentText() == "Ascend" + typed.upper().removeprefix("ASCEND")


@pytest.mark.parametrize(
    ("option", "first_cells", "offered"),
    [
        ("node_attributes", ["/block/conv"], ["group", "pads"]),
        ("fp32_nodes", [], ["/block/", "/block/conv", "/block/relu"]),
        ("operator_registry", [], ["Conv", "Relu"]),
    ],
)
def test_a_cell_offers_the_names_that_fit(qtbot, option, first_cells, offered):
    user = User(qtbot, MODEL, NAMES)
    grid = user.control(option).grid
    fill(grid, 0, *first_cells)
    assert click_cell(grid, 0, len(first_cells)).completer().model().stringList() == offered


def test_a_message_moves_no_row_and_its_fix_is_one_click(qtbot):
    user = User(qtbot, MODEL, NAMES, precision_mode="force_fp32", precision_mode_v2="fp16")
    user.form.reveal("precision_mode")
    user.form.show_problems(())
    rows = [row for section in user.form.sections.values() for row in section.rows.values()]

    def heights():
        user.form.reveal("precision_mode")
        return [row.height() for row in rows]

    before = heights()
    user.load(user.settings)
    assert heights() == before
    row = next(row for row in rows if row.messages.fix.isVisible())
    assert row.messages.line.text()
    click(row.messages.fix)
    assert len(user.changed) == 1


def test_samples_may_be_a_folder(qtbot, tmp_path, monkeypatch):
    user = User(qtbot, MODEL, NAMES)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    click(user.control("samples").browse_folder)
    assert user.settings.samples == tmp_path
