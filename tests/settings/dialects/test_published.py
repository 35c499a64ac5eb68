"""Commands and configs as they were published. They are not ours, so they are read where they lie."""

import configparser
import json
from pathlib import Path

import pytest

from omforge.cli import main
from omforge.diagnostics import errors_in
from omforge.settings.dialects.atc import export_atc
from omforge.settings.dialects.files import read_settings_text
from omforge.settings.dialects.mslite import export_mslite

CASES = Path(__file__).parents[4] / "shared" / "cases"
pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason="the published cases are not here")

# The start of a record's reason: our problem for it, and the flag whose value the repair changes.
FAULTS = {
    "--auto_tune_mode is refused": ("atc.retired-flag", "auto_tune_mode"),
    "square brackets": ("atc.brackets-in-shape", "input_shape"),
    "the shell ends the command early at a space": ("atc.space-after-backslash", None),
    "the shell ends the command early at a missing": ("atc.lost-continuation", None),
    "--op_select_implmode value": ("settings.misspelt-value", "op_select_implmode"),
    "stray positional argument": ("atc.space-at-equals", None),
}


def records(name):
    return [json.loads(line) for line in (CASES / name).read_text(encoding="utf-8").splitlines()]


def stated_fault(record):
    if "invalid" in record:
        return next(fault for start, fault in FAULTS.items() if record["invalid"].startswith(start))
    return ("atc.lost-continuation" if "intended" in record else None, None)


def test_every_command_gives_its_values_or_its_fault(tmp_path, capsys):
    script = tmp_path / "convert.sh"
    for record in records("atc-commands.jsonl"):
        script.write_text(record["command"], encoding="utf-8")
        status = main(["settings", str(script), "--to", "atc-json"])
        printed = capsys.readouterr()
        flags = json.loads(printed.out)
        code, repaired = stated_fault(record)
        expected = {
            flag: text or flags[flag] for flag, text in record.get("intended", record["expect"]).items()
        }
        if repaired:
            assert flags.pop(repaired, None) != expected.pop(repaired), record["source"]
        assert (flags, status) == (expected, 2 if code else 0), record["source"] + printed.err
        assert code is None or f"[{code}]" in printed.err, record["source"]


def test_every_command_exports_again_to_equal_settings():
    for record in records("atc-commands.jsonl"):
        first = read_settings_text(record["command"], CASES)
        exported = export_atc(first.settings, str(first.model), first.settings.om_file_path)
        again = read_settings_text(exported.text, CASES)
        assert (again.settings, again.model, again.problems) == (first.settings, first.model, ())


def test_every_lite_config_exports_again_to_equal_values():
    for record in records("mslite-configs.jsonl"):
        first = read_settings_text(record["text"], CASES)
        exported = export_mslite(first.settings)
        assert (errors_in(first.problems), exported.problems) == ([], ()), record["source"]
        assert read_settings_text(exported.text, CASES).settings == first.settings, record["source"]

        # No key may vanish in silence.
        original = configparser.ConfigParser()
        original.read_string(record["text"])
        said = " ".join(map(str, first.problems))
        keys = [(section, key) for section in original.sections() for key in original[section]]
        carried = [key for section, key in keys if f"[{section}]" not in said and f"'{key}'" not in said]
        assert len(carried) == len(first.settings.changed()), record["source"]
