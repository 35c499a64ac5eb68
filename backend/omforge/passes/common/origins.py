"""Problems name nodes as the source model does."""

from collections.abc import Iterable

from omforge.passes.editor import Editor


def source_names(editor: Editor, names: Iterable[str]) -> tuple[str, ...]:
    """The nearest source node of each of these nodes, once."""
    return tuple(dict.fromkeys((*editor.record.origins(name), name)[0] for name in names))
