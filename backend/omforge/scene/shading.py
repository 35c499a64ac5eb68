"""What is said of each box from outside its graph: problems, changes, matches and colours."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from omforge.diagnostics import Diagnostic
from omforge.scene.drawing import Drawing
from omforge.scene.sheet import Sheet
from omforge.views.diagram import Amounts, Categories, Colouring
from omforge.views.scene import Form, Graph
from omforge.views.viewer import PLAIN, Light, Mark, Shading

_MOST_BEACONS, _MOST_NOTED, _MOST_NOTES = 400, 2000, 5
_MOST_CATEGORIES = 8
_CUTS = (Mark.CUT, Mark.CUT_AWAY)
_STEPS = (100, 30, 10, 3)


def shade(
    sheet: Sheet,
    drawing: Drawing,
    problems: Iterable[Diagnostic],
    changes: Mapping[str, Mark],
    found: Collection[int],
    lit: Iterable[int] | None,
) -> Shading:
    """With `lit` items, the others are dimmed."""
    marks = _change_marks(sheet, drawing, changes)
    counts = Counter(changes[item.id] for item in sheet.tree.items if item.id in changes)
    notes: dict[int, dict[str, None]] = defaultdict(dict)
    for problem in sorted(problems, key=lambda problem: list(Mark).index(Mark[problem.severity.name])):
        mark = Mark[problem.severity.name]
        numbers = {drawing.showing[index] for index in _items_at_fault(sheet, problem)}
        counts[mark] += bool(numbers)
        for number in numbers:
            if number not in notes:
                marks[number] = mark
            notes[number][problem.summary] = None

    lights: dict[int, str] = {}
    if lit is not None:
        lights = {box.number: Light.DIMMED for box in drawing.boxes if box.form is not Form.OPEN}
        lights.update((drawing.showing[index], PLAIN) for index in lit)
    matching = dict.fromkeys((drawing.showing[index] for index in found), Light.FOUND)
    beacons = [*list(notes)[:_MOST_BEACONS], *list(matching)[:: len(matching) // _MOST_BEACONS + 1]]
    return Shading(
        marks=_spelled(marks, drawing),
        lights=_spelled(lights | matching, drawing),
        counts={mark: counts[mark] for mark in Mark if counts[mark]},
        notes={number: tuple(said)[:_MOST_NOTES] for number, said in list(notes.items())[:_MOST_NOTED]},
        beacons=tuple(drawing.boxes[number] for number in beacons),
    )


def values_on(sheet: Sheet, owner: Sheet, colouring: Colouring) -> dict[int, list[Any]]:
    """The colouring's values for each of the sheet's items. What adds up is shared out among counterparts."""
    values = defaultdict(list)
    for name, value in colouring.values.items():
        if isinstance(index := owner.tree.by_id.get(name), int):
            heirs = sheet.counterparts(index, owner)
            shared = isinstance(colouring, Amounts) and colouring.additive and not isinstance(value, str)
            for heir in heirs:
                values[heir].append(float(value) / len(heirs) if shared else value)
    return values


def combined(colouring: Colouring, values: list[Any]) -> Any:
    if isinstance(colouring, Categories):
        return values[0] if len(set(values)) == 1 else "mixed"
    numbers = [math.inf if math.isnan(value) else value for value in values]
    return sum(numbers) if colouring.additive else max(numbers)


def amount_text(value: float, unit: str) -> str:
    return (f"{value:,.0f} {unit}" if 100 <= value < 1e9 else f"{value:.3g} {unit}").strip()


def tinted(shading: Shading, drawing: Drawing, colouring: Colouring, values: dict[int, list[Any]]) -> Shading:
    gathered: dict[int, list[Any]] = defaultdict(list)
    for index, own in values.items():
        gathered[drawing.showing[index]] += own
    shown = {number: combined(colouring, own) for number, own in gathered.items()}
    if isinstance(colouring, Amounts):
        top = max(filter(math.isfinite, shown.values()), default=0)
        steps = [float(f"{top / step:.1g}") for step in _STEPS] if top > 0 else [math.inf]
        legend = [f"under {amount_text(steps[0], colouring.unit)}" if top > 0 else "0"]
        legend += [f"from {amount_text(step, colouring.unit)}" for step in steps]
        tints = {number: sum(value >= step for step in steps) for number, value in shown.items()}
    else:
        used = Counter(shown.values())
        words = list(dict.fromkeys([*colouring.order, *(word for word, _ in used.most_common())]))
        places = {word: min(place, _MOST_CATEGORIES) for place, word in enumerate(words)}
        legend = [word if word in used else "" for word in words[:_MOST_CATEGORIES]]
        legend += ["other"] * (len(words) > _MOST_CATEGORIES)
        tints = {number: places[word] for number, word in shown.items()}
    spelled = _spelled({number: str(tint) for number, tint in tints.items()}, drawing) or PLAIN * len(
        drawing.boxes
    )
    return replace(shading, tints=spelled, legend=tuple(legend), graded=isinstance(colouring, Amounts))


def _items_at_fault(sheet: Sheet, problem: Diagnostic) -> list[int]:
    """A problem names source nodes, or the model's inputs and outputs."""
    named = [found[1] for found in map(sheet.tree.find, problem.nodes) if found and isinstance(found[1], int)]
    return named if sheet.graph is Graph.SOURCE else named + sheet.made_from(problem.nodes)


def _change_marks(sheet: Sheet, drawing: Drawing, changes: Mapping[str, Mark]) -> dict[int, str]:
    """A closed block has its nodes' mark if they all share one, and is otherwise cut or changed."""
    marks: dict[int, str] = {}
    for item, number in zip(sheet.tree.items, drawing.showing, strict=True) if changes else ():
        mark = changes.get(item.id, PLAIN)
        if (earlier := marks.get(number, mark)) != mark:
            mark = Mark.CUT if earlier in _CUTS or mark in _CUTS else Mark.CHANGED
        marks[number] = mark
    return marks


def _spelled(characters: Mapping[int, str], drawing: Drawing) -> str:
    return "".join(characters.get(n, PLAIN) for n in range(len(drawing.boxes))) if characters else ""
