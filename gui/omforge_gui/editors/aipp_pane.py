"""The AIPP form: a block for each input that has one, beside the picture that it gives."""

from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QLabel, QVBoxLayout

from omforge.settings.aipp import fields
from omforge.settings.aipp.checks import check_config
from omforge.settings.aipp.config import Block, Config
from omforge.settings.aipp.read import read_config
from omforge.settings.aipp.starting_points import new_block
from omforge.settings.aipp.target import Input, Target
from omforge.settings.aipp.write import write_config
from omforge.settings.side_files.text import Finding, has_errors
from omforge_gui import theme
from omforge_gui.editors.aipp_form import BlockForm
from omforge_gui.editors.aipp_preview import PreviewPanel
from omforge_gui.editors.pane import Pane

# An input's rank, or the name that a block gives to one which the model lacks.
InputKey = int | str

_RANKS_WITHOUT_MODEL = 4


class AippPane(Pane):
    def __init__(self, target: Target) -> None:
        super().__init__()
        self.setWindowTitle("&Form")
        self._target = target
        # Blocks that were turned off or changed to the other mode, for when the user goes back.
        self._set_aside: dict[tuple[InputKey, str], Block] = {}
        images = (rank for rank, port in enumerate(target.inputs or ()) if len(port.shape or ()) == 4)
        rank = next(images, 0)
        self._config = Config((new_block(fields.STATIC, rank, self._port(rank)),))

        self.inputs = QComboBox(
            sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.used = QCheckBox("&Use AIPP")
        self.form, self.preview = BlockForm(), PreviewPanel()
        self.inputs.activated.connect(self._show_input)
        self.used.clicked.connect(self._use_switched)
        self.form.edited.connect(self._replace_block)
        self.form.mode_chosen.connect(self._mode_chosen)
        self._lay_out()

    def _lay_out(self) -> None:
        label = QLabel("&Input")
        label.setBuddy(self.inputs)
        label.setFixedWidth(self.form.label_width)
        chooser = QHBoxLayout()
        chooser.setSpacing(theme.SNUG)
        chooser.addWidget(label)
        chooser.addWidget(self.inputs, 1)
        chooser.addWidget(self.used)
        left = QVBoxLayout()
        left.setSpacing(theme.SNUG)
        left.addLayout(chooser)
        left.addWidget(self.form, 1)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, theme.NORMAL, 0, theme.TIGHT)
        layout.setSpacing(theme.LOOSE)
        layout.addLayout(left)
        layout.addWidget(self.preview, 1)

    def _port(self, key: InputKey) -> Input | None:
        inputs = self._target.inputs or ()
        return inputs[key] if isinstance(key, int) and 0 <= key < len(inputs) else None

    def _key(self, block: Block) -> InputKey:
        if port := self._target.input_of(block):
            return (self._target.inputs or ()).index(port)
        return str(block["related_input_name"]) or block.rank

    def _block(self) -> Block | None:
        key = self.inputs.currentData()
        return next((block for block in self._config.blocks if self._key(block) == key), None)

    def _list_inputs(self) -> None:
        used = [self._key(block) for block in self._config.blocks]
        ranks = range(_RANKS_WITHOUT_MODEL if self._target.inputs is None else len(self._target.inputs))
        shown = self.inputs.currentData()
        self.inputs.clear()
        for key in dict.fromkeys([*ranks, *used]):
            port = self._port(key)
            shape = "×".join(str(size or "?") for size in port.shape or ()) if port else ""
            self.inputs.addItem(f"{key}: {port.name}  {shape}" if port else f"Input {key}", key)
        self.inputs.setCurrentIndex(
            max(self.inputs.findData(shown if shown in used or not used else used[0]), 0)
        )

    def _show_input(self) -> None:
        block, key = self._block(), self.inputs.currentData()
        port = self._port(key)
        self.used.setChecked(block is not None)
        self.form.setEnabled(block is not None)
        self.form.setToolTip("" if block else "Turn on Use AIPP first.")
        self.form.show_block(block or self._fresh_block(fields.STATIC), port)
        findings = check_config(Config((block,)), self._target) if block else []
        self.form.show_findings(findings)
        if block is None:
            self.preview.show_reason("This input is not preprocessed.")
        elif has_errors(findings):
            self.preview.show_reason("Mend the errors to see the picture.")
        elif not block.static:
            self.preview.show_reason("With dynamic AIPP, the application decides the picture.")
        else:
            self.preview.show_block(block, port)

    def _fresh_block(self, mode: str) -> Block:
        key = self.inputs.currentData()
        block = new_block(mode, key if isinstance(key, int) else 0, self._port(key))
        if isinstance(key, str):
            block = block.updated({"related_input_name": key}, without=["related_input_rank"])
        return self._set_aside.get((key, mode), block)

    def _use_switched(self, on: bool) -> None:
        modes = [str(block["aipp_mode"]) for block in self._config.blocks if block["aipp_mode"]]
        self._replace_block(self._fresh_block(modes[0] if modes else fields.STATIC) if on else None)

    def _mode_chosen(self, mode: str) -> None:
        block = self._block()
        if block is not None and not block["aipp_mode"]:
            self._replace_block(block.updated({"aipp_mode": mode}))
        elif block is not None and block["aipp_mode"] != mode:
            fresh = self._fresh_block(mode)
            self._replace_block(replace(fresh, comments=fresh.comments or block.comments))

    def _replace_block(self, new: Block | None) -> None:
        old, blocks = self._block(), self._config.blocks
        if old is not None:
            self._set_aside[self._key(old), str(old["aipp_mode"])] = old
        changed = [new if block is old else block for block in blocks] if old else [*blocks, new]
        # Read back, the blocks know their lines in the new text.
        self._config = read_config(write_config(replace(self._config, blocks=tuple(filter(None, changed)))))
        self._show_input()
        self.edited.emit()

    def load(self, text: str) -> None:
        self._config = read_config(text)
        self._list_inputs()
        self._show_input()

    def text(self) -> str:
        return write_config(self._config)

    def findings(self) -> list[Finding]:
        return check_config(self._config, self._target)

    def can_save(self) -> bool:
        return not has_errors(check_config(self._config, Target()))

    def reveal(self, finding: Finding) -> None:
        for block in self._config.blocks:
            if finding.line in block.lines.values():
                self.inputs.setCurrentIndex(self.inputs.findData(self._key(block)))
        self._show_input()
        self.form.focus_field(finding.field)
