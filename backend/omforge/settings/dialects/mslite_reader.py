"""Settings from a MindSpore Lite config."""

import json
from pathlib import Path
from typing import Any

from omforge.diagnostics import SettingsError
from omforge.settings.declaration import Option
from omforge.settings.dialects.findings import Findings
from omforge.settings.dialects.mslite import (
    BUILD_SECTION,
    CONTEXT_SECTION,
    FUSION_PATTERN_WORDS,
    INIT_SECTION,
    PARAM_SECTION,
    RUNTIME_FILE_KEYS,
)
from omforge.settings.dialects.mslite_gears import context_gears, context_shape_fault
from omforge.settings.dialects.mslite_lines import Entry, read_sections
from omforge.settings.dialects.paths import with_files
from omforge.settings.dialects.results import Imported
from omforge.settings.dialects.values import evident_spelling, read_value
from omforge.settings.option_maps import ge_key_meant
from omforge.settings.options import BY_GE_KEY, OPTIONS, Settings
from omforge.settings.side_files.text import read_text
from omforge.settings.typed_text import did_you_mean, partition, plain, quote, split, unquoted

_MAPS = {
    option.lite.sections[0]: name for name, option in OPTIONS.items() if option.lite and not option.lite.key
}
_TYPED_KEYS = {option.lite.key: option for option in OPTIONS.values() if option.lite and option.lite.key}
_RUNTIME_KEYS = {key: OPTIONS[name] for name, key in RUNTIME_FILE_KEYS.items()}
_FOLDER_IN_JSON = {"dump_path": ("dump", "dump_path"), "profiling_path": ("profiler", "output")}
_READ_ANYWAY = "It was read all the same, and an export puts it where it works."
# From the lowest precedence to the highest.
SECTIONS = (*sorted(_MAPS, key=lambda section: section == BUILD_SECTION), PARAM_SECTION, CONTEXT_SECTION)


def read_mslite(text: str, folder: Path) -> Imported:
    return _Reader(folder).read(text)


