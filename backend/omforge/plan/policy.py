"""What the settings and their side files ask of the compiler, in the prepared model's names."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from omforge.chips.registry import plain_dtype
from omforge.chips.socs import Chip
from omforge.model.record import RewriteRecord
from omforge.settings.options import Settings
from omforge.settings.side_files.kinds import CUSTOMIZE_DTYPES, FUSION_SWITCHES, KEEP_DTYPE, MIX_LIST
from omforge.settings.side_files.load import load_table
from omforge.settings.side_files.table import NODE, Row, SideFile

FP16, ORIGIN, FP32 = "force_fp16", "must_keep_origin_dtype", "force_fp32"
CUBE_FP16, TO_BF16 = "allow_fp32_to_fp16", "allow_fp32_to_bf16"
MIXED_FP16, MIXED_BF16 = "allow_mix_precision", "allow_mix_precision_bf16"
# No table has hifloat8 rows, so those modes are planned as their float16 counterparts.
_SAME_MODE = {
    "fp16": FP16,
    "origin": ORIGIN,
    "cube_fp16in_fp32out": FP32,
    "allow_mix_precision_fp16": MIXED_FP16,
    "mixed_float16": MIXED_FP16,
    "mixed_bfloat16": MIXED_BF16,
    "mixed_hif8": MIXED_FP16,
    "cube_hif8": CUBE_FP16,
}


class Dictated(NamedTuple):
    """Port types that the user insists on. The last of each list goes for any further float port."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


class Policy:
    def __init__(self, settings: Settings, chip: Chip, record: RewriteRecord) -> None:
        self.settings, self._chip, self._record = settings, chip, record
        self.stated_mode = settings.precision_mode_v2 or settings.precision_mode or FP16
        self.mode = _SAME_MODE.get(self.stated_mode, self.stated_mode)

        kept = self._rows(KEEP_DTYPE)
        self.kept_types = {row.name for row in kept if row.scope != NODE}
        self.kept_nodes = set(self._prepared(row.name for row in kept if row.scope == NODE))
        self.kept_nodes.update(self._pinned(settings.fp32_nodes))

        self.dictated_types: dict[str, Dictated] = {}
        self.dictated_nodes: dict[str, Dictated] = {}
        for row in self._rows(CUSTOMIZE_DTYPES):
            ports = Dictated(*(tuple(map(plain_dtype, filter(None, cell.split(",")))) for cell in row.values))
            table = self.dictated_nodes if row.scope == NODE else self.dictated_types
            for name in self._prepared([row.name]) if row.scope == NODE else [row.name]:
                table.setdefault(name, ports)
        for name in self._pinned(settings.fp16_nodes):
            self.dictated_nodes.setdefault(name, Dictated(("float16",), ("float16",)))

        self._mix_changes = [
            (row.name, row.scope.removesuffix("-list"), row.values[0]) for row in self._rows(MIX_LIST)
        ]
        self._switches = {(row.scope, row.name): row.values[0] for row in self._rows(FUSION_SWITCHES)}

    def mix_list(self, names: tuple[str, ...], listed: str) -> str:
        changes = [(colour, action) for name, colour, action in self._mix_changes if name in names]
        added = next((colour for colour, action in changes if action == "to-add"), None)
        return added or ("gray" if (listed, "to-remove") in changes else listed)

    def graph_fusion(self, *passes: str) -> bool:
        return all(self._is_on("GraphFusion", name) for name in passes)

    def buffer_fusion(self, *passes: str) -> bool:
        return self._chip.family != "950" and all(self._is_on("UBFusion", name) for name in passes)

    def _is_on(self, family: str, name: str) -> bool:
        states = [
            self.settings.optimization_switch.get(name),
            *(self._switches.get((scope, key)) for key in (name, "ALL") for scope in (family, "both")),
            "off" if self.settings.oo_level == "O1" else "on",
        ]
        return next(filter(None, states)) != "off"

    def _rows(self, kind: SideFile) -> tuple[Row, ...]:
        path = getattr(self.settings, kind.option)
        return load_table(kind, path)[0].rows if path else ()

    def _prepared(self, source_names: Iterable[str]) -> Iterator[str]:
        return (name for source in source_names for name in self._record.successors(source))

    def _pinned(self, entries: tuple[str, ...]) -> Iterator[str]:
        scopes = tuple(entry for entry in entries if entry.endswith("/"))
        in_scope = [name for name in self._record.source_nodes if name.startswith(scopes)] if scopes else []
        return self._prepared([*entries, *in_scope])
