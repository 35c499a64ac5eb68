"""What the settings and their side files ask of the compiler, in the prepared model's names."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from omforge.chips.registry import plain_dtype
from omforge.chips.socs import Chip
from omforge.model.record import RewriteRecord
from omforge.settings.options import Settings
from omforge.settings.precision_modes import precision_mode
from omforge.settings.side_files.given import given_tables


class Dictated(NamedTuple):
    """Port types that the user insists on. The last of each list goes for any further float port."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


class Policy:
    def __init__(self, settings: Settings, chip: Chip, record: RewriteRecord) -> None:
        self.settings, self._chip, self._record = settings, chip, record
        self.mode = precision_mode(settings)
        self.kept_types: set[str] = set()
        self.kept_nodes = set(self._pinned(settings.fp32_nodes))
        self.dictated_types: dict[str, Dictated] = {}
        self.dictated_nodes: dict[str, Dictated] = {}
        self._mix_changes: list[tuple[str, str, str]] = []
        self._switches: dict[tuple[str, str], str] = {}
        for kind, table, _ in given_tables(settings):
            for row in table.rows:
                self._add(kind.option, kind.names_node(row), *row.cells)
        for name in self._pinned(settings.fp16_nodes):
            self.dictated_nodes.setdefault(name, Dictated(("float16",), ("float16",)))

    def _add(self, option: str, is_node: bool, scope: str, name: str, *values: str) -> None:
        names = self._prepared([name]) if is_node else [name]
        if option == "keep_dtype":
            (self.kept_nodes if is_node else self.kept_types).update(names)
        elif option == "customize_dtypes":
            ports = Dictated(*(tuple(map(plain_dtype, filter(None, cell.split(",")))) for cell in values))
            for each in names:
                (self.dictated_nodes if is_node else self.dictated_types).setdefault(each, ports)
        elif option == "modify_mixlist":
            self._mix_changes.append((name, scope.removesuffix("-list"), values[0]))
        elif option == "fusion_switch_config_file_path":
            self._switches[scope, name] = values[0]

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

    def _prepared(self, source_names: Iterable[str]) -> Iterator[str]:
        return (name for source in source_names for name in self._record.successors(source))

    def _pinned(self, entries: tuple[str, ...]) -> Iterator[str]:
        scopes = tuple(entry for entry in entries if entry.endswith("/"))
        in_scope = [name for name in self._record.source_nodes if name.startswith(scopes)] if scopes else []
        return self._prepared([*entries, *in_scope])
