"""The picture that the model will receive. It is worked out off the UI thread."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

from PySide6.QtCore import QRect, QSettings, QSize, Qt, Signal
from PySide6.QtGui import QHideEvent, QImage, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QFileDialog, QFrame, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from omforge.diagnostics import OmforgeError
from omforge.settings.aipp.config import Block
from omforge.settings.aipp.preview import Preview, open_image, preview
from omforge.settings.aipp.target import Input
from omforge_gui import theme

_IMAGE_KEY = "editors/image"
_CAPTION_LINES = 4


class _Picture(QFrame):
    def __init__(self) -> None:
        super().__init__(frameShape=QFrame.Shape.StyledPanel)
        self.image = QImage()
        self.message = theme.Label(tone=theme.Tone.MUTED, wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        QVBoxLayout(self).addWidget(self.message)

    def minimumSizeHint(self) -> QSize:
        return QSize(340, 200)

    def display(self, image: QImage, message: str = "") -> None:
        self.image = image
        self.message.setText(message)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        with QPainter(self) as painter:
            painter.fillRect(room, self.palette().base())
            if not self.image.isNull():
                place = QRect(
                    room.topLeft(), self.image.size().scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio)
                )
                place.moveCenter(room.center())
                # Enlarged, it shows the model's own pixels.
                painter.setRenderHint(
                    QPainter.RenderHint.SmoothPixmapTransform, place.width() < self.image.width()
                )
                painter.drawImage(place, self.image)
        super().paintEvent(event)


class PreviewPanel(QWidget):
    _computed = Signal(int, object)

    def __init__(self) -> None:
        super().__init__()
        remembered = Path(str(QSettings().value(_IMAGE_KEY, "")))
        self._path = remembered if remembered.is_file() else None
        self._subject: tuple[Block, Input | None] | str = ""
        self._revision = 0
        self._open_image = lru_cache(maxsize=1)(open_image)
        self._worker: ThreadPoolExecutor | None = None
        self._computed.connect(self._show_result, Qt.ConnectionType.QueuedConnection)

        heading = theme.Label("What the model receives")
        heading.setFont(theme.heading_font())
        self.choose = QPushButton(theme.icon("image-outline"), "Choose Ima&ge…", autoDefault=False)
        self.choose.clicked.connect(self._choose_image)
        self.picture = _Picture()
        self.picture.setAccessibleName(heading.text())
        self.sizes, self.ranges = theme.ElidedLabel(tone=theme.Tone.MUTED), theme.Label()
        self.ranges.setFont(theme.monospace_font())
        self.ranges.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.ranges.setFixedHeight(_CAPTION_LINES * self.ranges.fontMetrics().lineSpacing() + theme.TIGHT)
        header = QHBoxLayout()
        header.addWidget(heading, 1)
        header.addWidget(self.choose)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(theme.SNUG)
        layout.addLayout(header)
        layout.addWidget(self.picture, 1)
        layout.addWidget(self.sizes)
        layout.addWidget(self.ranges)

    def show_block(self, block: Block, port: Input | None) -> None:
        """The block must be static and pass its checks."""
        self._subject = block, port
        self._refresh()

    def show_reason(self, reason: str) -> None:
        """Says why there is no picture."""
        self._subject = reason
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._worker = self._worker or ThreadPoolExecutor(max_workers=1)
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        """No work may outlive the widget that it reports to."""
        if self._worker:
            self._worker.shutdown(cancel_futures=True)
            self._worker = None

    def _choose_image(self) -> None:
        patterns = "Images (*.png *.jpg *.jpeg *.bmp *.webp *.tif *.tiff);;All files (*)"
        chosen, _ = QFileDialog.getOpenFileName(self, "Choose an Image", str(self._path or ""), patterns)
        if chosen:
            QSettings().setValue(_IMAGE_KEY, chosen)
            self._path = Path(chosen)
            self._open_image.cache_clear()
            self._show_message("Reading the image…")
            self._refresh()

    def _refresh(self) -> None:
        self._revision += 1
        if isinstance(self._subject, str):
            self._show_message(self._subject)
        elif self._path is None:
            self._show_message("Choose an image to see it after AIPP's crop, colours and padding.")
        elif self._worker:
            job = self._worker.submit(self._compute, self._revision, self._path, *self._subject)
            # Asking for the result puts an unforeseen exception in the log.
            job.add_done_callback(lambda done: done.cancelled() or done.result())

    def _compute(self, revision: int, path: Path, block: Block, port: Input | None) -> None:
        if revision != self._revision:
            return
        try:
            self._computed.emit(revision, preview(self._open_image(path), block, port))
        except OmforgeError as error:
            self._computed.emit(revision, str(error))

    def _show_message(self, message: str) -> None:
        self.picture.display(QImage(), message)
        self.sizes.setText("")
        self.ranges.clear()

    def _show_result(self, revision: int, result: Preview | str) -> None:
        if revision != self._revision:
            return
        if isinstance(result, str):
            self._show_message(result)
            return
        height, width, _ = result.picture.shape
        pixels = result.picture.tobytes()
        self.picture.display(QImage(pixels, width, height, 3 * width, QImage.Format.Format_RGB888).copy())
        sizes = "Computed on this computer: {}×{} to {}×{}."
        self.sizes.setText(sizes.format(*result.source_size, width, height))
        lines = [
            f"{name:4}{low:10.3f}{mean:10.3f}{high:10.3f}"
            for name, (low, mean, high) in result.ranges.items()
        ]
        titles = "".join(f"{title:>10}" for title in ("lowest", "mean", "highest"))
        self.ranges.setText("\n".join([f"{'':4}{titles}", *lines]))
