"""The tabs below the graph. Each panel is built when it is first needed."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QIcon, QShowEvent
from PySide6.QtWidgets import QStackedLayout, QTabWidget, QWidget

from omforge.diagnostics import Diagnostic, Remedy
from omforge.protocol import BuildShown, CompareChips, CompareModes, Job, ShowCase
from omforge.views.build_results import BuildResults
from omforge.views.scene import Graph
from omforge_gui import theme
from omforge_gui.commands.table import REPORTS
from omforge_gui.mirror import Mirror
from omforge_gui.panels.problems import ProblemList
from omforge_gui.panels.progress import ProgressPanel
from omforge_gui.panels.text import CommandPanel
from omforge_gui.session import placeholders, status
from omforge_gui.session.dialects import command_of
from omforge_gui.session.session import Session

if TYPE_CHECKING:
    from omforge_gui.panels.accuracy.panel import AccuracyPanel
    from omforge_gui.panels.build import BuildPanel
    from omforge_gui.panels.log import LogPanel
    from omforge_gui.panels.plan.panel import PlanPanel

View = TypeVar("View")
Panel = TypeVar("Panel", bound=QWidget)


class Reports(QTabWidget):
    node_chosen = Signal(str, object)  # and the graph that it is in
    colouring_wanted = Signal(str)
    option_chosen = Signal(str)
    kernel_selected = Signal(str)  # in the graph, for the Plan panel to follow

    def __init__(self, session: Session, mirror: Mirror, actions: Mapping[str, QAction]) -> None:
        super().__init__(documentMode=True)
        self._session, self._mirror, self._actions = session, mirror, actions
        self.setAccessibleName("Reports")
        for name in REPORTS:
            self.addTab(_Page(partial(getattr, self, name)), name.title())
        mirror.bind(lambda: session.problems, self._count_problems)
        mirror.bind(lambda: session.results, lambda _: self.setCurrentIndex(REPORTS.index("problems")))
        mirror.bind(lambda: session.compiler.job, partial(self._call_attention, "progress"))
        mirror.bind(lambda: session.compiler.problems, partial(self._call_attention, "problems"))

    def show_report(self, name: str) -> None:
        self.show()
        self.setCurrentIndex(REPORTS.index(name))

    @cached_property
    def problems(self) -> ProblemList:
        panel = self._adopt(ProblemList(""))
        panel.node_chosen.connect(self._leading_to(Graph.SOURCE))
        panel.option_chosen.connect(self.option_chosen)
        panel.remedy_chosen.connect(self._session.apply)
        self._mirror.show(lambda: self._session.problems, panel.show_problems)
        self._mirror.show(lambda: placeholders.for_problems(self._session), panel.empty.setText)
        return panel

    @cached_property
    def progress(self) -> ProgressPanel:
        session = self._session
        panel = self._adopt(ProgressPanel(self._actions["cancel"], self._actions["cancel_compile"]))
        self._mirror.show(lambda: status.progress_heading(session), panel.heading.setText)
        lanes = (session.lane, session.compiler.lane)
        self._mirror.show(lambda: [step for lane in lanes for step in lane.timeline.steps], panel.show_steps)
        return panel

    @cached_property
    def plan(self) -> "PlanPanel":
        from omforge_gui.panels.plan.panel import PlanPanel

        session, panel = self._session, self._adopt(PlanPanel())
        panel.kernel_chosen.connect(self._leading_to(Graph.PLAN))
        panel.case_chosen.connect(lambda case: session.lane.worker.ask(ShowCase(case)))
        panel.comparison_wanted.connect(session.work.compare)
        panel.chip_chosen.connect(lambda chip: session.apply(Remedy(chip, {"soc_version": chip})))
        self._show_when_known(
            "device plan", lambda: session.results.sheet, panel.show_sheet, panel.show_placeholder
        )
        self.kernel_selected.connect(panel.select_kernel)
        self._show_comparison(CompareChips, lambda: session.results.chips, panel.show_comparison)
        return panel

    @cached_property
    def accuracy(self) -> "AccuracyPanel":
        from omforge_gui.panels.accuracy.panel import AccuracyPanel

        session, panel = self._session, self._adopt(AccuracyPanel())
        panel.node_chosen.connect(self._leading_to(Graph.PREPARED))
        panel.colouring_wanted.connect(self.colouring_wanted)
        panel.remedied.connect(session.apply)
        panel.modes_wanted.connect(session.work.compare)
        self._show_when_known(
            "forecast", lambda: session.results.forecast, panel.show_forecast, panel.show_placeholder
        )
        self._show_comparison(CompareModes, lambda: session.results.modes, panel.show_modes)
        return panel

    @cached_property
    def build(self) -> "BuildPanel":
        from omforge_gui.panels.build import BuildPanel

        def show(build: BuildShown | None) -> None:
            panel.show_build(build.results if build else BuildResults(), build.comparison if build else None)

        panel = self._adopt(BuildPanel())
        panel.node_chosen.connect(self._leading_to(Graph.SOURCE))
        self._mirror.show(lambda: self._session.results.build, show)
        return panel

    @cached_property
    def command(self) -> CommandPanel:
        panel = self._adopt(CommandPanel(self._actions["copy_command"]))
        self._mirror.show(lambda: command_of(self._session), panel.show_command)
        return panel

    @cached_property
    def log(self) -> "LogPanel":
        from omforge_gui.panels.log import LogPanel

        return self._adopt(LogPanel())

    def _leading_to(self, graph: Graph) -> Callable[[str], None]:
        return lambda name: self.node_chosen.emit(name, graph)

    def _show_when_known(
        self,
        what: str,
        read: Callable[[], View | None],
        show: Callable[[View], None],
        wait: Callable[[str], None],
    ) -> None:
        self._mirror.show(
            lambda: read() or placeholders.for_result(self._session, what),
            lambda content: wait(content) if isinstance(content, str) else show(content),
        )

    def _show_comparison(
        self, job: type[Job], read: Callable[[], View], show: Callable[[View], None]
    ) -> None:
        """A panel that has asked is always answered, even with nothing new."""
        self._mirror.show(
            lambda: None if self._session.lane.holds(job) else read(),
            lambda outcome: None if outcome is None else show(outcome),
        )

    def _adopt(self, panel: Panel) -> Panel:
        """A panel may be needed before its tab is first shown."""
        panel.setParent(self)
        panel.hide()
        return panel

    def _call_attention(self, name: str, news: object) -> None:
        if news:
            self.show_report(name)

    def _count_problems(self, problems: Sequence[Diagnostic]) -> None:
        self.setTabText(0, f"Problems ({len(problems):,})" if problems else "Problems")
        self.setTabIcon(0, theme.status_icon(problems[0].severity) if problems else QIcon())


class _Page(QWidget):
    def __init__(self, panel: Callable[[], QWidget]) -> None:
        super().__init__()
        self._panel = panel
        self._room = QStackedLayout(self)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._room.count():
            self._room.addWidget(self._panel())
            self.setFocusProxy(self._panel())
