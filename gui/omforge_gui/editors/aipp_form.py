"""The controls for one aipp_op block."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QLabel, QWidget

from omforge.settings.aipp import fields, starting_points
from omforge.settings.aipp.colour import CHANNEL_ORDERS, GREY, PIXEL_FORMATS, with_colour
from omforge.settings.aipp.config import Block
from omforge.settings.aipp.matrices import JPEG, STANDARDS
from omforge.settings.aipp.recipe import PRESETS, Recipe, recipe_of, with_recipe
from omforge.settings.aipp.target import Input
from omforge.settings.side_files.text import Finding, worst_first
from omforge_gui import theme
from omforge_gui.editors.number_row import NumberRow
from omforge_gui.editors.pane import ICON_SIZE


def _choice(items: Iterable[tuple[str, str]], placeholder: str = "") -> QComboBox:
    choice = QComboBox(placeholderText=placeholder)
    for text, value in items:
        choice.addItem(text, value)
    return choice


def _numbers(field: str, *captions: str, decimals: int = 0) -> NumberRow:
    return NumberRow(captions, fields.FIELDS[field].low, fields.FIELDS[field].high, decimals)


class BlockForm(QWidget):
    """`edited` carries the block with one thing changed and all else as it was."""

    edited = Signal(object)
    mode_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._block, self._recipe = Block({}), Recipe()
        self._port: Input | None = None
        self._rows: dict[QWidget, tuple[QWidget, QLabel]] = {}
        self._control_of: dict[str, QWidget] = {}
        self._create_controls()
        self._lay_out()
        self._connect()

    def _create_controls(self) -> None:
        self.mode = _choice(
            [
                ("Static: fixed in the compiled model", fields.STATIC),
                ("Dynamic: set by the application for each call", fields.DYNAMIC),
            ]
        )
        self.buffer = _numbers("max_src_image_size", "")
        self.buffer.setToolTip("The most bytes that one batch of images will take.")
        self.buffer.boxes[0].setSuffix(" bytes")
        self.pixels = _choice(
            (f"{name}  ({pixels.input_format})", name) for name, pixels in PIXEL_FORMATS.items()
        )
        self.source_size = _numbers("src_image_size_w", "Width", "Height")
        self.source_size.setToolTip("The size of the images that you send. 0 is the model's own.")
        self.channels = _choice((name, name) for name in CHANNEL_ORDERS)
        self.standard = _choice(
            ((f"{name} range" + " (JPEG)" * (name == JPEG), name) for name in STANDARDS),
            placeholder="The file's own matrix",
        )
        self.crops, self.pads = QCheckBox("&Crop"), QCheckBox("Pa&dding")
        self.crop = _numbers("crop_size_w", "Left", "Top", "Width", "Height")
        sides = "Left", "Right", "Top", "Bottom"
        self.padding = _numbers("left_padding_size", *sides)
        self.padding_value = _numbers("padding_value", "", decimals=6)
        self.preset = _choice(((name, name) for name in PRESETS), placeholder="Custom")
        self.mean = NumberRow("RGB", 0, 510, decimals=6)
        self.std = NumberRow("RGB", -fields.FP16_MAX, fields.FP16_MAX, decimals=6)
        for row in (self.mean, self.std):
            row.setToolTip("The model gets (pixel - mean) / std, with pixels from 0 to 255.")

    def _lay_out(self) -> None:
        conversion = ("csc_switch", *fields.MATRIX, *fields.INPUT_BIAS, *fields.OUTPUT_BIAS)
        groups: list[list[tuple[str | QCheckBox, QWidget, Sequence[str]]]] = [
            [
                ("&Mode", self.mode, ["aipp_mode"]),
                ("&Buffer size", self.buffer, ["max_src_image_size"]),
            ],
            [
                ("&Pixel format", self.pixels, ["input_format", "ax_swap_switch"]),
                ("Image si&ze", self.source_size, fields.SOURCE_SIZE),
                ("Model c&hannels", self.channels, []),
                ("Co&lour standard", self.standard, conversion),
            ],
            [
                (self.crops, self.crop, ["crop", *fields.CROP_START, *fields.CROP_SIZE]),
                (self.pads, self.padding, ["padding", *fields.PADDING]),
                ("Padding &value", self.padding_value, ["padding_value"]),
            ],
            [
                ("&Normalisation", self.preset, []),
                ("M&ean", self.mean, fields.MEAN + fields.MIN),
                ("S&td", self.std, fields.VAR_RECI),
            ],
        ]
        self.grid = grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(theme.SNUG)
        grid.setVerticalSpacing(theme.TIGHT)
        grid.setColumnStretch(1, 1)
        grid.setColumnMinimumWidth(2, ICON_SIZE.width())
        for group in groups:
            for title, control, names in group:
                self._add_row(title, control)
                self._control_of |= dict.fromkeys(names, control)
            grid.setRowMinimumHeight(grid.rowCount(), theme.SNUG)
        grid.setRowStretch(grid.rowCount(), 1)
        # The controls keep their place when dynamic mode hides most of them.
        self.label_width = max(label.sizeHint().width() for label, _ in self._rows.values())
        grid.setColumnMinimumWidth(0, self.label_width)
        grid.setColumnMinimumWidth(1, self.padding.sizeHint().width())

    def _add_row(self, title: str | QCheckBox, control: QWidget) -> None:
        label = title if isinstance(title, QCheckBox) else QLabel(title)
        name, row, mark = label.text().replace("&", ""), self.grid.rowCount(), QLabel()
        for column, widget in enumerate((label, control, mark)):
            self.grid.addWidget(widget, row, column)
        if isinstance(label, QLabel):
            label.setBuddy(control.focusProxy() or control)  # a label passes over what takes no focus itself
        control.setAccessibleName(name)
        for position, box in enumerate(control.boxes if isinstance(control, NumberRow) else [], start=1):
            box.setAccessibleName(f"{name} {position}")
        self._rows[control] = label, mark

    def _connect(self) -> None:
        def on_numbers(row: NumberRow, change: Callable[[tuple[int, ...]], Recipe]) -> None:
            row.edited.connect(lambda numbers: self._apply(change(numbers)))

        self.mode.activated.connect(lambda: self.mode_chosen.emit(self.mode.currentData()))
        self.buffer.edited.connect(
            lambda numbers: self.edited.emit(self._block.updated({"max_src_image_size": numbers[0]}))
        )
        for choice in (self.pixels, self.channels, self.standard):
            choice.activated.connect(self._colour_chosen)
        self.preset.activated.connect(
            lambda: self._apply(starting_points.with_preset(self._recipe, self.preset.currentData()))
        )
        self.crops.clicked.connect(self._crop_switched)
        self.pads.clicked.connect(self._padding_switched)
        on_numbers(self.source_size, lambda size: replace(self._recipe, source_size=size))
        on_numbers(self.crop, lambda crop: replace(self._recipe, crop=crop))
        on_numbers(self.padding, lambda sides: replace(self._recipe, padding=sides))
        on_numbers(self.padding_value, lambda value: replace(self._recipe, padding_value=value[0]))
        on_numbers(self.mean, lambda mean: self._normalised(mean=mean))
        on_numbers(self.std, lambda std: self._normalised(std=std))

    def _normalised(self, **change: tuple[float, ...]) -> Recipe:
        return replace(self._recipe, normalisation=self._recipe.normalisation._replace(**change))

    def _colour_chosen(self) -> None:
        chosen = replace(
            self._recipe.colour,
            pixels=self.pixels.currentData(),
            channels=self.channels.currentData(),
            standard=self.standard.currentData(),
        )
        recipe = starting_points.with_colour_choice(self._recipe, chosen)
        # Choosing what is already shown writes out whatever the file left to atc's defaults.
        self.edited.emit(with_colour(with_recipe(self._block, recipe), recipe.colour))

    def _crop_switched(self, on: bool) -> None:
        recipe = self._recipe
        self._apply(
            starting_points.with_centre_crop(recipe, self._port) if on else replace(recipe, crop=None)
        )

    def _padding_switched(self, on: bool) -> None:
        recipe = self._recipe
        self._apply(
            starting_points.with_even_padding(recipe, self._port) if on else replace(recipe, padding=None)
        )

    def _apply(self, recipe: Recipe) -> None:
        self.edited.emit(with_recipe(self._block, recipe))

    def show_block(self, block: Block, port: Input | None) -> None:
        self._block, self._port = block, port
        self._recipe = recipe = recipe_of(block)
        colour = recipe.colour
        for choice, value in (
            (self.mode, block["aipp_mode"]),
            (self.pixels, colour.pixels),
            (self.channels, colour.channels),
            (self.standard, colour.standard),
            (self.preset, starting_points.preset_of(recipe)),
        ):
            choice.setCurrentIndex(choice.findData(value))
        self.crops.setChecked(recipe.crop is not None)
        self.pads.setChecked(recipe.padding is not None)
        self.buffer.set_values(block.integers(["max_src_image_size"]))
        self.source_size.set_values(recipe.source_size)
        self.crop.set_values(recipe.crop or (0, 0, 0, 0))
        self.padding.set_values(recipe.padding or (0, 0, 0, 0))
        self.padding_value.set_values([recipe.padding_value])
        for row, values in zip((self.mean, self.std), recipe.normalisation, strict=True):
            row.set_captions([""] if colour.channels == GREY else colour.channels)
            row.set_values(values)
        self._show_what_applies()

    def _show_what_applies(self) -> None:
        dynamic, recipe = self._block["aipp_mode"] == fields.DYNAMIC, self._recipe
        for control, companions in self._rows.items():
            for widget in (control, *companions):
                widget.setVisible(control is self.mode or (control is self.buffer) == dynamic)
        unpadded = "Turn padding on first."
        for control, applies, reason in (
            (self.channels, recipe.colour.pixels != GREY, "Grey pixels have one channel."),
            (self.standard, recipe.colour.uses_standard, "Used only between YUV and RGB."),
            (self.crop, recipe.crop is not None, "Turn crop on first."),
            (self.padding, recipe.padding is not None, unpadded),
            (self.padding_value, recipe.padding is not None, unpadded),
        ):
            control.setEnabled(applies)
            control.setToolTip("" if applies else reason)

    def show_findings(self, findings: Sequence[Finding]) -> None:
        for control, (_, mark) in self._rows.items():
            own = [finding for finding in findings if self._control_of.get(finding.field) is control]
            mark.clear()
            mark.setToolTip(theme.tooltip("\n".join(map(str, own))))
            if own:
                mark.setPixmap(theme.status_icon(worst_first(own)[0].severity).pixmap(ICON_SIZE))

    def focus_field(self, field: str) -> None:
        self._control_of.get(field, self.mode).setFocus(Qt.FocusReason.OtherFocusReason)
