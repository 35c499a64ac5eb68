"""Gather what a conversion did into its report."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from omforge.bundle.layout import Layout
from omforge.diagnostics import Diagnostic, errors_in
from omforge.model.source import Source
from omforge.model.summary import summarise
from omforge.passes.prepare import Prepared
from omforge.settings.dialects.atc import command_text
from omforge.views.report import NodeCounts, Report, refusals_in
from omforge.views.verification import Verification

# These hold on any machine, as a bundle must not depend on where it was written.
_NOT_COMPILED = (
    "There is no .om yet: only Huawei's atc can make one. "
    "Run the bundle's build.sh on a Linux machine that has CANN."
)
_ATC_WILL_REFUSE = (
    "There is no .om yet, and atc is expected to refuse this model. "
    "Mend the errors, or run the bundle's build.sh on a machine that has CANN to try all the same."
)
_WRONG_RESULTS = (
    "There is no .om yet, and this model is forecast to give wrong results on the chip. "
    "Mend the errors, or run the bundle's build.sh on a machine that has CANN to build it all the same."
)


def build_report(
    source: Source, prepared: Prepared, verification: Verification, problems: Iterable[Diagnostic]
) -> Report:
    settings, summary = prepared.settings, summarise(prepared.model)
    layout = Layout(source.path, prepared)
    recipe = layout.recipe()
    private = [*(file.path for file in source.files), *layout.originals.values()]
    found = [_without(private, problem) for problem in (*problems, *layout.notes())]
    return Report(
        model=_name(source.path),
        soc_version=settings.soc_version,
        inputs=summary.inputs,
        outputs=summary.outputs,
        shape_cases=tuple(case.label for case in prepared.shapes.cases),
        node_counts=NodeCounts(
            sum(source.summary.operators.values()),
            prepared.nodes_after_simplify,
            sum(summary.operators.values()),
        ),
        source_operators=source.summary.operators,
        prepared_operators=summary.operators,
        rules=prepared.record.counts(),
        verification=verification.status,
        verification_reason=_by_name(private, verification.reason),
        problems=tuple(found),
        rank_id=settings.rank_id,
        atc_command=command_text(recipe.atc, recipe.environment),
        build=recipe,
        om_reason=_om_reason(found),
    )


def _om_reason(problems: list[Diagnostic]) -> str:
    if refusals_in(problems):
        return _ATC_WILL_REFUSE
    return _WRONG_RESULTS if errors_in(problems) else _NOT_COMPILED


def _without(paths: list[Path], problem: Diagnostic) -> Diagnostic:
    """A report travels, so it says which of the user's files is meant but not where that lies."""
    summary, cause, fix = (_by_name(paths, text) for text in (problem.summary, problem.cause, problem.fix))
    return replace(problem, summary=summary, cause=cause, fix=fix)


def _by_name(paths: list[Path], text: str) -> str:
    for path in paths:
        text = text.replace(str(path), _name(path))
    return text


def _name(path: Path) -> str:
    """A file's name need not be valid Unicode."""
    return os.fsencode(path.name).decode("utf-8", "replace")
