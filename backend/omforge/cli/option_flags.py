"""A flag for every option, made from the declaration, and the settings that flags and --config add up to."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from omforge.cli.parameters import ANY_PATH
from omforge.diagnostics import Diagnostic, SettingsError, errors_in
from omforge.settings.declaration import Group, Option
from omforge.settings.dialects.paths import with_files
from omforge.settings.dialects.results import Imported
from omforge.settings.kinds.scalars import Choice, File, Folder, Integer, Switch
from omforge.settings.options import BY_ATC_FLAG, OPTIONS, Settings

_METAVARS = {File: "FILE", Folder: "DIR", Integer: "N", Switch: "[BOOL]", Choice: "CHOICE"}
_SETTINGS_SUFFIXES = (".toml", ".sh")


class OptionFlag(click.Option):
    """Its text is read by Settings, so that a wrong value gets the same message as anywhere else."""

    def __init__(self, option: Option) -> None:
        # A switch may stand bare, or take a value as it does in atc.
        bare: dict[str, Any] = (
            {"is_flag": False, "flag_value": "true"} if isinstance(option.kind, Switch) else {}
        )
        metavar = _METAVARS.get(type(option.kind), "TEXT")
        super().__init__(
            [option.flag, option.name], multiple=True, metavar=metavar, help=_help(option), **bare
        )
        self.group = option.group


class CommandWithOptions(click.Command):
    """Its help lists the options by group. They may be spelled with '_', or by their names in atc."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.context_settings["token_normalize_func"] = _our_spelling
        self.params += [*_settings_parameters(), *map(OptionFlag, OPTIONS.values())]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A bare switch would take the model that follows it for its value."""
        switches = {option.flag for option in OPTIONS.values() if isinstance(option.kind, Switch)}
        args = [
            f"{word}=true"
            if f"--{_our_spelling(word[2:])}" in switches and following.lower().endswith(".onnx")
            else word
            for word, following in pairwise([*args, ""])
        ]
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Options", *Group)}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                sections[parameter.group if isinstance(parameter, OptionFlag) else "Options"].append(row)
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


def gather_settings(
    model: Path | None, config: Path | None, no_verify: bool, no_forecast: bool, **flags: tuple[str, ...]
) -> Imported:
    """The flags win over `config`, and so silence what it had wrong in the same option."""
    if model and not config and model.suffix.lower() in _SETTINGS_SUFFIXES:
        model, config = None, model
    flags |= {name: ("false",) for name, off in (("verify", no_verify), ("forecast", no_forecast)) if off}
    texts = {name: _joined(OPTIONS[name], given) for name, given in flags.items() if given}
    typed = with_files(Settings(**texts), _absolute)
    if config is None:
        return Imported(model, typed)

    from omforge.settings.dialects.files import read_settings_file

    imported = read_settings_file(config, model.name if model else "")
    problems = tuple(
        _in_file(config, problem)
        for problem in imported.problems
        if problem.option not in texts and problem.code != "atc.missing-flag"
    )
    if errors_in(problems):
        raise SettingsError(*problems)
    settings = imported.settings.updated({name: getattr(typed, name) for name in texts})
    return Imported(model or imported.model, settings, problems)


def _settings_parameters() -> list[click.Option]:
    config_help = (
        "A project file, a MindSpore Lite config or a script with an atc command. Flags win over it."
    )
    return [
        click.Option(["--config"], type=ANY_PATH, metavar="FILE", help=config_help),
        click.Option(["--no-verify"], is_flag=True, help="Run nothing: no verification and no forecast."),
        click.Option(["--no-forecast"], is_flag=True, help="Do not forecast the accuracy on the chip."),
    ]


def _absolute(path: Path) -> Path:
    return Path(ANY_PATH.convert(path, None, None)).absolute()


def _in_file(path: Path, problem: Diagnostic) -> Diagnostic:
    return replace(problem, summary=f"{path.name}: {problem.summary}")


def _joined(option: Option, given: tuple[str, ...]) -> str:
    """A repeated flag adds to a list or a table, and replaces a single value."""
    return ";".join(given) if isinstance(option.default, tuple | dict) else given[-1]


def _our_spelling(token: str) -> str:
    option = BY_ATC_FLAG.get(token.replace("-", "_"))
    return (option.name if option and token != "output" else token).replace("_", "-")


def _help(option: Option) -> str:
    takes = "" if isinstance(option.kind, File | Switch) else f" Takes {option.kind.allowed}."
    default = f" Default: {option.text(option.default)}." if option.default not in (None, (), {}) else ""
    renamed = f" In atc: --{option.atc.flag}." if option.atc and option.atc.flag != option.name else ""
    return option.help + takes + default + renamed
