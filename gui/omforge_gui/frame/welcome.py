"""The empty window: how to begin, and what was open before."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QLabel, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from omforge_gui import theme
from omforge_gui.session.files import is_project
from omforge_gui.widgets.buttons import ActionButton, PrimaryButton

_WIDTH = 560
_EMBLEM_SIDE = 48
_PATH = Qt.ItemDataRole.UserRole


class Welcome(QWidget):
    file_chosen = Signal(object)

    def __init__(self, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        emblem = QLabel()
        emblem.setPixmap(self.windowIcon().pixmap(_EMBLEM_SIDE))
        title = theme.Label("Take an ONNX model to an Ascend NPU")
        title.setFont(theme.heading_font(large=True))
        hint = (
            "Drop a model here, then choose the chip. "
            "A project, a MindSpore Lite config or a script with an atc command can be dropped too."
        )
        buttons = QHBoxLayout()
        buttons.addWidget(opening := PrimaryButton(actions["open"], "folder-open-outline"))
        self.setFocusProxy(opening)
        buttons.addWidget(ActionButton(actions["example"]))
        buttons.addWidget(ActionButton(actions["paste"]))
        buttons.addStretch()
        self._recent_title = theme.Label("Recent")
        self._recent_title.setFont(theme.heading_font())
        self.recent = QTreeWidget(columnCount=2)
        self.recent.setRootIsDecorated(False)
        self.recent.setHeaderHidden(True)
        self.recent.setAccessibleName("Recent files")
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setColumnWidth(0, _WIDTH * 2 // 5)
        self.recent.setUniformRowHeights(True)
        self.recent.itemActivated.connect(lambda item: self.file_chosen.emit(Path(item.data(0, _PATH))))

        card = QWidget()
        card.setFixedWidth(_WIDTH)
        column = QVBoxLayout(card)
        column.setSpacing(theme.SNUG)
        column.addWidget(emblem)
        column.addWidget(title)
        column.addWidget(theme.Label(hint, theme.Tone.MUTED, wrap=True))
        column.addSpacing(theme.SNUG)
        column.addLayout(buttons)
        column.addSpacing(theme.LOOSE)
        column.addWidget(self._recent_title)
        column.addWidget(self.recent)
        column.addStretch(3)
        column.insertStretch(0, 2)
        QHBoxLayout(self).addWidget(card)

    def show_recent(self, files: Sequence[Path]) -> None:
        self._recent_title.setVisible(bool(files))
        self.recent.setVisible(bool(files))
        self.recent.clear()
        for file in files:
            item = QTreeWidgetItem(self.recent, [theme.one_line(file.name), theme.one_line(str(file.parent))])
            item.setData(0, _PATH, str(file))
            item.setIcon(0, theme.icon("file-cog-outline" if is_project(file) else "graph-outline"))
            for column in (0, 1):
                item.setToolTip(column, theme.tooltip(str(file)))
