"""What a conversion did and what came of it: `report.json`, `--json`, and the window's summary."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from msgspec import to_builtins

from omforge import __version__
from omforge.diagnostics import Diagnostic, ExitStatus, errors_in
from omforge.settings.model_summary import Port
from omforge.views.builds import BuildRecord
from omforge.views.forecast import FORECAST_OFF, Forecast, is_wrong_result
from omforge.views.plan_sheet import PlanSheet
from omforge.views.verification import Verdict

CompileMode = Literal["auto", "always", "never"]


class Compilation(StrEnum):
    BUILT = "built"
    FAILED = "failed"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class NodeCounts:
    source: int
    simplified: int
    prepared: int


@dataclass(frozen=True, kw_only=True)
class BuildRecipe:
    """How a bundle becomes an .om, on any machine.

    The commands are argument lists, run in a scratch folder that holds the bundle's files `inputs`,
    and `links` to folders. Their paths and `destination` start at the bundle, the root or `~/`.
    What atc writes as `output` is then delivered as `destination`. Neither has a suffix.
    """

    inputs: tuple[str, ...]
    links: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    aoe: tuple[tuple[str, ...], ...] = ()
    atc: tuple[str, ...]
    output: str
    destination: str
    offline: bool = True


@dataclass(frozen=True, kw_only=True)
class Report:
    """`inputs` and `outputs` are the prepared model's. `files` and `om` are relative to the bundle.

    `om_reason` says why there is no `om`, and how to get one.
    """

    omforge_version: str = __version__
    model: str
    soc_version: str | None
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    shape_cases: tuple[str, ...]
    node_counts: NodeCounts
    source_operators: dict[str, int]
    prepared_operators: dict[str, int]
    rules: dict[str, int]
    verification: Verdict
    verification_reason: str
    forecast: Forecast = FORECAST_OFF
    problems: tuple[Diagnostic, ...]
    rank_id: int
    atc_command: str
    build: BuildRecipe
    files: tuple[str, ...] = ()
    compilation: Compilation = Compilation.NOT_RUN
    om: str | None = None
    om_reason: str = ""
    built: BuildRecord | None = None
    plan: PlanSheet | None = None

    @property
    def exit_status(self) -> ExitStatus:
        if self.verification is Verdict.FAILED or self.compilation is Compilation.FAILED:
            return ExitStatus.FAILED
        # An .om in hand outweighs a prediction that there would be none.
        if refusals_in(self.problems) and self.compilation is not Compilation.BUILT:
            return ExitStatus.ATC_WILL_REFUSE
        return ExitStatus.WRONG_RESULTS if any(map(is_wrong_result, self.problems)) else ExitStatus.DONE


def refusals_in(problems: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The errors for which atc is expected to refuse a model."""
    return [problem for problem in errors_in(problems) if not is_wrong_result(problem)]


def report_json(report: Report, **more: object) -> str:
    """ASCII only, so that it survives any console and any file name. Each kernel takes one line."""
    table = to_builtins(more) | to_builtins(report)
    if not (tasks := table["plan"] and table["plan"]["tasks"]):
        return json.dumps(table, indent=2) + "\n"
    # With an indent, json does without its C encoder, and a plan may have 100,000 kernels.
    table["plan"]["tasks"] = []
    before, _, after = json.dumps(table, indent=2).rpartition("[]")
    rows = ",\n".join(f"      {json.dumps(task)}" for task in tasks)
    return f"{before}[\n{rows}\n    ]{after}\n"
