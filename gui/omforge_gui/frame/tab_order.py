"""Tab follows the order of reading. Qt's own is the order of building, and much here is built late."""

from collections.abc import Iterator, Sequence

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QScrollArea, QWidget

from omforge_gui import theme


def step_focus(panes: Sequence[QWidget], *, forward: bool) -> bool:
    order = [widget for pane in panes for widget in _as_read(pane)]
    focused = QApplication.focusWidget()
    while focused and focused not in order:
        focused = focused.parentWidget()
    start = order.index(focused) if focused else -1
    others = order[start + 1 :] + order[: max(start, 0)]
    return _focus(others if forward else others[::-1], forward=forward)


def step_pane(panes: Sequence[QWidget]) -> None:
    focused = QApplication.focusWidget()
    start = next((index for index, pane in enumerate(panes) if focused and pane.isAncestorOf(focused)), -1)
    _focus([widget for pane in (*panes[start + 1 :], *panes) for widget in _as_read(pane)], forward=True)


def _focus(widgets: Sequence[QWidget], *, forward: bool) -> bool:
    for widget in widgets:
        if widget.isEnabled() and widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
            widget.setFocus(Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason)
            _scroll_to(widget)
            return True
    return False


def _scroll_to(widget: QWidget) -> None:
    """A scrolling area follows the focus by itself only from one of its own widgets to the next."""
    area = widget.parentWidget()
    while area and not isinstance(area, QScrollArea):
        area = area.parentWidget()
    if isinstance(area, QScrollArea):
        area.ensureWidgetVisible(widget)


def _as_read(pane: QWidget) -> Iterator[QWidget]:
    """Line by line. A scrolling area stands where its frame is, with all that it holds."""
    placed = sorted(((part.mapTo(pane, QPoint()), part) for part in _parts(pane)), key=lambda p: p[0].y())
    if pane.isVisible() and not pane.focusProxy():
        yield pane
    while placed:
        line = [pair for pair in placed if pair[0].y() <= placed[0][0].y() + theme.SNUG]
        del placed[: len(line)]
        for _, part in sorted(line, key=lambda pair: pair[0].x()):
            yield from _as_read(part) if isinstance(part, QScrollArea) else (part,)


def _parts(owner: QWidget) -> Iterator[QWidget]:
    """Those that can have the focus. A table's editors belong to the table."""
    for child in owner.children():
        if isinstance(child, QWidget) and child.isVisible() and not child.isWindow():
            if isinstance(child, QScrollArea) or (
                child.focusPolicy() != Qt.FocusPolicy.NoFocus and not child.focusProxy()
            ):
                yield child
            if not isinstance(child, QAbstractScrollArea):
                yield from _parts(child)
