"""The way back from the names that atc uses to the user's own nodes and gears.

It is stored in the bundle, because a compile has only the bundle to go by.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from omforge.plain_data import read_json

if TYPE_CHECKING:
    from omforge.passes.prepare import Prepared

SOURCE_MAP = "source-map.json"

_GEAR = re.compile(r"_ascend_mbatch_batch_(\d{1,4})")
_BRANCH = re.compile(r".*_[01]_(?:then|else)_branch/")
_WEIGHT_OR_AIPP = re.compile(r"_Initializer_\d+$|_\d+_aipp$")
_EXPANDED = "PartitionedCall_"
_EXPANSION_TAIL = re.compile(r"_[A-Za-z]\w*?_\d+")
_INSERTED = re.compile(r"trans_[A-Z][A-Za-z]*_\d+")
_NEXT_MEMBER = re.compile(rf"{_EXPANDED}|trans_[A-Z]|(?<=\d)(?=[A-Z/])|,\s*")
_WORD = re.compile(r"""[^\s\[\](),;'"]+""")
_CUE = re.compile(r"(?:\b(?:node|op|name)\W{1,3}|\[)$", re.IGNORECASE)
_LONGEST_NAME = 4096


@dataclass(frozen=True)
class SourceMap:
    """`nodes` has each node of the prepared model, with the source nodes whose work it does."""

    nodes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    gears: tuple[str, ...] = ()

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":")) + "\n"

    def sources(self, names: Iterable[str]) -> tuple[str, ...]:
        """The source nodes behind these names of atc's."""
        found = (source for name in names for node in self.prepared(name) for source in self.nodes[node])
        return tuple(dict.fromkeys(found))

    def prepared(self, name: str) -> tuple[str, ...]:
        """The prepared nodes behind one name of atc's: none for what atc inserted, several for a fusion."""
        if name in self.nodes:
            return (name,)
        name = _GEAR.sub("", name[:_LONGEST_NAME])
        if branch := _BRANCH.match(name):
            name = name[branch.end() :]
        if name not in self.nodes and _WEIGHT_OR_AIPP.search(name):
            return ()
        return tuple(dict.fromkeys(self._members(name)))

    def gear(self, name: str) -> str | None:
        """atc copies the graph for each gear, and numbers the copies."""
        index = gear_index(name)
        if index is None:
            return None
        return self.gears[index] if index < len(self.gears) else f"gear number {index + 1}"

    def mentioned(self, text: str) -> list[str]:
        """The names in free text that lead to a node. A plain word counts only where a name is expected."""
        names = []
        for word in _WORD.finditer(text):
            label, colon, rest = word[0].rstrip(".:").partition(":")
            cued = bool(colon and _CUE.fullmatch(label + colon))
            name = rest if cued else label + colon + rest
            cued = cued or bool(_CUE.search(text[max(word.start() - 8, 0) : word.start()]))
            if (cued or not (name.isalpha() or name.isdecimal())) and self.prepared(name):
                names.append(name)
        return names

    def _members(self, name: str) -> Iterator[str]:
        """atc runs the names of fused nodes together, and decorates those that it expands."""
        position = 0
        while position < len(name):
            known = self._node_at(name, position)
            if not known and name.startswith(_EXPANDED, position):
                position += len(_EXPANDED)
                known = self._node_at(name, position)
                # What follows is a type and a counter, which can look like another node's name.
                tail = _EXPANSION_TAIL.match(name, position + len(known))
                position = tail.end() if tail else position + len(known)
            elif known:
                position += len(known)
            elif inserted := _INSERTED.match(name, position):
                position = inserted.end()
            elif name[position] in ", ":
                position += 1
            else:
                following = _NEXT_MEMBER.search(name, position + 1)
                position = following.start() if following else len(name)
            if known:
                yield known

    def _node_at(self, name: str, start: int) -> str:
        """The longest node's name here that does not stop in the middle of a word or number."""
        for node in self._starting(name, start):
            end = start + len(node)
            after = name[end : end + 1]
            if not (after.islower() or after.isdecimal()) or name.startswith("trans_", end):
                return node
            if after.islower() and any(self._starting(name, end)):
                return node
        return ""

    def _starting(self, name: str, start: int) -> Iterator[str]:
        parts = (name[start : start + length] for length in self._lengths if start + length <= len(name))
        return (part for part in parts if part in self.nodes)

    @cached_property
    def _lengths(self) -> list[int]:
        return sorted({len(name) for name in self.nodes if name}, reverse=True)


def gear_index(name: str) -> int | None:
    found = _GEAR.search(name)
    return int(found[1]) if found else None


def source_map_of(prepared: "Prepared") -> SourceMap:
    names = (node.name or "" for node in prepared.model.graph.all_nodes())
    gears = tuple(case.label for case in prepared.shapes.cases) if prepared.shapes.geared else ()
    return SourceMap({name: prepared.record.origins(name) for name in names}, gears)


def read_source_map(bundle: Path) -> SourceMap:
    """Without a usable map, problems still come through, under atc's own names."""
    try:
        return read_json((bundle / SOURCE_MAP).read_bytes(), SourceMap)
    except (OSError, ValueError):
        return SourceMap()
