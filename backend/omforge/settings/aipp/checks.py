"""The rules that an AIPP file must keep. atc finds most breaches only late in a compile."""

from collections.abc import Iterator

from omforge.diagnostics import Severity
from omforge.settings.aipp import fields
from omforge.settings.aipp.config import Block, Config
from omforge.settings.aipp.fields import FIELDS
from omforge.settings.aipp.read import wrong_value
from omforge.settings.aipp.target import Target
from omforge.settings.aipp.target_checks import check_against_target, fault
from omforge.settings.aipp.write import spelled
from omforge.settings.side_files.text import Finding
from omforge.settings.typed_text import listing

_DYNAMIC_FIELDS = ("aipp_mode", "related_input_rank", "related_input_name", "max_src_image_size")
_SWITCHED = {
    "crop": fields.CROP_START + fields.CROP_SIZE,
    "padding": fields.PADDING,
    "csc_switch": fields.MATRIX,
}


def check_config(config: Config, target: Target) -> list[Finding]:
    findings = list(_check_blocks_agree(config.blocks))
    for block in config.blocks:
        # The other rules would only repeat a missing or impossible value in other words.
        if faults := [*_check_required(block), *_check_ranges(block)]:
            findings += faults
            continue
        findings += _check_unsupported(block)
        if block.static:
            findings += _check_geometry(block)
            findings += _check_colour(block, target)
            findings += _check_normalisation(block)
        findings += _check_idle_fields(block)
        findings += check_against_target(block, target)
    return findings


def _check_blocks_agree(blocks: tuple[Block, ...]) -> Iterator[Finding]:
    if not blocks:
        yield Finding("aipp.empty", "There is no aipp_op block.", "Add one, or clear the option.")
    inputs = set()
    for block in blocks:
        if {block["aipp_mode"], blocks[0]["aipp_mode"]} == {fields.STATIC, fields.DYNAMIC}:
            summary = "Static and dynamic AIPP cannot be mixed in one model."
            yield fault(block, "aipp_mode", "mixed-modes", summary, "Give every block the same mode.")
        name = block["related_input_name"]
        if bool(name) != bool(blocks[0]["related_input_name"]):
            summary = "Some blocks choose their input by name and some by rank."
            yield fault(block, "related_input_name", "input", summary, "Use related_input_rank in all.")
        if (name or block.rank) in inputs:
            summary = f"An earlier block is for input {name or block.rank} too."
            yield fault(block, "related_input_rank", "input", summary, "Give each block its own input.")
        inputs.add(name or block.rank)


def _check_required(block: Block) -> Iterator[Finding]:
    needed = {fields.STATIC: "input_format", fields.DYNAMIC: "max_src_image_size", "": "aipp_mode"}
    name = needed[str(block["aipp_mode"])]
    if not block[name]:
        allowed = FIELDS[name].allowed if FIELDS[name].choices else "the bytes of a whole batch, above 0"
        yield fault(block, name, "missing", f"{name} is not set.", f"Allowed: {allowed}.")


def _check_ranges(block: Block) -> Iterator[Finding]:
    for name, value in block.values.items():
        spec = FIELDS[name]
        if not isinstance(value, str) and not spec.low <= value <= spec.high:
            yield wrong_value(spec, spelled(name, value), block.line(name))
    if block["src_image_size_w"] == 1:
        summary = "src_image_size_w cannot be '1'."
        yield fault(block, "src_image_size_w", "value", summary, "Allowed: 0, or 2 to 4096.")


def _check_unsupported(block: Block) -> Iterator[Finding]:
    if block["resize"]:
        yield fault(block, "resize", "unsupported", "AIPP cannot resize.", "Resize on the host instead.")
    for name, value in block.values.items():
        if value and not FIELDS[name].supported and name != "resize":
            summary = f"{name} is not supported by any chip."
            yield fault(block, name, "unsupported", summary, "Remove it.", Severity.WARNING)


def _check_geometry(block: Block) -> Iterator[Finding]:
    for size, start, extent in zip(fields.SOURCE_SIZE, fields.CROP_START, fields.CROP_SIZE, strict=True):
        source, offset, length = block.integers((size, start, extent))
        if not source and (block.crop or block.padding):
            yield fault(block, size, "size", f"Crop and padding need {size}.", "Give the image's real size.")
        elif block.crop and block.padding and not length:
            yield fault(
                block, extent, "size", f"With padding, {extent} cannot be 0.", "Give the crop's size."
            )
        elif block.crop and offset + max(length, 1) > source:
            summary = f"The crop leaves the image: {start} {offset} + {extent} {length}, of {source}."
            yield fault(block, start, "crop", summary, "Move the crop or make it smaller.")
        if block["input_format"] == fields.YUV420SP:
            for name in (size, start) if block.crop else (size,):
                if int(block[name]) % 2:
                    summary = f"{name} is {block[name]}, but YUV420SP keeps its colours in 2×2 blocks."
                    yield fault(block, name, "odd", summary, "Use an even number.")


def _check_colour(block: Block, target: Target) -> Iterator[Finding]:
    # Only the 950's kernel is open to read, and it refuses these two.
    severity = Severity.ERROR if target.product == "950" else Severity.WARNING
    if block["ax_swap_switch"] and block["input_format"] != fields.XRGB8888:
        summary = f"ax_swap_switch applies to {fields.XRGB8888} only."
        yield fault(block, "ax_swap_switch", "colour", summary, "Turn it off.", severity)
    if not block["csc_switch"]:
        return
    omitted = [name for name in block.conversion_fields if name not in block.values]
    if block["input_format"] == fields.YUV400:
        summary = f"{fields.YUV400} has no colours to convert."
        yield fault(block, "csc_switch", "colour", summary, "Turn csc_switch off.", severity)
    elif omitted:
        default = "YUV to BGR" if block.from_yuv else "RGB to YUV"
        summary = f"Without {listing(omitted, 3)}, atc takes those of BT.601 limited, {default}."
        fix = "Write all nine coefficients and three biases, zeros included."
        yield fault(block, "csc_switch", "default-matrix", summary, fix, Severity.WARNING)


def _check_normalisation(block: Block) -> Iterator[Finding]:
    for name, offset, scale in zip(fields.VAR_RECI, block.offsets, block.scales, strict=False):
        if abs(scale) <= 2**-25:
            summary = f"{name} is 0 in float16, which blanks the channel."
        elif offset and abs(scale) > 2:
            summary = f"{name} multiplies pixels by {scale:g}, which is rarely meant."
        else:
            continue
        fix = "It is 1/std, and both mean and std are in pixel values: 0 to 255, not 0 to 1."
        yield fault(block, name, "normalisation", summary, fix, Severity.WARNING)
        return


def _check_idle_fields(block: Block) -> Iterator[Finding]:
    stated = [name for name, value in block.values.items() if value != FIELDS[name].default]
    if not block.static:
        if idle := [name for name in stated if name not in _DYNAMIC_FIELDS]:
            summary = f"Dynamic AIPP ignores {', '.join(idle)}."
            fix = "Set them in the application, with aclmdlSetInputAIPP."
            yield fault(block, idle[0], "no-effect", summary, fix, Severity.WARNING)
        return
    for switch, names in _SWITCHED.items():
        if not block[switch] and (idle := [name for name in stated if name in names]):
            summary = f"{switch} is off, so atc ignores {', '.join(idle)}."
            fix = f"Write {switch}: true, or remove them."
            yield fault(block, idle[0], "no-effect", summary, fix, Severity.NOTE)
