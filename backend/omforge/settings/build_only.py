"""The options that bear only on the command and the bundle's small files, so that changing one is free."""

from typing import Any

from omforge.settings.groups.compiler import ScheduleOptions
from omforge.settings.groups.debugging import DebuggingOptions
from omforge.settings.groups.deployment import RuntimeOptions, TuningOptions
from omforge.settings.option_maps import fold_option_maps
from omforge.settings.options import OPTIONS, Settings

_GROUPS = (RuntimeOptions, TuningOptions, ScheduleOptions, DebuggingOptions)
# A custom package adds operators, and the debugging file names nodes.
_READ_BY_THE_PASSES = {"custom_opp_path", "op_debug_config"}

BUILD_ONLY = frozenset(name for group in _GROUPS for name in group.__annotations__) - _READ_BY_THE_PASSES


def build_only_changes(before: Settings, after: Settings) -> dict[str, Any] | None:
    """What to change in the prepared model's settings, or None if the model must be prepared again."""
    # A bundle lists a table's entries in their order, which comparing them overlooks.
    if any(repr(getattr(before, name)) != repr(getattr(after, name)) for name in OPTIONS.keys() - BUILD_ONLY):
        return None
    folded = fold_option_maps(after)
    return {name: getattr(folded, name) for name in BUILD_ONLY}
