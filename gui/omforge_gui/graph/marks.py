"""What is said of a box from outside its scene: its problems, and what the passes did to it."""

from collections.abc import Iterable
from typing import NamedTuple

from omforge.diagnostics import Diagnostic, Severity
from omforge.views.scene import Changes
from omforge_gui.graph.atlas import Atlas
from omforge_gui.theme import Tone


class Mark(NamedTuple):
    word: str
    icon: str
    tone: Tone


ERROR = Mark("error", "close-circle", Tone.ERROR)
WARNING = Mark("warning", "alert", Tone.WARNING)
NOTE = Mark("note", "information", Tone.NOTE)
ADDED = Mark("added", "plus-circle", Tone.SUCCESS)
REMOVED = Mark("removed", "minus-circle", Tone.MUTED)
BY_URGENCY = (ERROR, WARNING, NOTE, ADDED, REMOVED)
_OF_SEVERITY = {Severity.ERROR: ERROR, Severity.WARNING: WARNING, Severity.NOTE: NOTE}

# By box id: its marks, the most urgent first, each with a sentence.
Marks = dict[str, list[tuple[Mark, str]]]


def marks_of(atlas: Atlas, problems: Iterable[Diagnostic], changes: Changes) -> Marks:
    marks: Marks = {}
    for problem in sorted(problems, key=lambda problem: BY_URGENCY.index(_OF_SEVERITY[problem.severity])):
        for box_id in {found[1].id for found in map(atlas.resolve, problem.nodes) if found}:
            marks.setdefault(box_id, []).append((_OF_SEVERITY[problem.severity], problem.summary))
    for mark, rules in ((ADDED, changes.added), (REMOVED, changes.removed)):
        for name, rule in rules.items():
            if name in atlas.by_id:
                marks.setdefault(name, []).append((mark, f"{mark.word.title()} by the rule {rule}."))
    return marks
