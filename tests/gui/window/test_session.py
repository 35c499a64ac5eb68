"""Orders of events that a real worker produces only by chance."""

from dataclasses import fields
from pathlib import Path

import pytest

from omforge.diagnostics import Diagnostic
from omforge.protocol import (
    Finished,
    InputsKnown,
    Open,
    Planned,
    Preview,
    ShowBuild,
    SourceDrawn,
    TasksListed,
)
from omforge.settings.model_summary import ModelSummary
from omforge.settings.options import Settings
from omforge.views.plan_sheet import PlanSheet
from omforge.views.progress import ProgressEvent, Stage
from omforge_gui.session.document import Choices, Document
from omforge_gui.session.file_watch import FileWatch
from omforge_gui.session.session import Session
from omforge_gui.session.timeline import Timeline

LATE = Diagnostic(code="late", summary="About settings that are gone.")


class Recorder:
    ready = True

    def __init__(self):
        self.jobs, self.cancels = [], 0

    def run(self, job):
        self.jobs.append(job)

    def cancel(self):
        self.cancels += 1


@pytest.fixture
def session():
    session = Session(Recorder(), Recorder(), lambda: None)
    session.open(Document(Choices(Path("a.onnx"))))
    return session


def test_edits_wait_for_the_source_graph_and_only_the_last_is_previewed(session):
    worker = session.lane.worker
    for device in (1, 2, 3):
        session.edit(Settings(device_id=device))
    session.work.receive(Finished(worker.jobs[0].revision))
    assert worker.cancels == 0
    assert [type(job) for job in worker.jobs] == [Open, Preview]
    assert worker.jobs[1].order.settings.device_id == 3


def test_a_newer_edit_supersedes_a_preview_whose_replies_are_then_dropped(session):
    worker = session.lane.worker
    session.work.receive(Finished(worker.jobs[0].revision))
    stale = worker.jobs[1].revision
    session.edit(Settings(device_id=1))
    session.work.receive(InputsKnown(stale, ModelSummary(inputs=(), outputs=())))
    session.work.receive(Finished(stale, problems=(LATE,)))
    assert worker.cancels == 1
    assert session.results.inputs is None
    assert LATE not in session.problems
    assert worker.jobs[2].order.settings.device_id == 1


def test_an_earlier_build_waits_for_the_preview_whose_plan_it_is_compared_with(session):
    session.work.show_earlier_build(Path("out"), session.settings)
    session.build_on(session.host)
    assert [type(job) for job in session.lane.jobs] == [Open, Preview, ShowBuild]


def test_replies_about_the_model_before_are_dropped(session):
    session.open(Document(Choices(Path("b.onnx"))))
    session.work.receive(SourceDrawn(Path("a.onnx")))
    session.work.receive(Finished(session.lane.worker.jobs[0].revision, problems=(LATE,)))
    assert not session.results.source_drawn
    assert LATE not in session.problems


def test_a_plan_that_comes_in_slices_is_joined_even_after_one_was_cut_short(session):
    revision = session.lane.worker.jobs[0].revision
    sheet = PlanSheet(**dict.fromkeys(field.name for field in fields(PlanSheet)))
    for first, tasks in ((0, "xyz"), (0, "ab"), (2, "c")):
        session.work.receive(TasksListed(revision, first, tuple(tasks)))
    session.work.receive(Planned(revision, sheet))
    assert session.results.sheet.tasks == ("a", "b", "c")


def test_a_growing_file_is_reported_once_it_rests(tmp_path):
    file, watch = tmp_path / "model.onnx", FileWatch()
    watch.watch([file])
    for size in (1, 2, 3):
        file.write_bytes(b"x" * size)
        assert watch.changed() == []
    assert watch.changed() == [file]
    assert watch.changed() == []
    file.unlink()
    assert watch.changed(settled=False) == [file]


@pytest.mark.parametrize(("total", "kept"), [(0, "a message"), (9, "")], ids=["news", "unit of a count"])
def test_a_finished_stage_keeps_its_message_unless_that_was_a_unit(total, kept):
    timeline = Timeline()
    timeline.add(ProgressEvent(Stage.WRITE, 0, total, "a message"))
    timeline.add(ProgressEvent(Stage.WRITE, finished=True))
    assert timeline.steps[0].event.message == kept
