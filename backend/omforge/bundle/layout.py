"""The settings as they read from inside a bundle, and the build that follows from them."""

import posixpath
from dataclasses import replace
from pathlib import Path

from omforge.bundle import names
from omforge.diagnostics import Diagnostic, Severity, worst_first
from omforge.passes.prepare import Prepared
from omforge.settings.dialects.aoe import aoe_commands
from omforge.settings.dialects.atc import atc_arguments, atc_environment, atc_losses
from omforge.settings.dialects.mslite import export_mslite
from omforge.settings.dialects.results import Exported
from omforge.settings.options import OPTIONS
from omforge.views.report import BuildRecipe

_READ_FOLDERS = ("custom_opp_path", "mdl_bank_path", "op_bank_path")
_WRITTEN_FOLDERS = ("debug_dir", "op_compiler_cache_dir")
_AOE_OUTPUT = "_tuned"  # no safe name begins like this
_PINS_LOST = Diagnostic(
    severity=Severity.NOTE,
    code="bundle.pins-not-in-lite",
    summary="mslite.cfg cannot say which nodes have a precision of their own.",
    cause="A build through MindSpore Lite would lose those pins, and any mend that rests on them.",
    fix="Build with build.sh, which has them.",
)


class Layout:
    """`originals` are the user's side files by option. In `settings` they are names in the bundle."""

    def __init__(self, source: Path, prepared: Prepared) -> None:
        stem, settings = names.model_stem(source), prepared.settings
        self.model = names.model_file(stem)
        self.originals = {name: path for name, path in settings.changed().items() if isinstance(path, Path)}
        self.side_files = {
            name: names.side_file(stem, atc.flag if (atc := OPTIONS[name].atc) else name, path)
            for name, path in (dict.fromkeys(_pinning_options(prepared), Path()) | self.originals).items()
        }
        self.settings = settings.updated({**self.side_files, "fp16_nodes": (), "fp32_nodes": ()})
        self.destination = _destination(settings.om_file_path, stem)
        # An .om keeps the name that it was built under, and a dump picks the model out by that name.
        self.output = names.safe_name(settings.dump_model_name or posixpath.basename(self.destination))

    def recipe(self) -> BuildRecipe:
        links: dict[str, str] = {}
        linked = {
            option: ":".join(
                _linked(folder, f"{option}_{index}", links) for index, folder in enumerate(folders)
            )
            for option in _READ_FOLDERS + _WRITTEN_FOLDERS
            if (folders := self._folders(option))
        }
        settings = self.settings.updated(linked)
        return BuildRecipe(
            inputs=(self.model, *self.side_files.values()),
            links=dict(sorted(links.items())),
            environment=atc_environment(settings),
            aoe=tuple(map(tuple, aoe_commands(settings, self.model, _AOE_OUTPUT))),
            atc=tuple(atc_arguments(settings, self.model, self.output)),
            output=self.output,
            destination=self.destination,
            offline=settings.offline,
        )

    def mslite_config(self) -> Exported:
        runtime_files = {"dump_path": names.DUMP_CONFIG, "profiling_path": names.PROFILING_CONFIG}
        return export_mslite(self.settings, runtime_files)

    def notes(self) -> list[Diagnostic]:
        """What the bundle cannot carry. omforge's own options are spent, so `mslite.cfg` may lack them."""
        made_from_pins = self.side_files.keys() - self.originals.keys()
        lost_to_lite = [
            _PINS_LOST if problem.option in made_from_pins else replace(problem, severity=Severity.NOTE)
            for problem in self.mslite_config().problems
            if (option := OPTIONS[str(problem.option)]).atc or option.lite
        ]
        return [*atc_losses(self.settings), *worst_first(lost_to_lite), *self._missing_folders()]

    def _missing_folders(self) -> list[Diagnostic]:
        return [
            Diagnostic(
                severity=Severity.NOTE,
                code="bundle.relative-folder",
                summary=f"'{folder}' is not copied into the bundle, but the build looks for it there.",
                fix="Put it there before building, or give its full path on the build machine.",
                option=option,
            )
            for option in _READ_FOLDERS
            for folder in self._folders(option)
            if not folder.startswith(("/", "~/"))
        ]

    def _folders(self, option: str) -> list[str]:
        text = getattr(self.settings, option) or ""
        return list(filter(None, text.split(":") if option == "custom_opp_path" else [text]))


def _pinning_options(prepared: Prepared) -> list[str]:
    if not (prepared.settings.fp32_nodes or prepared.settings.fp16_nodes):
        return []
    from omforge.bundle.side_files import pin_rows

    return list(pin_rows(prepared))


def _destination(om_file_path: str | None, stem: str) -> str:
    """A path that names only a folder gets the model's name."""
    path = (om_file_path or "").replace("\\", "/")
    if posixpath.basename(path) in ("", ".", "..", "~"):
        path = posixpath.join(path, stem)
    return posixpath.normpath(path)


def _linked(folder: str, alias: str, links: dict[str, str]) -> str:
    """atc runs in a scratch folder, from which a relative folder is reached through a link."""
    if folder.startswith("/"):
        return folder
    folder = posixpath.normpath(folder)
    link = alias if folder.split("/")[0] in (".", "..", "~") else folder
    links[link] = folder
    return link
