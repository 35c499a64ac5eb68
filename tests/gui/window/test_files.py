import os
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMessageBox

from omforge.diagnostics import errors_in
from omforge.model.example import write_example
from omforge.settings.dialects.files import read_settings_file
from omforge.settings.hosts import preferences_folder
from omforge_gui import preferences, theme
from tests.support.window import CHIP, save_to

Button = QMessageBox.StandardButton
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"


@pytest.fixture
def model(tmp_path):
    return write_example(tmp_path / "模型 <b>&")


def test_bad_files_are_explained_and_leave_the_window_usable(user, model, tmp_path):
    bad = {
        "pointer.onnx": LFS_POINTER,
        "cut.onnx": model.read_bytes()[:900],
        "photo.jpg": b"\xff\xd8\xff" * 9,
    }
    for name, content in bad.items():
        (tmp_path / name).write_bytes(content)
    for name in (*bad, "absent.onnx"):
        user.drop(tmp_path / name)
        user.settle()
        assert user.status == "Not opened"
        problem = user.reports.problems.rows[0].problem
        assert name in problem.summary
        assert problem.fix in user.window.workspace.graphs.view.placeholder.text()

    user.open(model)
    for name in ("broken.toml", "notes.txt"):
        (tmp_path / name).write_text("nothing = [", encoding="utf-8")
        user.drop(tmp_path / name)
        assert name in user.banner
    if os.name == "posix":
        user.window.files.open_paths([tmp_path / os.fsdecode(b"\xc4\xe3.onnx")])
        assert "not UTF-8" in user.banner
    assert user.status == "Verified"


def test_a_project_is_saved_asked_about_and_opened_again(user, model, tmp_path):
    project = tmp_path / "mine.toml"
    user.drop(model)
    user.choose_chip(CHIP)
    assert not user.window.isWindowModified()
    user.edit(device_id=2)
    assert user.window.isWindowModified()
    user.do("close", lambda box: box.button(Button.Cancel).click())
    assert user.settings.device_id == 2

    user.do("save", save_to(tmp_path / "mine"))
    assert not user.window.isWindowModified()
    assert user.window.windowTitle().startswith("mine.toml")
    user.edit(device_id=3)
    saved = user.settings
    user.do("close", lambda box: box.button(Button.Save).click())
    assert user.window.welcome.isVisible()
    assert read_settings_file(project).settings == saved

    recent = user.window.welcome.recent
    assert [recent.topLevelItem(row).text(0) for row in range(2)] == ["mine.toml", "example.onnx"]
    recent.itemActivated.emit(recent.topLevelItem(0), 0)
    assert user.settings == saved
    assert user.window.toolbar.model_name.text() == "example.onnx"


def test_the_users_chip_carries_over_to_the_next_model_and_the_examples_does_not(user, model):
    user.choose_chip("Ascend310B4")
    user.drop(model)
    assert user.settings.soc_version == "Ascend310B4"
    user.do("close")
    assert (user.window.welcome.isVisible(), user.settings.soc_version) == (True, "Ascend310B4")
    user.do("example")
    user.wait(lambda: user.settings.soc_version == CHIP)
    user.drop(model)
    assert user.settings.soc_version is None


def test_a_project_that_cannot_be_saved_stays_open(user, model, tmp_path):
    project = tmp_path / "folder/mine.toml"
    project.parent.mkdir()
    user.drop(model)
    user.do("save", save_to(project))
    project.unlink()
    project.parent.rmdir()
    user.edit(device_id=3)
    user.do("close", lambda box: box.button(Button.Save).click())
    assert "not saved" in user.banner
    assert user.settings.device_id == 3


