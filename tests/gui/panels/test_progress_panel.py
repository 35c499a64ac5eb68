import pytest
from PySide6.QtWidgets import QProgressBar

from omforge.views.progress import ProgressEvent, Stage
from omforge_gui.panels.progress import ProgressPanel
from omforge_gui.session.timeline import Step


@pytest.mark.parametrize(
    ("done", "total", "text"), [(100_000, 200_000, "100,000 of 200,000"), (50_331_648, 141_575_171, "36%")]
)
def test_a_count_fits_its_bar(qtbot, done, total, text):
    qtbot.addWidget(panel := ProgressPanel())
    panel.show_steps([Step(ProgressEvent(Stage.COMPILE, done, total))])
    bar = panel.findChild(QProgressBar)
    assert bar.text() == text
    assert bar.fontMetrics().horizontalAdvance(text) < panel.table.columnWidth(1)
