"""The chips that a model can be built for."""

import csv
from dataclasses import dataclass
from functools import cache

from omforge.chips.resources import table_lines

# Chip family -> the product line, by which the vendor's manual says what is supported.
_PRODUCTS = {
    "310": "310",
    "310B": "310B",
    "310P": "310P",
    "910": "910",
    "910B": "A2",
    "910_93": "A3",
    "950": "950",
    "035": "IPV350",
}
_FIGURES = ("ai_cores", "vector_cores", "mhz", "l2_bytes", "memory_bytes", "bandwidth_gbs")
PRODUCT_TITLES = {
    "310": "Ascend 310",
    "310B": "Atlas 200I/500 A2",
    "310P": "Atlas inference series",
    "910": "Atlas training series",
    "A2": "Atlas A2",
    "A3": "Atlas A3",
    "950": "Ascend 950",
    "IPV350": "IPV350",
}


@dataclass(frozen=True)
class Chip:
    """Figures are None where the vendor publishes none."""

    name: str
    family: str
    ai_cores: int | None
    vector_cores: int | None
    bf16: bool
    mhz: int | None
    l2_bytes: int | None
    memory_bytes: int | None
    bandwidth_gbs: int | None

    @property
    def product(self) -> str:
        return _PRODUCTS[self.family]

    @property
    def max_gears(self) -> int:
        return 256 if self.product == "950" else 100

    @property
    def float32_cube(self) -> bool:
        """Whether the matrix unit computes in float32."""
        return self.family in ("310B", "910B", "910_93", "950")

    @property
    def split_cores(self) -> bool:
        """Whether matrix and vector units are cores of their own, with no buffer in common."""
        return self.family in ("910B", "910_93", "950")

    @property
    def saturates(self) -> bool:
        """Whether overflow gives the largest finite value by default, and not infinity."""
        return not self.split_cores

    def is_among(self, products: tuple[str, ...] | None) -> bool:
        """Whether a feature of these product lines (None: of all) exists on this chip."""
        # The manual no longer lists the first Ascend 310, so it is judged as its successor.
        return products is None or ("310P" if self.product == "310" else self.product) in products


@cache
def all_chips() -> dict[str, Chip]:
    return {
        row["name"]: Chip(
            name=row["name"],
            family=row["family"],
            bf16=row["bf16"] == "1",
            **{figure: int(row[figure]) if row[figure] else None for figure in _FIGURES},
        )
        for row in csv.DictReader(table_lines("chips.csv"))
    }


def find_chip(name: str) -> Chip:
    """Only a whole name matches: Ascend910B and Ascend910B1 are different generations."""
    return all_chips()[name]
