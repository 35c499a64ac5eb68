import json

import pytest
from PIL import Image
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QComboBox, QFileDialog, QLineEdit, QMessageBox

from omforge.settings.aipp.fields import AIPP_OPTION
from omforge.settings.aipp.read import read_config
from omforge.settings.options import Settings
from omforge.settings.side_files.kinds import SIDE_FILES
from omforge.views.rules import Vocabulary
from omforge_gui.editors.open_editor import create_editor, edit_side_file
from tests.support.aipp import aipp_text, model_with
from tests.support.window import saving_to

EDITABLE_OPTIONS = (AIPP_OPTION, *SIDE_FILES)
AIPP, FUSION, KEEP, MIX, DTYPES, MODES = EDITABLE_OPTIONS
MODEL = model_with((1, 3, 8, 8), (1, 1, 4, 4))
VOCABULARY = Vocabulary(nodes=("/stem/Conv", "/head/Softmax"))
Answer = QMessageBox.StandardButton


@pytest.fixture
def path(tmp_path):
    return tmp_path / "side.cfg"


@pytest.fixture
def editor(qtbot, monkeypatch, path):
    """Opens a file with the given text, or a new one that will be saved to `path`."""
    saving_to(path, monkeypatch)
    monkeypatch.setattr(QMessageBox, "exec", lambda _: Answer.Discard)

    def open_editor(option, text=None):
        if text is not None:
            path.write_bytes(text.encode())
        settings = Settings().updated({} if text is None else {option: path})
        dialog = create_editor(None, option, settings, MODEL, VOCABULARY)
        qtbot.addWidget(dialog)
        with qtbot.waitActive(dialog):
            dialog.show()
        return dialog

    return open_editor


def save(dialog):
    dialog.save.click()
    assert dialog.result() == dialog.DialogCode.Accepted
    return dialog.path.read_bytes().decode()


def problems(dialog):
    return "\n".join(dialog.problems.item(row).text() for row in range(dialog.problems.count()))


def pick(choice, value):
    choice.setCurrentIndex(
        choice.findData(value) if choice.itemData(0) is not None else choice.findText(value)
    )
    choice.activated.emit(choice.currentIndex())


def type_number(qtbot, box, text):
    box.selectAll()
    qtbot.keyClicks(box, f"{text}\r")


def fill_cell(qtbot, dialog, row, column, text):
    view = dialog.pane.view
    view.setFocus()
    view.setCurrentIndex(view.model().index(row, column))
    qtbot.keyClick(view, Qt.Key.Key_F2)
    control = view.indexWidget(view.currentIndex())
    if isinstance(control, QComboBox):
        pick(control, text)
    else:
        qtbot.keyClicks(control, text)
        if control.completer():
            control.completer().popup().hide()
    view.setFocus()


@pytest.mark.parametrize(
    ("option", "cells", "expected"),
    [
        (FUSION, ["both", "ALL", "off"], "ALL:off\n"),
        (KEEP, ["type", "Conv2D"], "OpType::Conv2D\n"),
        (
            MIX,
            ["white-list", "Exp", "to-remove"],
            json.dumps({"white-list": {"to-remove": ["Exp"]}}, indent=2) + "\n",
        ),
        (DTYPES, ["node", "/stem/Conv", "Float16, int8"], "/stem/Conv::InputDtype:float16,int8\n"),
        (
            MODES,
            ["node", "/head/Softmax", "keep_fp16", "why"],
            "[ByNodeName]\n# why\n/head/Softmax=keep_fp16\n",
        ),
    ],
)
def test_a_new_table_is_filled_in_and_saved(qtbot, editor, option, cells, expected):
    dialog = editor(option)
    assert dialog.pane.empty_hint.isVisible()
    dialog.pane.add.click()
    dialog.save.click()
    assert "Not saved" in dialog.status.text()
    for column, text in enumerate(cells):
        fill_cell(qtbot, dialog, 0, column, text)
    assert save(dialog) == expected


def test_names_complete_and_a_cell_being_typed_is_saved(qtbot, editor):
    dialog = editor(KEEP, "/stem/Conv\n")
    dialog.pane.add.click()
    edit = dialog.pane.view.findChild(QLineEdit)
    qtbot.keyClicks(edit, "soft")
    assert edit.completer().currentCompletion() == "/head/Softmax"
    edit.completer().popup().hide()
    edit.setText("/head/Softmax")
    qtbot.waitUntil(edit.hasFocus)
    assert save(dialog) == "/stem/Conv\n/head/Softmax\n"


def test_problems_stand_in_their_rows_until_mended(qtbot, editor):
    dialog = editor(MODES, "# slow\r\nGelu=fast\r\n[ByNodeName]\r\n<b>x=keep_fp16\r\n")
    model = dialog.pane.model
    assert "cannot be 'fast'" in model.index(0, model.problem_column).data()
    assert "Row 2: The model has no node '<b>x'" in problems(dialog)
    fill_cell(qtbot, dialog, 0, 2, "high_precision")
    dialog.pane.view.selectRow(1)
    dialog.pane.remove.click()
    assert problems(dialog) == "No problems."
    assert save(dialog) == "[ByOpType]\n# slow\nGelu=high_precision\n"


