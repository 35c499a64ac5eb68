"""The first view of a scene: its first input, with as much as will go of what lies beside that."""

from PySide6.QtCore import QPointF, QRectF, QSizeF

from omforge.views.scene import Box
from omforge_gui import theme
from omforge_gui.graph.atlas import Atlas, rect_of

_LEAST_ZOOM = 0.75
_UNDER_THE_MAP = 64  # pixels


def home_of(atlas: Atlas, first: Box, pixels: QSizeF) -> tuple[float, QPointF]:
    """The zoom, and the point for the middle of the view. It is worked out as if the flow ran down."""

    def turned(rect: QRectF) -> QRectF:
        return (
            QRectF(rect.topLeft().transposed(), rect.size().transposed()) if atlas.scene.horizontal else rect
        )

    whole, start, view = turned(atlas.whole), turned(rect_of(first)), turned(QRectF(QPointF(), pixels)).size()
    top = max(start.top() - view.height() / 3, 0)
    beside = start
    for box in atlas.boxes_in(turned(QRectF(0, top, whole.width(), view.height() / _LEAST_ZOOM))):
        beside = beside.united(turned(rect_of(box)))
    covered = 0 if atlas.scene.horizontal else _UNDER_THE_MAP
    zoom = min(max((view.width() - covered) / (beside.width() + 2 * theme.WIDE), _LEAST_ZOOM), 1)
    view /= zoom
    slack = max((view.width() - start.width()) / 2 - theme.WIDE - _UNDER_THE_MAP / zoom, 0)
    centre = (whole if whole.width() <= view.width() else beside).center().x()
    hidden = beside.right() + theme.SNUG - (centre + view.width() / 2 - covered / zoom)
    spare = beside.left() - theme.SNUG - (centre - view.width() / 2)
    centre += max(min(hidden, spare), 0)
    centre = min(max(centre, start.center().x() - slack), start.center().x() + slack)
    point = QPointF(centre, top + view.height() / 2)
    return zoom, point.transposed() if atlas.scene.horizontal else point
