"""The last resort for a model that is wrong in a way that no check foresaw."""

from collections.abc import Iterator
from contextlib import contextmanager

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.passes.editor import Editor

UNEXPECTED = "model.unexpected"


@contextmanager
def surprises_explained(editor: Editor) -> Iterator[None]:
    try:
        yield
    except (OmforgeError, MemoryError, OSError):
        raise
    except Exception as error:
        nodes = editor.record.origins(editor.root_name)[:1] if editor.root_name else ()
        where = f", at or near node '{nodes[0]}'" if nodes else ""
        raise OmforgeError(
            Diagnostic(
                code=UNEXPECTED,
                summary=f"The model cannot be prepared{where}.",
                cause=f"It holds something that omforge did not expect: {error!r}.",
                fix="Check it with onnx.checker and onnxruntime. If both accept it, the fault is omforge's: "
                "please report it.",
                nodes=nodes,
            )
        ) from error
