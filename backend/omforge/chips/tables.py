"""The operator tables of one chip. docs/device-plan.md gives the schema, the sources and their age."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from omforge.chips.registry import Basis, Entry, plain_dtype, ports, signature
from omforge.chips.resources import table_lines
from omforge.chips.socs import Chip, find_chip

# Chip family -> the family whose table it uses, and where that comes from.
_SHIPPED = {
    **{family: (family, Basis.OLD) for family in ("310", "310B", "310P", "910")},
    "910B": ("910B", Basis.VENDOR),
    "910_93": ("910B", Basis.VENDOR),
    "950": ("950", Basis.VENDOR),
}
_BASES = {"2022": Basis.OLD, "vendor": Basis.VENDOR, "inferred": Basis.INFERRED}
_PARTIAL = "950"


@dataclass(frozen=True, kw_only=True)
class DeviceTables:
    """`aicpu` gives the types of an AI CPU kernel's data: none if it is not known to refuse any.

    An operator that `complete` tables lack has no AI Core kernel. `added` has the entries of custom packages
    and of the project, which come before all others and need no plugin.
    """

    chip: Chip
    basis: Basis
    complete: bool
    aicore: Callable[[str], Entry | None]
    aicpu: Callable[[str], tuple[str, ...] | None]
    added: Mapping[str, Entry] = field(default_factory=dict)


class Lowering(NamedTuple):
    """Vendor operators in the order in which they are tried. The first need their parameters constant."""

    with_constants: tuple[str, ...]
    otherwise: tuple[str, ...]


def shipped_tables(soc_version: str) -> DeviceTables:
    chip = find_chip(soc_version)
    family, basis = _SHIPPED.get(chip.family, (None, Basis.INFERRED))
    return DeviceTables(
        chip=chip,
        basis=basis,
        complete=family not in (None, _PARTIAL),
        aicore=partial(_aicore_entry, family),
        aicpu=_aicpu_types,
    )


@cache
def lowering(operator: str) -> Lowering | None:
    """By ONNX type, or by "type/case" where its attributes or ranks decide."""
    cells = _rows("lowering").get(operator)
    return None if cells is None else Lowering(*(tuple(cell.split()) for cell in cells))


@cache
def _aicore_entry(family: str | None, op: str) -> Entry | None:
    if family is None or (cells := _rows(f"aicore-{family}").get(op)) is None:
        return None
    pattern, heavy, mix, basis, seen, groups = cells
    signatures = []
    for group in groups.split(";"):
        types, _, formats = group.partition("=")
        layouts = [ports(row) for row in formats.split("|") if row]
        signatures += [signature(op, ports(row), layouts) for row in types.split()]
    return Entry(
        op=op,
        signatures=tuple(signatures),
        basis=_BASES[basis],
        pattern=pattern,
        heavy=bool(heavy),
        mix=mix,
        seen=tuple(map(plain_dtype, seen.split())),
    )


def _aicpu_types(op: str) -> tuple[str, ...] | None:
    cells = _rows("aicpu").get(op)
    return None if cells is None else tuple(map(plain_dtype, cells[0].split()))


@cache
def _rows(table: str) -> dict[str, list[str]]:
    rows = (line.split("\t") for line in table_lines(f"device/{table}.tsv")[1:])
    return {cells[0]: cells[1:] for cells in rows}
