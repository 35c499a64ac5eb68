"""A CANN installation's own tables in place of ours, and those of custom operator packages before both."""

import configparser
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from omforge.chips.registry import ND, Basis, Entry, plain_dtype, signature
from omforge.chips.socs import Chip, find_chip
from omforge.chips.tables import DeviceTables, shipped_tables
from omforge.diagnostics import Diagnostic, Severity

# One operator in an op-info file: section -> key -> text.
Info = dict[str, dict[str, str]]

_BUILT_IN = ("opp/built-in/op_impl", "opp/op_impl/built-in")
_VENDORS = "opp/vendors"
_CUSTOM_AICPU = "op_impl/cpu/config/*.json"
_PATTERNS = {"formatAgnostic": "agnostic", "broadcast": "broadcast", "reduce": "reduce"}
_MIX_LISTS = {"true": "white", "false": "black"}
_PLATFORM_KEYS = {
    "ai_cores": ("SoCInfo", "ai_core_cnt"),
    "vector_cores": ("SoCInfo", "vector_core_cnt"),
    "memory_bytes": ("SoCInfo", "memory_size"),
    "l2_bytes": ("SoCInfo", "l2_size"),
    "mhz": ("AICoreSpec", "cube_freq"),
}


def table_patterns(soc_version: str) -> tuple[str, ...]:
    """Globs, under an installation's home, of every file that is read."""
    chip = find_chip(soc_version)
    return (
        _platform_pattern(chip),
        *(
            f"{root}/{pattern}"
            for root in _BUILT_IN
            for pattern in (_aicore_pattern(chip), "aicpu/*/config/*.json")
        ),
        f"{_VENDORS}/config.ini",
        f"{_VENDORS}/*/op_impl/{_aicore_pattern(chip)}",
        f"{_VENDORS}/*/{_CUSTOM_AICPU}",
    )


def installed_tables(
    soc_version: str, home: Path | None, custom: Sequence[Path] = ()
) -> tuple[DeviceTables, list[Diagnostic]]:
    """Ours stand in for whatever the installation lacks or holds unreadable."""
    tables, reader = shipped_tables(soc_version), _Reader()
    packages = list(custom)
    if home is not None:
        tables = _with_built_in(replace(tables, chip=reader.platform(tables.chip, home)), home, reader)
        packages += reader.vendors(home / _VENDORS)
    added: dict[str, Entry] = {}
    for package in reversed(packages):
        for op, info in reader.operators(package.glob(_CUSTOM_AICPU)).items():
            rows = [signature(op, (dtype, dtype), ()) for dtype in _cpu_types(info)]
            added[op] = Entry(op=op, signatures=tuple(rows), basis=Basis.INSTALLATION, on_cpu=True)
        for op, info in reader.operators(package.glob(f"op_impl/{_aicore_pattern(tables.chip)}")).items():
            added[op] = _entry(op, info, None)
    return replace(tables, added=added), reader.problems


def _platform_pattern(chip: Chip) -> str:
    return f"*-linux/data/platform_config/{chip.name}.ini"


def _aicore_pattern(chip: Chip) -> str:
    folder = f"ascend{chip.family.lower()}"
    return f"ai_core/tbe/config/{folder}/aic-{folder}-ops-info*.json"


def _with_built_in(ours: DeviceTables, home: Path, reader: "_Reader") -> DeviceTables:
    def operators(pattern: str) -> dict[str, Info]:
        # With one file of several unread, its operators would pass for having no kernel.
        before = len(reader.problems)
        found = reader.operators(path for root in _BUILT_IN for path in (home / root).glob(pattern))
        return found if len(reader.problems) == before else {}

    tables = ours
    if aicore := operators(_aicore_pattern(ours.chip)):
        entry = cache(lambda op: _entry(op, aicore[op], ours.aicore(op)) if op in aicore else None)
        tables = replace(tables, basis=Basis.INSTALLATION, complete=True, aicore=entry)
    if aicpu := operators("aicpu/*/config/*.json"):
        tables = replace(
            tables, aicpu=lambda op: _cpu_types(aicpu[op]) or ours.aicpu(op) or () if op in aicpu else None
        )
    return tables


