"""Everything that can be said of settings before a model is touched."""

from omforge.diagnostics import Diagnostic, SettingsError, worst_first
from omforge.settings.input_shapes import InputShapes, resolve_shapes
from omforge.settings.model_summary import ModelSummary
from omforge.settings.open_sizes import given_shapes
from omforge.settings.option_maps import fold_option_maps
from omforge.settings.options import OPTIONS, Settings
from omforge.settings.rules.chip import check_chip, chip_of, missing_on_chip
from omforge.settings.rules.compiler import check_compiler_flags, check_paths
from omforge.settings.rules.dependencies import blocked_by_others, check_dependencies
from omforge.settings.rules.fusion import check_fusions
from omforge.settings.rules.gears import check_gear_lists, check_geared_shapes
from omforge.settings.rules.inputs import check_spelling
from omforge.settings.rules.model import check_model, ruled_out_by_model, undoes_quantisation
from omforge.settings.rules.option_maps import check_aoe_maps, check_ge_maps
from omforge.settings.rules.ports import check_ports, layout_fault
from omforge.settings.rules.registry import check_registry
from omforge.settings.shapes import Shape
from omforge.settings.side_files.checks import check_side_files


def check_settings(settings: Settings, summary: ModelSummary | None) -> list[Diagnostic]:
    """Errors first. Never raises; without a summary, the rules that need the model are skipped."""
    problems = [*check_ge_maps(settings), *check_aoe_maps(settings)]
    settings = fold_option_maps(settings)
    resolved, shapes, shape_problems = _check_shapes(settings, summary)
    problems += [
        *check_chip(settings, shapes),
        *shape_problems,
        *check_dependencies(settings),
        *check_ports(settings, summary, shapes),
        *check_fusions(settings),
        *check_registry(settings),
        *check_compiler_flags(settings, shapes),
        *check_paths(settings),
        *(check_model(settings, summary) if summary else ()),
        *check_side_files(settings, summary, resolved),
    ]
    return list(worst_first(problems))


def _check_shapes(
    settings: Settings, summary: ModelSummary | None
) -> tuple[InputShapes | None, dict[str, Shape], list[Diagnostic]]:
    """Also returns the shapes as far as they are known, for the other rules."""
    given = given_shapes(settings, summary)
    if summary is None:
        shapes = given or {f"#{position}": shape for position, shape in enumerate(settings.input_shape_map)}
        problems = list(check_gear_lists(settings)) or list(check_geared_shapes(settings, shapes, shapes))
        return None, shapes, [*problems, *check_spelling(settings, shapes)]
    try:
        resolved = resolve_shapes(settings, summary)
    except SettingsError as error:
        return None, given, list(error.problems)
    return resolved, resolved.declared, list(resolved.problems)


def why_unavailable(
    name: str, settings: Settings, summary: ModelSummary | None, value: str | None = None
) -> str | None:
    """Why an option, or one value of it, cannot apply as things are. `settings` have their maps folded in."""
    chip = chip_of(settings)
    if chip and missing_on_chip(OPTIONS[name], chip, value):
        return f"Not available on {chip.name}."
    if undoes_quantisation(settings):
        summary = None  # it only serves to tell a quantised model
    if value is None:
        return ruled_out_by_model(name, summary) or blocked_by_others(name, settings)
    if name == "input_format":
        return layout_fault(settings, value)
    return ruled_out_by_model(name, summary, value)
