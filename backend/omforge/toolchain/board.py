"""An .om with dynamic shapes loads only on the system and processor that it was built for."""

import re

from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.remedies import SHELL_ADVICE, remedy

_FIX = (
    "Give the system and processor of the machine that will load it. "
    f"{SHELL_ADVICE} --host-env-os linux --host-env-cpu aarch64, or x86_64."
)
_REMEDY = remedy("Build for Linux on aarch64", host_env_os="linux", host_env_cpu="aarch64")


def built_for_the_host(om_name: str, flags: dict[str, str]) -> list[Diagnostic]:
    """atc's own name for the file tells, even where no dynamic shape was foreseen."""
    named = re.fullmatch(r"_([a-z]+)_(\w+)\.om", om_name.removeprefix(flags["output"]))
    if not named or "host_env_cpu" in flags:
        return []
    summary = f"The .om loads only on {named[1]} with an {named[2]} processor, like the host that built it."
    return [board_warning("compile.host-bound", summary, "The compiled graph has dynamic shapes.")]


def board_warning(code: str, summary: str, cause: str) -> Diagnostic:
    return Diagnostic(
        severity=Severity.WARNING,
        code=code,
        summary=summary,
        cause=cause,
        fix=_FIX,
        option="host_env_cpu",
        remedy=_REMEDY,
    )
