"""The panes round an open model: settings, graphs, inspector and the reports below."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QIcon
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from omforge.diagnostics import Diagnostic, OmforgeError, Remedy
from omforge.settings.model_summary import ModelSummary
from omforge.settings.options import Settings
from omforge.views.rules import Vocabulary
from omforge_gui import preferences, theme
from omforge_gui.form.settings_form import SettingsForm
from omforge_gui.graph_tabs import GraphTabs
from omforge_gui.mirror import Mirror
from omforge_gui.panels.problems import ProblemList
from omforge_gui.panels.progress import ProgressPanel
from omforge_gui.panels.text import CommandPanel, LogPanel
from omforge_gui.session import notices, status
from omforge_gui.session.session import Session


class Workspace(QSplitter):
    chip_wanted = Signal()

    def __init__(
        self, session: Session, mirror: Mirror, actions: Mapping[str, QAction], log: LogPanel
    ) -> None:
        super().__init__(childrenCollapsible=False)
        self._session, self._mirror = session, mirror
        self._in_form: Settings | None = None
        self.form = SettingsForm()
        self.graphs = GraphTabs(session, mirror)
        self.problems = ProblemList("No problems found.")
        self.progress = ProgressPanel(actions["cancel"], actions["cancel_compile"])
        self.command = CommandPanel(actions["copy_command"])
        self.reports = QTabWidget(documentMode=True)
        for panel, title in zip(
            (self.problems, self.progress, self.command, log),
            ("Problems", "Progress", "Command", "Log"),
            strict=True,
        ):
            self.reports.addTab(panel, title)
        self._middle = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        _fill(self._middle, "rows", (self.graphs, 200, 1), (self.reports, 190, 0))
        _fill(self, "columns", (self.form, 350, 0), (self._middle, 300, 1), (self.graphs.inspector, 280, 0))

        self.form.edited.connect(self._edit)
        self.form.file_saved.connect(lambda: session.check_files(settled=False))
        self.form.refused_changed.connect(self._note_refusals)
        self.problems.node_chosen.connect(self.graphs.go_to)
        self.problems.option_chosen.connect(self.reveal)
        self.problems.remedy_chosen.connect(self._apply)
        mirror.bind(lambda: session.document, lambda _: self.form.discard_drafts())
        mirror.bind(self._model_for_form, lambda model: self.form.set_model(*model))
        mirror.bind(lambda: session.settings, self._show_settings)
        mirror.bind(lambda: session.problems, self._show_problems)
        mirror.bind(lambda: status.command_of(session), self.command.show_command)
        mirror.bind(lambda: status.progress_heading(session), self.progress.heading.setText)
        mirror.bind(lambda: session.compiler.job, partial(self._call_attention, self.progress))
        mirror.bind(lambda: session.compiler.problems, partial(self._call_attention, self.problems))
        mirror.bind(
            lambda: session.lane.timeline.steps + session.compiler.lane.timeline.steps,
            self.progress.show_steps,
        )

    def reveal(self, option: str) -> None:
        if option == "soc_version":
            self.chip_wanted.emit()
        else:
            self.form.show()
            self.form.reveal(option)

    def show_report(self, panel: QWidget) -> None:
        self.reports.show()
        self.reports.setCurrentWidget(panel)

    def remember_layout(self) -> None:
        for splitter in (self, self._middle):
            preferences.remember_layout(splitter.objectName(), splitter.saveState())

    def _call_attention(self, panel: QWidget, news: object) -> None:
        if news:
            self.show_report(panel)

    def _model_for_form(self) -> tuple[ModelSummary | None, Vocabulary]:
        results = self._session.results
        return results.inputs, results.source.vocabulary if results.source else Vocabulary()

    def _edit(self, settings: Settings) -> None:
        self._in_form = settings
        self._session.edit(settings)

    def _note_refusals(self) -> None:
        self._session.refused = self.form.refused
        self._mirror.refresh()

    def _show_settings(self, settings: Settings) -> None:
        # The form's own edit must not come back to it while the user is still typing.
        if settings != self._in_form:
            self._in_form = settings
            self.form.set_settings(settings)

    def _show_problems(self, problems: Sequence[Diagnostic]) -> None:
        self.form.show_problems(problems)
        self.problems.show_problems(problems)
        self.reports.setTabText(0, f"Problems ({len(problems):,})" if problems else "Problems")
        self.reports.setTabIcon(0, theme.status_icon(problems[0].severity) if problems else QIcon())

    def _apply(self, remedy: Remedy) -> None:
        try:
            self._session.edit(self._session.settings.updated(remedy.changes))
        except OmforgeError as error:
            self._session.tell(notices.failure("That fix does not apply.", error.problems))


def _fill(splitter: QSplitter, name: str, *panes: tuple[QWidget, int, int]) -> None:
    """Each pane comes with its first size and its share of any more room."""
    splitter.setObjectName(name)
    for index, (pane, _, stretch) in enumerate(panes):
        splitter.addWidget(pane)
        splitter.setStretchFactor(index, stretch)
    splitter.setSizes([size for _, size, _ in panes])
    splitter.restoreState(preferences.layout(name))