class _Reader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._findings = Findings()
        self._values: dict[str, Any] = {}
        self._lines: dict[str, int] = {}

    def read(self, text: str) -> Imported:
        sections = read_sections(text, SECTIONS, self._findings)
        for name in sections.keys() - set(SECTIONS):
            summary = f"The section [{name}] has no counterpart in omforge, and was not carried over."
            self._findings.warning(sections[name].line, "settings.not-carried", summary)
        for name in (name for name in SECTIONS if name in sections):
            # Profiles are read against the shapes, wherever those stand.
            for key, entry in sorted(
                sections[name].entries.items(), key=lambda item: item[0] == "dynamic_dims"
            ):
                if name in _MAPS:
                    self._raw(name, key, entry)
                else:
                    self._typed(name, key, entry)
        if context := sections.get(CONTEXT_SECTION):
            self._check_context_shape(context.entries)
        settings = with_files(Settings(**self._values), self._folder.joinpath)
        return Imported(None, settings, self._findings.problems, self._findings.faulty)

    def _set(self, option: Option, entry: Entry) -> None:
        read = read_value(option, entry.text, entry.line, self._findings)
        if read is None or not entry.text:
            return
        if self._values.get(option.name, read[1]) != read[1]:
            summary = f"This {option.name} is overridden by line {entry.line}, as it is in Lite."
            self._findings.warning(self._lines[option.name], "mslite.overridden", summary, option=option.name)
        self._values[option.name], self._lines[option.name] = read[1], entry.line

    def _raw(self, section: str, key: str, entry: Entry) -> None:
        if section in (INIT_SECTION, BUILD_SECTION):
            key = self._mended(key, ge_key_meant(key) or key, entry)
            if key in BY_GE_KEY:
                self._set(BY_GE_KEY[key], entry)
                return
        self._values.setdefault(_MAPS[section], {})[key] = entry.text

    def _mended(self, key: str, meant: str, entry: Entry) -> str:
        if meant != key:
            summary = f"Lite has no key {quote(key)}."
            self._findings.repaired(entry.line, "mslite.misspelt-key", summary, f"It was read as {meant}.")
        return meant

    def _typed(self, section: str, key: str, entry: Entry) -> None:
        known = _TYPED_KEYS | _RUNTIME_KEYS
        key = self._mended(key, evident_spelling(key, known) or key, entry)
        option = known.get(key) or BY_GE_KEY.get(key)
        if option is None:
            self._unknown(section, key, entry)
        elif key in _RUNTIME_KEYS:
            self._runtime_file(option, key, entry)
        elif key == "dynamic_dims" and section == CONTEXT_SECTION:
            self._profiles(entry)
        else:
            self._check_place(section, key, option, entry)
            if option.name in FUSION_PATTERN_WORDS:
                self._fusion_patterns(entry)
            else:
                self._set(option, entry)

    def _unknown(self, section: str, key: str, entry: Entry) -> None:
        fix = did_you_mean(key, _TYPED_KEYS)
        if section == PARAM_SECTION:
            summary = f"[{section}] has no key {quote(key)}, and Lite fails on it."
            self._findings.error(entry.line, "mslite.unknown-key", summary, fix or "Remove it.")
        else:
            summary = f"The key {quote(key)} has no counterpart in omforge, and was not carried over."
            self._findings.warning(entry.line, "settings.not-carried", summary, fix)

    def _check_place(self, section: str, key: str, option: Option, entry: Entry) -> None:
        if not (option.lite and option.lite.key == key and section in option.lite.sections):
            summary = f"Lite does not take {key} in [{section}]."
            self._findings.repaired(entry.line, "mslite.wrong-section", summary, _READ_ANYWAY, option.name)
        elif key == "dynamic_dims":
            summary = "Lite stores dynamic_dims from this section but never uses it."
            fix = "It was read all the same, and an export spells it ge.dynamicDims."
            self._findings.note(entry.line, "mslite.ignored-key", summary, fix, option.name)

    def _check_context_shape(self, entries: dict[str, Entry]) -> None:
        entry, shapes = entries.get("input_shape"), self._values.get("input_shape", {})
        if entry is None or self._lines.get("input_shape") != entry.line:
            return
        if fault := context_shape_fault(entry.text, shapes, has_profiles="dynamic_dims" in entries):
            summary = f"In [{CONTEXT_SECTION}] Lite refuses {fault}."
            self._findings.repaired(entry.line, "mslite.context-shape", summary, _READ_ANYWAY, "input_shape")

    def _profiles(self, entry: Entry) -> None:
        try:
            name, gears = context_gears(entry.text, self._values.get("input_shape", {}))
        except ValueError as error:
            fix = "It takes profiles such as [1],[2],[4~8] or [64,64],[96,128]."
            self._findings.error(
                entry.line, "settings.wrong-value", f"dynamic_dims: {error}", fix, "dynamic_dims"
            )
            return
        if name == "dynamic_dims":
            summary = f"In [{CONTEXT_SECTION}] Lite takes only batch or image sizes, the same for all inputs."
            fix = "These were read as dimension gears, which an export spells ge.dynamicDims."
            self._findings.repaired(entry.line, "mslite.wrong-section", summary, fix, name)
        self._set(OPTIONS[name], Entry(entry.line, OPTIONS[name].text(gears)))

    def _fusion_patterns(self, entry: Entry) -> None:
        items = [partition(item, ":", last=True) for item in split(unquoted(entry.text), ";")]
        for pattern, colon, word in items:
            if plain(word) not in FUSION_PATTERN_WORDS.values():
                summary = f"custom_fusion_pattern: {quote(pattern + colon + word)} has the wrong last word."
                fix = "It takes entries such as FlashAttention:node1,node2:enable, or ending in disable."
                self._findings.error(entry.line, "settings.wrong-value", summary, fix)
        for name, wanted in FUSION_PATTERN_WORDS.items():
            patterns = ";".join(pattern for pattern, _, word in items if plain(word) == wanted)
            self._set(OPTIONS[name], Entry(entry.line, patterns))

    def _runtime_file(self, option: Option, key: str, entry: Entry) -> None:
        outer, inner = _FOLDER_IN_JSON[option.name]
        try:
            folder = json.loads(read_text(self._folder / entry.text, option.name))[outer][inner]
        except (SettingsError, ValueError, LookupError, TypeError, RecursionError):
            summary = f"{key} was not carried over: no {outer}.{inner} can be read from {quote(entry.text)}."
            fix = f"Set {option.name} to the folder that it names."
            self._findings.warning(entry.line, "settings.not-carried", summary, fix, option.name)
            return
        summary = f"Of {quote(entry.text)}, only the folder in {outer}.{inner} was carried over."
        self._findings.note(entry.line, "settings.not-carried", summary, option=option.name)
        self._set(option, Entry(entry.line, str(folder)))
