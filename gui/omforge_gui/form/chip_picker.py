"""The target chip, for the toolbar."""

from typing import Any

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QStandardItem, QStandardItemModel

from omforge.chips.socs import PRODUCT_TITLES, all_chips
from omforge.settings.options import OPTIONS
from omforge_gui import theme
from omforge_gui.form.widgets import ComboBox


class _Chips(QStandardItemModel):
    def match(
        self,
        start: QModelIndex | QPersistentModelIndex,
        role: int,
        value: Any,
        hits: int = 1,
        flags: Qt.MatchFlag = Qt.MatchFlag.MatchStartsWith | Qt.MatchFlag.MatchWrap,
    ) -> list[QModelIndex]:
        """Typing "310P3", as npu-smi spells it, finds Ascend310P3."""
        if flags & Qt.MatchFlag.MatchStartsWith and value[:1].isdigit():
            start, value = self.index(0, 0), f"Ascend{value}"
        return super().match(start, role, value, hits, flags)


class ChipPicker(ComboBox):
    """The chips under their product lines. None is chosen until the user chooses."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        option = OPTIONS["soc_version"]
        self.setAccessibleName(option.label)
        self.setToolTip(theme.tooltip(f"{option.help}\n{option.vendor_names}"))
        self.setPlaceholderText("Choose a chip")
        self.setMinimumContentsLength(14)
        self.setModel(items := _Chips(self))
        self._headings: list[QStandardItem] = []
        for product, title in PRODUCT_TITLES.items():
            heading = QStandardItem(title)
            heading.setEnabled(False)
            heading.setFont(theme.heading_font())
            items.appendRow(heading)
            self._headings.append(heading)
            for chip in all_chips().values():
                if chip.product == product:
                    item = QStandardItem(chip.name)
                    facts = [title, f"{chip.ai_cores or 'unknown'} AI cores", *["bfloat16"] * chip.bf16]
                    item.setToolTip(", ".join(facts))
                    items.appendRow(item)
        self.set_chip(None)
        self.textActivated.connect(self.chosen)

    def showPopup(self) -> None:
        for heading in self._headings:  # they cannot be chosen, but are to be read
            heading.setForeground(theme.colour(theme.Tone.MUTED))
        super().showPopup()

    def set_chip(self, name: str | None) -> None:
        self.setCurrentIndex(self.findText(name) if name else -1)
