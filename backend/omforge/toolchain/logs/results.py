"""Read fusion_result.json, check_result.json and aoe's results."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from omforge.diagnostics import Diagnostic, Severity
from omforge.toolchain.logs.source_map import SourceMap
from omforge.views.build_results import BuildResults, FusionPass, Precheck, RefusedNode, Tuning

_MOST_BYTES = 64 << 20
_FUSION_KINDS = {"graph_fusion": False, "ub_fusion": True}
_COUNTS = ("match_times", "effect_times", "repository_hit_times")
_JOBS = {"SGAT": "Subgraph tuning", "OPAT": "Operator tuning"}
_CHECK_CAUSES = {
    1: "The parser has no plugin for this type.",
    2: "A parameter is wrong.",
    8: "Several operators answer to this type.",
    9: "Another node has the same name.",
}

T = TypeVar("T")


def read_results(folder: Path, source_map: SourceMap) -> BuildResults:
    """These files only inform, so one that cannot be read is a note and never fails a build."""
    problems: list[Diagnostic] = []

    def each(pattern: str, parse: Callable[[Any], T]) -> Iterator[T]:
        for path in sorted(folder.glob(pattern)):
            try:
                if path.stat().st_size > _MOST_BYTES:
                    raise ValueError(f"It is larger than {_MOST_BYTES >> 20} MB")
                yield parse(json.loads(path.read_text(encoding="utf-8-sig")))
            except (OSError, ValueError, OverflowError, RecursionError) as error:
                problems.append(_unreadable(path, f"{error}."))
            except (TypeError, AttributeError, KeyError):
                problems.append(
                    _unreadable(path, "It is not laid out as the releases that we know lay it out.")
                )

    fusions = next(each("fusion_result.json", _fusions), ())
    precheck = next(each("check_result.json", lambda document: _precheck(document, source_map)), None)
    tunings = tuple(tuning for found in each("aoe_result_*.json", _tunings) for tuning in found)
    return BuildResults(fusions, precheck, tunings, tuple(problems))


def _unreadable(path: Path, cause: str) -> Diagnostic:
    summary = f"{path.name} cannot be shown."
    return Diagnostic(severity=Severity.NOTE, code="compile.result-unreadable", summary=summary, cause=cause)


def _members(document: Any) -> Iterator[tuple[str, Any]]:
    """Every member at any depth, outermost first, since releases nest these files differently."""
    values = [document]
    for value in values:
        if isinstance(value, dict):
            yield from value.items()
            values += value.values()
        elif isinstance(value, list):
            values += value


def _fusions(document: Any) -> tuple[FusionPass, ...]:
    totals: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
    for kind, passes in _members(document):
        if kind in _FUSION_KINDS and passes:
            for name, counts in passes.items():
                totals[name, _FUSION_KINDS[kind]].update({key: int(counts.get(key, 0)) for key in _COUNTS})
    found = (FusionPass(*key, *(counts[name] for name in _COUNTS)) for key, counts in totals.items())
    return tuple(sorted(found, key=lambda fusion: (-fusion.applied, fusion.name)))


def _precheck(document: Any, source_map: SourceMap) -> Precheck:
    operators = document.get("op") or []
    refused = (
        RefusedNode(str(op["name"]), str(op["type"]), _reason(op), source_map.sources([str(op["name"])]))
        for op in operators
        if op["result"] != "success"
    )
    return Precheck(int(document.get("total", len(operators))), tuple(refused))


def _reason(op: Any) -> str:
    causes = op.get("cause") or []
    return " ".join(_CHECK_CAUSES.get(cause.get("code")) or str(cause.get("message", "")) for cause in causes)


def _tunings(document: Any) -> list[Tuning]:
    seconds = _number(dict(_members(document)).get("tuning_time(s)"))
    jobs = [(_JOBS[key], key, value) for key, value in _members(document) if key in _JOBS]
    found = []
    for job, key, section in jobs or [("Tuning", "OPAT", document)]:
        facts = dict(reversed(list(_members(section))))
        added = _number(facts.get("repo_add_num"))
        tuning = Tuning(
            job,
            _number(facts.get("model_baseline_performance(ms)")),
            _number(facts.get("model_result_performance(ms)")),
            str(facts.get("model_performance_improvement", "")),
            str(facts.get(f"{key.lower()}_tuning_result", "")),
            seconds,
            None if added is None else int(added),
        )
        found.append(tuning)
    return found


def _number(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        return None
