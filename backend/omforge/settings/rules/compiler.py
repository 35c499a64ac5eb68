"""Rules between single values of atc's flags, and the files that atc reads as they are."""

import os
from collections.abc import Iterator
from pathlib import Path

from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.options import Settings
from omforge.settings.precision_modes import FP32, ORIGIN, precision_mode, stated_mode
from omforge.settings.remedies import remedy, title, unset
from omforge.settings.rules.inputs import is_dynamic
from omforge.settings.shapes import Shape
from omforge.settings.side_files.given import TABLE_OPTIONS
from omforge.settings.typed_text import quote


def _warning(option: str, effect: str, cause: str) -> Diagnostic:
    return Diagnostic(
        severity=Severity.WARNING,
        code="settings.ill-matched",
        summary=f"{title(option)} {effect}.",
        cause=cause,
        fix="Change that, or clear this option.",
        option=option,
        remedy=unset(option),
    )


def check_compiler_flags(settings: Settings, shapes: dict[str, Shape]) -> Iterator[Diagnostic]:
    level = settings.deterministic_level
    if level is not None and (level != "0") != bool(settings.deterministic):
        yield Diagnostic(
            code="settings.conflict",
            summary=f"{title('deterministic_level')} of {level} contradicts {title('deterministic')}.",
            cause="Level 0 goes with off, and every other level with on.",
            fix="Make the two agree.",
            option="deterministic_level",
            remedy=remedy(
                f"Turn repeatable results {'off' if level == '0' else 'on'}", deterministic=level != "0"
            ),
        )
    mode = stated_mode(settings)
    if settings.keep_dtype and precision_mode(settings) == ORIGIN:
        yield _warning("keep_dtype", "has no effect", f"The precision mode {mode} already keeps every type.")
    precise = precision_mode(settings) in (FP32, ORIGIN) or settings.op_select_impl_mode == "high_precision"
    if settings.compression_optimize_conf and precise:
        yield _warning(
            "compression_optimize_conf",
            "may gain nothing",
            "The precision options ask for float32 or precise kernels.",
        )
    if settings.op_compiler_cache_mode in ("enable", "force") and settings.op_debug_level not in (None, "0"):
        yield _warning(
            "op_compiler_cache_mode", "has no effect", "Kernel debugging (op_debug_level) bypasses the cache."
        )
    if settings.h2d_overlapped_with_compute not in (None, "0"):
        yield from _check_overlap(settings, shapes)


def _check_overlap(settings: Settings, shapes: dict[str, Shape]) -> Iterator[Diagnostic]:
    option = "h2d_overlapped_with_compute"
    boundaries = [int(number) for number in getattr(settings, option).split(",") if number]
    if boundaries != sorted(set(boundaries)):
        yield Diagnostic(
            code="settings.wrong-value",
            summary=f"The boundaries of {title(option)} do not rise.",
            fix="List each once, from the smallest to the largest.",
            option=option,
        )
    if is_dynamic(settings, shapes) or settings.multi_stream_parallel_mode:
        yield _warning(option, "cannot apply", "The model has dynamic shapes, or several streams.")


def check_paths(settings: Settings) -> Iterator[Diagnostic]:
    """The files whose contents omforge reads are checked with those contents."""
    for name, path in settings.changed().items():
        unread = isinstance(path, Path) and name not in (
            *TABLE_OPTIONS,
            "insert_op_config_file_path",
            "samples",
        )
        # Unlike Path.is_file, this does not raise for a folder that may not be entered.
        if unread and not os.path.isfile(path):  # noqa: PTH113
            yield Diagnostic(
                code="file.missing",
                summary=f"{title(name)} names {quote(path)}, which is not a file that can be read.",
                cause="It is copied into the bundle, so it must be on this machine.",
                fix="Correct the path, or clear the option.",
                option=name,
                remedy=unset(name),
            )
        if name in ("dump_path", "profiling_path") and path.lower().endswith(".json"):
            yield Diagnostic(
                severity=Severity.WARNING,
                code="settings.folder-expected",
                summary=f"{title(name)} looks like a JSON file, but stands for a folder.",
                cause="omforge writes the JSON file itself, with this folder in it.",
                fix="Give the folder on the device that is to receive the data.",
                option=name,
            )
