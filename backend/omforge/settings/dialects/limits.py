"""How much a settings text may ask of its reader. A short script can stand for a vast one."""

from omforge.diagnostics import Diagnostic, SettingsError

MAX_FAULTS = 1000
MAX_SCRIPT_PIECES = 100_000
MAX_SCRIPT_CHARACTERS = 16_000_000


def too_large(summary: str, fix: str) -> SettingsError:
    return SettingsError(Diagnostic(code="settings.too-large", summary=summary, fix=fix))


def require_few_faults(count: int) -> None:
    """Each fault costs a search for what was meant."""
    if count > MAX_FAULTS:
        raise too_large(f"The text has more than {MAX_FAULTS:,} faults.", "Check that it is the right one.")


class Allowance:
    """One for a script and all the scripts that are quoted in it. A piece is a word, or a part of one."""

    def __init__(self) -> None:
        self._pieces = self._characters = 0

    def spend(self, *, pieces: int = 0, characters: int = 0) -> None:
        self._pieces += pieces
        self._characters += characters
        if self._pieces > MAX_SCRIPT_PIECES or self._characters > MAX_SCRIPT_CHARACTERS:
            raise too_large(
                f"With its variables filled in, the script passes the limit of {MAX_SCRIPT_PIECES:,} words "
                f"or {MAX_SCRIPT_CHARACTERS:,} characters.",
                "Copy out the atc command, and read that alone.",
            )
