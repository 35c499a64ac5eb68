"""An AIPP file on disk, with its problems."""

from pathlib import Path

from omforge.diagnostics import Diagnostic, SettingsError, errors_in
from omforge.settings.aipp.checks import check_config
from omforge.settings.aipp.config import Config
from omforge.settings.aipp.fields import AIPP_OPTION
from omforge.settings.aipp.read import read_config
from omforge.settings.aipp.target import Target
from omforge.settings.aipp.write import normalised, write_config
from omforge.settings.side_files.text import UnreadableError, read_text


def load_config(path: Path, target: Target) -> tuple[Config, list[Diagnostic]]:
    """Never raises: a file that cannot be read is an empty config and an error."""
    try:
        config = read_config(read_text(path, AIPP_OPTION))
    except SettingsError as error:
        return Config(), list(error.problems)
    except UnreadableError as error:
        return Config(), [error.finding.in_file(path, AIPP_OPTION)]
    return config, [finding.in_file(path, AIPP_OPTION) for finding in check_config(config, target)]


def normalise_file(path: Path) -> tuple[str, list[Diagnostic]]:
    """The file as it would go into a bundle, and the problems that show without a model or a chip.

    The text is empty if one of them is an error.
    """
    config, problems = load_config(path, Target())
    return "" if errors_in(problems) else write_config(normalised(config)), problems
