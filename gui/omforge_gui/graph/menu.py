"""The menu of a node, of a block, or of the graph where nothing is selected."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QInputDialog, QLabel, QMenu

from omforge.diagnostics import Remedy
from omforge.settings.options import Settings
from omforge.views.scene import Form, shown_name
from omforge.views.viewer import Move, Sight, Trace
from omforge_gui import theme
from omforge_gui.graph.edits import override, switches_for
from omforge_gui.graph.view import GraphView


class GraphMenu(QMenu):
    def __init__(self, view: GraphView, sight: Sight, settings: Settings, apply: Callable[[Remedy], object]):
        super().__init__(view)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._view, self._settings, self._apply = view, settings, apply
        if sight.box:
            self._add_selection(sight, sight.box.form)
            self._add_edits(sight)
            self.addSeparator()
        self.addAction("Op&en Every Block\tE", partial(view.open_all, True))
        self.addAction("Open Every Block, &Shapes Too\tShift+E", partial(view.open_all, True, side_work=True))
        self.addAction("&Close Every Block\tC", partial(view.open_all, False))
        self._add_switch("&Horizontal\tH", sight.look.horizontal, view.turn)

    def _add_selection(self, sight: Sight, form: Form) -> None:
        view = self._view
        if form != Form.NODE:
            verb = "Close" if form == Form.OPEN else "Open"
            self.addAction(f"{verb} &Block\tEnter", partial(view.ask, move=Move.TOGGLE))
            self.addAction(f"{verb} All Inside It\tShift+Enter", partial(view.ask, move=Move.TOGGLE_DEEP))
        for label, trace in (
            ("Trace &Upstream\tU", Trace.UPSTREAM),
            ("Trace &Downstream\tD", Trace.DOWNSTREAM),
        ):
            self._add_switch(label, sight.look.trace is trace, partial(view.trace, trace))
        self.addAction(
            "Copy &Name", partial(QApplication.clipboard().setText, shown_name(sight.look.selection))
        )

    def _add_edits(self, sight: Sight) -> None:
        self.addSeparator()
        for remedy, on in switches_for(sight.subject, self._settings):
            self._add_switch(remedy.label, on, partial(self._apply, remedy))
        if sight.subject.attributes:
            attributes = self.addMenu("Override &Attribute")
            for name, value in sight.subject.attributes.items():
                asking = partial(self._ask_override, sight.subject.nodes[0], name, value)
                attributes.addAction(f"{theme.plain_caption(name)}…", asking)

    def _add_switch(self, label: str, on: bool, action: Callable[[], object]) -> None:
        switch = self.addAction(label)
        switch.setCheckable(True)
        switch.setChecked(on)
        switch.triggered.connect(lambda: action())

    def _ask_override(self, node: str, name: str, value: str) -> None:
        settings, apply = self._settings, self._apply
        dialog = QInputDialog(self._view)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Override Attribute")
        said = f"{name} of {node}\nThe model has {value[:80]}. Leave it empty to keep that."
        dialog.setLabelText(said.replace("&", "&&"))
        for label in dialog.findChildren(QLabel):
            label.setTextFormat(Qt.TextFormat.PlainText)
        dialog.setTextValue(settings.node_attributes.get(node, {}).get(name, value.strip("[]'")))
        dialog.textValueSelected.connect(lambda text: apply(override(node, name, text, settings)))
        dialog.open()
