"""What the usual mistakes on a command line were meant to say."""

import re

import click

from omforge.diagnostics import Diagnostic

_ATC_HINT = "To run a command that was written for atc, start it with 'omforge atc'."
_HINT_BY_FLAG = {
    "--model": _ATC_HINT,
    "--framework": _ATC_HINT,
    **dict.fromkeys(("--chip", "--soc"), "The chip is given with --soc-version."),
    **dict.fromkeys(("-o", "--output"), "A bundle is written by 'omforge convert'."),
}
_HINT_BY_MESSAGE = {
    r"No such command '.*\.onnx'": "Start with a command, such as 'omforge check' or 'omforge convert'.",
    r"No such command 'help'": "For help on a command, put --help after it.",
    r"No such command 'list'": "'omforge hosts' alone lists the hosts.",
    r"unexpected extra argument": 'Put quotes around a value that has a space or a ";" in it.',
}


def usage_problem(error: click.UsageError) -> Diagnostic:
    message = error.format_message()
    if isinstance(error, click.NoSuchOption):
        fix = _HINT_BY_FLAG.get(error.option_name, "")
    else:
        fix = next((hint for words, hint in _HINT_BY_MESSAGE.items() if re.search(words, message)), "")
    return Diagnostic(code="usage", summary=message, fix=fix)
