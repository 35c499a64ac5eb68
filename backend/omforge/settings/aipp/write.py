"""Writes AIPP text: one field to a line, in a fixed order."""

import json
from collections.abc import Iterator

from omforge.settings.aipp.config import CLOSING, OPENING, Block, Config
from omforge.settings.aipp.fields import FIELDS, Value
from omforge.settings.side_files.text import comment_lines


def normalised(config: Config) -> Config:
    """The same meaning, with the colour conversion spelled out and no comments or idle unsupported fields."""
    blocks = []
    for block in config.blocks:
        implied = block.conversion_fields if block.static and block["csc_switch"] else ()
        stated = block.updated({name: block[name] for name in implied}).values
        blocks.append(Block({name: value for name, value in stated.items() if not _idle(name, value)}))
    return Config(tuple(blocks))


def _idle(name: str, value: Value) -> bool:
    unused = name in ("resize_output_w", "resize_output_h", "input_edge_idx")
    return unused or (not FIELDS[name].supported and not value)


def spelled(name: str, value: Value) -> str:
    if isinstance(value, str):
        return value if FIELDS[name].choices else json.dumps(value, ensure_ascii=False)
    return str(value).lower()


def write_config(config: Config) -> str:
    parts = [list(_block_lines(block)) for block in config.blocks] + [comment_lines(config.remarks)]
    return "\n".join("".join(f"{line}\n" for line in lines) for lines in parts if lines)


def _block_lines(block: Block) -> Iterator[str]:
    yield from comment_lines(block.comments.get(OPENING, ""))
    yield f"{OPENING} {{"
    for name in FIELDS:
        yield from comment_lines(block.comments.get(name, ""), "  #")
        if name in block.values:
            yield f"  {name}: {spelled(name, block[name])}"
    yield from comment_lines(block.comments.get(CLOSING, ""), "  #")
    yield CLOSING
