"""How each mark on a box looks, and what it is called."""

from typing import NamedTuple

from omforge.views.viewer import Mark
from omforge_gui.theme import Tone


class Badge(NamedTuple):
    word: str
    icon: str
    tone: Tone


BADGES: dict[str, Badge] = {
    Mark.ERROR: Badge("Errors", "close-circle", Tone.ERROR),
    Mark.WARNING: Badge("Warnings", "alert", Tone.WARNING),
    Mark.NOTE: Badge("Notes", "information", Tone.NOTE),
    Mark.CUT: Badge("Cut here", "content-cut", Tone.NOTE),
    Mark.CUT_AWAY: Badge("Cut away", "circle-off-outline", Tone.MUTED),
    Mark.FUSED: Badge("Fused", "call-merge", Tone.NOTE),
    Mark.CHANGED: Badge("Changed", "pencil-circle", Tone.WARNING),
    Mark.ADDED: Badge("Added", "plus-circle", Tone.SUCCESS),
    Mark.REMOVED: Badge("Removed", "minus-circle", Tone.MUTED),
}
PROBLEMS = (Mark.ERROR, Mark.WARNING, Mark.NOTE)
GHOSTS = (Mark.REMOVED, Mark.CUT_AWAY)
