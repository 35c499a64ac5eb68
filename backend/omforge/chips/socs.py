"""The chips that a model can be built for."""

import csv
import pkgutil
from dataclasses import dataclass
from functools import cache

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
    """Core counts are None where the vendor publishes none."""

    name: str
    family: str
    ai_cores: int | None
    vector_cores: int | None
    bf16: bool

    @property
    def product(self) -> str:
        return _PRODUCTS[self.family]

    @property
    def max_gears(self) -> int:
        return 256 if self.product == "950" else 100

    def is_among(self, products: tuple[str, ...] | None) -> bool:
        """Whether a feature of these product lines (None: of all) exists on this chip."""
        # The manual no longer lists the first Ascend 310, so it is judged as its successor.
        return products is None or ("310P" if self.product == "310" else self.product) in products


@cache
def all_chips() -> dict[str, Chip]:
    table = (pkgutil.get_data("omforge_resources", "chips.csv") or b"").decode("utf-8")
    return {
        row["name"]: Chip(
            name=row["name"],
            family=row["family"],
            ai_cores=int(row["ai_cores"]) if row["ai_cores"] else None,
            vector_cores=int(row["vector_cores"]) if row["vector_cores"] else None,
            bf16=row["bf16"] == "1",
        )
        for row in csv.DictReader(table.splitlines())
    }


def find_chip(name: str) -> Chip:
    """Only a whole name matches: Ascend910B and Ascend910B1 are different generations."""
    return all_chips()[name]
