"""Settings as an atc command. This is the one place where that command is spelled."""

import shlex
from collections.abc import Mapping, Sequence

from omforge.diagnostics import Diagnostic
from omforge.settings.dialects.results import Exported
from omforge.settings.dialects.spelling import not_carried, spell, survives
from omforge.settings.option_maps import GE_MAPS, fold_option_maps, ge_entries
from omforge.settings.options import BY_GE_KEY, OPTIONS, Settings

ONNX_FRAMEWORK = "5"
CUSTOM_OPERATORS_VARIABLE = "ASCEND_CUSTOM_OPP_PATH"

_DIALECT = "An atc command"


def atc_flags(settings: Settings, model: str, output: str) -> dict[str, str]:
    """Flag name to value. `output` stands in for om_file_path; an empty `model` or `output` is left out."""
    flags = {"framework": ONNX_FRAMEWORK, "model": model, "output": output}
    for name, value in fold_option_maps(settings).changed().items():
        if atc := OPTIONS[name].atc:
            flags.setdefault(atc.flag, spell(OPTIONS[name], value))
    return {flag: text for flag, text in flags.items() if text}


def atc_arguments(settings: Settings, model: str, output: str) -> list[str]:
    return ["atc", *(f"--{flag}={text}" for flag, text in atc_flags(settings, model, output).items())]


def atc_environment(settings: Settings) -> dict[str, str]:
    return {CUSTOM_OPERATORS_VARIABLE: settings.custom_opp_path} if settings.custom_opp_path else {}


def command_text(arguments: Sequence[str], environment: Mapping[str, str] | None = None) -> str:
    """Quoted for bash, with a line for each flag."""
    program, *flags = map(_quoted, arguments)
    assignments = [f"{name}={shlex.quote(value)}" for name, value in (environment or {}).items()]
    return " \\\n    ".join([" ".join([*assignments, program]), *flags])


def atc_losses(settings: Settings) -> list[Diagnostic]:
    """The keys of the init and build maps that reach no flag."""
    return [
        not_carried(
            name,
            _DIALECT,
            "Its value is not one that atc takes." if key in BY_GE_KEY else "atc has no flag for this key.",
            f"{key} of {name}",
        )
        for name, key, _ in ge_entries(fold_option_maps(settings))
    ]


def export_atc(settings: Settings, model: str, output: str) -> Exported:
    """A command that stands alone, without the work that omforge does before atc."""
    problems = atc_losses(settings)
    for name, value in fold_option_maps(settings).changed().items():
        if OPTIONS[name].atc is None and name not in (*GE_MAPS.values(), "custom_opp_path"):
            problems.append(not_carried(name, _DIALECT, "atc has no flag for it."))
        elif OPTIONS[name].atc and not survives(OPTIONS[name], value):
            problems.append(not_carried(name, _DIALECT, "A name in it would not be read back as it is."))
    text = command_text(atc_arguments(settings, model, output), atc_environment(settings))
    return Exported(text + "\n", tuple(problems))


def _quoted(argument: str) -> str:
    flag, equals, value = argument.partition("=")
    is_flag = flag.startswith("--") and equals
    return f"{shlex.quote(flag)}={shlex.quote(value)}" if is_flag else shlex.quote(argument)
