"""What a host's CANN is, and what hardware it has."""

import base64
import os
import re
from dataclasses import dataclass

from omforge.chips.socs import all_chips
from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.hosts import find_host
from omforge.settings.typed_text import listing
from omforge.toolchain.hosts.call import Caller, Facts, first
from omforge.toolchain.scripts import can_have_cann

_ATCS_OWN_WORKERS = 8
# Our own allowance for a process that compiles kernels. The vendor gives no figure.
_KILOBYTES_TO_A_WORKER = 2 << 20
_HEALTH = "OK|Warning|Alarm|Critical|UNKNOWN"


@dataclass(frozen=True, kw_only=True)
class Installation:
    """`identity` changes when CANN is installed again. `variables` is a digest of atc's environment."""

    system: str
    home: str
    atc: str
    version: str
    chips: tuple[str, ...]
    has_aoe: bool
    workers: int
    identity: str
    variables: str

    def missing_package(self, chip: str, severity: Severity) -> list[Diagnostic]:
        if not self.chips or chip in self.chips:
            return []
        problem = Diagnostic(
            severity=severity,
            code="compile.no-package",
            summary=f"This CANN has no operator package for {chip}.",
            cause=f"It has those for {listing(self.chips)}.",
            fix="Install that chip's ops package. From CANN 8.5 each chip needs an installation of its own.",
        )
        return [problem]


@dataclass(frozen=True)
class Devices:
    """`aoe_flags` is empty if aoe does not say which it takes."""

    npus: tuple[str, ...]
    aoe_flags: tuple[str, ...]


def survey(caller: Caller, share: int = 1) -> Installation | None:
    """`share` is the number of builds that will run there at once."""
    if not can_have_cann(caller.host):
        return None
    facts = caller.ask("survey", caller.host.cann)
    if not facts["atc"]:
        return None
    return Installation(
        system=first(facts, "system"),
        home=first(facts, "home"),
        atc=first(facts, "atc"),
        version=_version(facts["version"]),
        chips=_chips(facts),
        has_aoe=bool(first(facts, "aoe")),
        workers=max(1, (caller.host.workers or _workers(facts)) // share),
        identity=repr([facts[key] for key in ("system", "atc", "version", "package", "mark")]),
        variables=first(facts, "variables"),
    )


def find_devices(caller: Caller) -> Devices:
    facts = caller.ask("devices", caller.host.cann)
    rows = re.findall(rf"^\|\s*\d+\s+(\S+)\s*\|\s*(?:{_HEALTH})\b", "\n".join(facts["npu"]), re.MULTILINE)
    names = [_as_chip(name) for name in rows]
    # On Atlas A3 and Ascend 950 the table gives only the first half of the name.
    board = dict(re.findall(r"^(Chip|NPU) Name\s*:\s*(\S+)", "\n".join(facts["board"]), re.MULTILINE))
    if (joined := _as_chip(f"{board.get('Chip')}_{board.get('NPU')}")) in all_chips():
        names = [joined] * len(names)
    return Devices(tuple(names), flags_in(facts["aoe_help"]))


def flags_in(help_lines: list[str]) -> tuple[str, ...]:
    found = re.findall(r"^(?:-\w[, /]+)?--(\w+)", "\n".join(help_lines), re.MULTILINE)
    return tuple(sorted(set(found)))


def find_cann() -> dict[str, str] | None:
    """An environment whose PATH leads to this computer's atc."""
    host = find_host(None)
    if not can_have_cann(host):
        return None
    listed = first(Caller(host, lambda: None).ask("environment", host.cann), "environment")
    entries = (entry.partition("=") for entry in os.fsdecode(base64.b64decode(listed)).split("\0"))
    return {name: value for name, _, value in entries if name} or None


def _as_chip(name: str) -> str:
    return "Ascend" + name.removeprefix("Ascend")


def _version(lines: list[str]) -> str:
    """The toolkit's own file has the public number. version.cfg puts an internal one before it."""
    text = "\n".join(lines)
    found = re.search(r"^version=(\S+)", text, re.MULTILINE) or re.search(r"toolkit_\w+=\[.*?:(.*?)]", text)
    return found[1] if found else ""


def _chips(facts: Facts) -> tuple[str, ...]:
    """Each description names its chip's family, and each family has a folder of kernel tables."""
    packages = set(facts["package"])
    described = (line.partition(".ini") for line in facts["chip"])
    return tuple(sorted({chip for chip, _, family in described if family.strip().lower() in packages}))


def _workers(facts: Facts) -> int:
    if (chosen := first(facts, "workers")).isdecimal():
        return int(chosen)
    limits = [_ATCS_OWN_WORKERS, int(first(facts, "cores") or 1) * 4 // 5]
    if memory := re.search(r"MemAvailable:\s*(\d+)", " ".join(facts["memory"])):
        limits.append(int(memory[1]) // _KILOBYTES_TO_A_WORKER)
    return min(limits)