def test_json_keeps_what_the_table_cannot_show(qtbot, editor):
    dialog = editor(FUSION, '{"Priority": {"A": "1"}, "Switch": {"UBFusion": {"ALL": "on"}}}')
    fill_cell(qtbot, dialog, 0, 2, "off")
    assert json.loads(save(dialog)) == {"Priority": {"A": "1"}, "Switch": {"UBFusion": {"ALL": "off"}}}


def test_a_broken_file_opens_as_text_to_be_mended(qtbot, editor):
    dialog = editor(FUSION, "APass")
    assert dialog.source.isVisible()
    assert not dialog.tabs.isTabEnabled(0)
    assert "Line 1" in problems(dialog)
    qtbot.keyClick(dialog.source, Qt.Key.Key_End)
    qtbot.keyClicks(dialog.source, ":on")
    qtbot.waitUntil(lambda: dialog.tabs.isTabEnabled(0))
    assert dialog.pane.model.index(0, 2).data() == "on"
    assert save(dialog) == "APass:on"


def test_an_untouched_file_is_not_rewritten(editor):
    assert save(editor(KEEP, "\ufeff /stem/Conv\r\n")) == "\ufeff /stem/Conv\r\n"


def test_nothing_is_lost_without_asking(qtbot, editor, path, monkeypatch):
    dialog = editor(KEEP, "/stem/Conv\n")
    fill_cell(qtbot, dialog, 0, 1, "mine")
    path.write_text("theirs", encoding="utf-8")
    with monkeypatch.context() as patch:
        patch.setattr(QMessageBox, "exec", lambda _: Answer.Cancel)
        dialog.save.click()
        qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert dialog.isVisible()
    assert path.read_text(encoding="utf-8") == "theirs"


def test_a_failed_save_says_so_and_stays_open(editor, path):
    dialog = editor(AIPP)
    path.mkdir()
    dialog.save.click()
    assert dialog.isVisible()
    assert "Not saved" in dialog.status.text()


@pytest.mark.parametrize(("button", "saved"), [("accept", True), ("reject", False)])
def test_the_caller_gets_the_path_only_when_saved(qapp, path, button, saved):
    QTimer.singleShot(0, lambda: getattr(QApplication.activeModalWidget(), button)())
    assert edit_side_file(None, KEEP, Settings().updated({KEEP: path}), None, VOCABULARY) == (
        path if saved else None
    )


def test_the_aipp_form_builds_a_file(qtbot, editor):
    dialog = editor(AIPP)
    form = dialog.pane.form
    pick(form.pixels, "NV21")
    pick(form.standard, "BT.709 limited")
    pick(form.preset, "ImageNet")
    pick(form.channels, "BGR")
    type_number(qtbot, form.source_size.boxes[0], 16)
    assert "cannot resize" in problems(dialog)
    form.crops.click()
    pick(dialog.pane.inputs, 1)
    dialog.pane.used.click()
    assert problems(dialog) == "No problems."
    colour, grey = read_config(save(dialog)).blocks
    assert (colour["input_format"], colour["rbuv_swap_switch"]) == ("YUV420SP_U8", True)
    assert colour.conversion.matrix[:3] == (298, 541, 0)
    assert colour.offsets == pytest.approx((103.53, 116.28, 123.675))
    assert colour.crop == (4, 0, 8, 8)
    assert (grey.rank, grey["input_format"]) == (1, "YUV400_U8")


def test_the_aipp_form_keeps_what_it_cannot_show(qtbot, editor):
    text = aipp_text(
        "csc_switch: true # 自定义, matrix_r0c0: 7, min_chn_3: 2, var_reci_chn_1: 0.01750700280112045, "
        "single_line_mode: true, crop_size_w: 5"
    ) + aipp_text("related_input_rank: 7")
    dialog = editor(AIPP, text)
    form = dialog.pane.form
    pick(form.mode, "dynamic")
    assert "max_src_image_size: 192" in dialog.source.toPlainText()
    pick(form.mode, "static")
    type_number(qtbot, form.std.boxes[0], 2)
    first, second = read_config(text).blocks
    assert read_config(save(dialog)).blocks == (first.updated({"var_reci_chn_0": 0.5}), second)


def test_the_preview_follows_the_form(qtbot, editor, tmp_path, monkeypatch):
    Image.new("RGB", (30, 20), (255, 51, 0)).save(tmp_path / "orange.png")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "orange.png"), ""))
    dialog = editor(AIPP)
    preview = dialog.pane.preview
    preview.choose.click()
    pick(dialog.pane.form.preset, "0 to 1")
    qtbot.waitUntil(lambda: "0.200" in preview.ranges.text())
    assert preview.picture.image.size().toTuple() == (8, 8)
    assert preview.picture.image.pixelColor(3, 3).name() == "#ff3300"
    type_number(qtbot, dialog.pane.form.source_size.boxes[0], 9)
    assert preview.picture.image.isNull()
    assert "errors" in preview.picture.message.text()


def test_a_mnemonic_reaches_a_row_of_numbers(qtbot, editor):
    dialog = editor(AIPP)
    qtbot.keyClick(dialog, Qt.Key.Key_Z, Qt.KeyboardModifier.AltModifier)
    assert dialog.focusWidget().accessibleName() == "Image size 1"
