"""Writes options.md from the declaration of the options: python docs/generate_options.py"""

from pathlib import Path

from omforge.chips.socs import PRODUCT_TITLES, all_chips
from omforge.settings.declaration import Group, Option
from omforge.settings.fusions import FUSION_PARAMETERS
from omforge.settings.kinds.base import MAX_ENTRIES, MAX_TEXT
from omforge.settings.kinds.lists import MAX_KEYS
from omforge.settings.kinds.scalars import Choice
from omforge.settings.kinds.sizes import MAX_GEARS
from omforge.settings.options import OPTIONS
from omforge.settings.rules.dependencies import CONFLICTS, NEEDS
from omforge.settings.shapes import MAX_ELEMENTS, MAX_RANK

PAGE = Path(__file__).with_name("options.md")

INTRODUCTION = f"""\
# Options

<!-- Written by generate_options.py from backend/omforge/settings/groups/. Edit those, and run it. -->

An option has one name everywhere: `precision_mode` in a project file and in `Settings`, and
`--precision-mode` in the shell. Searching the window's form finds it by that name, by its label, or by its
name in `atc` or MindSpore Lite. Values are written as in `atc`. Blanks, full-width punctuation, a trailing
separator and the case of a listed value do not matter. A name from the model is taken as typed if it has
letters outside ASCII, or full-width brackets or dashes.

{{groups}}

## Shapes

| You want | Set |
|---|---|
| One fixed shape | `--input-shape "x:1,3,224,224"` |
| Several batch sizes | `--input-shape "x:-1,3,224,224" --dynamic-batch-size 1,4,8` |
| Several image sizes | `--input-shape "x:1,3,-1,-1" --dynamic-image-size "416,416;832,832"` |
| Several sets of any sizes | `--input-shape "ids:-1,-1" --dynamic-dims "1,128;4,256"` |
| Any size within bounds | `--input-shape "ids:1~8,1~512"` |
| Any size | `--input-shape "ids:1,-1"` |

An input that you leave out keeps the model's shape. A size that the model leaves open is filled in only in
these cases, and is otherwise asked for:

- It has the same name in the model as a size that you gave, and takes that value, range or gear.
- Batch or image size gears set it.
- It is a batch, and becomes 1, with a note. A size is a batch if its name has "batch" in it. Failing any
  such name, it is one if it stands only on the first axis, of an input with more than one, and is not named
  like a length (`seq_len`, `num_boxes`). Once you give another batch than 1, the others are asked for.

The model is checked at every gear, and at both ends of a range; a range from 0 is checked from 1. A -1
without gears is checked at two sizes: 1 and 3 for a first axis, 64 and 128 for an image's sides, and
otherwise 16 and 48, or the model's own size and twice that. A model that needs more, such as one for raw
audio, is tried at 4 and then 64 times those lengths. A decoder's mask is made as long as its key cache plus
its new tokens.

A model has one kind of gears, or ranges, and never both. Beyond that:

| Kind | Needs |
|---|---|
| Any gears | Two or more, all different. No shape inside the model that depends on the data |
| Batch gears | -1 only as a first size, no scalar input, and a float or dequantised model |
| Image size gears | -1 as exactly the last two of four sizes, and a float or dequantised model |
| Dimension gears | One size for every -1, and no AIPP |
| Ranges, or -1 without gears | No 310B or IPV350 chip. Sizes that the model fixes lie within them |

## Limits

| What | At most |
|---|---|
| Gears | 100, or 256 on Ascend 950. A list of more than {MAX_GEARS} is not read |
| Dimensions of an input | {MAX_RANK} |
| Elements of an input | {MAX_ELEMENTS:,} |
| Keys of an option map | {MAX_KEYS} |
| Entries of any other list or table | {MAX_ENTRIES:,} |
| Characters of a value | {MAX_TEXT:,} |
"""


def table(*rows: tuple[str, ...]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def only_on(products: tuple[str, ...]) -> str:
    return f"Only on {', '.join(products)}."


def describe_values(option: Option) -> str:
    meanings = getattr(option.kind, "values", None)
    if not isinstance(meanings, dict) or not any(meanings.values()):
        return ""
    products = option.kind.products if isinstance(option.kind, Choice) else {}
    aliases = getattr(option.kind, "aliases", {})
    rows = [
        (
            " or ".join(f"`{word}`" for word in (value, *(a for a in aliases if aliases[a] == value))),
            f"{meaning}. {only_on(products[value])}" if value in products else meaning,
        )
        for value, meaning in meanings.items()
    ]
    return table(("Value", "Meaning"), *rows)


def describe(option: Option) -> str:
    atc, values = option.atc, describe_values(option)
    default = option.text(option.default) or (atc and atc.default)
    takes = option.kind.allowed.partition(": ")[0] if option.name == "soc_version" else option.kind.allowed
    clashes = [
        f"`{({rule.option, rule.other} - {option.name}).pop()}`"
        for rule in CONFLICTS
        if option.name in (rule.option, rule.other)
    ]
    facts = [
        not values and f"Takes {takes}.",
        default and f"Default: `{default}`.",
        option.vendor_names and f"Vendor names: {option.vendor_names}.",
        atc and atc.status and f"In atc it is {atc.status}.",
        atc and atc.products and only_on(atc.products),
        clashes and f"Not together with {', '.join(clashes)}.",
        *(f"Needs {need.phrase}." for need in NEEDS if need.option == option.name),
    ]
    text = f"**{option.label}.** {option.help}\n{' '.join(filter(None, facts))}"
    # A pair of tildes would strike out what stands between them.
    parts = [f"### `{option.name}`", text.strip().replace("~", "\\~"), values]
    return "\n\n".join(filter(None, parts))


def render() -> str:
    chips = [
        (product, title, ", ".join(chip.name for chip in all_chips().values() if chip.product == product))
        for product, title in PRODUCT_TITLES.items()
    ]
    parameters = [
        (fusion, f"`{name}`", kind.allowed)
        for fusion, kinds in FUSION_PARAMETERS.items()
        for name, kind in kinds.items()
    ]
    after = {
        "soc_version": table(("Product line", "Sold as", "Chips"), *chips)
        + "\n\nThe vendor's manual no longer lists the first Ascend 310, so it is given the options of 310P.",
        "op_attrs_map": table(("Fusion", "Parameter", "Takes"), *parameters),
    }
    links = " · ".join(f"[{group}](#{group.lower().replace(' ', '-')})" for group in Group)
    parts = [INTRODUCTION.strip().replace("{groups}", links)]
    for group in Group:
        parts.append(f"## {group}")
        for option in OPTIONS.values():
            if option.group is group:
                parts += [describe(option), after.get(option.name, "")]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
