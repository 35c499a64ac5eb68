"""A compiled model as the viewer takes it."""

import re
from collections.abc import Iterator

from omforge.memory import collector_paused
from omforge.toolchain.logs.source_map import SourceMap
from omforge.toolchain.om.attributes import number
from omforge.toolchain.om.graph import AI_CORE, INPUT_TYPES, OUTPUT_TYPE, CompiledModel
from omforge.toolchain.om.pages import model_page, operator_page
from omforge.toolchain.om.value_text import tensor_text
from omforge.toolchain.om.wiring import Node, wire
from omforge.views.compiled import ENGINE_NAMES
from omforge.views.details import NodeDetails
from omforge.views.diagram import Categories, Diagram, Item
from omforge.views.progress import Progress, ProgressEvent, Stage, ignore_progress
from omforge.views.scene import Family, shape_text

_CAPTION_LENGTH = 28
_MOST_WEIGHT_LINES = 3
_PARENT_PORT = "_parent_node_index"
# The first that is found in an operator's type.
_FAMILIES = {
    Family.QUANTIZATION: "[Qq]uant",
    Family.LAYER: "Conv|Deconv|MatMul|FullyConn|Gemm|Attention|RNN|LSTM|GRU",
    Family.NORMALIZATION: "Norm(?!al)|Normaliz|^BN|LRN",
    Family.POOLING: "Pool|^Reduce",
    Family.ACTIVATION: "[Rr]elu|[EG]e?lu|Sigmoid|Tanh|Soft|Swish|Mish|Clip",
    Family.MOVEMENT: "^Trans|Cast|Concat|Split|Slice|Gather|Scatter|Pad|Tile|Resize|Reshape|queeze|Flatten",
    Family.SHAPE: "^Shape|^Size",
    Family.CONTROL: "^(Send|Recv|Stream|Label|Case|If|While|PartitionedCall|NoOp|Atomic|MemSet)",
}


@collector_paused()
def compiled_diagram(
    model: CompiledModel, source_map: SourceMap, progress: Progress = ignore_progress
) -> tuple[Diagram, list[Categories]]:
    """The graph, and the ways to colour it. A weight has no box: it is listed in those that read it."""
    nodes = wire(model)
    by_id = {node.id: node for node in nodes}
    shown = [node for node in nodes if not (node.is_weight and _data_readers(node))]
    items, working = [], ProgressEvent(Stage.DRAW)
    labels: dict[str, str] = {}
    for node in shown:
        progress(working)
        items.append(_item(node, source_map))
        labels |= {f"{node.id}:{port}": tensor_text(made) for port, made in enumerate(node.operator.outputs)}

    def page(name: str) -> NodeDetails:
        if name in by_id:
            return operator_page(by_id[name], source_map)
        return NodeDetails("Not in this graph", name) if name else model_page(model)

    return Diagram(items, page, labels), _colourings(shown)


def _data_readers(node: Node) -> bool:
    return any(port >= 0 for _, port in node.readers)


def _item(node: Node, source_map: SourceMap) -> Item:
    operator, family = node.operator, _family(node)
    weights = list(
        dict.fromkeys(f.producer for f in node.feeds if f and f.port >= 0 and f.producer.is_weight)
    )
    ports = {*range(len(operator.outputs)), *(port for _, port in node.readers)}
    if node.host and operator.type == OUTPUT_TYPE:
        ports.add(-1)
    lines = [_caption(node.id), *_weight_lines(weights)]
    if operator.engine not in (None, AI_CORE):
        lines.append(f"on {ENGINE_NAMES[operator.engine]}")
    if family is Family.INPUT:
        lines = list(map(tensor_text, operator.outputs[:1]))
    return Item(
        node.id,
        _caption(node.id if family is Family.INPUT else operator.type),
        family,
        reads=tuple(dict.fromkeys(_reads(node))),
        makes=tuple(f"{node.id}:{port}" for port in sorted(ports)),
        lines=tuple(lines),
        origins=source_map.sources(operator.originals),
        scope=(*node.scope, node.id) if node.inner else node.scope or None,
        members=tuple(weight.id for weight in weights),
        words=" ".join(operator.originals),
        hosts=bool(node.inner),
    )


def _reads(node: Node) -> Iterator[str]:
    """An inner graph's inputs read what its host is given, and the host reads that graph's results."""
    yield from (feed.tensor for feed in node.feeds if feed and feed.producer is not node)
    yield from (f"{inner.id}:-1" for inner in node.inner if inner.operator.type == OUTPUT_TYPE)
    if node.host and node.operator.type in INPUT_TYPES:
        port = number(node.operator.attributes(_PARENT_PORT).get(_PARENT_PORT))
        if port is not None and 0 <= port < len(node.host.feeds) and (feed := node.host.feeds[port]):
            yield feed.tensor


def _family(node: Node) -> Family:
    op_type = node.operator.type
    if op_type in (*INPUT_TYPES, OUTPUT_TYPE):
        return Family.CONTROL if node.scope else Family.OUTPUT if op_type == OUTPUT_TYPE else Family.INPUT
    return next((family for family, sign in _FAMILIES.items() if re.search(sign, op_type)), Family.ARITHMETIC)


def _caption(name: str) -> str:
    name = " ".join(name.removeprefix("PartitionedCall_").split())
    return name if len(name) <= _CAPTION_LENGTH else f"…{name[1 - _CAPTION_LENGTH :]}"


def _weight_lines(weights: list[Node]) -> list[str]:
    tensors = [tensor for weight in weights for tensor in weight.operator.outputs[:1]]
    lines = [f"constant ({shape_text(tensor.shape[:8])})" for tensor in tensors[:_MOST_WEIGHT_LINES]]
    return lines + [f"and {len(tensors) - len(lines):,} more"] * (len(tensors) > len(lines))


def _colourings(nodes: list[Node]) -> list[Categories]:
    engines = {node.id: ENGINE_NAMES[node.operator.engine] for node in nodes if node.operator.engine}
    results = {node.id: node.operator.outputs[0] for node in nodes if node.operator.outputs}
    return [
        Categories("Engine, as built", engines, order=tuple(ENGINE_NAMES.values())),
        Categories("Type, as built", {name: result.dtype for name, result in results.items()}),
        Categories("Format, as built", {name: r.layout.partition(":")[0] for name, r in results.items()}),
    ]
