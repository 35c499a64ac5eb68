"""A compiled model: its graphs and their operators."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from omforge.toolchain.om.attributes import Decoder, Tensor, Value, string, strings, text_of
from omforge.toolchain.om.container import Container
from omforge.toolchain.om.definition import MOST_OPERATORS
from omforge.toolchain.om.faults import damaged, too_large
from omforge.toolchain.om.schema import Message

INPUT_TYPES = ("Data", "AippData", "RefData", "AnnData")
WEIGHT_TYPES = ("Const", "Constant", "FileConstant")
OUTPUT_TYPE = "NetOutput"
AI_CORE, AI_CPU, UNKNOWN = "aicore", "aicpu", "unknown"

_LIBRARY, _ORIGINALS, _NO_TASK = "_ge_attr_op_kernel_lib_name", "_datadump_original_op_names", "_no_task"
# Old files name no library, but only a kernel for the AI Core has this.
_KERNEL_MAGIC = "tvm_magic"
_CPU_KERNEL = "kernelSo"
_TELLING = frozenset({_LIBRARY, _ORIGINALS, _NO_TASK, _KERNEL_MAGIC, _CPU_KERNEL})
_RUNTIME_TYPES = frozenset(
    (*INPUT_TYPES, *WEIGHT_TYPES, OUTPUT_TYPE, "Reshape", "Squeeze", "Unsqueeze", "ExpandDims", "NoOp")
) | {"Send", "Recv", "StreamActive", "StreamSwitch", "PartitionedCall", "Case", "If", "While"}


class Edge(NamedTuple):
    """A `port` of -1 carries no data: it only makes the reader wait for the producer."""

    producer: str
    port: int


class Operator:
    """`engine` is None for what runs no kernel: inputs, weights, views of memory and stream control.

    `originals` are the nodes that atc merged into it, or else its own name. Ports are decoded when asked for.
    """

    def __init__(self, message: Message, decoder: Decoder) -> None:
        self._message, self._decoder = message, decoder
        self.name, self.type = text_of(message.name), text_of(message.type)
        self.stream: int = message.stream_id
        telling = decoder.attributes(message.attr, _TELLING)
        self.library = string(telling.get(_LIBRARY))
        self.engine = _engine(self.type, self.library, telling)
        self.originals = tuple(dict.fromkeys(strings(telling.get(_ORIGINALS)))) or (self.name,)

    @cached_property
    def edges(self) -> tuple[Edge | None, ...]:
        """One for each of `inputs`, None where nothing is joined, and then those that carry no data."""
        return tuple(_edge(text_of(text)) for text in self._message.input)

    @cached_property
    def inputs(self) -> tuple[Tensor, ...]:
        return tuple(map(self._decoder.tensor, self._message.input_desc))

    @cached_property
    def outputs(self) -> tuple[Tensor, ...]:
        return tuple(map(self._decoder.tensor, self._message.output_desc))

    @property
    def subgraphs(self) -> tuple[str, ...]:
        return tuple(text_of(name) for name in self._message.subgraph_name if name)

    @property
    def workspace_bytes(self) -> int:
        return sum(size for size in self._message.workspace_bytes if size > 0)

    def attributes(self, *only: str) -> dict[str, Value]:
        return self._decoder.attributes(self._message.attr, only)


class CompiledGraph(NamedTuple):
    name: str
    operators: tuple[Operator, ...]


@dataclass(frozen=True)
class CompiledModel:
    """The first graph is the main one. A dump has no `container`."""

    name: str
    graphs: tuple[CompiledGraph, ...]
    attributes: dict[str, Value]
    container: Container | None

    def operators(self) -> Iterator[Operator]:
        return (operator for graph in self.graphs for operator in graph.operators)


def compiled_model(message: Message, container: Container | None, pulse: Callable[[], None]) -> CompiledModel:
    count = sum(len(graph.op) for graph in message.graph)
    if not count:
        raise damaged("Its graph has no operator.")
    if count > MOST_OPERATORS:
        raise too_large(f"It has {count:,} operators, and the limit is {MOST_OPERATORS:,}.")
    decoder = Decoder(message)

    def operator(op: Message) -> Operator:
        pulse()
        return Operator(op, decoder)

    graphs = (CompiledGraph(text_of(graph.name), tuple(map(operator, graph.op))) for graph in message.graph)
    return CompiledModel(text_of(message.name), tuple(graphs), decoder.attributes(message.attr), container)


def _engine(op_type: str, library: str, telling: dict[str, Value]) -> str | None:
    if telling.get(_NO_TASK) is True or library.startswith("DNN_VM_"):
        return None
    if "aicpu" in library.lower() or _CPU_KERNEL in telling:
        return AI_CPU
    if library in ("AIcoreEngine", "VectorEngine") or _KERNEL_MAGIC in telling:
        return AI_CORE
    return None if op_type in _RUNTIME_TYPES else UNKNOWN


def _edge(text: str) -> Edge | None:
    producer, _, port = text.rpartition(":")
    return Edge(producer, int(port)) if port == "-1" or (port.isdecimal() and len(port) < 10) else None
