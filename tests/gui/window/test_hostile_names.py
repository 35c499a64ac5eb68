"""Whatever a file, a node or a host is called, each widget shows it as text, and none outgrows a screen."""

import re

import onnx
import pytest
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import Qt as GuiQt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QLabel,
    QMenu,
    QTabBar,
    QTextEdit,
    QWidget,
)

from omforge.model.example import write_example
from omforge.settings.aipp.fields import AIPP_OPTION
from omforge.settings.hosts import Host, load_hosts, save_hosts
from omforge.views.scene import Graph
from omforge_gui.commands.table import REPORTS
from tests.support.hosts import build_host
from tests.support.window import save_to

# Wherever the first word shows, the markup and the ampersand after it must show too.
MARK = "Zq<i>&z"
MANGLED = re.compile(r"Zq(?![<i>&z]{0,4}(…|\.\.\.)|<i>&z|_)")  # '_' is in a name made safe for atc
TAIL = "[*]\n\t名"


def hostile(name, length=0):
    return f"{MARK}{name}{TAIL}{'w' * length}"


def write_hostile_model(folder):
    network = onnx.load(write_example(folder))
    graph = network.graph
    graph.input[0].type.tensor_type.shape.dim[0].dim_param = hostile("batch", 3000)
    ports = {port.name: hostile(port.name, 3000) for port in (*graph.input, *graph.output)}
    for port in (*graph.input, *graph.output):
        port.name = ports[port.name]
    for node in graph.node:
        node.name = hostile(node.name, 3000)
        for names in (node.input, node.output):
            names[:] = [ports.get(name, name) for name in names]
    path = folder / f"{hostile('model', 200)}.onnx"
    onnx.save(network, path)
    return path, [node.name for node in graph.node]


def as_markup(text, text_format=Qt.TextFormat.AutoText):
    if text_format == Qt.TextFormat.PlainText or (
        text_format == Qt.TextFormat.AutoText and not GuiQt.mightBeRichText(text)
    ):
        return text
    document = QTextDocument()
    document.setHtml(text)
    return document.toPlainText().replace("\u200b", "")


def as_caption(text):
    """A tab would start the column of keys."""
    assert MARK[:2] not in text or not set("\n\t") & set(text), text
    return re.sub(r"&(.)", r"\1", text)


def cells(model):
    for row in range(min(model.rowCount(QModelIndex()), 40)):
        for column in range(12):
            if (index := model.index(row, column, QModelIndex())).isValid():
                yield as_markup(index.data(Qt.ItemDataRole.ToolTipRole) or "")


def texts_of(widget):
    yield as_markup(widget.toolTip())
    if isinstance(widget, QLabel):
        text = as_markup(widget.text(), widget.textFormat())
        yield as_caption(text) if widget.buddy() else text
    elif isinstance(widget, QAbstractButton):
        yield as_caption(widget.text())
    elif isinstance(widget, QTabBar):
        yield from (as_caption(widget.tabText(tab)) for tab in range(widget.count()))
    elif isinstance(widget, QMenu):
        widget.aboutToShow.emit()
        assert widget.sizeHint().width() <= 1280
        yield from (as_caption(action.text()) for action in widget.actions())
    elif isinstance(widget, QTextEdit):
        yield widget.toPlainText()
    elif isinstance(widget, QAbstractItemView) and widget.model():
        yield from cells(widget.model())


def look_over(window):
    """Returns how many texts had a hostile name in them."""
    QApplication.processEvents()
    named = 0
    for widget in (window, *window.findChildren(QWidget)):
        for text in texts_of(widget):
            assert not MANGLED.search(text), f"{type(widget).__name__}: {text[:300]!r}"
            named += MARK in text
    needed = window.minimumSizeHint()
    assert (needed.width() <= 1280, needed.height() <= 680) == (True, True), (window.windowTitle(), needed)
    return named


@pytest.fixture
def hostile_host(tmp_path, monkeypatch):
    with build_host("docker", tmp_path, monkeypatch) as machine:
        host = Host(name=f"{MARK} {'h' * 300}", kind=machine.host.kind, address=machine.host.address)
        save_hosts([*load_hosts().values(), host])
        yield host


def test_names_stay_text_everywhere(user, hostile_host, tmp_path):
    folder = tmp_path / hostile("folder", 200)
    model, nodes = write_hostile_model(folder)
    window, seen = user.window, []

    def inspect_dialog(dialog):
        seen.append(look_over(dialog))
        dialog.reject()

    user.enlarge()
    user.choose_host(hostile_host.name)
    user.open(model)
    assert window.windowTitle().count("[*]") == 3  # the name's own, doubled, and the mark of changes
    user.edit(keep_nodes=(nodes[0],), fp32_nodes=(hostile("absent"),))
    user.settle()
    assert look_over(window)
    user.edit(fp32_nodes=())
    for section in window.workspace.form.sections.values():
        section.set_open(True)
    user.export(folder / MARK, "compile")
    user.wait(lambda: user.banner.startswith(("atc built", "Exported")))
    user.settle()
    for graph in Graph:
        user.graphs.go_to(nodes[0], graph)
        user.settle()
    user.graphs.go_to(nodes[0], Graph.SOURCE)
    user.wait(lambda: MARK in user.graphs.inspector.toPlainText())
    for report in REPORTS:
        user.look_at(report)
    assert look_over(window) > 30
    assert all(pane.isVisible() for pane in window.workspace.panes)  # none had to make way

    user.do("save", save_to(folder / f"{MARK}.toml"))
    user.edit(device_id=1)
    QApplication.clipboard().setText(f"atc --model='{hostile('other', 3000)}' --log='{MARK}'")
    for command in ("compile", "hosts", "dialects", "paste", "close"):
        user.do(command, inspect_dialog)
    user.do("queue")
    inspect_dialog(window.builds.queue)
    kept = folder / f"{MARK}.cfg"
    kept.write_text(f"{MARK}{'w' * 3000}\n", encoding="utf-8")
    user.edit(keep_dtype=kept)
    answering = user.on_dialog(inspect_dialog)
    for option in ("keep_dtype", AIPP_OPTION):
        window.workspace.form.reveal(option).control.open_editor.click()
    answering.stop()
    user.do("undo")
    assert len(seen) == 8
    assert sum(seen) >= 5

    user.do("undo")
    user.do("close")
    assert look_over(window)
    window.welcome.recent.itemActivated.emit(window.welcome.recent.topLevelItem(1), 0)
    assert window.session.model == model
