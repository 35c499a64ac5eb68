"""A whole scene as a picture. It needs a Qt application, but no window and no display."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QRect, QRectF, QSize
from PySide6.QtGui import QImage, QImageWriter, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.views.scene import Scene
from omforge_gui.graph.atlas import Atlas
from omforge_gui.graph.inks import Inks
from omforge_gui.graph.painting import Emphasis, paint_scene

_SHARPEST, _LEGIBLE = 2, 0.1
_LONGEST_SIDE = 32_000  # Qt paints no further than 32,767 pixels
_MOST_PIXELS = 64_000_000


def save_image(scene: Scene, path: Path) -> None:
    encoders = {".png": _png, ".svg": _svg}
    if path.suffix.lower() not in encoders:
        summary = f"{path.name} is not the name of a picture that can be saved."
        raise OmforgeError(Diagnostic(code="image.format", summary=summary, fix="End it in .png or .svg."))
    buffer = QBuffer()
    encoders[path.suffix.lower()](scene, QSize(max(scene.width, 1), max(scene.height, 1)), buffer)
    try:
        path.write_bytes(buffer.data().data())
    except OSError as error:
        raise OmforgeError(
            Diagnostic(
                code="image.unwritable",
                summary=f"{path} cannot be written.",
                cause=f"{error.strerror}.",
                fix="Choose a folder that exists and that you may write to.",
            )
        ) from error


def _png(scene: Scene, size: QSize, buffer: QBuffer) -> None:
    width, height = size.width(), size.height()
    zoom = min(_SHARPEST, _LONGEST_SIDE / max(width, height), (_MOST_PIXELS / (width * height)) ** 0.5)
    image = QImage((size * zoom).expandedTo(QSize(1, 1)), QImage.Format.Format_RGB32)
    image.fill(Inks().paper)
    _paint(scene, image, zoom)
    QImageWriter(buffer, b"png").write(image)


def _svg(scene: Scene, size: QSize, buffer: QBuffer) -> None:
    generator = QSvgGenerator()
    generator.setOutputDevice(buffer)
    generator.setSize(size)
    generator.setViewBox(QRect(0, 0, size.width(), size.height()))
    _paint(scene, generator, 1)


def _paint(scene: Scene, device: QPaintDevice, zoom: float) -> None:
    whole = QRectF(0, 0, scene.width, scene.height)
    with QPainter(device) as painter:
        painter.scale(zoom, zoom)
        painter.fillRect(whole, Inks().paper)
        paint_scene(painter, Atlas(scene, complete=zoom >= _LEGIBLE), whole, zoom, Emphasis())
