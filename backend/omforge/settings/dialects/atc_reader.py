"""Settings from an atc command. The command is parsed and never run."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from omforge.settings.declaration import Option
from omforge.settings.dialects.atc import CUSTOM_OPERATORS_VARIABLE, ONNX_FRAMEWORK
from omforge.settings.dialects.atc_flags import (
    OTHER_FRAMEWORK_FLAGS,
    OTHER_JOB_FLAGS,
    RETIRED_FLAG,
    read_flags,
)
from omforge.settings.dialects.findings import Findings
from omforge.settings.dialects.paths import with_files
from omforge.settings.dialects.results import Imported
from omforge.settings.dialects.shell_script import Command
from omforge.settings.dialects.shell_words import Slip, Word
from omforge.settings.dialects.values import read_value
from omforge.settings.kinds.scalars import Place, Switch
from omforge.settings.kinds.sizes import BatchGears, Gears
from omforge.settings.options import BY_ATC_FLAG, OPTIONS, Settings
from omforge.settings.typed_text import listing, plain, quote, with_home

REQUIRED_FLAGS = ("model", "framework", "output", "soc_version")

_OTHER_FRAMEWORKS = {"0": "Caffe", "1": "MindSpore", "3": "TensorFlow"}
_OTHER_MODES = ("1", "3", "5", "6", "7")
_SLIPS = {
    Slip.SPACE_AFTER_BACKSLASH: (
        "atc.space-after-backslash",
        "A space after the backslash breaks the line continuation.",
        "The command was read as going on.",
    ),
    Slip.SMART_QUOTES: (
        "atc.smart-quotes",
        "The shell takes curly or full-width quotes for part of the value.",
        "They were read as straight quotes.",
    ),
    Slip.WIDE_SPACE: (
        "atc.wide-space",
        "The shell takes a no-break or full-width space for part of a word.",
        "It was read as a plain space.",
    ),
}


def read_commands(commands: list[Command], folder: Path, model_name: str = "") -> Imported:
    """Reads the command that converts the file `model_name`, or else the first for an ONNX model."""
    unreported = Findings()

    def preference(command: Command) -> tuple[bool, bool]:
        flags = {flag: word.text for flag, word in read_flags(command.arguments, unreported).items()}
        is_onnx = flags.get("framework") == ONNX_FRAMEWORK and not is_other_job(flags)
        return is_onnx, PurePosixPath(flags.get("model", "?")).name == model_name

    command = max(commands, key=preference)
    findings = Findings()
    if others := [other.line for other in commands if other is not command]:
        summary = f"This is one of {len(commands)} atc commands, and the only one that was read."
        fix = f"The others start on line {listing(others)}; copy one out to read it instead."
        findings.warning(command.line, "atc.several-commands", summary, fix)
    return _read(command, folder / command.folder, findings)


def read_arguments(arguments: Sequence[str], folder: Path) -> Imported:
    """For arguments that a shell has already split."""
    return _read(Command(0, [Word(0, argument) for argument in arguments]), folder, Findings())


def is_other_job(flags: dict[str, str]) -> bool:
    """Whether the flags ask atc for something other than compiling an ONNX model."""
    return (
        flags.get("framework") in _OTHER_FRAMEWORKS
        or flags.get("mode") in _OTHER_MODES
        or "singleop" in flags
        or "help" in flags
    )


def _read(command: Command, folder: Path, findings: Findings) -> Imported:
    _report_shell_faults(command, findings)
    words = read_flags(command.arguments, findings)
    flags = {flag: word.text for flag, word in words.items()}
    values = _environment(command, findings)
    for flag, word in words.items():
        if not _is_filled(flag, word, findings):
            continue
        option = BY_ATC_FLAG.get(flag)
        if option is None or (flag == "mode" and word.text in _OTHER_MODES):
            _check_other_flag(flag, word, flags, findings)
        elif read := _read_option(option, flag, word, findings):
            flags[flag], values[option.name] = read
    flags = {flag: text for flag, text in flags.items() if text}
    for flag in REQUIRED_FLAGS:
        if flag not in flags:
            option = BY_ATC_FLAG.get(flag)
            summary = f"The command has no --{flag}, which atc requires."
            findings.warning(
                command.line, "atc.missing-flag", summary, option=option.name if option else None
            )
    has_model = "model" in flags and not words["model"].unfilled and "\0" not in flags["model"]
    model = folder / with_home(flags["model"].strip()) if has_model else None
    settings = with_files(Settings(**values), folder.joinpath)
    return Imported(model, settings, findings.problems, findings.faulty, flags)


def _report_shell_faults(command: Command, findings: Findings) -> None:
    for slip, (code, summary, fix) in _SLIPS.items():
        if lines := sorted({line for found, line in command.slips if found is slip}):
            findings.repaired(lines[0], code, summary + _also_on(lines), fix)
    if lines := [line for separator, line in command.rejoined if separator == "\n"]:
        summary = "The line continuation is lost: with no backslash, or a blank line or comment after it, "
        summary += "the shell ends the command here."
        fix = "The flags below were read as part of it."
        findings.repaired(lines[0], "atc.lost-continuation", summary + _also_on(lines), fix)
    for separator, line in command.rejoined:
        if separator != "\n":
            summary = f"The shell ends the command at the unquoted '{separator}'."
            fix = "What follows was read as part of it. Put the value in quotes."
            findings.repaired(line, "atc.unquoted-separator", summary, fix)


def _also_on(lines: list[int]) -> str:
    return f" The same holds for line {listing(lines[1:])}." if lines[1:] else ""


def _environment(command: Command, findings: Findings) -> dict[str, Any]:
    variable = command.custom_operators
    if variable is None:
        return {}
    # Scripts extend the variable's earlier value, which belongs to the build machine.
    earlier = (f"${CUSTOM_OPERATORS_VARIABLE}", f"${{{CUSTOM_OPERATORS_VARIABLE}}}")
    text = ":".join(entry for entry in " ".join(variable.values).split(":") if entry not in earlier)
    if unfilled := [reference for reference in variable.unfilled if reference not in earlier]:
        summary = f"{CUSTOM_OPERATORS_VARIABLE} was not read, since {listing(unfilled)} has no value here."
        findings.warning(command.line, "atc.unfilled-variable", summary, "Set it by hand.", "custom_opp_path")
        return {}
    read = read_value(OPTIONS["custom_opp_path"], text, command.line, findings)
    return {"custom_opp_path": read[1]} if read else {}


def _is_filled(flag: str, word: Word, findings: Findings) -> bool:
    option = BY_ATC_FLAG[flag].name if flag in BY_ATC_FLAG else None
    if word.uncertain and not word.unfilled:
        summary = f"--{flag} depends on {listing(word.uncertain)}, to which the script gives several values."
        findings.warning(
            word.line, "atc.uncertain-variable", summary, f"It was read as {quote(word.text)}.", option
        )
    if word.unfilled:
        # The other settings are of use without these two, which omforge is given or can choose.
        report = findings.repaired if flag in ("model", "output") else findings.error
        summary = f"--{flag} holds {listing(word.unfilled)}, which is not filled in."
        fix = "Write the value in its place, or assign it earlier in the script."
        report(word.line, "atc.unfilled-variable", summary, fix, option)
    return not word.unfilled


def _check_other_flag(flag: str, word: Word, flags: dict[str, str], findings: Findings) -> None:
    if flag == "framework" and plain(word.text) == ONNX_FRAMEWORK:
        flags[flag] = ONNX_FRAMEWORK
    elif flag == "framework":
        source = _OTHER_FRAMEWORKS.get(word.text, "no known")
        summary = f"--framework={word.text} stands for {source} models, and omforge converts only ONNX."
        findings.error(
            word.line, "atc.not-onnx", summary, "Export the model to ONNX and write --framework=5."
        )
    elif flag == RETIRED_FLAG and flags.pop(flag):
        summary = f"--{flag} is retired, and current releases of atc refuse it."
        findings.repaired(word.line, "atc.retired-flag", summary, "It was left out. To tune, set aoe_mode.")
    elif flag in ("mode", "singleop", "help"):
        summary = f"With --{flag}={word.text} the command does not compile a model to an .om."
        findings.error(word.line, "atc.other-job", summary, "Use the command that does.")
    elif flag in (*OTHER_JOB_FLAGS, *OTHER_FRAMEWORK_FLAGS):
        summary = f"--{flag} plays no part in compiling an ONNX model, and was not carried over."
        findings.warning(word.line, "settings.not-carried", summary)


def _read_option(option: Option, flag: str, word: Word, findings: Findings) -> tuple[str, Any] | None:
    """The text as atc should be given it, and the value."""
    read = read_value(option, word.text, word.line, findings)
    if read is None:
        return None
    text, value = read
    if not text.strip():
        summary = f"--{flag} is empty, and was left out."
        findings.warning(word.line, "atc.empty-value", summary, option=option.name)
        return "", value
    proper = option.text(value)
    if isinstance(option.kind, Place) or _atc_takes(option, text, proper):
        return text, value
    fix = f"It was read as {quote(proper)}."
    if flag == "input_shape" and re.search(r":\s*\[", text):
        summary = "atc refuses square brackets in --input_shape; they belong to --input_shape_range."
        findings.repaired(word.line, "atc.brackets-in-shape", summary, fix, option.name)
    elif not text.isascii() and _atc_takes(option, plain(text), proper):
        summary = f"--{flag} has full-width punctuation, which atc itself does not read."
        findings.warning(word.line, "settings.full-width", summary, fix, option.name)
    else:
        summary = f"--{flag}: atc does not take the spelling {quote(text)}."
        findings.repaired(word.line, "atc.wrong-spelling", summary, fix, option.name)
    return proper, value


def _atc_takes(option: Option, text: str, proper: str) -> bool:
    """Settings read more spellings than atc does."""
    if isinstance(option.kind, Switch) and option.kind.words == ("false", "true"):
        return text.isascii() and text.lower() not in ("on", "off")
    if isinstance(option.kind, Gears | BatchGears):
        return text.rstrip(",;") == proper
    return "".join(text.split()).rstrip(",;") == "".join(proper.split()).rstrip(",;")
