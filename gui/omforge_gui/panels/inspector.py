"""What is known of the selected node, or of the model. It is built from plain text, never markup."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QEvent, QMimeData, QPoint, QSize, Qt, QUrl, Signal
from PySide6.QtGui import (
    QFont,
    QFontMetrics,
    QResizeEvent,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextOption,
)
from PySide6.QtWidgets import QApplication, QFrame, QTextBrowser, QWidget

from omforge.views.details import Entry, Link, NodeDetails, Section
from omforge_gui import theme
from omforge_gui.theme import Tone

_WHOLE_TEXT = QTextCharFormat.Property.UserProperty
_GAP = " "
_LABEL_COLUMN = 128


class Inspector(QTextBrowser):
    followed = Signal(object)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._page = NodeDetails("", "")
        self._links: list[Link] = []
        self._written_for = 0
        self.setAccessibleName("Inspector")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setOpenLinks(False)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(theme.NORMAL)
        self.setTabStopDistance(_LABEL_COLUMN)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._show_menu)
        self.anchorClicked.connect(self._follow)

    def show_details(self, details: NodeDetails) -> None:
        if details == self._page:
            return
        same_subject = details.name == self._page.name
        self._page = details
        self._write()
        if not same_subject:
            self.verticalScrollBar().setValue(0)

    def show_placeholder(self, text: str) -> None:
        self.show_details(NodeDetails("", "", text))

    def sizeHint(self) -> QSize:
        return QSize(280, 400)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._room() != self._written_for:
            self._write()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._write()

    def _show_menu(self, at: QPoint) -> None:
        menu = self.createStandardContextMenu()
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addSeparator()
        texts = {"Name": self._page.name} | {part.title: _as_text(part) for part in self._page.sections}
        for title, text in texts.items():
            menu.addAction(
                f"Copy {theme.plain_caption(title)}", partial(QApplication.clipboard().setText, text)
            )
        menu.popup(self.viewport().mapToGlobal(at))

    def createMimeDataFromSelection(self) -> QMimeData:
        data = QMimeData()
        data.setText("".join(self._selected_text()).removesuffix("\n"))
        return data

    def _selected_text(self) -> Iterator[str]:
        """A name that was shortened is copied whole."""
        start, end = self.textCursor().selectionStart(), self.textCursor().selectionEnd()
        block, part = self.document().findBlock(start), QTextCursor(self.document())
        while block.isValid() and block.position() <= end:
            for span in block.textFormats():
                part.setPosition(min(max(block.position() + span.start, start), end))
                part.setPosition(
                    max(min(block.position() + span.start + span.length, end), start),
                    part.MoveMode.KeepAnchor,
                )
                text = part.selection().toPlainText()
                yield span.format.stringProperty(_WHOLE_TEXT) or text if "…" in text else text
            yield "\n"
            block = block.next()

    def _follow(self, url: QUrl) -> None:
        self.followed.emit(self._links[int(url.path())])

    def _room(self) -> int:
        """Counted as if the scroll bar were there, so that its coming does not change the page."""
        return self.width() - self.verticalScrollBar().sizeHint().width() - 2 * theme.NORMAL - 2

    def _write(self) -> None:
        scrolled, page = self.verticalScrollBar().value(), self._page
        self._written_for = self._room()
        self.clear()
        writer = _Writer(QTextCursor(self.document()), self._room())
        if page.title:
            writer.line()
            title = theme.heading_font()
            title.setPointSizeF(title.pointSizeF() * 1.25)
            writer.name(page.title, title)
        if page.name:
            writer.line(theme.TIGHT // 2)
            writer.name(page.name, self.font())
        if page.subtitle:
            writer.line(theme.TIGHT // 2)
            writer.text(page.subtitle, self.font(), Tone.MUTED)
        for section in page.sections:
            writer.line(theme.LOOSE)
            writer.text(section.title, theme.heading_font())
            for entry in section.entries:
                writer.entry(entry, self.font())
        writer.finish()
        self._links = writer.links
        self.verticalScrollBar().setValue(scrolled)


def _as_text(section: Section) -> str:
    lines = []
    for entry in section.entries:
        note = f"({entry.note})" if entry.note and entry.value else entry.note
        parts = (
            entry.name,
            entry.value,
            note,
            ", ".join(link.label for link in entry.links if not link.slot),
        )
        said = " ".join(part for part in parts if part)
        lines.append(f"{entry.label} = {said}" if entry.label else said)
    return "\n".join(lines)


class _Writer:
    def __init__(self, cursor: QTextCursor, room: int) -> None:
        self.links: list[Link] = []
        self._cursor, self._room, self._left = cursor, room, room
        self._monospace = theme.monospace_font()
        cursor.beginEditBlock()

    def finish(self) -> None:
        self._cursor.endEditBlock()

    def entry(self, entry: Entry, font: QFont) -> None:
        """The label, with the name or else a short value beside it, and the rest indented below."""
        indent, above = (theme.NORMAL if entry.label else 0), theme.TIGHT + 2
        value, note = entry.value, entry.note
        if entry.label:
            self.line(above)
            self.name(entry.label, font, Tone.MUTED)
            above = 0
            if entry.name:
                self.text(_GAP, self._monospace)
                self.name(entry.name, font)
            elif self._beside(value, self._monospace, Tone.TEXT):
                value = ""
                note = "" if self._beside(note, font, Tone.MUTED) else note
        for text, face, tone in (
            (value, self._monospace, Tone.TEXT),
            (note, font, Tone.MUTED if indent else Tone.TEXT),
        ):
            for line in text.splitlines():
                self.line(above, indent)
                self.text(line, face, tone)
                above = 0
        for link in entry.links:
            self.line(above, indent)
            self.name(link.label, font, Tone.NOTE, link)
            above = 0

    def line(self, above: int = 0, indent: int = 0) -> None:
        block = QTextBlockFormat()
        block.setTopMargin(above)
        block.setLeftMargin(indent)
        if self._cursor.position():
            self._cursor.insertBlock(block)
        self._left = self._room - indent

    def name(self, text: str, font: QFont, tone: Tone = Tone.TEXT, link: Link | None = None) -> None:
        style = QTextCharFormat()
        shown = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideMiddle, max(self._left, theme.WIDE))
        if shown != text:
            style.setToolTip(theme.tooltip(text))
            style.setProperty(_WHOLE_TEXT, text)
        if link:
            style.setAnchor(True)
            style.setAnchorHref(f"link:{len(self.links)}")
            self.links.append(link)
        self._insert(shown, font, tone, style)

    def text(self, text: str, font: QFont, tone: Tone = Tone.TEXT) -> None:
        self._insert(text, font, tone, QTextCharFormat())

    def _beside(self, text: str, font: QFont, tone: Tone) -> bool:
        """Values line up in a column, unless a long label is in the way."""
        metrics, column = QFontMetrics(font), self._room - _LABEL_COLUMN
        after_gap = self._left - metrics.horizontalAdvance(_GAP)
        gap, room = ("\t", column) if after_gap >= column else (_GAP, after_gap)
        fits = "\n" not in text and metrics.horizontalAdvance(text) <= room
        if text and fits:
            self.text(gap + text, font, tone)
            self._left = room - metrics.horizontalAdvance(text)
        return fits

    def _insert(self, text: str, font: QFont, tone: Tone, style: QTextCharFormat) -> None:
        style.setFont(font)
        style.setForeground(theme.colour(tone))
        self._cursor.insertText(text, style)
        self._left -= QFontMetrics(font).horizontalAdvance(text)
