"""A bundle's recipe as a job for one host: the files to send, the commands, and the name that it goes by."""

import hashlib
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from omforge.settings.hosts import Host, HostKind
from omforge.toolchain.commands import SUCCESS_LINES, flags_of
from omforge.toolchain.inputs import Input
from omforge.toolchain.installation import Installation
from omforge.views.report import BuildRecipe

KNOWLEDGE_BANK = "tune_bank"

# Newer releases read the second, older ones the first.
_LOG_TO_OUTPUT = {"ASCEND_SLOG_PRINT_TO_STDOUT": "1", "ASCEND_LOG_PRINT_TO_STDOUT": "1"}
# What these name can change, or is written to, so that a build with one of them is never taken as done.
_PATH_FLAGS = {"mdl_bank_path", "op_bank_path", "debug_dir", "check_report", "compression_optimize_conf"}
_TIME_FLAGS = (
    "model",
    "soc_version",
    "input_shape",
    "dynamic_batch_size",
    "dynamic_image_size",
    "dynamic_dims",
)


def folders_of(bundle: Path, recipe: BuildRecipe, host: Host) -> tuple[dict[str, str], dict[str, Path]]:
    """The links to make on the host, and the files to send of those folders that it cannot see."""
    links, copies = dict[str, str](), dict[str, Path]()
    for name, place in recipe.links.items():
        if place.startswith("~/"):
            links[name] = place
        elif host.kind is HostKind.LOCAL:
            links[name] = str(bundle / place)
        else:
            links[name] = ""
            found = sorted(filter(Path.is_file, (bundle / place).rglob("*")))
            copies |= {f"{name}/{path.relative_to(bundle / place).as_posix()}": path for path in found}
    return links, copies


@dataclass(frozen=True)
class Job:
    """A link to "" is a folder of the job's own."""

    recipe: BuildRecipe
    inputs: dict[str, Input]
    links: dict[str, str]
    installation: Installation

    @cached_property
    def key(self) -> str:
        """The same for the same work, which is what lets a build be picked up."""
        digests = {name: file.digest for name, file in self.inputs.items()}
        recipe = self.recipe
        return _digest(
            digests, self.links, recipe.environment, recipe.aoe, recipe.atc, self.installation.identity
        )

    @property
    def cache_key(self) -> str:
        """The same for the same work in the same environment, many of whose variables steer atc."""
        return f"{self.key}-{_digest(self.installation.variables)[:16]}"

    def name_for(self, bundle: Path) -> str:
        """Each bundle has a job of its own, so that cancelling one build never ends another's."""
        return f"{self.cache_key}-{_digest(str(bundle))[:16]}"

    @property
    def timing_key(self) -> str:
        """The same for builds that should take about as long."""
        flags = flags_of(self.recipe.atc)
        size = sum(file.size for file in self.inputs.values()) >> 20
        return _digest([flags.get(name) for name in _TIME_FLAGS], size, self.recipe.aoe)

    @property
    def is_repeatable(self) -> bool:
        return not (self.links or self.recipe.environment or _PATH_FLAGS & flags_of(self.recipe.atc).keys())

    @property
    def atc(self) -> tuple[str, ...]:
        """As it is run: atc says how far it is only in its log."""
        return self.recipe.atc if "log" in flags_of(self.recipe.atc) else (*self.recipe.atc, "--log=info")

    def script(self, *, sent: bool) -> str:
        """The three functions that the host expects. Files that were not `sent` are on its own disk."""
        furnish = [
            ["place", file.digest, name] if sent else ["copy", str(file.path), name]
            for name, file in self.inputs.items()
        ]
        furnish += [
            ["link", name, to] if to else ["mkdir", "-p", "--", name] for name, to in self.links.items()
        ]
        if check_report := flags_of(self.recipe.atc).get("check_report"):
            furnish.append(["spare", check_report])
        variables = {"TE_PARALLEL_COMPILER": str(self.installation.workers)} | self.recipe.environment
        steps = [_export(variables)]
        if self.recipe.aoe:
            steps.append(["use_knowledge_bank", KNOWLEDGE_BANK])
        steps += [["step", SUCCESS_LINES["aoe"], *command] for command in self.recipe.aoe]
        steps += [_export(_LOG_TO_OUTPUT), ["step", SUCCESS_LINES["atc"], *self.atc]]
        tidy = [["rm", "-rf", "--", "aoe_workspace", *self.inputs]]
        functions = {"furnish": furnish, "steps": steps, "tidy": tidy}
        return "\n".join(
            f"{name}() {{ {' && '.join(map(shlex.join, calls))}; }}" for name, calls in functions.items()
        )


def _export(variables: dict[str, str]) -> list[str]:
    return ["export", *(f"{name}={value}" for name, value in variables.items())]


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
