"""`--save-image`: a file's graph as it first opens, with no window and no display."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from omforge.diagnostics import Diagnostic, OmforgeError
from omforge.framing import Decoder, encode
from omforge.protocol import (
    ExampleWritten,
    Finished,
    Job,
    Open,
    Reply,
    Request,
    ShowBuild,
    WriteExample,
)
from omforge.settings.dialects.files import read_settings_file
from omforge.views.scene import Graph, Scene
from omforge.views.viewer import Look, Sight, Unseen
from omforge_gui import preferences
from omforge_gui.session.files import is_compiled, is_project, why_name_is_unusable
from omforge_gui.worker_client import WORKER_COMMAND


def first_scene(file: Path | None) -> Scene:
    """Without a file, the example's."""
    job = _job_for(file.absolute()) if file else WriteExample(0, preferences.example_folder())
    following: list[Request] = [Look(Graph.COMPILED if isinstance(job, ShowBuild) else Graph.SOURCE)]
    reason = "The worker stopped."
    with subprocess.Popen(WORKER_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as worker:
        assert worker.stdin
        assert worker.stdout
        worker.stdin.write(encode(job))
        for reply in _replies(worker.stdout):
            if isinstance(reply, Finished) and reply.problems:
                raise OmforgeError(*reply.problems)
            if isinstance(reply, Finished):
                worker.stdin.write(encode(following.pop()))
            elif isinstance(reply, ExampleWritten):
                following.append(Open(0, reply.model))
            elif isinstance(reply, Sight) and reply.scene:
                return reply.scene
            elif isinstance(reply, Unseen):
                reason = reply.reason
                break
    raise _failure("The graph could not be drawn.", reason)


def _job_for(file: Path) -> Job:
    model = read_settings_file(file).model if is_project(file) else file
    if model is None:
        raise _failure(f"{file.name} names no model.", "")
    if notice := why_name_is_unusable(model):
        raise _failure(notice.text, "")
    return ShowBuild(0, model, None, alone=True) if is_compiled(model) else Open(0, model)


def _replies(stream: IO[bytes]) -> Iterator[Reply]:
    decoder = Decoder()
    while chunk := stream.read(1 << 16):
        yield from decoder.feed(chunk)


def _failure(summary: str, cause: str) -> OmforgeError:
    return OmforgeError(Diagnostic(code="image.not-drawn", summary=summary, cause=cause))
