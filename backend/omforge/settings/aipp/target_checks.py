"""The rules between an AIPP block and the model, the gears and the chip."""

from collections.abc import Iterator

from omforge.diagnostics import Severity
from omforge.settings.aipp import fields
from omforge.settings.aipp.config import Block
from omforge.settings.aipp.target import Input, Target
from omforge.settings.remedies import title
from omforge.settings.side_files.text import Finding

_WIDEST_PADDED = 4096
_WIDEST_PADDED_ON = {"310": 1080, "310P": 1080, "910": 1080}
_INTEGER_RANGES = {"uint8": (0, 255), "int8": (-128, 127)}


def fault(
    block: Block, field: str, code: str, summary: str, fix: str, severity: Severity = Severity.ERROR
) -> Finding:
    return Finding(f"aipp.{code}", summary, fix, block.line(field), severity, field)


def check_against_target(block: Block, target: Target) -> Iterator[Finding]:
    yield from _check_settings(block, target)
    if block.static:
        yield from _check_chip(block, target.product)
    yield from _check_choice_of_input(block, target)
    if model_input := target.input_of(block):
        yield from _check_input(block, model_input)


def _check_settings(block: Block, target: Target) -> Iterator[Finding]:
    if target.small_channel and not block.static:
        summary = f"Dynamic AIPP cannot be used with {title('enable_small_channel')}."
        yield fault(block, "aipp_mode", "small-channel", summary, "Turn that off, or use static AIPP.")
    if target.image_gears and block.static:
        for name in ("crop", "padding", *fields.SOURCE_SIZE):
            if block[name]:
                summary = f"With image-size gears, {name} cannot be set."
                fix = "Each gear sets the size: use no crop, no padding and a source size of 0."
                yield fault(block, name, "image-gears", summary, fix)
                return


def _check_chip(block: Block, product: str | None) -> Iterator[Finding]:
    if product == "950" and block["src_image_size_h"] == 1:
        summary = "Ascend 950 refuses a src_image_size_h of 1."
        yield fault(block, "src_image_size_h", "chip", summary, "Allowed: 0, or 2 to 4096.")
    if not block.padding:
        return
    width, _ = block.output_size((0, 0))
    limit = _WIDEST_PADDED_ON.get(product or "", _WIDEST_PADDED)
    if width > limit:
        summary = f"With padding the image is {width} wide, and the chip's limit is {limit}."
        yield fault(block, "padding", "chip", summary, "Pad on the host instead.")
    elif product == "950" and width > 1080:
        summary = f"With padding the image is {width} wide. Ascend 950's kernel may stop at 1080."
        yield fault(block, "padding", "chip", summary, "If atc refuses, pad on the host.", Severity.WARNING)


def _check_choice_of_input(block: Block, target: Target) -> Iterator[Finding]:
    name = block["related_input_name"]
    if name:
        summary = "related_input_name is meant for Caffe models."
        fix = "Use related_input_rank, which counts the inputs from 0."
        yield fault(block, "related_input_name", "input-by-name", summary, fix, Severity.WARNING)
    if target.inputs is not None and target.input_of(block) is None:
        allowed = ", ".join(f"{rank} ('{port.name}')" for rank, port in enumerate(target.inputs))
        field = "related_input_name" if name else "related_input_rank"
        summary = f"{field} is {block[field]}, and the model has no such input."
        yield fault(block, field, "input", summary, f"Allowed ranks: {allowed or 'none'}.")