def _cpu_types(info: Info) -> tuple[str, ...]:
    return tuple(plain_dtype(word) for word in info.get("input0", {}).get("type", "").split(",") if word)


def _entry(op: str, info: Info, ours: Entry | None) -> Entry:
    """Where a function in the kernel's source picks the rows, the file has none, and ours are kept."""
    sections = [info[name] for name in ("input0", "input1", "input2", "output0") if name in info]
    stated = info.get("op", {}).get("pattern", "")
    pattern = _PATTERNS.get(stated, "fixed")
    rows: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
    if len(sections) > 1 and all(section.get("dtype") for section in sections):
        dtypes, formats = _columns(sections, "dtype"), _columns(sections, "format")
        for position, row in enumerate(dtypes):
            layouts = rows.setdefault(row, [])
            if pattern == "fixed":
                layouts.append(formats[min(position, len(formats) - 1)])
    signatures = tuple(signature(op, row, layouts) for row, layouts in rows.items())
    if ours and (not rows or stated == "dynamic" or _flag(info, "dynamicFormat") == "true"):
        known = {(row.inputs, row.output) for row in ours.signatures}
        more = tuple(row for row in signatures if (row.inputs, row.output) not in known)
        return replace(ours, signatures=ours.signatures + more, mix=_mix_list(info))
    return Entry(
        op=op,
        signatures=signatures or tuple(signature(op, (dtype, dtype), ()) for dtype in ("f16", "f32")),
        basis=Basis.INSTALLATION if rows else Basis.INFERRED,
        pattern=pattern,
        heavy=_flag(info, "heavyOp") == "true",
        mix=_mix_list(info),
    )


def _flag(info: Info, name: str) -> str:
    return info.get(name, {}).get("flag", "").lower()


def _mix_list(info: Info) -> str:
    return _MIX_LISTS.get(_flag(info, "precision_reduce"), "gray")


def _columns(sections: list[dict[str, str]], key: str) -> list[tuple[str, ...]]:
    """Position k of every port's list is one combination. A shorter list repeats its last word."""
    lists = [[word.strip() for word in (section.get(key) or ND).split(",")] for section in sections]
    return [tuple(words[min(k, len(words) - 1)] for words in lists) for k in range(max(map(len, lists)))]


class _Reader:
    def __init__(self) -> None:
        self.problems: list[Diagnostic] = []

    def operators(self, paths: Iterable[Path]) -> dict[str, Info]:
        found: dict[str, Info] = {}
        for path in sorted(paths):
            with self._reading(path):
                found |= {op: _sections(info) for op, info in _object(json.loads(_text(path))).items()}
        return found

    def platform(self, chip: Chip, home: Path) -> Chip:
        for path in sorted(home.glob(_platform_pattern(chip)))[:1]:
            with self._reading(path):
                ini = configparser.ConfigParser(strict=False, interpolation=None, allow_no_value=True)
                ini.read_string(_text(path))
                stated = {name: int(ini.get(*key, fallback="") or 0) for name, key in _PLATFORM_KEYS.items()}
                chip = replace(chip, **{name: figure for name, figure in stated.items() if figure > 0})  # type: ignore[arg-type]
        return chip

    def vendors(self, folder: Path) -> list[Path]:
        names: list[str] = []
        for path in folder.glob("config.ini"):
            with self._reading(path):
                for key, _, listed in (line.partition("=") for line in _text(path).splitlines()):
                    names += listed.split(",") if key.strip() == "load_priority" else ()
        return [folder / name.strip() for name in names if name.strip()]

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, RecursionError, configparser.Error) as error:
            self.problems.append(
                Diagnostic(
                    severity=Severity.WARNING,
                    code="plan.unreadable-table",
                    summary=f"The device plan does without {path}, which cannot be read.",
                    cause=f"{str(error).splitlines()[0].rstrip('.')}.",
                    fix="Install the package again. Until then the plan rests on omforge's own tables.",
                )
            )


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


def _object(value: object) -> Mapping[str, object]:
    if not isinstance(value, dict):
        raise ValueError("It is not a table of operators")
    return value


def _sections(info: object) -> Info:
    return {
        name: {key: text for key, text in section.items() if isinstance(text, str)}
        for name, section in _object(info).items()
        if isinstance(section, dict)
    }
