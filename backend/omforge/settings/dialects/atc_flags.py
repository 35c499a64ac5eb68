"""An atc command's arguments as flags with values, in every spelling that atc takes and a few more."""

import re
from collections import deque
from dataclasses import replace

from omforge.settings.dialects.findings import Findings
from omforge.settings.dialects.shell_words import Word
from omforge.settings.dialects.values import evident_spelling
from omforge.settings.kinds.scalars import Switch
from omforge.settings.options import BY_ATC_FLAG
from omforge.settings.typed_text import did_you_mean, listing, plain, quote

OTHER_JOB_FLAGS = ("om", "json", "dump_mode", "singleop")
OTHER_FRAMEWORK_FLAGS = ("weight", "op_name_map", "enable_scope_fusion_passes")
RETIRED_FLAG = "auto_tune_mode"
FLAGS = ("help", "model", "framework", RETIRED_FLAG, *BY_ATC_FLAG, *OTHER_JOB_FLAGS, *OTHER_FRAMEWORK_FLAGS)

_MAY_STAND_BARE = ("help", "raw_ge_options_ignore_unsupported")
_FLAG = re.compile(r"([-–—－]{1,3})([A-Za-z][^=＝]*)(?:([=＝])(.*))?", re.DOTALL)
_GLUED_FLAG = re.compile(r"(?<=\S)--(\w+)=")


def read_flags(arguments: list[Word], findings: Findings) -> dict[str, Word]:
    """Each flag under its full name, with the word that is its value. As in atc, the last one given wins."""
    flags: dict[str, Word] = {}
    words = deque(arguments)
    while words:
        word = _as_flag(words.popleft(), words, findings)
        match = _FLAG.fullmatch(word.text)
        if match is None:
            _report_stray(word, findings)
            continue
        name = _full_name(match[2], word.line, findings)
        if not (match[1] in ("-", "--") and (match[3] or "=") == "="):
            fix = f"It was read as --{name or match[2]}."
            findings.repaired(
                word.line, "atc.wrong-dash", f"{quote(word.text)} has a mistyped '--' or '='.", fix
            )
        value = _value(name, word, match[4], words, findings)
        if name and value:
            if name in flags and flags[name].text != value.text:
                summary = f"--{name} is given twice. The later value, {quote(value.text)}, counts."
                findings.note(word.line, "atc.repeated-flag", summary)
            flags[name] = value
    return flags


def _as_flag(word: Word, words: deque[Word], findings: Findings) -> Word:
    """Mends `-- model=x` and `model=x`."""
    if word.text == "--" and words:
        word = words.popleft()
    elif "=" not in word.text or word.text.partition("=")[0] not in FLAGS:
        return word
    summary = f"{quote(word.text)} does not start with '--'."
    findings.repaired(word.line, "atc.wrong-dash", summary, "It was read as a flag.")
    return replace(word, text="--" + word.text.lstrip("-"))


def _report_stray(word: Word, findings: Findings) -> None:
    if word.unfilled:
        summary = f"{listing(word.unfilled)} has no value here, and may stand for more flags."
        findings.error(word.line, "atc.unfilled-variable", summary, "Write them out, or remove it.")
    else:
        summary = f"{quote(word.text)} belongs to no flag."
        fix = "If it is part of a value, put the whole value in quotes."
        findings.error(word.line, "atc.stray-argument", summary, fix)


def _full_name(written: str, line: int, findings: Findings) -> str | None:
    name = written.replace("-", "_")
    if name in FLAGS or name == "h":
        return "help" if name == "h" else name
    begun = [flag for flag in FLAGS if flag.startswith(name)]
    if len(begun) == 1:
        return begun[0]
    shown = quote(f"--{written}")
    if begun:
        summary = f"{shown} could be any of {listing(f'--{flag}' for flag in begun)}."
        findings.error(line, "atc.ambiguous-flag", summary, "Write the name in full.")
    elif meant := evident_spelling(plain(name), FLAGS):
        findings.repaired(
            line, "atc.misspelt-flag", f"atc has no flag {shown}.", f"It was read as --{meant}."
        )
        return meant
    else:
        findings.error(line, "atc.unknown-flag", f"atc has no flag {shown}.", did_you_mean(name, FLAGS))
    return None


def _value(
    name: str | None, word: Word, text: str | None, words: deque[Word], findings: Findings
) -> Word | None:
    detached = text is not None
    if text is None and words and words[0].text.startswith("="):
        word = words.popleft()
        text = word.text[1:]
        if text:
            _report_space(name, word, findings)
    if text is None and (name in _MAY_STAND_BARE or not _value_follows(words)):
        return _bare(name, word, findings)
    if text is None or (not text and not word.quoted and _value_follows(words)):
        if detached or text is not None:
            _report_space(name, word, findings)
        word = words.popleft()
        text = word.text
    return _whole(name, replace(word, text=text), words, findings)


def _value_follows(words: deque[Word]) -> bool:
    return bool(words) and not _FLAG.fullmatch(words[0].text)


def _report_space(name: str | None, word: Word, findings: Findings) -> None:
    summary = f"A space beside the '=' parts --{name or 'this flag'} from its value."
    findings.repaired(word.line, "atc.space-at-equals", summary, "It was read without the space.")


def _bare(name: str | None, word: Word, findings: Findings) -> Word | None:
    if name in _MAY_STAND_BARE:
        return replace(word, text="true")
    option = BY_ATC_FLAG.get(name or "")
    summary = f"--{name} has no value."
    if option and isinstance(option.kind, Switch):
        on = option.kind.text(True)
        findings.repaired(word.line, "atc.missing-value", summary, f"It was read as {on}.", option.name)
        return replace(word, text=on)
    if name:
        fix = f"Write --{name}=VALUE."
        findings.error(word.line, "atc.missing-value", summary, fix, option.name if option else None)
    return None


def _whole(name: str | None, value: Word, words: deque[Word], findings: Findings) -> Word:
    """Rejoins `x:1, 3, 224`, and parts `error--soc_version=...`."""
    while _value_follows(words) and (value.text.endswith((",", ";", ":")) or words[0].text[:1] in (",", ";")):
        summary = f"A space splits the value of --{name or 'this flag'}."
        findings.repaired(value.line, "atc.space-in-value", summary, "It was read without the space.")
        rest = words.popleft()
        value = replace(value, text=value.text + rest.text, unfilled=value.unfilled + rest.unfilled)
    glued = next((match for match in _GLUED_FLAG.finditer(value.text) if match[1] in FLAGS), None)
    if glued is None:
        return value
    summary = f"There is no space before --{glued[1]}."
    findings.repaired(value.line, "atc.missing-space", summary, "It was read as a flag of its own.")
    words.appendleft(_part(value, value.text[glued.start() :]))
    return _part(value, value.text[: glued.start()])


def _part(word: Word, text: str) -> Word:
    return replace(word, text=text, unfilled=[reference for reference in word.unfilled if reference in text])
