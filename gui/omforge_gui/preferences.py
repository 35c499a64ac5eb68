"""What outlives a restart, apart from projects."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings, QStandardPaths

from omforge.chips.socs import all_chips
from omforge_gui.theme import Scheme

_MOST_RECENT = 8


def recent_files() -> list[Path]:
    stored = QSettings().value("recent", [], list)
    return [Path(str(name)) for name in stored] if isinstance(stored, list) else []


def remember_file(path: Path) -> None:
    files = [path, *(other for other in recent_files() if other != path)]
    QSettings().setValue("recent", [str(file) for file in files[:_MOST_RECENT]])


def forget_files() -> None:
    QSettings().remove("recent")


def scheme() -> Scheme:
    stored = QSettings().value("scheme")
    return next((known for known in Scheme if known == stored), Scheme.SYSTEM)


def remember_scheme(chosen: Scheme) -> None:
    QSettings().setValue("scheme", chosen.value)


def chip() -> str | None:
    stored = str(QSettings().value("chip"))
    return stored if stored in all_chips() else None


def remember_chip(chosen: str) -> None:
    QSettings().setValue("chip", chosen)


def layout(name: str) -> QByteArray:
    stored = QSettings().value(f"layout/{name}")
    return stored if isinstance(stored, QByteArray) else QByteArray()


def remember_layout(name: str, state: QByteArray) -> None:
    QSettings().setValue(f"layout/{name}", state)


def example_folder() -> Path:
    """Not a cache, as a project may refer to the example."""
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation))


def graphs_are_horizontal() -> bool:
    return bool(QSettings().value("horizontal", False, bool))


def remember_horizontal(horizontal: bool) -> None:
    QSettings().setValue("horizontal", horizontal)
