"""Fit a recipe's aoe commands to the host that will run them."""

from dataclasses import replace

from omforge.diagnostics import Diagnostic, OmforgeError, Severity
from omforge.settings.hosts import Host
from omforge.settings.typed_text import listing
from omforge.toolchain.commands import flags_of
from omforge.toolchain.installation import Devices, Installation
from omforge.views.report import BuildRecipe

_INDISPENSABLE = {"job_type", "framework", "model"}


def fit_tuning(
    recipe: BuildRecipe, host: Host, installation: Installation, devices: Devices
) -> tuple[BuildRecipe, list[Diagnostic]]:
    """aoe refuses a flag that it does not know, and which those are depends on its version."""
    chip = flags_of(recipe.atc).get("soc_version", "")
    if not installation.has_aoe:
        raise _cannot_tune(host, "Its CANN has no aoe.")
    if not devices.npus:
        raise _cannot_tune(host, "aoe measures on a real NPU, and npu-smi shows none there.")
    # npu-smi has been seen to leave out a name's last digit.
    if not any(map(chip.startswith, devices.npus)):
        raise _cannot_tune(host, f"It has {listing(sorted(set(devices.npus)))}, and the target is {chip}.")

    # Kernels from the cache would hide what tuning has found.
    cached, afresh = "--op_compiler_cache_mode=enable", "--op_compiler_cache_mode=force"
    recipe = replace(recipe, atc=tuple(afresh if word == cached else word for word in recipe.atc))
    given = {flag for command in recipe.aoe for flag in flags_of(command[1:])}
    lists_its_flags = _INDISPENSABLE.issubset(devices.aoe_flags)
    unknown = given.difference(devices.aoe_flags) if lists_its_flags else set()
    if not unknown:
        return recipe, []
    commands = tuple(
        tuple(word for word in command if word.removeprefix("--").partition("=")[0] not in unknown)
        for command in recipe.aoe
    )
    warning = Diagnostic(
        severity=Severity.WARNING,
        code="compile.aoe-flag",
        summary=f"Tuning ran without {listing(f'--{flag}' for flag in sorted(unknown))}.",
        cause=f"The aoe on {host.place} does not list that among its flags.",
        fix="If it comes from one of the aoe option maps, check its spelling against 'aoe -h'.",
    )
    return replace(recipe, aoe=commands), [warning]


def _cannot_tune(host: Host, cause: str) -> OmforgeError:
    return OmforgeError(
        Diagnostic(
            code="compile.cannot-tune",
            summary=f"The model cannot be tuned on {host.place}.",
            cause=cause,
            fix="Build on a host that has the target NPU and aoe, or switch AOE tuning off.",
            option="aoe_mode",
        )
    )