def test_a_pasted_command_shows_its_repairs_waits_for_its_model_and_can_be_undone(user, model):
    def paste(dialog):
        assert not dialog.confirm.isEnabled()
        dialog.text.setPlainText(
            f"atc --model=gone.onnx --framework=5 --output=m --soc_version={CHIP}\n"
            '  --input_shape="image:[2,3,64,64]"'
        )
        user.wait(dialog.confirm.isEnabled)
        assert dialog.problems.rows
        dialog.confirm.click()

    QApplication.clipboard().clear()
    user.do("paste", paste)
    assert "Open the model" in user.banner
    assert user.problems
    user.drop(model)
    user.settle()
    assert user.status == "Verified"
    assert "image:2,3,64,64" in user.command
    user.do("undo")
    user.do("undo")
    assert user.settings.changed() == {}
    user.do("redo")
    assert user.settings.soc_version == CHIP


def test_settings_go_out_in_each_dialect_and_come_back(user, model, tmp_path):
    user.drop(model)
    user.edit(soc_version=CHIP, input_shape="image:2,3,64,64", keep_nodes=("/stem/Relu",))
    for index, name in enumerate(("build.sh", "lite.cfg", "copy.toml")):

        def save(dialog, index=index, name=name):
            dialog.dialect.setCurrentIndex(index)
            left_out = [row.problem.option for row in dialog.problems.rows]
            assert ("keep_nodes" in left_out) == (name != "copy.toml")
            answering = user.on_dialog(save_to(tmp_path / name))
            dialog.confirm.click()
            answering.stop()

        user.do("dialects", save)
        assert read_settings_file(tmp_path / name).settings.input_shape == user.settings.input_shape

    user.edit(input_shape=None)
    user.drop(tmp_path / "lite.cfg")
    assert user.settings.input_shape == {"image": (2, 3, 64, 64)}
    assert user.window.toolbar.model_name.text() == "example.onnx"


def test_the_size_and_the_theme_survive_a_restart(user):
    user.window.showNormal()
    user.window.resize(790, 555)
    user.do("dark")
    assert theme.is_dark()
    size = user.window.size()
    user.quit()
    theme.apply_scheme(theme.Scheme.LIGHT)
    user.start()
    assert user.window.size() == size
    assert user.window.commands["dark"].isChecked()
    assert theme.is_dark()


def test_the_view_commands_act_on_the_graph_on_show(user, model, tmp_path):
    assert user.window.commands["find"].toolTip() == "There is no graph yet."
    user.open(model, verify=False)
    workspace = user.window.workspace
    user.do("prepared")
    view = workspace.graphs.view
    assert view.scene is user.scene()
    user.do("actual_size")
    user.do("zoom_in")
    assert view.canvas.zoom > 1
    user.do("zoom_out")
    user.do("fit")
    assert view.canvas.zoom < 1
    user.do("find")
    assert view.find_bar.isVisible()
    user.do("image", save_to(tmp_path / "graph.svg"))
    assert "<svg" in (tmp_path / "graph.svg").read_text(encoding="utf-8")
    for command, pane in (("settings_pane", workspace.form), ("reports_pane", workspace.reports)):
        user.do(command)
        assert pane.isHidden()
        user.do(command)
        assert pane.isVisible()


def test_a_search_of_the_settings_does_not_outlive_its_model(user, model):
    user.drop(model)
    user.settle()
    user.type_into("Search settings", "aipp")
    user.do("close")
    assert user.window.workspace.form.search.text() == ""


def test_another_model_starts_at_the_top_of_the_form(user, model):
    user.drop(model)
    user.settle()
    form = user.window.workspace.form
    form.reveal("device_id")
    assert form.scroll_area.verticalScrollBar().value()
    user.do("close")
    user.drop(model)
    user.settle()
    assert form.scroll_area.verticalScrollBar().value() == 0


def test_a_pasted_command_is_imported_from_the_keyboard(user):
    def paste(dialog):
        user.wait(dialog.isActiveWindow)
        user.qtbot.keyClick(dialog.text, Qt.Key.Key_Return, Qt.KeyboardModifier.ControlModifier)
        assert not dialog.isVisible()

    QApplication.clipboard().setText(f"atc --framework=5 --soc_version={CHIP}")
    user.do("paste", paste)
    assert user.window.toolbar.chip.currentText() == CHIP


