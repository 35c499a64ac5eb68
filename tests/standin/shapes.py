"""`--input_shape` and the gear flags, against the model's inputs."""

import re

from tests.standin.flags import GEARS, chip_family
from tests.standin.refusal import Refusal, invalid


def check_shapes(flags, inputs, node_names):
    """`inputs` maps each input to its dimensions, with -1 for an open one. Returns whether any stays open."""
    gear_flag = next((name for name in GEARS if flags.get(name)), None)
    if flags.get("input_shape_range"):
        text = re.sub(r"[\[\]]", "", flags["input_shape_range"])
    else:
        text = flags.get("input_shape", "")
    shapes = _parse(text)
    # atc looks for these anywhere in the text, names included.
    dynamic = not gear_flag and ("-1" in text or "~" in text)
    if gear_flag:
        _check_gears(flags, gear_flag, text, shapes)
    if dynamic and chip_family(flags) == "310B":
        raise invalid("input_shape", text, "This chip has no dynamic shapes.")
    for name in shapes.keys() - inputs.keys():
        if name in node_names:
            raise Refusal("E10017", f"Input Op {name} specified in --input_shape is invalid.")
        raise Refusal("E10016", f"Op name {name} specified in --input_shape is not found in the model.")
    for name, own in inputs.items():
        _check_input(name, own, shapes.get(name), dynamic)
    return dynamic


def _parse(text):
    shapes = {}
    for entry in filter(None, text.split(";")):
        name, colon, dims = entry.rpartition(":")
        sizes = [size.strip() for size in dims.split(",")] if dims else []
        if not colon or not all(re.fullmatch(r"-?\d+|\d+~\d+", size, re.ASCII) for size in sizes):
            raise Refusal("E10002", f"Value {entry} for parameter --input_shape is invalid.")
        if any("~" not in size and size != "-1" and int(size) < 1 for size in sizes):
            raise Refusal("E10011", f"Value {entry} is invalid. Shape values must be positive integers.")
        shapes[name.strip()] = sizes
    return shapes


def _check_input(name, own, given, dynamic):
    if given is None:
        if -1 in own:
            raise invalid("input_shape", "NULL", f"The shapes of inputs contain -1 in the model: {name}.")
        return
    if own and len(own) != len(given):
        raise Refusal("E10049", f"Dimension count {len(given)} of {name} differs from the model's.")
    for fixed, size in zip(own, given, strict=False):
        low, _, high = size.partition("~")
        if dynamic and fixed != -1 and size != "-1" and not int(low) <= fixed <= int(high or low):
            raise Refusal("E10050", f"Dimension {fixed} of {name} is out of the range {size}.")


def _check_gears(flags, flag, text, shapes):
    if not text:
        raise Refusal("E10004", "Value for --input_shape is empty.")
    if "~" in text:
        raise Refusal("E10040", f"--input_shape cannot hold a range together with --{flag}.")
    gears = _gears(flags, flag)
    open_axes = [[axis for axis, size in enumerate(dims) if size == "-1"] for dims in shapes.values()]
    if not any(open_axes):
        raise Refusal("E10031", f"--{flag} is given, but no dimension in --input_shape is -1.")
    if flag == "dynamic_batch_size":
        if not all(shapes.values()):
            raise Refusal("E10012", "--dynamic_batch_size is given, but an input has no dimension.")
        if any(axes not in ([], [0]) for axes in open_axes):
            raise Refusal("E10018", "With --dynamic_batch_size, only the first dimension can be -1.")
    elif flag == "dynamic_image_size":
        ranks = {len(dims) for dims in shapes.values() if "-1" in dims}
        misplaced = any(axes not in ([], [2, 3]) for axes in open_axes)
        if misplaced or ranks != {4} or flags.get("input_format", "NCHW") != "NCHW":
            raise Refusal("E10019", "With --dynamic_image_size, exactly height and width must be -1.")
        if len(gears[0]) != 2:
            raise Refusal("E10020", "Each profile of --dynamic_image_size has two dimensions.")
    elif len(gears[0]) != sum(map(len, open_axes)) or flags.get("input_format") != "ND":
        raise invalid(flag, flags[flag], "It needs format ND and one number for each -1.")


def _gears(flags, flag):
    text = flags[flag]
    separator = "," if flag == "dynamic_batch_size" else ";"
    rows = text.removesuffix(separator).split(separator)
    if not all(re.fullmatch(r"\d+(,\d+)*", row, re.ASCII) for row in rows):
        raise Refusal("E10003", f"Value {text} for parameter --{flag} is invalid. Reason: Digits only.")
    gears = [tuple(map(int, row.split(","))) for row in rows]
    for code, broken, reason in (
        ("E10035", len(gears) < 2, "fewer than 2 profiles"),
        ("E10036", len(gears) > (256 if chip_family(flags) == "950" else 100), "too many profiles"),
        ("E10037", len({len(gear) for gear in gears}) > 1, "profiles of different lengths"),
        ("E10038", any(0 in gear for gear in gears), "a dimension that is not positive"),
        ("E10039", len(set(gears)) < len(gears), "duplicate profiles"),
    ):
        if broken:
            raise Refusal(code, f"--{flag} has {reason}.")
    return gears
