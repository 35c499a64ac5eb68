"""The device plan in the viewer: kernels as boxes, ways to colour them, and what the inspector adds."""

from collections.abc import Iterator, Mapping

from omforge.plan.pages import ON_THE_DEVICE, PlanPages, nodes_within
from omforge.scene.operators import family_named
from omforge.scene.viewer import Viewer
from omforge.views.diagram import Amounts, Categories, Diagram, Item
from omforge.views.plan import CasePlan, Engine, Kernel, NodeVerdict, Plan
from omforge.views.plan_sheet import PlanSheet, Task, plan_sheet, sizes_text, written_behind
from omforge.views.plan_text import ENGINE_TITLES, operator_text, range_text
from omforge.views.progress import Progress, ignore_progress
from omforge.views.scene import Family, Graph, port_id

_FORMATS = ("ND", "NC1HWC0", "FRACTAL_NZ", "NCHW", "FRACTAL_Z", "NDC1HWC0")


def show_plan(
    viewer: Viewer, plan: Plan, case: int | None = None, progress: Progress = ignore_progress
) -> PlanSheet:
    """Call it after the prepared graph is shown. Without `case`, the largest."""
    sheet = plan_sheet(plan, case)
    chosen = plan.cases[sheet.case]
    pages = PlanPages(chosen, sheet)
    viewer.show(Graph.PLAN, plan_diagram(chosen, sheet, pages), progress)
    times = Amounts(
        "Estimated time", {t.name: t.time.point for t in sheet.tasks if t.time}, "µs", additive=True
    )
    viewer.colour(Graph.PLAN, *_categories({task.name: task for task in sheet.tasks}), times)
    viewer.colour(Graph.PREPARED, *_categories({verdict.node: verdict for verdict in chosen.verdicts}))
    viewer.annotate(Graph.PREPARED, ON_THE_DEVICE, pages.of_node)
    return sheet


def plan_diagram(case: CasePlan, sheet: PlanSheet, pages: PlanPages) -> Diagram:
    operators = {verdict.node: verdict.onnx_op for verdict in case.verdicts}
    items = [
        *(
            Item(port_id(Family.INPUT, t.origin), t.origin, Family.INPUT, makes=(t.name,))
            for t in case.inputs
        ),
        *(
            _item(kernel, task, case, operators)
            for kernel, task in zip(case.kernels, sheet.tasks, strict=True)
        ),
        *(
            Item(port_id(Family.OUTPUT, t.origin), t.origin, Family.OUTPUT, written_behind(case, [t]))
            for t in case.outputs
        ),
    ]
    made = (*case.inputs, *(tensor for kernel in case.kernels for tensor in kernel.outputs))
    labels = {
        tensor.name: sizes_text(tensor.padded_shape).replace("x", "×") for tensor in made if tensor.shape
    }
    return Diagram(items, pages.page, labels)


def _categories(subjects: Mapping[str, Task | NodeVerdict]) -> Iterator[Categories]:
    engines = {name: ENGINE_TITLES[each.engine] for name, each in subjects.items()}
    yield Categories("Engine", engines, tuple(ENGINE_TITLES.values()))
    types = {name: each.dtype for name, each in subjects.items() if each.dtype}
    yield Categories("Type on the chip", types, ("float16", "float32"))
    yield Categories(
        "Format", {name: each.format for name, each in subjects.items() if each.format}, _FORMATS
    )


def _item(kernel: Kernel, task: Task, case: CasePlan, operators: dict[str, str]) -> Item:
    lines = [
        f"{task.dtype} {task.format}",
        f"est. {range_text(kernel.time)}" if kernel.time else "time unknown",
    ]
    if kernel.engine is not Engine.AICORE:
        lines.insert(0, "on the AI CPU" if kernel.engine is Engine.AICPU else "engine unknown")
    onnx_op = "Cast" if kernel.inserted else next((operators[n] for n in kernel.nodes if n in operators), "")
    return Item(
        kernel.name,
        operator_text(task),
        family_named(onnx_op),
        reads=written_behind(case, kernel.inputs),
        makes=tuple(tensor.name for tensor in kernel.outputs),
        lines=tuple(lines),
        origins=kernel.source_nodes,
        members=nodes_within(kernel),
        words=" ".join((kernel.op, *kernel.fused)),
    )