def _check_input(block: Block, port: Input) -> Iterator[Finding]:
    if port.fed_as_fp16:
        summary = f"Input '{port.name}' has AIPP and is in {title('input_fp16_nodes')} too."
        yield fault(block, "related_input_rank", "fp16-input", summary, "Take it out of there.")
    if port.shape is None:
        return
    if len(port.shape) not in ((4,) if block.static else (3, 4)):
        summary = f"Input '{port.name}' has {len(port.shape)} dimensions, so it is no batch of images."
        fix = "Set related_input_rank to an input of shape N,C,H,W."
        yield fault(block, "related_input_rank", "not-an-image", summary, fix)
    elif not block.static:
        yield from _check_buffer(block, port)
    elif port.shape[3] in (1, 3) and port.shape[1] not in (1, 3, 4, None):
        summary = f"Input '{port.name}' has its channels last, and AIPP needs an ONNX input to be N,C,H,W."
        fix = "Export the model with channels first, or cut it after its first Transpose."
        yield fault(block, "related_input_rank", "layout", summary, fix)
    else:
        yield from _check_picture(block, port, port.shape[1])
        yield from _check_dtype(block, port)


def _check_buffer(block: Block, port: Input) -> Iterator[Finding]:
    if port.shape is None or port.size is None or port.ranged:
        return
    pixels = port.largest_batch * port.size[0] * port.size[1]
    least = pixels if port.shape[1] == 1 else pixels * 3 // 2
    if int(block["max_src_image_size"]) < least:
        summary = f"max_src_image_size is too small for '{port.name}' at a batch of {port.largest_batch}."
        fix = f"It counts the bytes of the whole batch: at least {least}, and {pixels * 3} for RGB."
        yield fault(block, "max_src_image_size", "buffer", summary, fix, Severity.WARNING)


def _check_picture(block: Block, port: Input, channels: int | None) -> Iterator[Finding]:
    if port.ranged:
        summary = f"Static AIPP cannot feed '{port.name}', whose shape is open or a range."
        yield fault(block, "aipp_mode", "range", summary, "Use a fixed shape, gears or dynamic AIPP.")
    if channels not in (None, block.channel_count):
        summary = f"AIPP gives a {block.channel_count}-channel image, and '{port.name}' takes {channels}."
        fix = "Choose the pixel format and colour conversion to match."
        yield fault(block, "input_format", "channels", summary, fix, Severity.WARNING)
    if port.size is None:
        return
    width, height = port.size
    given = block.output_size(port.size)
    source = block.integers(fields.SOURCE_SIZE)
    implied = [own for stated, own in zip(source, port.size, strict=True) if not stated]
    if given != port.size:
        summary = f"AIPP gives {given[0]}×{given[1]} pixels, and '{port.name}' takes {width}×{height}."
        fix = "AIPP cannot resize: the size after crop and padding must be the model's."
        yield fault(block, "crop_size_w" if block.crop else "src_image_size_w", "size", summary, fix)
    elif block.crop and 0 in block.crop[2:] and not implied:
        if block.crop[0] + width > source[0] or block.crop[1] + height > source[1]:
            summary = f"A crop of the model's size, {width}×{height}, leaves the image."
            yield fault(block, "load_start_pos_w", "crop", summary, "Move it, or use a larger image.")
    elif block["input_format"] == fields.YUV420SP and any(size % 2 for size in implied):
        summary = f"YUV420SP needs an even size, and '{port.name}' takes {width}×{height}."
        yield fault(block, "input_format", "odd", summary, "Crop from an image of even size.")


def _check_dtype(block: Block, port: Input) -> Iterator[Finding]:
    low, high = _INTEGER_RANGES.get(port.dtype, (-fields.FP16_MAX, fields.FP16_MAX))
    if block.padding and not low <= float(block["padding_value"]) <= high:
        summary = f"padding_value {block['padding_value']} does not fit the {port.dtype} of '{port.name}'."
        yield fault(block, "padding_value", "value", summary, f"Allowed: {low} to {high}.")
    if port.dtype == "uint8" and block.normalises:
        summary = f"AIPP does not normalise when it gives uint8, as it does for '{port.name}'."
        fix = "Remove the mean and std, or give the model a float input."
        yield fault(block, "aipp_mode", "no-effect", summary, fix, Severity.WARNING)
