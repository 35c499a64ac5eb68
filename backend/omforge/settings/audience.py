"""One message for two readers: the window names an option by its label, and the shell by its flag.

A message names an option as `title` does, by any words followed by " (its_name)", or bare. A fix may end
with WINDOW_ADVICE and then SHELL_ADVICE, each followed by what only that reader can do. Reports keep it all.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from omforge.diagnostics import Diagnostic, SettingsError
from omforge.settings.declaration import Option
from omforge.settings.options import OPTIONS, Settings
from omforge.settings.remedies import SHELL_ADVICE, WINDOW_ADVICE, flag_text

# These quote a file or a tool, whose own keys may be spelled like an option.
_ABOUT_OTHER_TEXT = ("aipp.", "aoe.", "atc.", "map.", "mslite.", "side-file.")
_LONGEST_FLAGS = 200
_BARE_NAME = r"(?<![^ (])[a-z0-9]+(?:_[a-z0-9]+)+(?=$|[ ),;]|\.(?:$| ))"


def for_window(problem: Diagnostic) -> Diagnostic:
    summary = problem.summary
    if problem.option in OPTIONS and summary.startswith(f"{problem.option}: "):
        summary = OPTIONS[problem.option].label + summary.removeprefix(problem.option)
    general, in_window, _ = _advice(problem.fix)
    reworded = _reworded(problem, summary, general + in_window, without_option_names)
    if problem.code.startswith(_ABOUT_OTHER_TEXT):
        return replace(reworded, fix=_with_labels(reworded.fix))
    return _reworded(reworded, reworded.summary, reworded.fix, _with_labels)


def for_shell(problem: Diagnostic) -> Diagnostic:
    general, _, in_shell = _advice(problem.fix)
    fix = f"{general.strip()} {in_shell or _remedy_as_flags(problem)}"
    return _reworded(problem, problem.summary, fix, _with_flags)


def for_page(problem: Diagnostic) -> Diagnostic:
    """Both readers' advice. A page has no button, so it spells out the remedy too."""
    if SHELL_ADVICE in problem.fix or not (flags := _remedy_as_flags(problem)):
        return problem
    return replace(problem, fix=f"{problem.fix} {flags}".strip())


def without_option_names(text: str) -> str:
    return _respelled(text, lambda _: "")


def _remedy_as_flags(problem: Diagnostic) -> str:
    """The window's one click. Clearing the option at fault is no flag, and a long list no help."""
    if problem.remedy is None:
        return ""
    names = " and ".join(problem.remedy.changes)
    too_long = f"{problem.remedy.label}: set {names} as this problem's remedy in the JSON report says."
    try:
        mended = Settings(**problem.remedy.changes)
    except SettingsError:  # a list past its limit
        return too_long
    texts = {name: OPTIONS[name].text(getattr(mended, name)) for name in problem.remedy.changes}
    flags = " ".join(flag_text(name, text) for name, text in texts.items() if text)
    if not flags or texts.get(problem.option or "") == "":
        return ""
    return f"{problem.remedy.label}: {flags}" if len(flags) <= _LONGEST_FLAGS else too_long


def _with_labels(text: str) -> str:
    return re.sub(
        _BARE_NAME, lambda name: f"'{OPTIONS[name[0]].label}'" if name[0] in OPTIONS else name[0], text
    )


def _with_flags(text: str) -> str:
    return _respelled(text, lambda option: f" ({option.flag})")


def _respelled(text: str, spell: Callable[[Option], str]) -> str:
    return re.sub(
        r" \((\w+)\)", lambda name: spell(OPTIONS[name[1]]) if name[1] in OPTIONS else name[0], text
    )


def _advice(fix: str) -> tuple[str, str, str]:
    """For everyone, for the window and for the shell."""
    rest, _, in_shell = fix.partition(f"{SHELL_ADVICE} ")
    general, _, in_window = rest.partition(f"{WINDOW_ADVICE} ")
    return general, in_window, in_shell


def _reworded(problem: Diagnostic, summary: str, fix: str, reword: Callable[[str], str]) -> Diagnostic:
    return replace(problem, summary=reword(summary), cause=reword(problem.cause), fix=reword(fix.strip()))
