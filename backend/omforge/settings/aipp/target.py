"""What an AIPP file has to fit: the model's inputs as atc will see them, the gears and the chip."""

from dataclasses import dataclass

from omforge.settings.aipp.config import Block
from omforge.settings.input_shapes import InputShapes
from omforge.settings.model_summary import ModelSummary, Port
from omforge.settings.options import Settings
from omforge.settings.rules.chip import chip_of


@dataclass(frozen=True)
class Input:
    """In `shape`, None is a size that varies or is not known. `ranged` varies with no gears."""

    name: str
    dtype: str = "float32"
    shape: tuple[int | None, ...] | None = None
    ranged: bool = False
    largest_batch: int = 1
    fed_as_fp16: bool = False

    @property
    def size(self) -> tuple[int, int] | None:
        """Width and height."""
        match self.shape:
            case (_, _, int(height), int(width)):
                return width, height
        return None


@dataclass(frozen=True)
class Target:
    """`inputs` is None without a model, and leaves out those with a fixed value, which atc never sees."""

    inputs: tuple[Input, ...] | None = None
    product: str | None = None
    image_gears: bool = False
    small_channel: bool = False

    def input_of(self, block: Block) -> Input | None:
        inputs = self.inputs or ()
        if name := block["related_input_name"]:
            return next((candidate for candidate in inputs if candidate.name == name), None)
        return inputs[block.rank] if 0 <= block.rank < len(inputs) else None


def target_of(settings: Settings, summary: ModelSummary | None, shapes: InputShapes | None) -> Target:
    chip = chip_of(settings)
    inputs = None
    if summary:
        fed = [port for port in summary.inputs if port.name not in settings.input_values]
        inputs = tuple(_input(port, settings, shapes) for port in fed)
    return Target(
        inputs=inputs,
        product=chip.product if chip else None,
        image_gears=bool(settings.dynamic_image_size),
        small_channel=bool(settings.enable_small_channel),
    )


def _input(port: Port, settings: Settings, shapes: InputShapes | None) -> Input:
    declared = shapes.declared[port.name] if shapes else settings.input_shape.get(port.name, port.shape)
    if declared is None:
        return Input(port.name, port.dtype)
    shape = tuple(size if isinstance(size, int) and size > 0 else None for size in declared)
    batches = [case.shapes[port.name][0] for case in shapes.cases] if shapes and shape else []
    return Input(
        name=port.name,
        dtype=port.dtype,
        shape=shape,
        ranged=shapes is not None and not shapes.geared and None in shape,
        largest_batch=max(batches, default=1) if len(shape) == 4 else 1,
        fed_as_fp16=port.name in settings.input_fp16_nodes,
    )
