"""A queue's chips and batch sizes, as people type them."""

from omforge.diagnostics import Diagnostic, SettingsError
from omforge.settings.options import Settings
from omforge.settings.typed_text import LARGEST_INTEGER, parse_integer, plain, split

MOST_AT_ONCE = 16
_SEPARATORS = r",;\s"


def read_chips(text: str) -> tuple[str, ...]:
    named = (Settings().updated({"soc_version": name}).soc_version for name in _items(text))
    return tuple(dict.fromkeys(filter(None, named)))


def read_batch_sizes(text: str) -> tuple[int, ...]:
    try:
        sizes = tuple(dict.fromkeys(map(parse_integer, _items(text))))
        if wrong := [size for size in sizes if not 0 < size <= LARGEST_INTEGER]:
            raise ValueError(f"{wrong[0]} cannot be a batch size.")
    except ValueError as error:
        fix = "Give whole numbers from 1 up, such as 1,4,8."
        raise SettingsError(Diagnostic(code="queue.batch-sizes", summary=str(error), fix=fix)) from error
    return sizes


def _items(text: str) -> list[str]:
    return split(plain(text).strip("[]"), _SEPARATORS)