def test_the_paste_dialog_finds_faults_between_flags_and_its_model_enters_recent(user, model):
    def paste(dialog):
        (row,) = dialog.problems.rows
        assert row.problem.code == "gears.uneven"
        assert "dynamic_dims" not in row.words.toPlainText()
        assert "opens example.onnx" in dialog.found.text()
        dialog.confirm.click()

    shapes = f"--soc_version={CHIP} --input_format=ND --input_shape=image:-1,3,-1,64 --dynamic_dims='1,64;2'"
    QApplication.clipboard().setText(f"atc --framework=5 --output=m --model='{model}' {shapes}")
    user.do("paste", paste)
    user.settle()
    grid = user.window.workspace.form.reveal("dynamic_dims").control.grid
    assert [column.title for column in grid.columns] == ["image[0]", "image[2]"]
    assert preferences.recent_files() == [model]
    assert "1 error" in user.banner


def test_exported_settings_are_not_asked_about_and_come_back(user, model, tmp_path):
    user.open(model, input_shape="image:2,3,64,64", out_nodes="/stem/Relu:0", verify=False)
    exported = user.settings
    user.export(tmp_path / "out")
    user.wait(lambda: user.banner.startswith("Exported"))
    user.edit(device_id=1)
    assert user.window.isWindowModified()
    user.do("undo")
    user.do("close")  # a question would be cancelled
    assert user.window.welcome.isVisible()
    user.quit()

    user.start().drop(model)
    assert f"last exported to {tmp_path / 'out'}" in user.banner
    user.window.banner.next_step.click()
    assert (user.settings, user.banner, user.window.isWindowModified()) == (exported, "", False)
    user.settle()
    assert not errors_in(user.window.session.problems)
    suggested = []
    user.do("export", lambda dialog: (suggested.append(dialog.folder), dialog.reject()))
    assert suggested == [tmp_path / "out"]


@pytest.mark.parametrize("spoil", [Path.mkdir, lambda file: file.write_text("[{", encoding="utf-8")])
def test_settings_are_asked_about_unless_their_export_was_recorded(user, model, tmp_path, spoil):
    record = preferences_folder() / "exports.json"
    record.parent.mkdir(parents=True, exist_ok=True)
    spoil(record)
    user.open(model, verify=False)
    user.export(tmp_path / "out")
    user.wait(lambda: user.banner.startswith("Exported"))
    assert user.window.isWindowModified() == record.is_dir()


def test_on_a_small_screen_the_side_panes_take_turns(user, model):
    user.open(model, verify=False)
    window, workspace = user.window, user.window.workspace
    sides = {"inspector_pane": workspace.graphs.inspector, "settings_pane": workspace.form}
    for command, pane in sides.items():
        user.do(command)
        user.wait(lambda pane=pane: [side for side in sides.values() if side.isVisible()] == [pane])
        assert window.width() <= window.screen().availableSize().width()


def test_the_chip_survives_a_restart_unless_it_is_no_longer_known(user, model):
    user.choose_chip("Ascend310B4")
    user.quit()
    assert user.start().window.welcome.isVisible()
    user.drop(model)
    assert user.window.toolbar.chip.currentText() == user.settings.soc_version == "Ascend310B4"
    user.quit()
    preferences.remember_chip("Ascend1")
    assert user.start().settings.soc_version is None


def test_another_model_starts_at_its_problems(user, model):
    user.drop(model)
    user.do("log")
    user.do("close")
    user.drop(model)
    assert user.reports.problems.isVisible()


def test_an_import_counts_errors_beside_repairs_and_leads_to_them(user, model):
    user.open(model, verify=False)
    user.do("log")
    mistakes = "--input_shape=imag:1,3,64,64 --precison_mode=force_fp16"
    QApplication.clipboard().setText(
        f"atc --framework=5 --model=m.onnx --output=m --soc_version={CHIP} {mistakes}"
    )
    user.do("paste", lambda dialog: dialog.confirm.click())
    assert "1 error in them, and 1 thing repaired" in user.banner
    user.window.banner.next_step.click()
    assert user.reports.problems.isVisible()
    user.press(user.reports.problems, "Use 'image'")
    assert user.banner == ""
