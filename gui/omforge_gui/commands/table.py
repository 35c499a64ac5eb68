"""Every command of the window, once. Menus, toolbar, shortcuts and buttons all come from this table."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING

from PySide6.QtCore import QSysInfo, qVersion
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QMessageBox, QWidget

from omforge import __version__
from omforge.views.scene import GRAPH_TITLES, Graph
from omforge_gui.frame.tab_order import step_pane
from omforge_gui.session import status

if TYPE_CHECKING:
    from omforge_gui.main_window import MainWindow

REPORTS = ("problems", "progress", "plan", "accuracy", "build", "command", "log")
Key = QKeySequence.StandardKey


@dataclass(frozen=True)
class Command:
    """`why_not` gives the reason while the command cannot be used. `label` is for buttons."""

    name: str
    title: str
    run: Callable[[], object]
    key: Key | str = ""
    icon: str = ""
    why_not: Callable[[], str] = str
    label: str = ""


def command_table(window: "MainWindow") -> dict[str, list[list[Command]]]:
    """By menu, then by group."""
    session = window.session

    def on(part: str, slot: str) -> Callable[[], object]:
        """The window builds its parts when they are first used."""
        return lambda: attrgetter(f"{part}.{slot}")(window)()

    def unless(possible: Callable[[], object], reason: str) -> Callable[[], str]:
        return lambda: "" if possible() else reason

    def copy_command() -> None:
        QApplication.clipboard().setText(window.workspace.reports.command.text.toPlainText())

    def show_graph(graph: Graph) -> None:
        window.workspace.graphs.show_graph(graph)
        window.workspace.graphs.view.setFocus()

    def show_report(name: str) -> None:
        window.workspace.reports.show_report(name)
        window.workspace.reports.tabBar().setFocus()

    def has_graph() -> bool:
        return session.results.source_drawn or session.results.compiled_summary is not None

    def toggle(pane: QWidget) -> None:
        pane.setHidden(not pane.isHidden())

    files, builds = partial(on, "files"), partial(on, "builds")
    on_view = partial(on, "workspace.graphs.view")
    no_work = unless(lambda: window.has_work, "Open a model first.")
    no_model = unless(lambda: session.subject, "Open a model first.")
    no_graph = unless(has_graph, "There is no graph yet.")
    no_undo = unless(lambda: session.document.can_undo, "There is nothing to undo.")
    no_redo = unless(lambda: session.document.can_redo, "There is nothing to redo.")
    no_job = unless(lambda: session.lane.jobs, "Nothing is running.")
    no_compile = unless(lambda: session.compiler.job, "No compile is running.")
    no_export = unless(lambda: session.can_restore_export, "No export of this model had other settings.")
    no_command = unless(lambda: not status.command_is_stale(session), "The command is being updated.")
    # fmt: off
    return {
        "&File": [
            [
                Command("open", "&Open…", files("open"), Key.Open, "folder-open-outline"),
                Command("example", "Open the &Example", files("open_example"), icon="school-outline"),
                Command("replace", "Replace &Model…", files("replace_model"), why_not=no_work),
            ],
            [
                Command("save", "&Save Project", files("save"), Key.Save, "content-save-outline", no_work),
                Command("save_as", "Save Project &As…", files("save_as"), "Ctrl+Shift+S", why_not=no_work),
            ],
            [
                Command("import", "&Import Settings…", files("import_settings"), "Ctrl+I", "import"),
                Command("paste", "&Paste an atc Command…", files("paste_settings"), "Ctrl+Shift+V",
                        "console"),
                Command("restore", "Restore the &Last Export's Settings", session.restore_export, "",
                        "history", no_export, "Restore Those Settings"),
                Command("dialects", "Export Se&ttings…", files("export_settings"), "", "export", no_work),
                Command("image", "Save &Graph as Image…",
                        lambda: window.files.save_graph(window.workspace.graphs.view.scene),
                        why_not=no_graph),
            ],
            [
                Command("close", "&Close", files("close"), "Ctrl+W", why_not=no_work),
                Command("quit", "&Quit", window.close, "Ctrl+Q"),
            ],
        ],
        "&Edit": [
            [
                Command("undo", "&Undo", session.undo, Key.Undo, "undo", no_undo),
                Command("redo", "&Redo", session.redo, Key.Redo, "redo", no_redo),
            ],
            [
                Command("find", "&Find in Graph…", on_view("open_find"), Key.Find, "magnify", no_graph),
                Command("find_setting", "Find a &Setting…", on("workspace", "find_setting"),
                        "Ctrl+Shift+F", why_not=no_work),
                Command("copy_command", "Copy atc &Command", copy_command, "Ctrl+Shift+C", "content-copy",
                        no_command, "Copy"),
            ],
        ],
        "&View": [
            [
                Command(graph.name.lower(), GRAPH_TITLES[graph].title(), partial(show_graph, graph),
                        f"Ctrl+{number}", why_not=no_work)
                for number, graph in enumerate(Graph, 1)
            ],
            [
                Command("compare", "&Compare Source and Prepared", on("workspace.graphs.compare", "click"),
                        "Ctrl+5", why_not=unless(lambda: session.model, "Open an ONNX model first.")),
            ],
            [
                Command(name, name.title(), partial(show_report, name), f"Alt+{number}", why_not=no_work,
                        label=f"Show {name.title()}")
                for number, name in enumerate(REPORTS, 1)
            ],
            [
                Command("zoom_in", "Zoom &In", on_view("zoom_in"), Key.ZoomIn, why_not=no_graph),
                Command("zoom_out", "Zoom &Out", on_view("zoom_out"), Key.ZoomOut, why_not=no_graph),
                Command("fit", "Zoom to &Fit", on_view("zoom_to_fit"), "Ctrl+9", why_not=no_graph),
                Command("actual_size", "&Actual Size", on_view("actual_size"), "Ctrl+0", why_not=no_graph),
            ],
            [
                Command("next_pane", "Go to Ne&xt Pane", lambda: step_pane(window.panes), "F6"),
                Command("settings_pane", "Show or Hide S&ettings", lambda: toggle(window.workspace.form),
                        "F7", why_not=no_work),
                Command("reports_pane", "Show or Hide &Reports", lambda: toggle(window.workspace.reports),
                        "F8", why_not=no_work),
                Command("inspector_pane", "Show or Hide I&nspector",
                        lambda: toggle(window.workspace.graphs.inspector), "F9", why_not=no_work),
                Command("widen", "&Widen the Graph", on("workspace.graphs.widen", "toggle"), "F11",
                        why_not=no_work),
            ],
        ],
        "&Build": [
            [
                # Not Ctrl+E, which text fields take for themselves on Linux.
                Command("export", "&Export…", builds("export"), "Ctrl+Shift+E", "package-variant-closed",
                        partial(status.why_not_export, session), "Export"),
                Command("compile", "&Compile…", builds("compile"), "Ctrl+B", "chip",
                        partial(status.why_not_compile, session), "Compile"),
                Command("queue", "Build a &Queue…", builds("open_queue"), icon="tray-full"),
                Command("hosts", "Build &Hosts…", on("toolbar.host", "manage"), icon="server"),
            ],
            [
                Command("reload", "&Reload", session.reload, "F5", "refresh", no_model),
                Command("cancel", "C&ancel", session.work.cancel, "Ctrl+.", "stop-circle-outline", no_job),
                Command("cancel_compile", "Cancel Com&pile", session.compiler.cancel, "",
                        "stop-circle-outline", no_compile),
            ],
        ],
        "&Help": [[Command("about", "&About omforge", partial(_about, window))]],
    }
    # fmt: on


def _about(window: QWidget) -> None:
    """With what a report of a fault needs."""
    system = f"Python {sys.version.split()[0]}, Qt {qVersion()}, {QSysInfo.prettyProductName()}"
    text = f"omforge {__version__}\nTakes ONNX models to Huawei Ascend NPUs.\n\n{system}"
    QMessageBox.about(window, "About omforge", text)
