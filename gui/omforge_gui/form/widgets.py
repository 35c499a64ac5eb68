"""Qt's own widgets, made fit for a narrow column that scrolls."""

from collections.abc import Sequence
from typing import cast

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QStandardItemModel, QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QCompleter,
    QLayout,
    QLineEdit,
    QSizePolicy,
    QSpinBox,
    QTabBar,
)

from omforge.diagnostics import Severity
from omforge.settings.audience import without_option_names
from omforge_gui import theme

TYPING_PAUSE_MILLISECONDS = 600
COMPLETION_WIDTH = 320
_WIDEST_LIST = 640


class LineEdit(QLineEdit):
    """Says `committed` after a pause in typing, on Enter and on losing the focus."""

    committed = Signal(str)

    def __init__(self, placeholder: str = "") -> None:
        super().__init__(placeholderText=placeholder, maxLength=1_000_000)
        self._pause = QTimer(self, singleShot=True, interval=TYPING_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._paused)
        self.textEdited.connect(self._wait)
        self.editingFinished.connect(self._finish)

    def show_text(self, text: str) -> None:
        """Unless the user is in the middle of typing."""
        if not self._pause.isActive() and text != self.text():
            self.setText(text)

    def complete(self, words: Sequence[str]) -> None:
        completer = QCompleter(list(words), self)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.setCompleter(completer)
        if popup := completer.popup():
            popup.setMinimumWidth(COMPLETION_WIDTH)
            popup.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        completer.activated.connect(self._commit)

    def _wait(self) -> None:
        self._pause.start()

    def _paused(self) -> None:
        completer = self.completer()
        if completer and (popup := completer.popup()) and popup.isVisible():
            self._wait()  # the user is reading the suggestions
        else:
            self._commit()

    def _finish(self) -> None:
        if self._pause.isActive():
            self._commit()

    def _commit(self) -> None:
        self._pause.stop()
        self.committed.emit(self.text())


class ComboBox(QComboBox):
    def __init__(self) -> None:
        super().__init__(minimumContentsLength=8, maxVisibleItems=20)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the wheel scrolls the form

    def showPopup(self) -> None:
        view = self.view()
        widest = max(
            view.sizeHintForIndex(self.model().index(row, 0)).width() for row in range(self.count() or 1)
        )
        view.setMinimumWidth(min(widest + theme.WIDE, _WIDEST_LIST))
        super().showPopup()

    def describe_item(self, index: int, text: str, meaning: str = "", unavailable: str | None = None) -> None:
        item = cast(QStandardItemModel, self.model()).item(index)
        blocked = bool(unavailable) and index != self.currentIndex()
        item.setText(f"{text} – {without_option_names(unavailable or '')}" if blocked else text)
        item.setEnabled(not blocked)
        item.setToolTip(theme.tooltip(meaning))


class SpinBox(QSpinBox):
    def __init__(self, low: int, high: int) -> None:
        super().__init__()
        self.setKeyboardTracking(False)
        self.setRange(low, high)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class TabBar(QTabBar):
    def __init__(self) -> None:
        super().__init__(drawBase=False, usesScrollButtons=False, elideMode=Qt.TextElideMode.ElideRight)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Caption(theme.Label):
    """Wrapped text that never widens the form, and takes no room while it is empty."""

    def __init__(self, text: str = "", tone: theme.Tone | Severity = theme.Tone.MUTED) -> None:
        super().__init__(text, tone, wrap=True)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def setText(self, text: str) -> None:
        super().setText(text)
        if not text or self.parentWidget():
            self.setVisible(bool(text))


def empty_layout(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
