"""What the inspector says of a kernel, of a node on the device, and of the plan as a whole."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from omforge.settings.typed_text import counted
from omforge.views import plan_text
from omforge.views.details import Entry, Link, NodeDetails, Section
from omforge.views.plan import CasePlan, Kernel, NodeVerdict, PlanTensor, SupportClass
from omforge.views.plan_sheet import PlanSheet, sizes_text
from omforge.views.scene import Family, Graph, port_id
from omforge.views.units import size_text

ON_THE_DEVICE = "On the device (predicted)"
_MOST_LINKS = 24
_CLASSES = {
    SupportClass.ELEMENTWISE: "It takes any format.",
    SupportClass.PLAIN: "It takes plain formats only.",
    SupportClass.BLOCKED: "It works in a blocked format.",
    SupportClass.AS_INPUT: "Its output has the format of its input.",
    SupportClass.FIXED: "Its formats are fixed, whatever its neighbours use.",
}


class PlanPages:
    def __init__(self, case: CasePlan, sheet: PlanSheet) -> None:
        self._case, self._sheet = case, sheet

    def page(self, item: str) -> NodeDetails:
        if item in self._positions:
            return self._kernel_page(self._positions[item])
        for family, ports in ((Family.INPUT, self._case.inputs), (Family.OUTPUT, self._case.outputs)):
            for port in ports:
                if port_id(family, port.origin) == item:
                    section = Section(ON_THE_DEVICE, (_tensor_entry("Tensor", port),))
                    return NodeDetails(family.title(), port.origin, sections=(section,))
        facts = tuple(Entry(label, note=text) for label, text in plan_text.summary_rows(self._sheet))
        shapes = self._case.label if len(self._sheet.cases) > 1 else ""
        section = Section(shapes or "Summary", facts)
        return NodeDetails("Device plan", self._sheet.chip, plan_text.PREDICTION, (section,))

    def of_node(self, name: str) -> list[Entry]:
        """For a node of the prepared model."""
        if (verdict := self._verdicts.get(name)) is None:
            return []
        entries = list(_verdict_entries(verdict))
        if verdict.dtype or verdict.format:
            entries.append(Entry("Result", value=f"{verdict.dtype} {verdict.format}"))
        if verdict.kernel is not None:
            kernel = self._case.kernels[verdict.kernel]
            others = len(kernel.nodes) - 1
            shared = f"Shared with {counted(others, 'other node')}." if others > 0 else ""
            entries += [Entry("Kernel", note=shared, links=self._links([verdict.kernel])), self._time(kernel)]
            entries += _shape_strings(kernel)
        return entries

    @cached_property
    def _positions(self) -> dict[str, int]:
        """A kernel also answers to the names of its nodes."""
        kernels = list(enumerate(self._case.kernels))
        by_node = {node: at for at, kernel in reversed(kernels) for node in nodes_within(kernel)}
        return by_node | {kernel.name: at for at, kernel in kernels}

    @cached_property
    def _verdicts(self) -> dict[str, NodeVerdict]:
        return {verdict.node: verdict for verdict in self._case.verdicts}

    @cached_property
    def _readers(self) -> dict[int, list[int]]:
        readers = defaultdict(list)
        for position, kernel in enumerate(self._case.kernels):
            for earlier in kernel.after:
                readers[earlier].append(position)
        return readers

    def _kernel_page(self, position: int) -> NodeDetails:
        kernel = self._case.kernels[position]
        facts = [
            *_verdict_entries(kernel),
            self._time(kernel),
            Entry("Live memory", value=size_text(kernel.live_bytes)),
        ]
        if len(kernel.fused) > 1:
            facts.insert(1, Entry("Fuses", note=", ".join(kernel.fused)))
        related = {
            "Serves" if kernel.inserted else "Stands for": _node_links(kernel.source_nodes),
            "After": self._links(kernel.after),
            "Before": self._links(self._readers.get(position, ())),
        }
        sections = {
            ON_THE_DEVICE: facts,
            "Inputs": [_tensor_entry(str(port), tensor) for port, tensor in enumerate(kernel.inputs)],
            "Outputs": [_tensor_entry(str(port), tensor) for port, tensor in enumerate(kernel.outputs)],
            "Shape strings": _shape_strings(kernel),
            "Nodes and kernels": [Entry(label, links=links) for label, links in related.items() if links],
        }
        added = ", added by the compiler" * kernel.inserted
        place = f"Kernel {position + 1:,} of {len(self._case.kernels):,}{added}"
        filled = tuple(Section(title, tuple(entries)) for title, entries in sections.items() if entries)
        return NodeDetails(kernel.op, kernel.name, place, filled)

    def _time(self, kernel: Kernel) -> Entry:
        share = plan_text.share_text(plan_text.share_of(kernel.time, self._case.time.point))
        note = f"An estimate; {share} of the run." if kernel.time else ""
        return Entry("Time", value=plan_text.range_text(kernel.time), note=note)

    def _links(self, positions: Iterable[int]) -> tuple[Link, ...]:
        kernels = [self._case.kernels[position] for position in positions][:_MOST_LINKS]
        return tuple(Link(kernel.op, kernel.name, Graph.PLAN) for kernel in kernels)


def nodes_within(kernel: Kernel) -> tuple[str, ...]:
    """A conversion names a node too, but does none of its work."""
    return () if kernel.inserted else (*kernel.nodes, *kernel.source_nodes)


def _verdict_entries(subject: Kernel | NodeVerdict) -> Iterator[Entry]:
    if subject.op:
        yield Entry("Operator", value=subject.op)
    yield Entry("Engine", value=plan_text.ENGINE_TITLES[subject.engine], note=subject.reason)
    yield Entry("Confidence", note=plan_text.support_text(subject.confidence))
    if subject.support is not None:
        yield Entry("Support", value=subject.support.value, note=_CLASSES[subject.support])


def _shape_strings(kernel: Kernel) -> list[Entry]:
    strings = {
        "inputs_shape": kernel.inputs_shape,
        "outputs_shape": kernel.outputs_shape,
        "dynamic_input_index": kernel.dynamic_input_index,
    }
    return [Entry(label, value=text) for label, text in strings.items() if text]


def _tensor_entry(label: str, tensor: PlanTensor) -> Entry:
    held = f"held as {sizes_text(tensor.padded_shape)}" if tensor.padded_shape != tensor.shape else ""
    size = "size unknown" if tensor.nbytes is None else size_text(tensor.nbytes)
    note = ", ".join(filter(None, (size, held, "constant" * tensor.constant)))
    return Entry(label, tensor.origin, f"{tensor.dtype} {tensor.format} {sizes_text(tensor.shape)}", note)


def _node_links(names: tuple[str, ...]) -> tuple[Link, ...]:
    return tuple(Link(name, name, Graph.SOURCE) for name in names[:_MOST_LINKS])
